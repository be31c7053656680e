//! The box of inputs on which a model is valid.

use nalgebra::DMatrix;
use nirom_study::Study;

use super::{Warp, levels::suggested_warp};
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
    /// The ranges with their margins.
    pub valid: Vec<[f32; 2]>,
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
        let bare = Self { ranges, active, valid: Vec::new() };
        Ok(Self { valid: bare.widened(&bare.to_unit(study.inputs())), ..bare })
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
    ///
    /// Where the runs at the `unit` inputs crowd one end, as over decades, the margin there ends
    /// with their warp's reach: 5% of the whole range would be decades more, or past zero.
    fn widened(&self, unit: &DMatrix<f64>) -> Vec<[f32; 2]> {
        let widen = |(input, &[low, high]): (usize, &[f32; 2])| {
            let mut shares = [MARGIN; 2];
            if let Ok(j) = self.active.binary_search(&input) {
                shares = Warp::new(suggested_warp(unit, j)).reach().map(|share| share.min(MARGIN));
                shares.rotate_left(usize::from(self.interval(j).1 < 0.0));
            }
            let margin = |share: f64, end: f32| {
                (share as f32 * (high - low)).max(2.0 * f32::EPSILON * end.abs())
            };
            [low - margin(shares[0], low), high + margin(shares[1], high)]
        };
        self.ranges.iter().enumerate().map(widen).collect()
    }
}
