//! Runs with values so far out of line that the solver must have failed.
//!
//! Resonances, heavy tails and switches of regime are real. So a value is suspect only if a wide gap
//! parts it from all ordinary runs, on a linear and on a logarithmic scale; and suspects are cleared if
//! they lie at the edge of the inputs, where a new regime would begin.

use std::collections::BTreeMap;

use nalgebra::DMatrix;
use nirom_linalg::{host, slices};
use nirom_study::{Study, StudyError};

use crate::jitter::factorise;

/// At most one run in this many is suspect. More are a regime, and fewer runs than this show nothing.
const RARITY: usize = 10;
/// The gap, over the field's largest ordinary range, that makes a value suspect.
const SUSPECT_GAP: f64 = 30.0;
/// The same for a whole number among fractions, such as the 0 or −999 that stands for "no result".
const PLACEHOLDER_GAP: f64 = 3.0;
/// A suspect value beyond this is an overflow, wherever its run lies.
const OVERFLOW: f64 = 1e15;
/// In a heavy tail, one value is at most this many times the next.
const TAIL_STEP: f64 = 1e3;

/// A run that is out of line.
#[derive(Clone, Debug)]
pub struct Outlier {
    pub run: usize,
    point: usize,
    value: f64,
    /// The lowest and highest value there in the ordinary runs.
    ordinary: [f64; 2],
    is_placeholder: bool,
}

impl Outlier {
    fn gap(&self) -> f64 {
        (self.ordinary[0] - self.value).max(self.value - self.ordinary[1])
    }

    pub fn describe(&self, study: &Study) -> String {
        let (run, point, value) =
            (study.origin(self.run), study.point_name(self.point), self.value as f32);
        let [low, high] = self.ordinary.map(|end| end as f32);
        format!("{run} has {value:?} at {point}, where the other runs have {low:?} to {high:?}")
    }
}

/// What the points of one field show, gathered a few at a time.
#[derive(Clone, Default)]
pub struct Screen {
    /// The largest range of a point over its ordinary runs.
    largest_range: f64,
    /// Each suspect run's widest gap.
    suspects: BTreeMap<usize, Outlier>,
}

impl Screen {
    /// Adds a point's `values` in every run, which span `[low, high]`.
    pub fn add(&mut self, point: usize, values: &[f64], [low, high]: [f64; 2]) {
        let (middle, most) = (0.5 * (low + high), values.len() / RARITY);
        let above = slices::sum(values, move |value| f64::from(value > middle)) as usize;
        let apart = (1..=most).contains(&above.min(values.len() - above));
        let Some(ordinary) = apart.then(|| ordinary_range(values, above <= most)).flatten() else {
            self.largest_range = self.largest_range.max(high - low);
            return;
        };
        self.largest_range = self.largest_range.max(ordinary[1] - ordinary[0]);
        let is_ordinary = |value: &f64| (ordinary[0]..=ordinary[1]).contains(value);
        let has_fractions = values.iter().any(|value| is_ordinary(value) && value.fract() != 0.0);
        for (run, &value) in values.iter().enumerate().filter(|(_, value)| !is_ordinary(value)) {
            // Every f32 of over seven digits is a whole number.
            let is_placeholder = has_fractions && value.fract() == 0.0 && value.abs() < 1e5;
            self.suspect(Outlier { run, point, value, ordinary, is_placeholder });
        }
    }

    fn suspect(&mut self, outlier: Outlier) {
        if self.suspects.get(&outlier.run).is_none_or(|known| known.gap() < outlier.gap()) {
            self.suspects.insert(outlier.run, outlier);
        }
    }

    /// Adds further points of the field.
    pub fn merge(&mut self, other: Self) {
        self.largest_range = self.largest_range.max(other.largest_range);
        other.suspects.into_values().for_each(|outlier| self.suspect(outlier));
    }

    /// The field's outliers, given the runs' `unit` inputs.
    pub fn outliers(&self, study: &Study, unit: &DMatrix<f64>) -> Result<Vec<Outlier>, StudyError> {
        // Where the ordinary runs do not vary, nothing says how large a real change would be.
        let gap = |outlier: &Outlier| {
            if self.largest_range > 0.0 { outlier.gap() / self.largest_range } else { 0.0 }
        };
        let is_suspect = |outlier: &&Outlier| {
            gap(outlier) > if outlier.is_placeholder { PLACEHOLDER_GAP } else { SUSPECT_GAP }
        };
        let mut outliers: Vec<Outlier> =
            self.suspects.values().filter(is_suspect).cloned().collect();
        if let Some(widest) = outliers.iter().max_by(|a, b| gap(a).total_cmp(&gap(b))) {
            let values = study.values().read(0..study.runs(), widest.point..widest.point + 1)?;
            let towards = (widest.value - widest.ordinary[0]).signum();
            if is_at_edge(&outliers, (values * towards).as_slice(), unit) {
                // Solvers fail at the edge too, but no regime has the value −999 or 1e30.
                outliers.retain(|own| {
                    own.is_placeholder && own.value != 0.0 || own.value.abs() > OVERFLOW
                });
            }
        }
        Ok(outliers)
    }
}

/// The range of the values that remain without the few highest, or lowest, if a gap of over
/// [`PLACEHOLDER_GAP`] ranges parts those from them.
fn ordinary_range(values: &[f64], highest: bool) -> Option<[f64; 2]> {
    let (sign, most) = (if highest { 1.0 } else { -1.0 }, values.len() / RARITY);
    let mut sorted: Vec<f64> = values.iter().map(|value| sign * value).collect();
    sorted.select_nth_unstable_by(most, |a, b| b.total_cmp(a));
    sorted[..most].sort_unstable_by(|a, b| b.total_cmp(a));
    let least = slices::extremes(&sorted).0;
    let count = (1..=most).rfind(|&count| {
        let (outer, inner) = (sorted[count - 1], sorted[count]);
        // Values of one sign that span decades are judged by their logarithms as well.
        let is_tail = least >= 0.0 && inner > 0.0 && outer / inner < TAIL_STEP.min(inner / least);
        outer - inner > PLACEHOLDER_GAP * (inner - least) && !is_tail
    })?;
    let [a, b] = [least, sorted[count]].map(|end| sign * end);
    Some([a.min(b), a.max(b)])
}

/// Whether the outliers lead along some direction of the inputs: that in which the ordinary runs'
/// `trend` rises or, if they are several, their own or that of one input. As many ordinary runs may lie
/// among them.
fn is_at_edge(outliers: &[Outlier], trend: &[f64], unit: &DMatrix<f64>) -> bool {
    let is_outlier = |run: usize| outliers.iter().any(|outlier| outlier.run == run);
    let (all, features) = (Vec::from_iter(0..unit.nrows()), unit.clone().insert_column(0, 1.0));
    let ordinary = Vec::from_iter(all.iter().copied().filter(|&run| !is_outlier(run)));
    // Each run's value of the plane that fits a target at some runs.
    let plane = |runs: &[usize], target: &dyn Fn(usize) -> f64| {
        let (rows, targets) = (
            features.select_rows(runs),
            DMatrix::from_fn(runs.len(), 1, |row, _| target(runs[row])),
        );
        host::mul(
            &features,
            &factorise(&host::column_gram(&rows), 1e-6).solve(host::tr_mul(&rows, &targets)),
        )
    };
    let lead = |along: DMatrix<f64>| {
        let last = outliers.iter().map(|outlier| along[outlier.run]).fold(f64::INFINITY, f64::min);
        // A whole face of a grid leads equally, up to round-off.
        let tie = 1e-3 * (along.max() - along.min());
        ordinary.iter().filter(|&&run| along[run] > last + tie).count() <= outliers.len()
    };
    let mut axes =
        (0..unit.ncols()).flat_map(|input| [1.0, -1.0].map(|sign| unit.columns(input, 1) * sign));
    lead(plane(&ordinary, &|run| trend[run]))
        || outliers.len() > 1
            && (lead(plane(&all, &|run| f64::from(is_outlier(run)))) || axes.any(lead))
}
