//! What a user should know of a fit that its error alone does not say.

use nirom_linalg::kernel::squared_distances;

use crate::{
    context::Context,
    data::{Draw, levels},
    regress::{Decoder, Surrogate},
    subsample::subsample,
};

/// Sends the notices that apply, given the decoders of the sample.
pub fn give(fitted: &Surrogate, decoders: &[Decoder], context: &Context) {
    for notice in [odd_run(fitted, decoders), unexplored(fitted)].into_iter().flatten() {
        context.notice(notice);
    }
}

/// A run that the others miss by half of the range, and that holds most of the error.
fn odd_run(fitted: &Surrogate, decoders: &[Decoder]) -> Option<String> {
    let study = &fitted.data.study;
    let (mut squares, mut points) = (vec![0.0; study.runs()], 0);
    for decoder in decoders {
        let columns = decoder.residuals.column_iter().zip(&decoder.points);
        for (errors, _) in columns.filter(|(_, point)| point.reported) {
            errors
                .iter()
                .zip(&decoder.probes)
                .for_each(|(error, &run)| squares[run] += error * error);
            points += 1;
        }
    }
    let (run, &worst) = squares.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
    let share = worst / squares.iter().sum::<f64>();
    (study.runs() >= 10 && worst > 0.25 * f64::from(points) && share > 0.4).then(|| {
        let inputs = study.input_names().iter().zip(study.inputs().row(run).iter().copied().collect::<Vec<_>>());
        let inputs: Vec<String> = inputs.take(4).map(|(name, x)| format!("{name}={:?}", x as f32)).collect();
        format!(
            "the run at {} is unlike all others, and holds {:.0}% of the error; if it failed, remove it",
            inputs.join(", "),
            100.0 * share
        )
    })
}

/// Runs that lie along lines or sheets, so that most valid inputs are far from all of them.
fn unexplored(fitted: &Surrogate) -> Option<String> {
    let (unit, kernel) = (&fitted.data.unit, &fitted.regions.first()?.kernel);
    let runs = kernel.centre(&unit.select_rows(&subsample(unit.nrows(), 400)));
    let fresh = kernel.centre(&Draw::new(unit, 0, 0).typical(128));
    let wide_gap = |distances: nalgebra::DMatrix<f64>| {
        let mut nearest: Vec<f64> = distances.column_iter().map(|to| to.min().sqrt()).collect();
        nearest.sort_by(f64::total_cmp);
        nearest[nearest.len() * 9 / 10]
    };
    // Among points spread like the fresh ones, the nearest would be about this far.
    let even = kernel.centre(&Draw::new(unit, 0, 1).typical(runs.nrows()));
    let ratio =
        wide_gap(squared_distances(&runs, &fresh)) / wide_gap(squared_distances(&even, &fresh));
    (ratio > 1.5 && unit.nrows() >= 20 && unit.ncols() > 1 && !levels::is_grid(unit)).then(|| {
        "the runs leave much of the inputs' range unexplored; the expected error holds only near \
         them, and `nirom suggest` proposes runs to fill it"
            .into()
    })
}
