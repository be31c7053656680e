//! The box of inputs on which a model is valid.

use nalgebra::DMatrix;
use nirom_study::Study;

use crate::TrainError;

/// A model is valid this share of its training range beyond either end.
pub const MARGIN: f64 = 0.05;

/// The training range of each input.
#[derive(Clone, Debug)]
pub struct Domain {
    /// Lowest and highest value of every input, as a device receives them.
    pub ranges: Vec<[f32; 2]>,
    /// The inputs that vary. Regressions see these alone, each scaled to [0, 1].
    pub active: Vec<usize>,
}

impl Domain {
    pub fn of(study: &Study) -> Result<Self, TrainError> {
        let mut ranges = Vec::new();
        for (column, name) in study.inputs().column_iter().zip(study.input_names()) {
            let (low, high) = (column.min(), column.max());
            let (span, size) = (high - low, low.abs().max(high.abs()));
            // Beyond these, 1 / span and the margin overflow. Under 1e-12, a spread is round-off.
            let cause = if size > 1e36 || (span > 1e-12 * size && span < 1e-30) {
                format!("it runs from {low:e} to {high:e}; give it in other units")
            } else if span > 1e-12 * size && span < 1e-6 * size {
                format!("it varies by only {span:e} around {low:e}; subtract that offset")
            } else {
                ranges.push([low as f32, if span > 1e-12 * size { high } else { low } as f32]);
                continue;
            };
            return Err(TrainError::Unrepresentable { name: name.clone(), cause });
        }
        let active = (0..ranges.len()).filter(|&j| ranges[j][0] < ranges[j][1]).collect();
        Ok(Self { ranges, active })
    }

    /// Origin and signed width of the `j`th active input. A negative input runs downwards, so that
    /// a warp can stretch its end near zero, as it does a positive one's.
    pub fn interval(&self, j: usize) -> (f64, f64) {
        let [low, high] = self.ranges[self.active[j]].map(f64::from);
        if high <= 0.0 { (high, low - high) } else { (low, high - low) }
    }

    /// Scales the active inputs to [0, 1].
    pub fn to_unit(&self, inputs: &DMatrix<f64>) -> DMatrix<f64> {
        DMatrix::from_fn(inputs.nrows(), self.active.len(), |run, j| {
            let (origin, width) = self.interval(j);
            (inputs[(run, self.active[j])] - origin) / width
        })
    }

    /// The inputs that a device would be given for a point of the unit box.
    pub fn to_inputs(&self, unit: impl IntoIterator<Item = f64>) -> Vec<f32> {
        let mut inputs: Vec<f32> = self.ranges.iter().map(|range| range[0]).collect();
        for (j, u) in unit.into_iter().enumerate() {
            let (origin, width) = self.interval(j);
            inputs[self.active[j]] = (origin + width * u) as f32;
        }
        inputs
    }

    /// The training ranges with their margins. A constant input may be off by round-off.
    pub fn valid(&self) -> Vec<[f32; 2]> {
        let widen = |[low, high]: [f32; 2]| {
            let margin = (MARGIN as f32 * (high - low)).max(2.0 * f32::EPSILON * low.abs());
            [low - margin, high + margin]
        };
        self.ranges.iter().copied().map(widen).collect()
    }
}
