//! A region's final kernel, its rank, and the groups of its modes that share a kernel.

use std::ops::Range;

use nalgebra::DMatrix;
use nirom_linalg::{DeviceError, host};

use super::search::LIKELIHOOD_MODES;
use crate::{
    reduce::Pod,
    regress::gp::{Effort, Gp, Kernel, optimise},
    select::{Grouping, Training},
    subsample::subsample,
};

/// With more runs than the search saw, a kernel is refitted on up to this many.
pub const POLISH_RUNS: usize = 800;

/// A solve grows with the cube of the runs. Beyond this many, there is only one on all of them.
const MOST_COMPARED: usize = 2500;

/// The fewest modes whose leave-one-out error is within a whisker of the least.
///
/// A kept mode errs by its residuals, and a dropped one by all its energy. Modes hold more of the
/// runs that made them than of a new one, so each run is judged on the modes of other runs.
pub fn validated_rank(pod: &Pod, gp: &Gp) -> usize {
    const FOLDS: usize = 8;
    let (coefficients, modes) = (pod.coefficients(), pod.energies.len());
    let (mut kept, mut dropped) = (vec![0.0; modes], vec![0.0; modes]);
    for fold in 0..FOLDS.min(coefficients.nrows()) {
        let held: Vec<usize> = (fold..coefficients.nrows()).step_by(FOLDS).collect();
        let own = coefficients.select_rows(&held);
        let others = DMatrix::from_diagonal(&pod.energies.clone().into()) - host::column_gram(&own);
        let axes = host::symmetric_eigen(&others).1;
        for (sums, values) in [(&mut kept, gp.residuals.select_rows(&held)), (&mut dropped, own)] {
            let along = host::mul(&values, &axes);
            sums.iter_mut()
                .zip(along.column_iter())
                .for_each(|(sum, mode)| *sum += mode.norm_squared());
        }
    }
    let error = |rank: usize| kept[..rank].iter().chain(&dropped[rank..]).sum::<f64>();
    let least = (1..=modes).map(error).fold(f64::INFINITY, f64::min);
    (1..modes).find(|&rank| error(rank) <= 1.003 * least + 1e-16 * pod.total).unwrap_or(modes)
}

/// A kernel refitted to some modes, on at most `most_runs`.
fn refitted(
    training: &Training,
    start: &Kernel,
    targets: &DMatrix<f64>,
    effort: Effort,
    most_runs: usize,
) -> Kernel {
    let runs = subsample(targets.nrows(), most_runs);
    let leading = targets.columns(0, targets.ncols().min(LIKELIHOOD_MODES)).select_rows(&runs);
    optimise(start, &training.data.unit.select_rows(&runs), &leading, effort)
}

/// The same, conditioned on all runs.
pub fn refit(
    training: &Training,
    start: &Kernel,
    targets: &DMatrix<f64>,
    effort: Effort,
    most_runs: usize,
) -> Result<Gp, DeviceError> {
    let kernel = refitted(training, start, targets, effort, most_runs);
    Gp::solve(kernel, &training.data.unit, targets, &training.context.device)
}

/// The process on all runs, with the `searched` kernel or with its refit on more runs.
pub fn polished(
    training: &Training,
    searched: &Kernel,
    targets: &DMatrix<f64>,
) -> Result<Gp, DeviceError> {
    let (unit, device) = (&training.data.unit, &training.context.device);
    let compared = subsample(unit.nrows(), MOST_COMPARED);
    let solve = |kernel| {
        Gp::solve(kernel, &unit.select_rows(&compared), &targets.select_rows(&compared), device)
    };
    let mut best = solve(searched.clone())?;
    if unit.nrows() > training.searched.runs.len() {
        let other = solve(refitted(training, searched, targets, Effort::QUICK, POLISH_RUNS))?;
        best =
            std::cmp::min_by(best, other, |a, b| a.residuals.norm().total_cmp(&b.residuals.norm()));
    }
    if compared.len() == unit.nrows() {
        Ok(best)
    } else {
        Gp::solve(best.kernel, unit, targets, device)
    }
}

/// Splits the modes of one shared GP, of one of several `regions`, into groups with kernels of
/// their own.
pub fn regroup(
    training: &Training,
    shared: Gp,
    coefficients: &DMatrix<f64>,
    grouping: Grouping,
    regions: usize,
) -> Result<Vec<Gp>, DeviceError> {
    let runs = training.searched.runs.len();
    let own = |modes: Range<usize>| {
        let targets = coefficients.columns_range(modes).into();
        refit(training, &shared.kernel, &targets, Effort::QUICK, runs)
    };
    match grouping {
        Grouping::Shared => return Ok(vec![shared]),
        Grouping::PerMode => return (0..shared.modes()).map(|mode| own(mode..mode + 1)).collect(),
        Grouping::Auto if coefficients.nrows() > MOST_COMPARED => return Ok(vec![shared]),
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
