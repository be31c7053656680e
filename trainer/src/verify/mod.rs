//! Judging a blob against reference runs, through the runtime.

mod errors;
mod folds;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod trial;

use nirom_runtime::{Model, PredictError};
use nirom_study::{Study, StudyError};
use serde::Serialize;

pub use self::{
    errors::{Errors, FieldErrors, LargestError, WorstPoint},
    table::TableRow,
};
pub(crate) use self::{tally::INTERVAL, trial::Trial};
use crate::{Predictor, fingerprint};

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
    /// The study's index of each compared run.
    #[serde(skip)]
    pub compared: Vec<usize>,
}

impl VerifyConfig {
    /// Judges each model on the same runs of `study`. Inputs and fields are matched by name.
    pub fn verify(
        &self,
        models: &[Model],
        study: &Study,
    ) -> Result<Vec<Verification>, VerifyError> {
        let aligned = models.iter().map(|model| align(model, study));
        let studies = aligned.collect::<Result<Vec<_>, _>>()?;
        let cases = || models.iter().zip(&studies);
        let compared: Vec<usize> = (0..study.runs())
            .filter(|&run| self.clamp || cases().all(|(model, study)| accepts(model, study, run)))
            .collect();
        if compared.is_empty() {
            let refusal = |(model, study): (&Model, &Study)| {
                Predictor::new(*model, false).check(study.inputs()).err()
            };
            let example = cases().find_map(refusal);
            let example = example.map(|error| format!("; in run {}, {error}", error.row + 1));
            let (runs, example) = (study.runs(), example.unwrap_or_default());
            return Err(VerifyError::NoRunInRange { runs, example });
        }
        let judge = |(model, study): (&Model, &Study)| {
            let trial = Trial::new(study, &[(*model, &compared)]);
            let outside = (0..study.runs()).filter(|&run| !accepts(model, study, run)).count();
            let training_runs = training_runs(model, &trial.study);
            Ok(Verification { training_runs, ..Verification::of(&trial, study.runs(), outside)? })
        };
        cases().map(judge).collect()
    }
}

impl Verification {
    fn of(trial: &Trial, all_runs: usize, runs_out_of_range: usize) -> Result<Self, VerifyError> {
        let (errors, fields, point_nrmse) = errors::measure(trial)?;
        Ok(Self {
            runs: trial.runs.len(),
            runs_out_of_range,
            runs_skipped: all_runs - trial.runs.len(),
            training_runs: 0,
            seconds_per_prediction: trial.seconds_per_prediction()?,
            errors,
            fields,
            point_nrmse,
            compared: trial.runs.clone(),
        })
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

fn accepts(model: &Model, study: &Study, run: usize) -> bool {
    let inputs = study.inputs().row(run);
    inputs.iter().zip(model.ranges()).all(|(&x, &[low, high])| (low..=high).contains(&(x as f32)))
}

fn training_runs(model: &Model, study: &Study) -> usize {
    let known = model.notes().map_or(&[][..], |notes| notes.fingerprints.as_chunks::<4>().0);
    let hashes = study.inputs().row_iter().map(|run| fingerprint(run.iter().map(|&x| x as f32)));
    let is_known =
        |hash: &u32| known.binary_search_by_key(hash, |&b| u32::from_le_bytes(b)).is_ok();
    let matches = hashes.filter(is_known).count();
    // Among very many runs, a few 32-bit hashes match by chance.
    let by_chance = study.runs() as f64 * known.len() as f64 / 2_f64.powi(32);
    if matches as f64 > 100.0 * by_chance { matches } else { 0 }
}
