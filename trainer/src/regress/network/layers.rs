//! Dense networks on the host, in f64. A row is a run and a column is a unit.

use std::fmt;

use nalgebra::DMatrix;
use nirom_linalg::host::{self, Cholesky};
use rand::Rng;

use super::warps::warped;

/// `[x 1] W`, perhaps followed by SiLU.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// W: a row per input, then a row of biases.
    pub weights: DMatrix<f64>,
    /// Whether each output z becomes z / (1 + e⁻ᶻ).
    pub silu: bool,
}

impl Layer {
    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.weights.nrows() - 1
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.weights.ncols()
    }

    /// The outputs for each row of `inputs`.
    pub fn apply(&self, inputs: &DMatrix<f64>) -> DMatrix<f64> {
        let mut outputs = host::mul(&with_ones(inputs), &self.weights);
        if self.silu {
            outputs.apply(|z| *z /= 1.0 + (-*z).exp());
        }
        outputs
    }
}

/// Input warps and dense layers, of which the last is linear.
#[derive(Clone, Debug)]
pub struct Network {
    /// θ of each input's warp; empty if inputs go in as they are.
    pub warps: Vec<f64>,
    pub layers: Vec<Layer>,
}

impl Network {
    /// Layers without warps.
    pub fn plain(layers: Vec<Layer>) -> Self {
        Self { warps: Vec::new(), layers }
    }

    /// The outputs for each row of `inputs`.
    pub fn predict(&self, inputs: &DMatrix<f64>) -> DMatrix<f64> {
        forward(&self.layers, &warped(&self.warps, inputs))
    }

    /// All layers but the last.
    pub fn hidden(&self) -> &[Layer] {
        &self.layers[..self.layers.len() - 1]
    }

    /// The last hidden layer's values, in which the outputs are linear.
    pub fn features(&self, inputs: &DMatrix<f64>) -> DMatrix<f64> {
        forward(self.hidden(), &warped(&self.warps, inputs))
    }

    /// The same network with more layers after it.
    pub fn then(&self, later: &[Layer]) -> Self {
        Self { warps: self.warps.clone(), layers: [&self.layers, later].concat() }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a {}", self.layers[0].inputs())?;
        self.layers.iter().try_for_each(|layer| write!(f, "-{}", layer.outputs()))?;
        write!(f, " network")
    }
}

/// `[x 1]`, the form in which a layer's last row of weights acts as its bias.
pub fn with_ones(inputs: &DMatrix<f64>) -> DMatrix<f64> {
    inputs.clone().insert_column(inputs.ncols(), 1.0)
}

/// Applies the layers in order.
pub fn forward(layers: &[Layer], inputs: &DMatrix<f64>) -> DMatrix<f64> {
    layers.iter().fold(inputs.clone(), |values, layer| layer.apply(&values))
}

/// The X that minimises ‖A X − B‖² + λ ‖X‖², where λ is `ridge` times A's mean squared column norm.
pub fn least_squares(a: &DMatrix<f64>, b: &DMatrix<f64>, ridge: f64) -> DMatrix<f64> {
    let mut gram = host::column_gram(a);
    let ridge = (ridge * gram.diagonal().mean()).max(f64::MIN_POSITIVE);
    gram.set_diagonal(&gram.diagonal().add_scalar(ridge));
    Cholesky::new(gram).expect("the ridge exceeds round-off").solve(host::tr_mul(a, b))
}

/// SiLU layers of the `hidden` widths and a linear one, with zero biases and weights of variance
/// 2 / (inputs + outputs) (Glorot and Bengio, 2010).
pub fn xavier<'a>(
    inputs: usize,
    hidden: impl IntoIterator<Item = &'a usize>,
    outputs: usize,
    random: &mut impl Rng,
) -> Vec<Layer> {
    let widths: Vec<usize> =
        [inputs].into_iter().chain(hidden.into_iter().copied()).chain([outputs]).collect();
    let layer = |(index, &[inputs, outputs]): (usize, &[usize; 2])| {
        let deviation = (2.0 / (inputs + outputs) as f64).sqrt();
        let draw = |_, _| deviation * normal(random);
        let weights = DMatrix::from_fn(inputs, outputs, draw).insert_row(inputs, 0.0);
        Layer { weights, silu: index + 2 < widths.len() }
    };
    widths.array_windows().enumerate().map(layer).collect()
}

/// A standard normal value, by the Box-Muller transform.
fn normal(random: &mut impl Rng) -> f64 {
    let (radius, turn): (f64, f64) = random.random();
    (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * turn).cos()
}
