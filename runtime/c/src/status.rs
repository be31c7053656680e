//! Error codes.

use core::ffi::c_char;

use nirom_runtime::{LoadError, PredictError};

/// What a call did. Only `NIROM_STATUS_OK` is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(i32)]
pub enum Status {
    /// Success.
    Ok = 0,
    /// A pointer is null.
    NullPointer = 1,
    /// A pointer is not aligned for its type, or the blob for `uint32_t`.
    Misaligned = 2,
    /// The call that should have filled the model or prediction failed, or it still has its
    /// initialiser: `NIROM_MODEL_INIT`, `NIROM_PREDICTION_INIT` or static zeros.
    NotReady = 3,
    /// The bytes are not a model.
    NotAModel = 4,
    /// The blob has another format version.
    Version = 5,
    /// The blob ends early.
    Truncated = 6,
    /// The blob does not match its checksum.
    Checksum = 7,
    /// The blob's contents contradict each other.
    Malformed = 8,
    /// The number of inputs is not the model's.
    InputCount = 9,
    /// An input is outside its valid range, or is not finite.
    OutOfRange = 10,
    /// The scratch buffer is too short.
    ScratchTooSmall = 11,
    /// The output buffer is too short.
    OutputTooSmall = 12,
    /// The field has no such point.
    NoSuchPoint = 13,
    /// The model was built without error bars.
    NoStdDev = 14,
    /// Each input is within its range, but no training run is near this combination of them.
    Unsupported = 15,
    /// The blob has a section that only a later release knows.
    UnknownSection = 16,
    /// An input with categories has a value between their codes.
    NoSuchCategory = 17,
}

/// A status in words. Any value gives a string, which lives for ever.
#[unsafe(no_mangle)]
pub extern "C" fn nirom_status_text(status: i32) -> *const c_char {
    let text = match status {
        0 => c"success",
        1 => c"a pointer is null",
        2 => c"a pointer is not aligned",
        3 => c"the model or prediction is not ready",
        4 => c"not a nirom model",
        5 => c"the model has another format version",
        6 => c"the model is cut short",
        7 => c"the model's checksum does not match",
        8 => c"the model's contents are inconsistent",
        9 => c"the number of inputs is not the model's",
        10 => c"an input is outside its valid range",
        11 => c"the scratch buffer is too short",
        12 => c"the output buffer is too short",
        13 => c"the field has no such point",
        14 => c"the model was built without error bars",
        15 => c"no training run is near this combination of inputs",
        16 => c"the model needs a later release of nirom",
        17 => c"an input is not the code of a category",
        _ => c"unknown status",
    };
    text.as_ptr()
}

impl From<LoadError> for Status {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::NotABlob => Self::NotAModel,
            LoadError::Version { .. } => Self::Version,
            LoadError::Truncated { .. } => Self::Truncated,
            LoadError::Misaligned => Self::Misaligned,
            LoadError::Checksum => Self::Checksum,
            LoadError::Malformed => Self::Malformed,
            LoadError::UnknownSection { .. } => Self::UnknownSection,
        }
    }
}

impl From<PredictError> for Status {
    fn from(error: PredictError) -> Self {
        match error {
            PredictError::InputCount { .. } => Self::InputCount,
            PredictError::OutOfRange { .. } => Self::OutOfRange,
            PredictError::NoSuchCategory { .. } => Self::NoSuchCategory,
            PredictError::Unsupported => Self::Unsupported,
            PredictError::ScratchTooSmall { .. } => Self::ScratchTooSmall,
            PredictError::OutputTooSmall { .. } => Self::OutputTooSmall,
            PredictError::NoSuchPoint { .. } => Self::NoSuchPoint,
            PredictError::NoStdDev => Self::NoStdDev,
            PredictError::Malformed => Self::Malformed,
        }
    }
}
