//! A region's rank, and the groups of its modes that share a kernel.

use std::ops::Range;

use nalgebra::DMatrix;
use nirom_linalg::DeviceError;

use super::{
    Grouping, Prepared,
    gp::{Effort, Gp, Kernel, optimise},
    pod::Pod,
    search::LIKELIHOOD_MODES,
    survey::spread,
};

/// The fewest modes whose leave-one-out error is within a whisker of the least.
///
/// A kept mode errs by its residuals, and a dropped one by all its energy. The modes were made
/// from these runs, so they leave more of a new run out; the more so the larger their number.
pub fn validated_rank(pod: &Pod, gp: &Gp) -> usize {
    let runs = gp.residuals.nrows() as f64;
    let (mut kept, mut dropped) = (0.0, pod.total);
    let modes = gp.residuals.column_iter().zip(&pod.energies).zip(1..);
    let by_rank = modes.map(|((residuals, energy), rank)| {
        (kept, dropped) = (kept + residuals.norm_squared(), (dropped - energy).max(0.0));
        kept + dropped * (runs / (runs - f64::from(rank))).powi(5)
    });
    let errors: Vec<f64> = by_rank.collect();
    let enough = 1.003 * errors.iter().copied().fold(f64::INFINITY, f64::min) + 1e-16 * pod.total;
    errors.iter().position(|&error| error <= enough).unwrap_or(0) + 1
}

/// Refits a kernel to some modes, on at most `most_runs`, and conditions it on all runs.
pub fn refit(
    prepared: &Prepared,
    start: &Kernel,
    targets: &DMatrix<f64>,
    effort: Effort,
    most_runs: usize,
) -> Result<Gp, DeviceError> {
    let runs = spread(targets.nrows(), most_runs);
    let leading = targets.columns(0, targets.ncols().min(LIKELIHOOD_MODES)).select_rows(&runs);
    let kernel = optimise(start, &prepared.unit.select_rows(&runs), &leading, effort);
    Gp::solve(kernel, &prepared.unit, targets, &prepared.device)
}

/// Splits the modes of one shared GP, of one of several `regions`, into groups with kernels of
/// their own.
pub fn regroup(
    prepared: &Prepared,
    shared: Gp,
    coefficients: &DMatrix<f64>,
    grouping: Grouping,
    regions: usize,
) -> Result<Vec<Gp>, DeviceError> {
    let runs = prepared.search_runs().len();
    let own = |modes: Range<usize>| {
        let targets = coefficients.columns_range(modes).into();
        refit(prepared, &shared.kernel, &targets, Effort::QUICK, runs)
    };
    match grouping {
        Grouping::Shared => return Ok(vec![shared]),
        Grouping::PerMode => return (0..shared.modes()).map(|mode| own(mode..mode + 1)).collect(),
        Grouping::Auto => {}
    }
    let whole = shared.residuals.norm_squared();
    // The share of the squared error that a group must remove: more, the smaller its region's part.
    let margin = regions as f64 / (runs as f64).sqrt();
    let (mut gps, mut kept, mut first) = (Vec::new(), 0, 0);
    while first < shared.modes() {
        // 1, 1, 2, 4, …: the leading modes differ most from each other.
        let modes = first..shared.modes().min((2 * first).max(1));
        first = modes.end;
        let before = shared.residuals.columns_range(modes.clone()).norm_squared();
        if before < 3.0 * margin * whole {
            continue;
        }
        let gp = own(modes.clone())?;
        if before - gp.residuals.norm_squared() > margin * whole {
            if kept < modes.start {
                gps.push(shared.select(kept..modes.start));
            }
            gps.push(gp);
            kept = modes.end;
        }
    }
    if kept < shared.modes() {
        gps.push(shared.select(kept..shared.modes()));
    }
    Ok(gps)
}
