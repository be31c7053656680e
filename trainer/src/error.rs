//! Why training or verification can fail.

use nirom_linalg::DeviceError;
use nirom_runtime::PredictError;
use nirom_study::StudyError;

/// Why no model was made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrainError {
    /// The study could not be read.
    #[error(transparent)]
    Study(#[from] StudyError),
    /// Cross-validation could not judge its models.
    #[error(transparent)]
    Verify(#[from] VerifyError),
    /// The OpenCL device failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
    /// There is nothing to interpolate between.
    #[error("training needs at least two runs with different inputs, but the study has {distinct}")]
    TooFewRuns {
        /// Runs with different inputs.
        distinct: usize,
    },
    /// A device computes in f32, which cannot express these values.
    #[error("{name:?} does not fit the f32 numbers of the runtime: {cause}")]
    Unrepresentable {
        /// The input or field.
        name: String,
        /// What is wrong, and the remedy.
        cause: String,
    },
    /// Some runs are so far out of line that their solver must have failed. Each is described.
    #[error("some runs are grossly out of line:\n  {}\nMend them, leave them out with --drop-failed, or keep them with --keep-outliers", .0.join("\n  "))]
    Outliers(Vec<String>),
    /// The process may not have the memory that training would take.
    #[error("training on {runs} runs of {points} points takes about {:.1} GB, which is more memory than this process may have; use fewer runs or points, or a larger machine", *.needed as f64 / 1e9)]
    Memory {
        /// The study's runs.
        runs: usize,
        /// The study's points.
        points: usize,
        /// The bytes that it would take.
        needed: usize,
    },
    /// The caller stopped it.
    #[error("training was cancelled")]
    Cancelled,
    /// A model was given another number of inputs than it takes.
    #[error("the model takes {needed} inputs, not {given}")]
    InputCount {
        /// The model's number.
        needed: usize,
        /// The number given.
        given: usize,
    },
    /// A row of inputs is outside a model's valid ranges, or where it had no runs.
    #[error("the inputs of row {row}, counted from 0, are not where the model is valid")]
    NotAccepted {
        /// The row.
        row: usize,
    },
    /// A setting makes no sense.
    #[error("{0}")]
    Config(String),
    /// A network's weights grew without bound.
    #[error("training diverged at learning rates from {from:e} down to {to:.0e}")]
    Diverged {
        /// The first rate tried.
        from: f64,
        /// The last.
        to: f64,
    },
    /// The flash budget is too small.
    #[error("no useful model fits in {budget} bytes; the smallest takes {smallest} bytes")]
    Budget {
        /// Bytes allowed.
        budget: usize,
        /// Bytes of the smallest useful model.
        smallest: usize,
    },
    /// The model cannot be expressed as a blob.
    #[error("the model cannot be compiled: {0}")]
    Compile(String),
}

/// Why a model could not be verified.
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
