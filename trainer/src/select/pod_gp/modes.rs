//! A region's final kernel, its rank, and the ranges of its modes that share a kernel.

use std::ops::Range;

use nalgebra::DMatrix;
use nirom_linalg::host;

use super::cross_fit::{loss, squared_errors};
use crate::{
    TrainError,
    reduce::Pod,
    regress::gp::{Effort, Gp, Kernel, optimise},
    select::{Grouping, Training},
    subsample::subsample,
    validate::Splits,
    work_limits::{COMPARED_RUNS, LIKELIHOOD_MODES, POLISH_RUNS, SEARCH_RUNS},
};

/// Modes are dropped while that adds less than this share of the squared error, and less than this
/// share of one point's variance: a few points among millions may have a mode of their own.
const ADDED_ERROR: f64 = 0.003;
const ADDED_VARIANCE: f64 = 1e-2;
/// A kernel for some modes starts from the shared one, so this share of its parameters count as added.
const ADDED_PARAMETERS: f64 = 0.25;

/// The fewest modes whose leave-one-out error is close to the least.
///
/// A kept mode errs by its residuals, and a dropped one by all its energy. Modes hold more of the
/// runs that made them than of a new one, so each fold is judged on the modes of the other runs.
pub fn validated_rank(pod: &Pod, gp: &Gp, splits: &Splits) -> usize {
    let (coefficients, modes) = (pod.coefficients(), pod.energies.len());
    let (mut kept, mut dropped) = (vec![0.0; modes], vec![0.0; modes]);
    for fold in splits.folds.iter().filter(|fold| !fold.kind.is_grouped()) {
        let own = coefficients.select_rows(&fold.held);
        let others = DMatrix::from_diagonal(&pod.energies.clone().into()) - host::column_gram(&own);
        let axes = host::symmetric_eigen(&others).1;
        for (sums, values) in
            [(&mut kept, gp.residuals.select_rows(&fold.held)), (&mut dropped, own)]
        {
            let along = host::mul(&values, &axes);
            sums.iter_mut()
                .zip(along.column_iter())
                .for_each(|(sum, mode)| *sum += mode.norm_squared());
        }
    }
    let error = |rank: usize| kept[..rank].iter().chain(&dropped[rank..]).sum::<f64>();
    let least = (1..=modes).map(error).fold(f64::INFINITY, f64::min);
    let slack =
        (ADDED_ERROR * least).min(ADDED_VARIANCE * coefficients.nrows() as f64) + 1e-16 * pod.total;
    (1..modes).find(|&rank| error(rank) <= least + slack).unwrap_or(modes)
}

/// The best kernel near `start` for the leading `targets` of some `runs`.
pub fn optimised(
    training: &Training,
    start: &Kernel,
    targets: &DMatrix<f64>,
    effort: Effort,
    runs: &[usize],
) -> Kernel {
    let leading = targets.columns(0, targets.ncols().min(LIKELIHOOD_MODES)).select_rows(runs);
    optimise(
        start,
        &training.data.unit.select_rows(runs),
        &leading,
        effort,
        &training.context.cancel,
    )
}

/// The same on at most `most_runs`, and then conditioned on all.
pub fn refit(
    training: &Training,
    start: &Kernel,
    targets: &DMatrix<f64>,
    effort: Effort,
    most_runs: usize,
) -> Result<Gp, TrainError> {
    let kernel =
        optimised(training, start, targets, effort, &subsample(targets.nrows(), most_runs));
    training.context.check()?;
    Ok(Gp::solve(kernel, &training.data.unit, targets, &training.context.device)?)
}

/// The process on all runs. If the search saw only some, its kernel is optimised again on more, and
/// stays only if it then proves the better.
pub fn polished(
    training: &Training,
    searched: &Kernel,
    targets: &DMatrix<f64>,
) -> Result<Gp, TrainError> {
    let (unit, device) = (&training.data.unit, &training.context.device);
    let original = || Gp::solve(searched.clone(), unit, targets, device);
    if unit.nrows() <= SEARCH_RUNS {
        return Ok(original()?);
    }
    let polished = refit(training, searched, targets, Effort::QUICK, POLISH_RUNS)?;
    if unit.nrows() > COMPARED_RUNS {
        return Ok(polished);
    }
    let original = original()?;
    let [old, new] = [&original, &polished].map(|gp| squared_errors(training, gp, targets));
    Ok(
        if loss(training, &old?).beats(
            &loss(training, &new?),
            0.0,
            training.splits.independent_runs,
        ) {
            original
        } else {
            polished
        },
    )
}

/// Splits the modes of one shared process, of one of several `regions`, into ranges with kernels of
/// their own.
pub fn regroup(
    training: &Training,
    shared: Gp,
    coefficients: &DMatrix<f64>,
    grouping: Grouping,
    regions: usize,
) -> Result<Vec<Gp>, TrainError> {
    let runs = coefficients.nrows();
    let own = |modes: Range<usize>| {
        let targets = coefficients.columns_range(modes).into();
        Ok::<_, TrainError>((
            refit(training, &shared.kernel, &targets, Effort::QUICK, SEARCH_RUNS)?,
            targets,
        ))
    };
    match grouping {
        Grouping::PerMode => {
            return (0..shared.modes()).map(|mode| Ok(own(mode..mode + 1)?.0)).collect();
        }
        Grouping::Auto if runs <= COMPARED_RUNS && shared.modes() > 1 => {}
        Grouping::Auto | Grouping::Shared => return Ok(vec![shared]),
    }
    // Each region would add its own, while gaining only its share of the error.
    let added = ADDED_PARAMETERS * (regions * shared.kernel.parameters()) as f64;
    let mut errors = squared_errors(training, &shared, coefficients)?;
    let (mut gps, mut kept, mut first) = (Vec::new(), 0, 0);
    while first < shared.modes() {
        // 1, 1, 2, 4, …: the leading modes differ most from each other.
        let modes = first..shared.modes().min((2 * first).max(1));
        first = modes.end;
        let (before, mut changed) = (loss(training, &errors), errors.clone());
        // A kernel of their own rarely removes half of their squared error.
        changed.columns_range_mut(modes.clone()).scale_mut(0.5);
        if !loss(training, &changed).beats(&before, added, training.splits.independent_runs) {
            continue;
        }
        let (gp, targets) = own(modes.clone())?;
        changed
            .columns_range_mut(modes.clone())
            .copy_from(&squared_errors(training, &gp, &targets)?);
        if loss(training, &changed).beats(&before, added, training.splits.independent_runs) {
            gps.extend((kept < modes.start).then(|| shared.select(kept..modes.start)));
            gps.push(gp);
            (errors, kept) = (changed, modes.end);
        }
    }
    gps.extend((kept < shared.modes()).then(|| shared.select(kept..shared.modes())));
    Ok(gps)
}
