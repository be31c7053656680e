//! Comparing a blob with reference runs, through the runtime.

mod compared;
mod errors;
mod gate;
mod names;
mod pooled;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod totals;
mod verifier;

use nirom_runtime::Model;
use nirom_study::{RunSource, Study, StudyError};
use serde::Serialize;

pub(crate) use self::{compared::ComparedRuns, pooled::Pooled};
pub use self::{
    errors::{Errors, FieldErrors, LargestError, PeakError, WorstPoint},
    gate::Miss,
    names::with_unit,
    table::TableRow,
};
use self::{
    totals::{MOST_KEPT, Totals},
    verifier::{Verifier, accepts},
};
use crate::{Outside, Predictor, VerifyError, graph::missing_points};

/// The runs whose inputs are held at a time.
const BATCH_RUNS: usize = 1 << 12;

/// Settings of verification.
///
/// ```
/// let blob = nirom::TrainConfig::default().train(&nirom::spill::study(30, 0))?.blob;
/// let reference = nirom::spill::study(20, 1);
/// let results = nirom::VerifyConfig::default().verify(&[blob.load()?], &reference)?;
/// assert!(results[0].check(0.1).is_ok());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct VerifyConfig {
    /// What to do with the runs that a model does not accept. Refused ones are skipped.
    pub outside: Outside,
}

/// How one model did.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    /// The runs that were compared.
    pub runs: usize,
    /// The runs that this model does not accept: outside its ranges or its support.
    pub runs_out_of_range: usize,
    /// The runs that were left out, as this model or one beside it cannot predict them.
    pub runs_skipped: usize,
    /// What was done with the runs that the model does not accept.
    #[serde(skip)]
    pub outside: Outside,
    /// The compared runs that the model was trained on. It is a lower bound for a blob that
    /// remembers only some of its runs.
    pub training_runs: usize,
    /// The median time for one whole field on one thread of this machine.
    pub seconds_per_prediction: f64,
    /// Errors over all fields together, but for the coordinates of nodes that move.
    #[serde(flatten)]
    pub errors: Errors,
    /// Errors of each named field.
    pub fields: Vec<FieldErrors>,
    /// Each point's NRMSE, or NaN where the point is constant or missing.
    #[serde(skip)]
    pub point_nrmse: Vec<f32>,
    /// The study's index of each compared run. For a study of more than 20,000, it lists a sample
    /// of about that many at most, with the worst of each field.
    #[serde(skip)]
    pub compared: Vec<usize>,
}

impl VerifyConfig {
    /// Compares each model with the same runs of `study`. Inputs and fields are matched by name.
    ///
    /// With a [`StreamedStudy`](nirom_study::StreamedStudy), memory does not grow with the runs.
    pub fn verify(
        &self,
        models: &[Model],
        study: &dyn RunSource,
    ) -> Result<Vec<Verification>, VerifyError> {
        let outside = self.outside;
        let runs = study.runs();
        let mut verifiers: Vec<_> =
            models.iter().map(|model| Verifier::new(model, outside)).collect();
        for first in (0..runs).step_by(BATCH_RUNS) {
            let batch = study.take(&Vec::from_iter(first..runs.min(first + BATCH_RUNS)))?;
            let aligned = models.iter().map(|model| align(model, &batch));
            let studies = aligned.collect::<Result<Vec<_>, _>>()?;
            let is_accepted = |&run: &usize| {
                outside != Outside::Refuse
                    || models.iter().zip(&studies).all(|(model, study)| accepts(model, study, run))
            };
            let compared: Vec<usize> = (0..batch.runs()).filter(is_accepted).collect();
            let quota = (MOST_KEPT * batch.runs()).div_ceil(runs);
            for (verifier, study) in verifiers.iter_mut().zip(&studies) {
                verifier.add(study, first, &compared, quota)?;
            }
        }
        if verifiers.iter().any(|verifier| verifier.totals.runs == 0) {
            let first = study.take(&Vec::from_iter(0..runs.min(1)))?;
            let refusal = |model: &Model| {
                Predictor::new(*model, Outside::Refuse)
                    .check(align(model, &first).ok()?.inputs())
                    .err()
            };
            let example =
                models.iter().find_map(refusal).map(|error| format!("; in run 1, {error}"));
            return Err(VerifyError::NoRunInRange { runs, example: example.unwrap_or_default() });
        }
        Ok(verifiers.into_iter().map(|verifier| verifier.verification(runs)).collect())
    }
}

impl Verification {
    fn of(mut totals: Totals, all_runs: usize, runs_out_of_range: usize) -> Self {
        let Totals { runs, seconds_per_prediction, .. } = totals;
        let compared = std::mem::take(&mut totals.kept);
        let (errors, fields, point_nrmse) = errors::measure(totals);
        Self {
            runs,
            runs_out_of_range,
            runs_skipped: all_runs - runs,
            outside: Outside::Refuse,
            training_runs: 0,
            seconds_per_prediction,
            errors,
            fields,
            point_nrmse,
            compared,
        }
    }

    /// What a reader must know before trusting the figures.
    pub fn warnings(&self) -> Vec<String> {
        let Self { runs, runs_out_of_range: outside, runs_skipped: skipped, .. } = *self;
        let (all, seen) = (runs + skipped, self.training_runs);
        let mut warnings = Vec::new();
        if seen > 0 {
            let least = if seen < runs { "at least " } else { "" };
            warnings.push(format!(
                "the model was trained on {least}{seen} of these {runs} runs, so the errors \
                 are too low; use runs that it has not seen, or train with --folds"
            ));
        }
        if skipped > 0 {
            let whose = if outside == skipped { "the" } else { "a compared model's" };
            warnings.push(format!(
                "{skipped} of {all} runs are outside {whose} valid range and were left out"
            ));
        } else if outside > 0 {
            let done = match self.outside {
                Outside::Extrapolate => "are outside the valid range and were extrapolated",
                _ => "were clamped to the valid range",
            };
            warnings.push(format!("{outside} of {all} runs {done}"));
        }
        if self.errors.nrmse.is_nan() {
            warnings.push("no point varies between these runs, so NRMSE is undefined".into());
        }
        warnings
    }
}

/// The study with the model's inputs, categories and fields, in its order. It must lack the same points.
pub(crate) fn align(model: &Model, study: &Study) -> Result<Study, StudyError> {
    let predictor = Predictor::new(*model, Outside::Refuse);
    let (names, categories) = (predictor.input_names(), predictor.categories());
    let study = study.aligned_with_categories(&names, &categories, &predictor.fields())?;
    let (in_model, in_study) = (missing_points(model), study.missing_points());
    let only_in = |own: &[usize], other: &[usize]| {
        let points = Vec::from_iter(own.iter().filter(|point| other.binary_search(point).is_err()));
        let first = study.point_name(**points.first()?);
        Some(match points.len() - 1 {
            0 => first,
            more => format!("{first} and {more} more"),
        })
    };
    let problem = if let Some(points) = only_in(&in_model, in_study) {
        format!(
            "the reference runs have values at {points}, which the model's training runs all lacked"
        )
    } else if let Some(points) = only_in(in_study, &in_model) {
        format!("the reference runs have no values at {points}, which the model predicts")
    } else {
        return Ok(study);
    };
    Err(StudyError::Mismatch(problem))
}
