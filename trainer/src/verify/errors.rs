//! The error measures, from the sums of a tally.

use nalgebra::DVector;
use nirom_study::{Field, point_name};
use serde::Serialize;

use super::totals::{FieldTotals, Totals};

/// A point whose range is at most this share of its field's largest counts as constant.
const CONSTANT: f64 = 1e-4;

/// Errors over some points and all compared runs. A measure that is undefined is NaN.
#[derive(Clone, Debug, Serialize)]
pub struct Errors {
    /// Each point's RMSE over its range in the reference runs, averaged over the points that vary.
    pub nrmse: f64,
    /// The point with the highest NRMSE, if any varies.
    pub worst_point: Option<WorstPoint>,
    /// The root mean square error, in the field's unit.
    pub rmse: f64,
    /// The norm of the error over the norm of the variation between the runs.
    pub relative_error: f64,
    /// `1 − relative_error²`.
    pub r2: f64,
    /// The largest absolute error.
    pub largest_error: LargestError,
    /// At the points that vary, the share of values within 1.96 standard deviations.
    pub coverage: Option<f64>,
    /// The number of points that have values.
    pub points: usize,
    /// The number of those that are missing, which every measure leaves out.
    pub missing_points: usize,
    /// The points that NRMSE and coverage leave out.
    pub constant_points: usize,
    /// The root mean square error at those points.
    pub constant_rmse: f64,
}

/// The errors of one named field.
#[derive(Clone, Debug, Serialize)]
pub struct FieldErrors {
    /// Its name.
    pub name: String,
    /// Its axes, slowest first.
    pub shape: Vec<usize>,
    /// Where it starts in the model's output.
    pub first_point: usize,
    /// Its errors.
    #[serde(flatten)]
    pub errors: Errors,
    /// The errors of each run's highest value.
    pub peak_error: PeakError,
    /// Spearman's correlation between the two measures in [`Self::runs`].
    pub std_dev_rank_correlation: Option<f64>,
    /// The RMSE and RMS standard deviation of each of [`compared`](super::Verification::compared).
    #[serde(skip)]
    pub runs: Vec<[f64; 2]>,
}

impl FieldErrors {
    /// `T[3, 5]`, for one of this field's points by its place in the model's output.
    pub fn point_name(&self, point_index: usize) -> String {
        let field = Field { name: self.name.clone(), shape: self.shape.clone() };
        point_name(&[field], point_index.saturating_sub(self.first_point))
    }
}

/// How far the highest prediction of a run is from its highest reference value, wherever each lies.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PeakError {
    /// The root mean square over the runs, in the field's unit.
    pub rmse: f64,
    /// The largest over the runs.
    pub largest: f64,
    /// That run's place in the study, from 0.
    pub run_index: usize,
    /// Its highest reference value.
    pub truth: f64,
    /// Its highest prediction.
    pub predicted: f32,
}

/// The point with the highest NRMSE.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct WorstPoint {
    /// Its NRMSE.
    pub nrmse: f64,
    /// Its place in the model's output, from 0.
    pub point_index: usize,
}

/// The value that was missed by most.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LargestError {
    /// The absolute error.
    pub error: f64,
    /// The run's place in the study, from 0.
    pub run_index: usize,
    /// The point's place in the model's output, from 0.
    pub point_index: usize,
    /// The reference value.
    pub truth: f64,
    /// The model's value.
    pub predicted: f32,
}

impl LargestError {
    pub(super) const NONE: Self =
        Self { error: -1.0, run_index: 0, point_index: 0, truth: 0.0, predicted: 0.0 };

    pub(super) fn max(self, later: Self) -> Self {
        if later.error > self.error { later } else { self }
    }
}

/// What the measures of a set of points are made from.
#[derive(Clone)]
struct Sums {
    points: usize,
    missing: usize,
    varying: usize,
    nrmse: f64,
    worst_point: Option<WorstPoint>,
    squares: f64,
    constant_squares: f64,
    variation: f64,
    covered: f64,
    largest: LargestError,
}

impl Sums {
    const EMPTY: Self = Self {
        points: 0,
        missing: 0,
        varying: 0,
        nrmse: 0.0,
        worst_point: None,
        squares: 0.0,
        constant_squares: 0.0,
        variation: 0.0,
        covered: 0.0,
        largest: LargestError::NONE,
    };

    /// Adds one field, whose points have the given NRMSE and start at `first`.
    fn add(&mut self, field: &FieldTotals, point_nrmse: impl Iterator<Item = f64>, first: usize) {
        let tally = &field.tally;
        self.points += tally.squares.len() - field.missing;
        self.missing += field.missing;
        for (point, nrmse) in point_nrmse.enumerate() {
            self.squares += tally.squares[point];
            if nrmse.is_nan() {
                self.constant_squares += tally.squares[point];
                continue;
            }
            self.varying += 1;
            self.nrmse += nrmse;
            self.covered += f64::from(tally.covered[point]);
            if self.worst_point.is_none_or(|worst| nrmse > worst.nrmse) {
                self.worst_point = Some(WorstPoint { nrmse, point_index: first + point });
            }
        }
        self.variation += tally.variation.max(0.0);
        self.largest = self.largest.max(tally.largest);
    }

    fn errors(&self, runs: usize, has_std_dev: bool) -> Errors {
        let per_value = |sum: f64, points: usize| sum / (points as f64 * runs as f64);
        let unexplained = if self.varying > 0 { self.squares / self.variation } else { f64::NAN };
        let constant_points = self.points - self.varying;
        Errors {
            nrmse: self.nrmse / self.varying as f64,
            worst_point: self.worst_point,
            rmse: per_value(self.squares, self.points).sqrt(),
            relative_error: unexplained.sqrt(),
            r2: 1.0 - unexplained,
            largest_error: self.largest,
            coverage: has_std_dev.then(|| per_value(self.covered, self.varying)),
            points: self.points,
            missing_points: self.missing,
            constant_points,
            constant_rmse: per_value(self.constant_squares, constant_points).sqrt(),
        }
    }
}

/// The errors of all fields together and of each, and each point's NRMSE.
pub fn measure(totals: Totals) -> (Errors, Vec<FieldErrors>, Vec<f32>) {
    let Totals { fields: tallies, runs: rows, has_std_dev, .. } = totals;
    let (mut whole, mut fields, mut point_nrmse) = (Sums::EMPTY, Vec::new(), Vec::new());
    let all = Vec::from_iter(tallies.iter().map(|totals| totals.field.clone()));
    for totals in tallies {
        let (first_point, tally) = (point_nrmse.len(), &totals.tally);
        let least = CONSTANT * tally.spans().fold(0.0, f64::max);
        let nrmse = tally.spans().zip(&tally.squares).map(|(span, squares)| {
            if span > least { (squares / rows as f64).sqrt() / span } else { f64::NAN }
        });
        let mut own = Sums::EMPTY;
        own.add(&totals, nrmse.clone(), first_point);
        if totals.field.is_pooled(&all) {
            whole.add(&totals, nrmse.clone(), first_point);
        }
        point_nrmse.extend(nrmse.map(|nrmse| nrmse as f32));

        let FieldTotals { field, tally, peaks, .. } = totals;
        let mut runs = tally.rows;
        runs.as_flattened_mut().iter_mut().for_each(|sum| *sum = (*sum / own.points as f64).sqrt());
        fields.push(FieldErrors {
            name: field.name,
            shape: field.shape,
            first_point,
            peak_error: peaks.errors(rows),
            errors: own.errors(rows, has_std_dev),
            std_dev_rank_correlation: has_std_dev.then(|| rank_correlation(&runs)),
            runs,
        });
    }
    (whole.errors(rows, has_std_dev), fields, point_nrmse)
}

/// Pearson's correlation of the ranks, with ties given their mean rank.
fn rank_correlation(pairs: &[[f64; 2]]) -> f64 {
    let [a, b] = [0, 1].map(|side| {
        let mut order: Vec<usize> = (0..pairs.len()).collect();
        order.sort_unstable_by(|&i, &j| pairs[i][side].total_cmp(&pairs[j][side]));
        let (mut ranks, mut below) = (DVector::zeros(pairs.len()), -0.5 * pairs.len() as f64);
        for tied in order.chunk_by(|&i, &j| pairs[i][side] == pairs[j][side]) {
            tied.iter().for_each(|&i| ranks[i] = below + 0.5 * tied.len() as f64);
            below += tied.len() as f64;
        }
        ranks
    });
    a.dot(&b) / (a.norm() * b.norm())
}

#[cfg(test)]
mod tests {
    use super::rank_correlation;

    #[test]
    fn rank_correlation_ignores_scale_and_shares_tied_ranks() {
        assert!((rank_correlation(&[[1.0, 9.0], [2.0, 3.0], [70.0, 2.9]]) + 1.0).abs() < 1e-15);
        // Ranks (1, 2, 3, 4) and (1, 2.5, 2.5, 4): 4.5 / √(5 · 4.5).
        let tied = rank_correlation(&[[1.0, 0.0], [2.0, 5.0], [3.0, 5.0], [4.0, 6.0]]);
        assert!((tied - 0.9_f64.sqrt()).abs() < 1e-15);
    }
}
