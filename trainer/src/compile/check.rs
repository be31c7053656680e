//! Measuring a blob through the runtime against the f64 model, on fresh inputs.

use nalgebra::DMatrix;

use super::field::Weighing;
use crate::{
    Blob, TrainError,
    data::{Draw, Point},
    regress::{Decoder, Surrogate},
};

/// Inputs inside the training range, and in its margin.
const TYPICAL: usize = 192;
const MARGINAL: usize = 48;

/// The fit itself errs several times more in the margin than inside, so a blob may too.
const MARGIN_ALLOWANCE: f64 = 5.0;

/// The f64 model's answers for the sampled points.
pub struct Check {
    inputs: Vec<Vec<f32>>,
    /// Ascending.
    pub points: Vec<Point>,
    /// Points × inputs.
    truth: DMatrix<f64>,
    /// Each point's [`Decoder::errors`] and [`Decoder::expected`].
    errors: Vec<[f64; 2]>,
}

/// How a blob differs from the f64 model.
#[derive(Clone, Debug)]
pub struct Measured {
    /// The NRMSE to expect: the fit's error and the blob's add in quadrature, point by point.
    pub nrmse: f64,
    /// The same by the compiler's [`Weighing`], for which the fit has about 1.
    pub relative: f64,
    /// Each point's usual difference, over its unit: the deviation of a Gaussian with the same
    /// mean size, which a few hard inputs do not inflate.
    pub deviations: Vec<f64>,
}

impl Check {
    pub fn new(surrogate: &Surrogate, decoders: &[Decoder], seed: u64) -> Self {
        let (domain, points) = (&surrogate.data.domain, surrogate.data.sample.points.clone());
        let mut draw = Draw::new(&surrogate.data.unit, seed, u64::MAX);
        let (typical, marginal) = (draw.typical_or_run(TYPICAL), draw.marginal(MARGINAL));
        let rows = typical.row_iter().chain(marginal.row_iter());
        let mut inputs: Vec<Vec<f32>> =
            rows.map(|row| domain.to_inputs(row.iter().copied())).collect();
        for row in &mut inputs {
            row.iter_mut().zip(&domain.valid).for_each(|(x, &[low, high])| *x = x.clamp(low, high));
        }
        let rounded =
            DMatrix::from_fn(inputs.len(), domain.ranges.len(), |i, j| inputs[i][j].into());
        let unit = domain.to_unit(&rounded);

        let mut truth = DMatrix::zeros(points.len(), inputs.len());
        let mut errors = vec![[0.0; 2]; points.len()];
        for (region, decoder) in surrogate.regions.iter().zip(decoders) {
            let field = decoder.decode(&region.regression.predict(&unit));
            for ((point, values), error) in decoder
                .points
                .iter()
                .zip(field.column_iter())
                .zip(decoder.errors.iter().zip(&decoder.expected))
            {
                let place = points.partition_point(|other| other.index < point.index);
                truth.row_mut(place).tr_copy_from(&values);
                errors[place] = [*error.0, *error.1];
            }
        }
        Self { inputs, points, truth, errors }
    }

    /// A sampled point's position among them all.
    pub fn place(&self, index: u32) -> Option<usize> {
        self.points.binary_search_by_key(&index, |point| point.index).ok()
    }

    /// The mean of a value over the points that NRMSE counts.
    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        let counted = || (0..self.points.len()).filter(|&place| self.points[place].reported);
        counted().map(value).fold(0.0, |sum, value| sum + value) / counted().count().max(1) as f64
    }

    /// The NRMSE of the f64 model.
    pub fn fitted_nrmse(&self) -> f64 {
        self.mean(|place| self.errors[place][1])
    }

    /// The sum of a value over the points that count, by a weighing.
    fn weighed(&self, weighing: &Weighing, value: impl Fn(usize) -> f64) -> f64 {
        let counted = self.points.iter().enumerate().filter(|(_, point)| point.counts());
        counted.map(|(place, point)| weighing.relative(point, value(place))).sum()
    }

    /// The relative error of always answering with the mean field.
    pub fn of_mean_field(&self, weighing: &Weighing) -> f64 {
        let spread = |place: usize| self.truth.view((place, 0), (1, TYPICAL)).variance().sqrt();
        self.weighed(weighing, |place| {
            self.errors[place][0].hypot(spread(place) / self.points[place].error_scale())
        })
    }

    /// Measures a blob of the sampled points alone.
    pub fn measure(&self, blob: &Blob, weighing: &Weighing) -> Result<Measured, TrainError> {
        let failed = |error: &dyn std::fmt::Display| TrainError::Compile(error.to_string());
        let model = blob.load().map_err(|error| failed(&error))?;
        let shape = model.shape();
        let (mut scratch, mut field) = (vec![0.0; shape.scratch], vec![0.0; shape.outputs]);
        // Sums of squares inside, and of sizes inside and in the margin.
        let [mut squares, mut inside, mut outside] = [(); 3].map(|()| vec![0.0; self.points.len()]);
        for (row, (inputs, truth)) in self.inputs.iter().zip(self.truth.column_iter()).enumerate() {
            let prediction = model.predict(inputs, &mut scratch);
            prediction.and_then(|mut at| at.field(&mut field)).map_err(|error| failed(&error))?;
            let sizes = || {
                field.iter().zip(truth.as_slice()).map(|(&y, truth)| (f64::from(y) - truth).abs())
            };
            let sums = if row < TYPICAL { &mut inside } else { &mut outside };
            sums.iter_mut().zip(sizes()).for_each(|(sum, size)| *sum += size);
            if row < TYPICAL {
                squares.iter_mut().zip(sizes()).for_each(|(sum, size)| *sum += size * size);
            }
        }
        let unit = |place: usize| self.points[place].error_scale();
        let usual = |sums: &[f64], count: usize, place: usize| {
            std::f64::consts::FRAC_PI_2.sqrt() * sums[place] / (count as f64 * unit(place))
        };
        let deviations =
            (0..self.points.len()).map(|place| usual(&inside, TYPICAL, place)).collect();
        let rms = |place: usize| (squares[place] / TYPICAL as f64).sqrt() / unit(place);
        let margin = |place| usual(&outside, MARGINAL, place) / MARGIN_ALLOWANCE;
        let with = |kind: usize| move |place: usize| self.errors[place][kind].hypot(rms(place));
        let larger = |a: f64, b: f64| if (a + b).is_finite() { a.max(b) } else { f64::INFINITY };
        Ok(Measured {
            nrmse: larger(self.mean(with(1)), self.mean(margin)),
            relative: larger(self.weighed(weighing, with(0)), self.weighed(weighing, margin)),
            deviations,
        })
    }
}
