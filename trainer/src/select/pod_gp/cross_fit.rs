//! A process's predictions for held-out runs.
//!
//! A kernel that was optimised on a run predicts it too well even when its value is left out, and the
//! more so the more parameters it has. So the kernel is optimised again without each fold.

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;
use rayon::prelude::*;

use super::{modes::optimised, search::RUNS_PER_PARAMETER};
use crate::{
    TrainError,
    matrices::{beside, stack},
    regress::{
        Difficulty, HeldOut,
        gp::{Effort, Gp, Kernel, Objective, Term},
    },
    select::Training,
    subsample::subsample,
    validate::{Fold, Loss, Row, Score},
    work_limits::{COMPARED_RUNS, LIKELIHOOD_MODES, REFIT_WORK, SEARCH_RUNS},
};

/// A process that holds less than this share of a region's squared error keeps its kernel.
const REFITTED_SHARE: f64 = 0.05;
/// A rebuilt kernel whose cost, about ln(error), is this much higher on the known runs alone has missed
/// a structure that they plainly show, and is not used.
const MISSED_OPTIMUM: f64 = 0.5;

/// Predictions of the `coefficients` for every row of the splits, and the kernel of the process that
/// errs most, which describes the region's errors best. The kernels were optimised for `objective`.
pub fn held_out(
    training: &Training,
    gps: &[Gp],
    coefficients: &DMatrix<f64>,
    objective: Objective,
) -> Result<(HeldOut, Kernel), TrainError> {
    let Training { data, splits, context, .. } = training;
    let squares: Vec<f64> = gps.iter().map(|gp| gp.residuals.norm_squared()).collect();
    let worst = (0..gps.len()).max_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap_or(0);
    let grouped = splits.folds.iter().filter(|fold| fold.kind.is_grouped()).count();
    let refitted = grouped + REFIT_WORK / data.runs().pow(3);
    let unchanged = Difficulty::new(&gps[worst].kernel, data);
    let predict = |(index, fold): (usize, &Fold)| {
        let (mut parts, mut difficulty, mut first) = (Vec::new(), None, 0);
        let fitted = fold.fitted(data.runs());
        let known: Vec<usize> =
            subsample(fitted.len(), SEARCH_RUNS).iter().map(|&at| fitted[at]).collect();
        for (place, gp) in gps.iter().enumerate() {
            let targets = coefficients.columns(first, gp.modes()).into_owned();
            let matters =
                place == worst || squares[place] > REFITTED_SHARE * squares.iter().sum::<f64>();
            let is_refitted = index < refitted && matters && known.len() > 1;
            let kernel = is_refitted
                .then(|| refitted_kernel(training, &gp.kernel, &targets, objective, &known));
            if place == worst {
                difficulty = kernel.as_ref().map(|kernel| Difficulty::new(kernel, data));
            }
            parts.push(predictions(training, gp, kernel, &targets, fold)?);
            first += gp.modes();
        }
        context.check()?;
        Ok((
            difficulty.as_ref().unwrap_or(&unchanged).rows(index, fold, fold.kind.is_grouped()),
            beside(&parts),
        ))
    };
    // A solve on many runs takes all threads, and too much memory for two at once.
    let at_once = if data.runs() > COMPARED_RUNS { splits.folds.len() } else { 1 };
    let folds = splits.folds.par_iter().enumerate().with_min_len(at_once).map(predict);
    let (rows, latents): (Vec<_>, Vec<_>) = folds.collect::<Result<_, TrainError>>()?;
    let parameters_per_run = gps[worst].kernel.parameters() as f64 / splits.independent_runs;
    Ok((
        HeldOut { rows: rows.concat(), latents: stack(&latents), parameters_per_run },
        gps[worst].kernel.clone(),
    ))
}

/// A kernel of the same form for the `known` runs alone.
///
/// With many runs for each parameter, one optimisation from the kernel itself forgets the other runs.
/// With few it would not, as the known runs leave many parameters where the others put them. Then the
/// kernel is built again from nothing, a term at a time.
fn refitted_kernel(
    training: &Training,
    kernel: &Kernel,
    targets: &DMatrix<f64>,
    objective: Objective,
    known: &[usize],
) -> Kernel {
    let fit = |start: &Kernel, objective| {
        optimised(training, start, targets, Effort { objective, ..Effort::QUICK }, known)
    };
    let (moved, terms) = (
        fit(kernel, objective),
        Vec::from_iter(Term::ALL.into_iter().filter(|&term| kernel.has(term))),
    );
    if terms.is_empty()
        || RUNS_PER_PARAMETER * (kernel.parameters() as f64) < training.splits.independent_runs
    {
        return moved;
    }
    let unit = training.data.unit.select_rows(known);
    let leading = targets.columns(0, targets.ncols().min(LIKELIHOOD_MODES)).select_rows(known);
    let cost = |objective: Objective, kernel: &Kernel| objective.cost(kernel, &unit, &leading).0;
    let mut start = Kernel::warped(Shape::Matern52, &unit);
    start.warps.truncate(kernel.warps.len());
    let mut rebuilt = fit(&start, Objective::Likelihood);
    if kernel.shape != rebuilt.shape {
        rebuilt = fit(&rebuilt.reshaped(kernel.shape), Objective::Likelihood);
    }
    for term in terms {
        let Some(start) = rebuilt.with(term, &unit, &leading) else { continue };
        let by_error = |a: &Kernel, b: &Kernel| {
            cost(Objective::LeftOut, a).total_cmp(&cost(Objective::LeftOut, b))
        };
        rebuilt = std::cmp::min_by(fit(&start, Objective::Likelihood), rebuilt, by_error);
    }
    if cost(Objective::Likelihood, &rebuilt) > cost(Objective::Likelihood, &moved) + MISSED_OPTIMUM
    {
        return moved;
    }
    if objective == Objective::LeftOut { fit(&rebuilt, objective) } else { rebuilt }
}

/// A fold's `targets` as a process predicts them held out, with another `kernel` if one is given.
fn predictions(
    training: &Training,
    gp: &Gp,
    kernel: Option<Kernel>,
    targets: &DMatrix<f64>,
    fold: &Fold,
) -> Result<DMatrix<f64>, TrainError> {
    let (unit, device) = (&training.data.unit, &training.context.device);
    if fold.kind.is_grouped() {
        let (kernel, fitted) =
            (kernel.unwrap_or_else(|| gp.kernel.clone()), fold.fitted(unit.nrows()));
        let without =
            Gp::solve(kernel, &unit.select_rows(&fitted), &targets.select_rows(&fitted), device)?;
        return Ok(without.predict(&unit.select_rows(&fold.held)));
    }
    let other = kernel.map(|kernel| Gp::solve(kernel, unit, targets, device)).transpose()?;
    Ok(targets.select_rows(&fold.held)
        - other.as_ref().unwrap_or(gp).residuals.select_rows(&fold.held))
}

/// The squared held-out error of each deciding row and mode, with the process's own kernel.
pub fn squared_errors(
    training: &Training,
    gp: &Gp,
    targets: &DMatrix<f64>,
) -> Result<DMatrix<f64>, TrainError> {
    let of_fold = |fold: &Fold| {
        let errors =
            predictions(training, gp, None, targets, fold)? - targets.select_rows(&fold.held);
        Ok(errors.map(|error| error * error))
    };
    let folds = training.splits.folds.iter().filter(|fold| fold.decides);
    Ok(stack(&folds.map(of_fold).collect::<Result<Vec<_>, TrainError>>()?))
}

/// The root mean square, over the rows, of the error in all modes.
pub fn loss(training: &Training, squared_errors: &DMatrix<f64>) -> Loss {
    let (norms, rows): (_, Vec<Row>) =
        (squared_errors.column_sum().map(f64::sqrt), training.splits.deciding_rows());
    Score::new(
        &DMatrix::from_column_slice(norms.len(), 1, norms.as_slice()),
        &rows,
        &training.splits,
    )
    .loss([0])
}
