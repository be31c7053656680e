//! What a model says of each field, in the user's terms.

use std::collections::BTreeMap;

use nalgebra::Vector2;

use super::{Calibrated, RegionCalibration};
use crate::data::Data;

/// The runs that are named for each field.
const WORST_RUNS: usize = 3;
/// A further error's largest size among a few hundred inputs, in its deviations.
const PEAK_DEVIATIONS: f64 = 3.0;

/// The errors to expect of one field.
#[derive(Clone, Debug, Default)]
pub struct FieldClaim {
    /// The sum of the NRMSE of the points that count, in f64 and compiled; and their number.
    nrmse_sums: Vector2<f64>,
    points: usize,
    /// Whether the NRMSE of all fields includes it.
    is_pooled: bool,
    /// In the field's unit: the largest held-out error, scaled to one of the hardest accepted inputs.
    pub largest_error: f64,
    /// Each held-out run's largest error, in the field's unit.
    runs: BTreeMap<usize, f64>,
}

impl FieldClaim {
    pub fn nrmse(&self) -> f64 {
        self.nrmse_sums[1] / self.points.max(1) as f64
    }

    /// The runs that were predicted worst, worst first, with their largest errors.
    pub fn worst_runs(&self) -> Vec<(usize, f64)> {
        let mut runs: Vec<(usize, f64)> = self.runs.clone().into_iter().collect();
        runs.sort_by(|a, b| b.1.total_cmp(&a.1));
        runs.truncate(WORST_RUNS);
        runs
    }

    fn add_run(&mut self, run: usize, error: f64) {
        let known = self.runs.entry(run).or_default();
        *known = known.max(error);
    }
}

/// A claim for each field, gathered a block of points at a time.
#[derive(Clone, Debug)]
pub struct Claims(pub Vec<FieldClaim>);

impl Claims {
    pub fn new(data: &Data) -> Self {
        let fields = data.study.fields();
        let pooled = fields.iter().map(|field| field.is_pooled(fields));
        Self(pooled.map(|is_pooled| FieldClaim { is_pooled, ..FieldClaim::default() }).collect())
    }

    /// Adds one region's points. `added` is the NRMSE that compiling adds to each of them.
    pub fn add(
        &mut self,
        data: &Data,
        calibration: &RegionCalibration,
        points: &Calibrated,
        added: &[f64],
    ) {
        let relative_std = &calibration.relative_std;
        // A run that was far easier than accepted inputs says nothing of them, and is not scaled up.
        let to_hardest = |row| {
            (relative_std.high / relative_std.of_row(row))
                .min(relative_std.high / relative_std.usual.min(1.0))
        };
        let scales: Vec<f64> = points.rows.iter().map(to_hardest).collect();
        let mut first = 0;
        for own in points.points.chunk_by(|a, b| data.field_of(a) == data.field_of(b)) {
            let (claim, mut by_row) =
                (&mut self.0[data.field_of(&own[0])], vec![0.0_f64; scales.len()]);
            for (at, point) in (first..).zip(own) {
                let (residuals, mut largest) = (points.residuals.column(at), 0.0_f64);
                for ((worst, residual), scale) in
                    by_row.iter_mut().zip(residuals.as_slice()).zip(&scales)
                {
                    *worst = worst.max(residual.abs() * point.error_scale());
                    largest = largest.max(residual.abs() * scale);
                }
                let further = PEAK_DEVIATIONS * added[at].hypot(points.rounding[at]);
                // Between limits, no prediction is further off than they are apart.
                let [low, high] = data.limits[data.field_of(point)].ends.map(f64::from);
                claim.largest_error = claim
                    .largest_error
                    .max((largest.hypot(further) * point.error_scale()).min(high - low));
                if point.reported {
                    claim.nrmse_sums +=
                        Vector2::new(points.expected[at], points.expected[at].hypot(added[at]));
                    claim.points += 1;
                }
            }
            points
                .rows
                .iter()
                .zip(by_row)
                .for_each(|(own, error)| claim.add_run(own.row.run, error));
            first += own.len();
        }
        self.0.iter_mut().for_each(|claim| claim.runs = claim.worst_runs().into_iter().collect());
    }

    /// Adds the claims of further points.
    pub fn merge(&mut self, other: Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            (own.nrmse_sums, own.points) =
                (own.nrmse_sums + other.nrmse_sums, own.points + other.points);
            own.largest_error = own.largest_error.max(other.largest_error);
            other.runs.into_iter().for_each(|(run, error)| own.add_run(run, error));
        }
    }

    /// The mean NRMSE over the points of all pooled fields, in f64 and compiled.
    pub fn nrmse(&self) -> [f64; 2] {
        let pooled = self.0.iter().filter(|claim| claim.is_pooled);
        let points: usize = pooled.clone().map(|claim| claim.points).sum();
        (pooled.map(|claim| claim.nrmse_sums).sum::<Vector2<f64>>() / points.max(1) as f64).into()
    }
}
