//! Measuring a blob through the runtime against the f64 model, on fresh inputs.

use std::{error::Error, f64::consts::FRAC_PI_2};

use nalgebra::DMatrix;

use super::field::ErrorWeights;
use crate::{
    Blob, Rom, TrainError,
    data::{Data, Draw, Point},
};

/// The numbers of fresh inputs inside the training range, and in its margin.
const TYPICAL: usize = 192;
const MARGINAL: usize = 48;

/// The fit itself errs several times more in the margin than inside, so a blob may too: its
/// difference there counts only where it is over this many times the error inside.
const MARGIN_ALLOWANCE: f64 = 5.0;

/// The f64 model's values at the sampled points. A point's place is its position among them.
pub struct Reference {
    /// The typical ones, then the marginal ones.
    inputs: Vec<Vec<f32>>,
    /// Ascending.
    pub points: Vec<Point>,
    /// Points × inputs.
    values: DMatrix<f64>,
    /// Each point's [`errors`](crate::regress::Decoder::errors), to which compression is held.
    errors: Vec<f64>,
    /// Each point's [`expected`](crate::regress::Decoder::expected) error, which is reported.
    expected: Vec<f64>,
}

/// How a blob differs from the f64 model.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    /// The NRMSE to expect: the fit's error and the blob's add in quadrature, point by point.
    pub nrmse: f64,
    /// The same by the [`ErrorWeights`], for which the fit alone has about 1.
    pub relative: f64,
    /// Each point's [`Difference::typical`].
    pub deviations: Vec<f64>,
}

/// The size of `d = blob − f64 model` at one point, over the point's error scale.
struct Difference {
    /// `√mean(d²)` on the typical inputs.
    rms: f64,
    /// `√(π/2) mean|d|` on them: a Gaussian's deviation, which a few hard inputs do not inflate.
    typical: f64,
    /// The same on the marginal inputs.
    marginal: f64,
}

/// Fresh inputs that a blob accepts.
fn fresh_inputs(data: &Data, seed: u64) -> Vec<Vec<f32>> {
    let mut draw = Draw::new(&data.unit, seed, u64::MAX);
    let (typical, marginal) = (draw.typical_or_run(TYPICAL), draw.marginal(MARGINAL));
    let rows = typical.row_iter().chain(marginal.row_iter()).map(|row| {
        let inputs = data.domain.to_inputs(row.iter().copied()).into_iter();
        inputs.zip(&data.domain.valid).map(|(x, &[low, high])| x.clamp(low, high)).collect()
    });
    rows.collect()
}

impl Reference {
    pub fn new(rom: &Rom) -> Self {
        let data = &rom.surrogate.data;
        let (inputs, points) = (fresh_inputs(data, rom.seed), data.sample.points.clone());
        // The f64 model is given the inputs as rounded to f32, which is how the blob sees them.
        let rounded =
            DMatrix::from_fn(inputs.len(), data.domain.ranges.len(), |i, j| inputs[i][j].into());
        let unit = data.domain.to_unit(&rounded);

        let mut values = DMatrix::zeros(points.len(), inputs.len());
        let (mut errors, mut expected) = (vec![0.0; points.len()], vec![0.0; points.len()]);
        for (region, decoder) in rom.surrogate.regions.iter().zip(&rom.decoders) {
            let field = decoder.decode(&region.regression.predict(&unit));
            for (own, point) in decoder.points.iter().enumerate() {
                let place = points.partition_point(|other| other.index < point.index);
                values.row_mut(place).tr_copy_from(&field.column(own));
                (errors[place], expected[place]) = (decoder.errors[own], decoder.expected[own]);
            }
        }
        Self { inputs, points, values, errors, expected }
    }

    /// The place of the point with this index, if it is sampled.
    pub fn place(&self, index: u32) -> Option<usize> {
        self.points.binary_search_by_key(&index, |point| point.index).ok()
    }

    /// The mean of each place's error, over the points that NRMSE includes.
    fn nrmse(&self, error: impl Fn(usize) -> f64) -> f64 {
        let reported = || (0..self.points.len()).filter(|&place| self.points[place].reported);
        reported().map(error).fold(0.0, |sum, error| sum + error) / reported().count().max(1) as f64
    }

    /// The weighted sum of each place's error, over the points that count.
    fn relative(&self, weights: &ErrorWeights, error: impl Fn(usize) -> f64) -> f64 {
        let counted = self.points.iter().enumerate().filter(|(_, point)| point.counts());
        counted.map(|(place, point)| weights.relative(point, error(place))).sum()
    }

    /// The NRMSE of the f64 model.
    pub fn fitted_nrmse(&self) -> f64 {
        self.nrmse(|place| self.expected[place])
    }

    /// The relative error of always answering with the mean field.
    pub fn of_mean_field(&self, weights: &ErrorWeights) -> f64 {
        self.relative(weights, |place| {
            let std = self.values.view((place, 0), (1, TYPICAL)).variance().sqrt();
            self.errors[place].hypot(std / self.points[place].error_scale())
        })
    }

    /// Measures a blob of the sampled points alone.
    pub fn measure(&self, blob: &Blob, weights: &ErrorWeights) -> Result<Measured, TrainError> {
        let differences =
            self.differences(blob).map_err(|error| TrainError::Compile(error.to_string()))?;
        let added = |place: usize| differences[place].rms;
        let in_margin = |place: usize| differences[place].marginal / MARGIN_ALLOWANCE;
        // `max` would pass over NaN.
        let larger = |a: f64, b: f64| if (a + b).is_finite() { a.max(b) } else { f64::INFINITY };
        let nrmse = self.nrmse(|place| self.expected[place].hypot(added(place)));
        let relative = self.relative(weights, |place| self.errors[place].hypot(added(place)));
        Ok(Measured {
            nrmse: larger(nrmse, self.nrmse(in_margin)),
            relative: larger(relative, self.relative(weights, in_margin)),
            deviations: differences.iter().map(|difference| difference.typical).collect(),
        })
    }

    fn differences(&self, blob: &Blob) -> Result<Vec<Difference>, Box<dyn Error>> {
        let model = blob.load()?;
        let shape = model.shape();
        let (mut scratch, mut field) = (vec![0.0; shape.scratch], vec![0.0; shape.outputs]);
        // Σ d² and Σ |d| on the typical inputs, and Σ |d| on the marginal ones.
        let [mut squares, mut typical, mut marginal] = [(); 3].map(|()| vec![0.0; field.len()]);
        for (row, (inputs, values)) in self.inputs.iter().zip(self.values.column_iter()).enumerate()
        {
            model.predict(inputs, &mut scratch)?.field(&mut field)?;
            let sizes =
                || field.iter().zip(values.as_slice()).map(|(&a, b)| (f64::from(a) - b).abs());
            let sums = if row < TYPICAL { &mut typical } else { &mut marginal };
            sums.iter_mut().zip(sizes()).for_each(|(sum, size)| *sum += size);
            if row < TYPICAL {
                squares.iter_mut().zip(sizes()).for_each(|(sum, size)| *sum += size * size);
            }
        }
        let difference = |(place, point): (usize, &Point)| {
            let scale = point.error_scale();
            let deviation =
                |sum: f64, count: usize| FRAC_PI_2.sqrt() * sum / (count as f64 * scale);
            Difference {
                rms: (squares[place] / TYPICAL as f64).sqrt() / scale,
                typical: deviation(typical[place], TYPICAL),
                marginal: deviation(marginal[place], MARGINAL),
            }
        };
        Ok(self.points.iter().enumerate().map(difference).collect())
    }
}
