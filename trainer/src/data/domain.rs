//! The inputs that a model accepts: a range for each, and within those the support of the runs.

use std::collections::HashSet;

use nalgebra::DMatrix;
use nirom_study::Study;

use super::{Categories, Warp, spacing::suggested_warp, support::Support, tails};
use crate::TrainError;

/// A model is valid up to this share of an input's interval beyond either end.
pub const MARGIN: f64 = 0.05;

/// Where a model is valid, and the map from there to the unit box.
///
/// The box has a column for each active input, and then the indicators of any categories. Those have
/// no margin, tails or warp, and no part in the support.
#[derive(Clone, Debug)]
pub struct Domain {
    /// Lowest and highest value of every input in the runs, as a device receives them.
    pub ranges: Vec<[f32; 2]>,
    /// The same with any tails. These are mapped to [0, 1].
    intervals: Vec<[f32; 2]>,
    /// The inputs that are numbers and vary.
    pub active: Vec<usize>,
    /// The inputs that have several categories.
    pub categories: Vec<Categories>,
    /// The intervals with their margins.
    pub valid: Vec<[f32; 2]>,
    /// `None` if the runs fill the box.
    pub support: Option<Support>,
}

impl Domain {
    pub fn of(study: &Study) -> Result<Self, TrainError> {
        let has_categories = study.all_categories().iter().any(|names| !names.is_empty());
        let numbers = if has_categories { &with_distinct_numbers(study) } else { study };
        Self::of_numbers(numbers)?.with_categories(study)
    }

    fn of_numbers(study: &Study) -> Result<Self, TrainError> {
        let tight = Self::of_ranges(ranges(study)?);
        let unit = tight.to_unit(study.inputs());
        let (bells, plain) = (tails::of_normals(&unit), tight.clone().fitted(study));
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
        Self::of_ranges(ranges(study)?).with_categories(study)
    }

    fn with_categories(mut self, study: &Study) -> Result<Self, TrainError> {
        self.categories = Categories::of(study, self.active.len())?;
        for &Categories { input, .. } in &self.categories {
            let codes = [0.0, (study.categories(input).len() - 1) as f32];
            (self.ranges[input], self.intervals[input], self.valid[input]) = (codes, codes, codes);
        }
        Ok(self)
    }

    /// The number of the unit box's columns.
    pub fn columns(&self) -> usize {
        self.categories.last().map_or(self.active.len(), |last| last.columns.end)
    }

    /// For each indicator in turn, its input and the code at which it is 1.
    pub fn indicators(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.categories.iter().flat_map(|own| own.indicators().map(|(_, code)| (own.input, code)))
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
            categories: Vec::new(),
            support: None,
        }
    }

    /// Ends the `j`th active input's margin where a warp of it stops changing, or a model with that
    /// warp would give one answer all the way from there.
    pub fn restrict(&mut self, j: usize, warp: Warp) {
        if j >= self.active.len() {
            return;
        }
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
        let ends = self.active.get(j).map_or([0.0, 1.0], |&input| self.intervals[input]);
        let [low, high] = ends.map(f64::from);
        if high <= 0.0 { (high, low - high) } else { (low, high - low) }
    }

    /// The ends of the `j`th active input's valid range in the unit box, ascending.
    pub fn valid_unit(&self, j: usize) -> [f64; 2] {
        let (origin, width) = self.interval(j);
        let ends = self.active.get(j).map_or([0.0, 1.0], |&input| self.valid[input]);
        let [a, b] = ends.map(|end| (f64::from(end) - origin) / width);
        [a.min(b), a.max(b)]
    }

    /// Scales the active inputs to the unit box, and turns codes into indicators.
    pub fn to_unit(&self, inputs: &DMatrix<f64>) -> DMatrix<f64> {
        let indicators = Vec::from_iter(self.indicators());
        DMatrix::from_fn(inputs.nrows(), self.columns(), |run, j| {
            if let Some(indicator) = j.checked_sub(self.active.len()) {
                let (input, code) = indicators[indicator];
                return f64::from(inputs[(run, input)] == code);
            }
            let (origin, width) = self.interval(j);
            (inputs[(run, self.active[j])] - origin) / width
        })
    }

    /// The inputs that a device would be given for a point of the unit box.
    pub fn to_inputs(&self, unit: impl IntoIterator<Item = f64>) -> Vec<f32> {
        let mut inputs: Vec<f32> = self.ranges.iter().map(|range| range[0]).collect();
        let unit = Vec::from_iter(unit);
        for (j, (&input, u)) in self.active.iter().zip(&unit).enumerate() {
            let (origin, width) = self.interval(j);
            inputs[input] = (origin + width * u) as f32;
        }
        self.categories.iter().for_each(|own| inputs[own.input] = own.code(&unit) as f32);
        inputs
    }

    pub fn accepts(&self, inputs: &[f32]) -> bool {
        inputs.iter().zip(&self.valid).all(|(x, [low, high])| (low..=high).contains(&x))
            && self.categories.iter().all(|own| inputs[own.input].fract() == 0.0)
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
    /// u is column `j` of the unit box. After the inputs, a program has two registers for each indicator:
    /// first all their work values, and then the indicators themselves.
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
        let indicator = || self.ranges.len() + self.indicators().count() + j - self.active.len();
        let source = 1 + self.active.get(j).copied().unwrap_or_else(indicator);
        nirom_shared::Warp { source: source as u16, degree, constants }
    }
}

/// One of each set of runs that differ in their categories alone.
fn with_distinct_numbers(study: &Study) -> Study {
    let numbers = |run: usize| {
        let inputs =
            (0..study.inputs().ncols()).filter(|&input| study.categories(input).is_empty());
        Vec::from_iter(inputs.map(|input| study.inputs()[(run, input)].to_bits()))
    };
    let mut seen = HashSet::new();
    study.select(&Vec::from_iter((0..study.runs()).filter(|&run| seen.insert(numbers(run)))))
}

/// An interval with these shares of its width added at its ends. Any input may be off by round-off.
fn widened([low, high]: [f32; 2], shares: [f64; 2]) -> [f32; 2] {
    let margin =
        |share: f64, end: f32| (share as f32 * (high - low)).max(2.0 * f32::EPSILON * end.abs());
    [low - margin(shares[0], low), high + margin(shares[1], high)]
}

/// Each input's lowest and highest value, if f32 can express the range between them. An input with
/// categories is taken to stay at 0.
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
    let inputs = study.inputs().column_iter().zip(study.input_names()).zip(study.all_categories());
    inputs
        .map(|(input, names)| if names.is_empty() { range(input) } else { Ok([0.0; 2]) })
        .collect()
}
