//! Measuring a blob through the runtime against the f64 model, on fresh inputs.

use std::{error::Error, f64::consts::FRAC_PI_2};

use nalgebra::DMatrix;

use super::field::ErrorWeights;
use crate::{
    Blob, Rom, TrainError,
    data::{Data, Point},
    matrices::stack,
    uncertainty::Calibrated,
};

/// The numbers of typical inputs, and of those on the faces, edges and corners of the accepted ones.
const TYPICAL: usize = 192;
const BOUNDARY: usize = 96;

/// The fit itself errs several times more on the boundary than inside, so a blob may too: its usual
/// difference there counts only where it is over this many times the error inside.
const BOUNDARY_ALLOWANCE: f64 = 10.0;
/// A mean over the points would hide one that explodes in one corner. So no point's largest difference
/// there may pass this share of its range, and this many times its own error.
const SPIKE: [f64; 2] = [0.25, 30.0];

/// The f64 model's values at the sampled points. A point's place is its position among them.
pub struct Reference {
    /// The typical ones, then those on the boundary.
    inputs: Vec<Vec<f32>>,
    /// Ascending.
    pub points: Vec<Point>,
    /// Points × inputs.
    values: DMatrix<f64>,
    /// Each point's [tolerance](Calibrated::tolerances), to which compression is held.
    errors: Vec<f64>,
}

/// How a blob differs from the f64 model.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    /// The fit's error and the blob's, added in quadrature point by point and weighted by the
    /// [`ErrorWeights`]. The fit alone has about 1.
    pub relative: f64,
    differences: Vec<Difference>,
}

/// The size of `d = blob − f64 model` at one point, over the point's error scale.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    /// `√mean(d²)` on the typical inputs.
    pub rms: f64,
    /// `√(π/2) mean|d|` on them: a Gaussian's deviation, which a few hard inputs do not inflate.
    pub typical: f64,
    /// The same on the boundary, and `max|d|` there.
    boundary: f64,
    largest: f64,
}

/// A blob's difference from the f64 model at any point, sampled or not.
pub struct AddedError<'a> {
    reference: &'a Reference,
    weights: &'a ErrorWeights,
    measured: &'a Measured,
    /// The weighted mean of (difference / part's NRMSE)² over the sampled points.
    mean_square: f64,
}

impl<'a> AddedError<'a> {
    pub fn new(
        reference: &'a Reference,
        weights: &'a ErrorWeights,
        measured: &'a Measured,
    ) -> Self {
        let square = |place: usize| {
            measured.differences[place].rms.powi(2) / weights.part_nrmse(&reference.points[place])
        };
        Self { reference, weights, measured, mean_square: reference.relative(weights, square) }
    }

    /// At each of some points.
    ///
    /// A difference d is a distortion of d² / 2e, and one price makes that about equal at all points.
    /// So at a point that is not sampled, d² is in proportion to the fit's error e.
    pub fn of(&self, points: &Calibrated) -> impl Iterator<Item = Difference> {
        points.points.iter().zip(&points.tolerances).map(|(point, &error)| {
            match self.reference.place(point.index) {
                Some(place) => self.measured.differences[place],
                None => {
                    let size = (self.mean_square
                        * self.weights.part_nrmse(point)
                        * self.weights.floored(point, error))
                    .sqrt();
                    Difference { rms: size, typical: size, boundary: size, largest: size }
                }
            }
        })
    }
}

/// Fresh inputs that a blob accepts.
fn fresh_inputs(data: &Data, seed: u64) -> Vec<Vec<f32>> {
    let mut draw = data.draw(seed, u64::MAX);
    let unit = stack(&[draw.typical_or_run(TYPICAL), draw.boundary(BOUNDARY)]);
    unit.row_iter().map(|row| data.domain.to_accepted(row.iter().copied())).collect()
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
        let mut errors = vec![0.0; points.len()];
        for (region, decoder) in rom.surrogate.regions.iter().zip(&rom.sample) {
            let field = decoder.decode(&region.regression.predict(&unit));
            for (own, point) in decoder.points.iter().enumerate() {
                let place = points.partition_point(|other| other.index < point.index);
                values.row_mut(place).tr_copy_from(&field.column(own));
                errors[place] = decoder.tolerances[own];
            }
        }
        Self { inputs, points, values, errors }
    }

    /// The place of the point with this index, if it is sampled.
    pub fn place(&self, index: u32) -> Option<usize> {
        self.points.binary_search_by_key(&index, |point| point.index).ok()
    }

    /// The weighted sum of each place's error, over the points that count.
    fn relative(&self, weights: &ErrorWeights, error: impl Fn(usize) -> f64) -> f64 {
        let counted = self.points.iter().enumerate().filter(|(_, point)| point.counts());
        counted.map(|(place, point)| weights.relative(point, error(place))).sum()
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
        let inside =
            self.relative(weights, |place| self.errors[place].hypot(differences[place].rms));
        let boundary =
            self.relative(weights, |place| differences[place].boundary / BOUNDARY_ALLOWANCE);
        let spikes = differences
            .iter()
            .zip(&self.errors)
            .map(|(own, error)| own.largest / (SPIKE[0] + SPIKE[1] * error));
        let boundary =
            spikes.fold(boundary, |worst, spike| if spike > worst { spike } else { worst });
        // `max` would pass over NaN.
        let relative =
            if (inside + boundary).is_finite() { inside.max(boundary) } else { f64::INFINITY };
        Ok(Measured { relative, differences })
    }

    fn differences(&self, blob: &Blob) -> Result<Vec<Difference>, Box<dyn Error>> {
        let model = blob.load()?;
        let shape = model.shape();
        let (mut scratch, mut field) = (vec![0.0; shape.scratch], vec![0.0; shape.outputs]);
        // Σ d² and Σ |d| on the typical inputs, and Σ |d| and max |d| on the boundary.
        let [mut squares, mut typical, mut boundary, mut largest] =
            [(); 4].map(|()| vec![0.0; field.len()]);
        for (row, (inputs, values)) in self.inputs.iter().zip(self.values.column_iter()).enumerate()
        {
            model.predict(inputs, &mut scratch)?.field(&mut field)?;
            let sizes =
                || field.iter().zip(values.as_slice()).map(|(&a, b)| (f64::from(a) - b).abs());
            let sums = if row < TYPICAL { &mut typical } else { &mut boundary };
            sums.iter_mut().zip(sizes()).for_each(|(sum, size)| *sum += size);
            if row < TYPICAL {
                squares.iter_mut().zip(sizes()).for_each(|(sum, size)| *sum += size * size);
            } else {
                largest
                    .iter_mut()
                    .zip(sizes())
                    .for_each(|(largest, size)| *largest = size.max(*largest));
            }
        }
        let difference = |(place, point): (usize, &Point)| {
            let scale = point.error_scale();
            let deviation =
                |sum: f64, count: usize| FRAC_PI_2.sqrt() * sum / (count as f64 * scale);
            Difference {
                rms: (squares[place] / TYPICAL as f64).sqrt() / scale,
                typical: deviation(typical[place], TYPICAL),
                boundary: deviation(boundary[place], BOUNDARY),
                largest: largest[place] / scale,
            }
        };
        Ok(self.points.iter().enumerate().map(difference).collect())
    }
}
