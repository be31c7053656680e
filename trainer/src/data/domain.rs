//! The inputs that a model accepts: a range for each, and within those the support of the runs.

use nalgebra::DMatrix;
use nirom_study::Study;

use super::{Warp, spacing::suggested_warp, support::Support, tails};
use crate::TrainError;

/// A model is valid up to this share of an input's interval beyond either end.
pub const MARGIN: f64 = 0.05;

/// Where a model is valid, and the map from there to the unit box.
#[derive(Clone, Debug)]
pub struct Domain {
    /// Lowest and highest value of every input in the runs, as a device receives them.
    pub ranges: Vec<[f32; 2]>,
    /// The same with any tails. These are mapped to [0, 1].
    intervals: Vec<[f32; 2]>,
    /// The inputs that vary. Regressions see these alone.
    pub active: Vec<usize>,
    /// The intervals with their margins.
    pub valid: Vec<[f32; 2]>,
    /// `None` if the runs fill the box.
    pub support: Option<Support>,
}

impl Domain {
    pub fn of(study: &Study) -> Result<Self, TrainError> {
        let tight = Self::of_box(study)?;
        let unit = tight.to_unit(study.inputs());
        let (bells, plain) = (tails::of_bells(&unit), tight.clone().fitted(study));
        let has_bells = bells.iter().any(|&ends| ends != [0.0, 1.0]);
        let is_box = plain.support.is_none() && tails::are_independent(&unit);
        if is_box && !has_bells {
            return Ok(plain);
        }
        let mut domain = tight.clone();
        for (j, (&input, bell)) in tight.active.iter().zip(bells).enumerate() {
            let ((origin, width), [low, high]) = (tight.interval(j), tight.ranges[input]);
            // In a box, a thin end alone may be that of a logarithmic range.
            let thin =
                if !is_box || bell != [0.0, 1.0] { tails::of_thin_ends(&unit, j) } else { bell };
            let [a, b] =
                [bell[0].min(thin[0]), bell[1].max(thin[1])].map(|u| (origin + width * u) as f32);
            // Tails do not change an input's sign.
            domain.intervals[input] = [
                a.min(b).min(low).max(if low >= 0.0 { 0.0 } else { -1e37 }),
                a.max(b).max(high).min(if high <= 0.0 { 0.0 } else { 1e37 }),
            ];
        }
        Ok(domain.fitted(study))
    }

    /// With margins around the intervals, and the support of a study's runs.
    fn fitted(mut self, study: &Study) -> Self {
        let unit = self.to_unit(study.inputs());
        self.valid = Self::of_ranges(self.intervals.clone()).valid;
        (0..unit.ncols()).for_each(|j| self.restrict(j, Warp::new(suggested_warp(&unit, j))));
        Self { support: Support::of(&self, &unit), ..self }
    }

    /// The box of a study's runs alone.
    pub fn of_box(study: &Study) -> Result<Self, TrainError> {
        Ok(Self::of_ranges(ranges(study)?))
    }

    /// A whole box, with its margin.
    pub fn of_ranges(ranges: Vec<[f32; 2]>) -> Self {
        Self {
            active: (0..ranges.len())
                .filter(|&input| ranges[input][0] < ranges[input][1])
                .collect(),
            valid: ranges.iter().map(|&range| widened(range, [MARGIN; 2])).collect(),
            intervals: ranges.clone(),
            ranges,
            support: None,
        }
    }

    /// Ends the `j`th active input's margin where a warp of it stops changing, or a model with that
    /// warp would give one answer all the way from there.
    pub fn restrict(&mut self, j: usize, warp: Warp) {
        let mut shares = warp.reach().map(|share| share.min(MARGIN));
        shares.rotate_left(usize::from(self.interval(j).1 < 0.0));
        let [low, high] = widened(self.intervals[self.active[j]], shares);
        let valid = &mut self.valid[self.active[j]];
        *valid = [valid[0].max(low), valid[1].min(high)];
    }

    /// Takes away the `j`th active input's margin on the side where `u` lies.
    pub fn end_margin(&mut self, j: usize, u: f64) {
        let (input, side) = (self.active[j], usize::from((u > 0.5) == (self.interval(j).1 > 0.0)));
        self.valid[input][side] = widened(self.intervals[input], [0.0; 2])[side];
    }

    pub fn has_tails(&self) -> bool {
        self.intervals != self.ranges
    }

    /// Origin and signed width of the `j`th active input. A negative input runs downwards, so that
    /// a warp can stretch its end near zero, as it does a positive one's.
    pub fn interval(&self, j: usize) -> (f64, f64) {
        let [low, high] = self.intervals[self.active[j]].map(f64::from);
        if high <= 0.0 { (high, low - high) } else { (low, high - low) }
    }

    /// The ends of the `j`th active input's valid range in the unit box, ascending.
    pub fn valid_unit(&self, j: usize) -> [f64; 2] {
        let (origin, width) = self.interval(j);
        let [a, b] = self.valid[self.active[j]].map(|end| (f64::from(end) - origin) / width);
        [a.min(b), a.max(b)]
    }

    /// Scales the active inputs to the unit box.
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

    pub fn accepts(&self, inputs: &[f32]) -> bool {
        inputs.iter().zip(&self.valid).all(|(x, [low, high])| (low..=high).contains(&x))
            && self.support.as_ref().is_none_or(|support| support.view().contains(inputs))
    }

    /// The accepted inputs that a device would clamp a point of the unit box to.
    pub fn to_accepted(&self, unit: impl IntoIterator<Item = f64>) -> Vec<f32> {
        let mut inputs = self.to_inputs(unit);
        inputs.iter_mut().zip(&self.valid).for_each(|(x, &[low, high])| *x = x.clamp(low, high));
        if let Some(support) = &self.support {
            support.view().clamp(&self.valid, &mut inputs);
        }
        inputs
    }

    /// The rows of `unit` as a device would receive and clamp them, in the unit box.
    pub fn clamped(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        self.unit_rows(unit.row_iter().map(|row| self.to_accepted(row.iter().copied())).collect())
    }

    /// The rows of `unit` as a device would receive them, in the unit box.
    pub fn rounded(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        self.unit_rows(unit.row_iter().map(|row| self.to_inputs(row.iter().copied())).collect())
    }

    fn unit_rows(&self, rows: Vec<Vec<f32>>) -> DMatrix<f64> {
        self.to_unit(&DMatrix::from_fn(rows.len(), self.ranges.len(), |row, input| {
            rows[row][input].into()
        }))
    }

    /// The blob's record for Chebyshev polynomials, up to `degree`, of `gain · warp(u) + offset`, where
    /// u is the `j`th active input.
    pub fn warp_record(
        &self,
        j: usize,
        warp: Warp,
        [gain, offset]: [f64; 2],
        degree: u16,
    ) -> nirom_shared::Warp {
        let (origin, width) = self.interval(j);
        // With a floor of −1 in f32, the logarithm would be infinite.
        let floor = warp.floor.max(-1.0 + 2e-7);
        let constants = [origin, warp.slope / width, floor, gain / warp.theta, offset]
            .map(|value| value as f32);
        nirom_shared::Warp { source: 1 + self.active[j] as u16, degree, constants }
    }
}

/// An interval with these shares of its width added at its ends. Any input may be off by round-off.
fn widened([low, high]: [f32; 2], shares: [f64; 2]) -> [f32; 2] {
    let margin =
        |share: f64, end: f32| (share as f32 * (high - low)).max(2.0 * f32::EPSILON * end.abs());
    [low - margin(shares[0], low), high + margin(shares[1], high)]
}

/// Each input's lowest and highest value, if f32 can express the range between them.
fn ranges(study: &Study) -> Result<Vec<[f32; 2]>, TrainError> {
    let range = |(column, name): (nalgebra::DVectorView<f64>, &String)| {
        let (low, high) = (column.min(), column.max());
        let (span, size) = (high - low, low.abs().max(high.abs()));
        // Beyond these, 1 / span and the margin overflow. Under 1e-12, a span is round-off.
        let cause = if size > 1e36 || (span > 1e-12 * size && span < 1e-30) {
            format!("it runs from {low:e} to {high:e}; give it in other units")
        } else if span > 1e-12 * size && span < 1e-6 * size {
            format!("it varies by only {span:e} around {low:e}; subtract that offset")
        } else {
            return Ok([low as f32, if span > 1e-12 * size { high } else { low } as f32]);
        };
        Err(TrainError::Unrepresentable { name: name.clone(), cause })
    };
    study.inputs().column_iter().zip(study.input_names()).map(range).collect()
}
