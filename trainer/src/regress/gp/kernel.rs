//! The kernel family, and the gradient of its features.

use nalgebra::DMatrix;
use nirom_linalg::{GpTerm, host, kernel::Shape};

use crate::data::Warp;

/// `k(x, x') = shape(‖g − g'‖) (h · h')`, on warped and centred inputs `c = v − ½`:
///
/// - `g = [s, directions · s] ∘ (1 + bends · c)` with `s = e^scale ∘ c`
/// - `h = exp(tilt · c) [1, e^load ∘ (c − pivot)]`
///
/// With `detail = [ln a, ρ…]`, the shape gains `a · matérn₅₂(‖e^ρ ∘ (g − g')‖)`.
///
/// An empty list switches its term off.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub shape: Shape,
    /// ln of the variance added to the diagonal.
    pub noise: [f64; 1],
    /// ln of 1 / length scale.
    pub scales: Vec<f64>,
    /// θ of each [`Warp`].
    pub warps: Vec<f64>,
    /// An amplitude that grows along the inputs.
    pub tilts: Vec<f64>,
    /// Inputs that act as linear factors.
    pub loads: Vec<f64>,
    pub pivots: Vec<f64>,
    /// Further coordinates that mix the inputs, one after another.
    pub directions: Vec<f64>,
    /// Length scales that vary over the inputs: a slope along each input, for each coordinate.
    pub bends: Vec<f64>,
    /// A second process with length scales of its own, for what a smooth one cannot hold.
    pub detail: Vec<f64>,
}

/// One term of a kernel's sum: `weight · shape(‖stretches ∘ (g − g')‖)`.
#[derive(Clone, Debug)]
pub struct Summand {
    pub shape: Shape,
    pub weight: f64,
    pub stretches: Vec<f64>,
}

impl Summand {
    /// Scales each column, which is a coordinate.
    pub fn stretch(&self, g: &DMatrix<f64>) -> DMatrix<f64> {
        g.map_with_location(|_, coordinate, g| g * self.stretches[coordinate])
    }

    pub fn term(&self, at: &Features) -> GpTerm {
        let factors = &at.h * self.weight.sqrt();
        GpTerm { inputs: self.stretch(&at.g), factors, shape: self.shape }
    }
}

/// The features of some runs, a row each.
#[derive(Clone, Debug)]
pub struct Features {
    pub centred: DMatrix<f64>,
    pub g: DMatrix<f64>,
    pub h: DMatrix<f64>,
}

impl Kernel {
    /// A stationary kernel with a length scale per input, at a neutral starting point.
    pub fn plain(shape: Shape, inputs: usize) -> Self {
        Self {
            shape,
            noise: [1e-4_f64.ln()],
            scales: vec![-0.5 * (inputs as f64).ln() + 0.5; inputs],
            warps: Vec::new(),
            tilts: Vec::new(),
            loads: Vec::new(),
            pivots: Vec::new(),
            directions: Vec::new(),
            bends: Vec::new(),
            detail: Vec::new(),
        }
    }

    pub fn inputs(&self) -> usize {
        self.scales.len()
    }

    /// The length of `g`.
    pub fn coordinates(&self) -> usize {
        self.inputs() + self.directions.len() / self.inputs()
    }

    /// The main part, and any detail.
    pub fn summands(&self) -> Vec<Summand> {
        let main =
            Summand { shape: self.shape, weight: 1.0, stretches: vec![1.0; self.coordinates()] };
        let detail = self.detail.split_first().map(|(amplitude, stretches)| Summand {
            shape: Shape::Matern52,
            weight: amplitude.exp(),
            stretches: stretches.iter().map(|stretch| stretch.exp()).collect(),
        });
        [main].into_iter().chain(detail).collect()
    }

    /// The number of hyperparameters.
    pub fn parameters(&self) -> usize {
        let Self { scales, warps, tilts, loads, pivots, directions, bends, detail, .. } = self;
        1 + [scales, warps, tilts, loads, pivots, directions, bends, detail]
            .map(Vec::len)
            .iter()
            .sum::<usize>()
    }

    pub fn warp(&self, input: usize) -> Warp {
        Warp::new(self.warps.get(input).copied().unwrap_or(0.0))
    }

    /// Warps and centres unit inputs (runs × inputs).
    pub fn centre(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        let mut centred = unit.clone();
        for (j, mut column) in centred.column_iter_mut().enumerate() {
            let warp = self.warp(j);
            column.apply(|u| *u = if self.warps.is_empty() { *u } else { warp.apply(*u) } - 0.5);
        }
        centred
    }

    /// The matrix that takes `c` to `g`: inputs × coordinates.
    pub fn metric(&self) -> DMatrix<f64> {
        let d = self.inputs();
        DMatrix::from_fn(d, self.coordinates(), |j, k| match k.checked_sub(d) {
            Some(direction) => self.directions[direction * d + j] * self.scales[j].exp(),
            None if j == k => self.scales[j].exp(),
            None => 0.0,
        })
    }

    /// Inputs × coordinates. Coordinates that were added later are not bent.
    pub fn bend_matrix(&self) -> DMatrix<f64> {
        let d = self.inputs();
        let bend = |j: usize, k: usize| self.bends.get(k * d + j).copied().unwrap_or(0.0);
        DMatrix::from_fn(d, self.coordinates(), bend)
    }

    pub fn features(&self, unit: &DMatrix<f64>) -> Features {
        let c = self.centre(unit);
        let runs = c.nrows();
        let mut h = DMatrix::zeros(runs, 1 + self.loads.len());
        for run in 0..runs {
            h[run] = self.tilts.iter().enumerate().map(|(j, b)| b * c[(run, j)]).sum::<f64>().exp();
        }
        for (j, (load, pivot)) in self.loads.iter().zip(&self.pivots).enumerate() {
            let factor = c.column(j).add_scalar(-pivot).component_mul(&h.column(0)) * load.exp();
            h.set_column(j + 1, &factor);
        }
        let mut g = host::mul(&c, &self.metric());
        if !self.bends.is_empty() {
            g.component_mul_assign(&host::mul(&c, &self.bend_matrix()).add_scalar(1.0));
        }
        Features { g, h, centred: c }
    }

    /// `k(aᵢ, bⱼ)`, without noise.
    pub fn cross(&self, a: &Features, b: &Features) -> DMatrix<f64> {
        self.summands().iter().map(|part| part.term(a).cross(&part.term(b))).sum()
    }

    /// `k(x, x)` of each run.
    pub fn variances(&self, at: &Features) -> Vec<f64> {
        let weight: f64 = self.summands().iter().map(|part| part.weight).sum();
        at.h.row_iter().map(|h| weight * h.norm_squared()).collect()
    }

    pub fn has_factors(&self) -> bool {
        !(self.tilts.is_empty() && self.loads.is_empty())
    }

    /// The chain rule: from a cost's gradient in `g` and `h` to that in each parameter.
    pub fn backward(
        &self,
        unit: &DMatrix<f64>,
        at: &Features,
        by_g: &DMatrix<f64>,
        by_h: &DMatrix<f64>,
    ) -> Self {
        let (c, d) = (&at.centred, self.inputs());
        let (metric, bends) = (self.metric(), self.bend_matrix());
        let by_straight = by_g.component_mul(&host::mul(c, &bends).add_scalar(1.0));
        let by_bend = by_g.component_mul(&host::mul(c, &metric));
        let mut by_c = host::mul_tr(&by_straight, &metric) + host::mul_tr(&by_bend, &bends);
        let mut gradient = self.clone();
        let by_metric = host::tr_mul(c, &by_straight);
        gradient.scales = by_metric.component_mul(&metric).column_sum().data.into();
        for (index, slot) in gradient.directions.iter_mut().enumerate() {
            *slot = by_metric[d * d + index] * metric[(index % d, index % d)];
        }
        gradient.bends.copy_from_slice(&host::tr_mul(c, &by_bend).as_slice()[..self.bends.len()]);
        let by_log_amplitude = by_h.component_mul(&at.h).column_sum();
        for (j, &tilt) in self.tilts.iter().enumerate() {
            gradient.tilts[j] = by_log_amplitude.dot(&c.column(j));
            by_c.column_mut(j).axpy(tilt, &by_log_amplitude, 1.0);
        }
        for (j, load) in self.loads.iter().enumerate() {
            let by_factor = by_h.column(j + 1).component_mul(&at.h.column(0)) * load.exp();
            gradient.loads[j] = by_h.column(j + 1).dot(&at.h.column(j + 1));
            gradient.pivots[j] = -by_factor.sum();
            by_c.column_mut(j).axpy(1.0, &by_factor, 1.0);
        }
        for (j, slot) in gradient.warps.iter_mut().enumerate() {
            let warp = self.warp(j);
            let term = |run| by_c[(run, j)] * warp.derivative(unit[(run, j)], c[(run, j)] + 0.5);
            *slot = (0..c.nrows()).map(term).sum();
        }
        gradient
    }
}

impl std::fmt::Display for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.shape {
            Shape::Rbf => "RBF kernel",
            Shape::Matern52 => "Matern 5/2 kernel",
            Shape::Matern32 => "Matern 3/2 kernel",
        })?;
        let terms = [
            (&self.warps, "input warps"),
            (&self.tilts, "varying amplitude"),
            (&self.loads, "linear factors"),
            (&self.directions, "mixed inputs"),
            (&self.bends, "varying length scales"),
            (&self.detail, "fine detail"),
        ];
        let present: Vec<&str> =
            terms.iter().filter(|term| !term.0.is_empty()).map(|term| term.1).collect();
        if present.is_empty() { Ok(()) } else { write!(f, " ({})", present.join(", ")) }
    }
}
