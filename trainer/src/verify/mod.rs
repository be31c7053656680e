//! Judging a blob against reference runs, through the runtime.

mod errors;
mod folds;
mod judge;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod totals;
mod trial;

use nirom_runtime::{Model, PredictError};
use nirom_study::{RunSource, Study, StudyError};
use serde::Serialize;

pub use self::{
    errors::{Errors, FieldErrors, LargestError, WorstPoint},
    table::TableRow,
};
use self::{
    judge::{Judge, accepts},
    totals::{MOST_KEPT, Totals},
};
pub(crate) use self::{tally::INTERVAL, trial::Trial};
use crate::Predictor;

/// The runs whose inputs are held at a time.
const BATCH_RUNS: usize = 1 << 12;

/// Why a model could not be judged.
#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    /// The study could not be read, or does not fit the model.
    #[error(transparent)]
    Study(#[from] StudyError),
    /// The runtime refused a run.
    #[error(transparent)]
    Predict(#[from] PredictError),
    /// The fields cannot be drawn as asked.
    #[error("cannot draw the report: {0}")]
    Report(String),
    /// No run is left to compare with.
    #[error("none of the {runs} reference runs is inside the valid range{example}")]
    NoRunInRange {
        /// The runs in the study.
        runs: usize,
        /// What is wrong with the first.
        example: String,
    },
}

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
    /// Predict runs that are out of range at the nearest valid inputs, instead of skipping them.
    pub clamp: bool,
}

/// How one model did.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    /// The runs that were compared.
    pub runs: usize,
    /// The runs outside this model's valid range.
    pub runs_out_of_range: usize,
    /// The runs that were left out, as this model or one beside it cannot predict them.
    pub runs_skipped: usize,
    /// The compared runs that the model was trained on. It is a lower bound for a blob that
    /// remembers only some of its runs.
    pub training_runs: usize,
    /// The median time for one whole field on one thread of this machine.
    pub seconds_per_prediction: f64,
    /// Errors over all fields together.
    #[serde(flatten)]
    pub errors: Errors,
    /// Errors of each named field.
    pub fields: Vec<FieldErrors>,
    /// Each point's NRMSE, or NaN where the point is constant.
    #[serde(skip)]
    pub point_nrmse: Vec<f32>,
    /// The study's index of each compared run. For a study of more than 20,000, it lists a sample
    /// of about that many at most, with the worst of each field.
    #[serde(skip)]
    pub compared: Vec<usize>,
}

impl VerifyConfig {
    /// Judges each model on the same runs of `study`. Inputs and fields are matched by name.
    ///
    /// With a [`StreamedStudy`](nirom_study::StreamedStudy), memory does not grow with the runs.
    pub fn verify(
        &self,
        models: &[Model],
        study: &dyn RunSource,
    ) -> Result<Vec<Verification>, VerifyError> {
        let runs = study.runs();
        let mut judges: Vec<Judge> = models.iter().map(Judge::new).collect();
        for first in (0..runs).step_by(BATCH_RUNS) {
            let batch = study.take(&Vec::from_iter(first..runs.min(first + BATCH_RUNS)))?;
            let aligned = models.iter().map(|model| align(model, &batch));
            let studies = aligned.collect::<Result<Vec<_>, _>>()?;
            let is_accepted = |&run: &usize| {
                self.clamp
                    || models.iter().zip(&studies).all(|(model, study)| accepts(model, study, run))
            };
            let compared: Vec<usize> = (0..batch.runs()).filter(is_accepted).collect();
            let quota = (MOST_KEPT * batch.runs()).div_ceil(runs);
            for (judge, study) in judges.iter_mut().zip(&studies) {
                judge.add(study, first, &compared, quota)?;
            }
        }
        if judges.iter().any(|judge| judge.totals.runs == 0) {
            let first = study.take(&Vec::from_iter(0..runs.min(1)))?;
            let refusal = |model: &Model| {
                Predictor::new(*model, false).check(align(model, &first).ok()?.inputs()).err()
            };
            let example =
                models.iter().find_map(refusal).map(|error| format!("; in run 1, {error}"));
            return Err(VerifyError::NoRunInRange { runs, example: example.unwrap_or_default() });
        }
        Ok(judges.into_iter().map(|judge| judge.verification(runs)).collect())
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
            training_runs: 0,
            seconds_per_prediction,
            errors,
            fields,
            point_nrmse,
            compared,
        }
    }

    /// Passes if every run was compared and every field's NRMSE is at most `limit`, or says why not.
    pub fn check(&self, limit: f64) -> Result<(), String> {
        if self.runs_skipped > 0 {
            let (skipped, all) = (self.runs_skipped, self.runs_skipped + self.runs);
            return Err(format!("{skipped} of {all} runs are out of range and were not checked"));
        }
        if !self.errors.rmse.is_finite() {
            return Err("some predictions are not finite".into());
        }
        if self.errors.nrmse.is_nan() {
            return Err("NRMSE is undefined, as no point varies between the runs".into());
        }
        for FieldErrors { name, errors, .. } in &self.fields {
            let LargestError { error, truth, .. } = errors.largest_error;
            // A constant field has no range, so its error is held against its size.
            let (measure, value) = match errors.worst_point {
                Some(_) => ("NRMSE", errors.nrmse),
                None if error == 0.0 => continue,
                None => ("relative error", error / truth.abs()),
            };
            if value > limit || limit.is_nan() {
                return Err(format!("the {measure} of {name:?} is {value:.3e}, over {limit:e}"));
            }
        }
        Ok(())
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
                 flatter it; use runs that it has not seen, or train with --folds"
            ));
        }
        if skipped > 0 {
            let whose = if outside == skipped { "the" } else { "a compared model's" };
            warnings.push(format!(
                "{skipped} of {all} runs are outside {whose} valid range and were left out"
            ));
        } else if outside > 0 {
            warnings.push(format!("{outside} of {all} runs were clamped to the valid range"));
        }
        if self.errors.nrmse.is_nan() {
            warnings.push("no point varies between these runs, so NRMSE is undefined".into());
        }
        warnings
    }
}

/// The study with the model's inputs and fields, in its order.
pub(crate) fn align(model: &Model, study: &Study) -> Result<Study, StudyError> {
    let predictor = Predictor::new(*model, false);
    study.aligned(&predictor.input_names(), &predictor.fields())
}
