//! Why a prediction can fail.

use core::fmt;

/// Why a prediction cannot be made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PredictError {
    /// The number of inputs is not the model's.
    InputCount {
        /// The model's number.
        needed: usize,
        /// The number given.
        given: usize,
    },
    /// An input is outside its valid range, or is not finite.
    OutOfRange {
        /// The input's position.
        input: usize,
        /// Its value.
        value: f32,
        /// Its lowest and highest valid value.
        range: [f32; 2],
    },
    /// An input with categories has a value between their codes. One beyond them is `OutOfRange`.
    NoSuchCategory {
        /// The input's position.
        input: usize,
        /// Its value.
        value: f32,
    },
    /// Each input is within its range, but no training run is near this combination of them.
    Unsupported,
    /// The scratch buffer is shorter than [`Shape::scratch`](crate::Shape::scratch).
    ScratchTooSmall {
        /// The length needed.
        needed: usize,
        /// The length given.
        given: usize,
    },
    /// The output buffer is shorter than the result.
    OutputTooSmall {
        /// The length needed.
        needed: usize,
        /// The length given.
        given: usize,
    },
    /// The field has no such point.
    NoSuchPoint {
        /// The point asked for.
        point: usize,
        /// The field's number of points.
        points: usize,
    },
    /// The model was built without error bars.
    NoStdDev,
    /// The blob contradicts itself in a way that loading could not see.
    Malformed,
}

impl fmt::Display for PredictError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InputCount { needed, given } => {
                write!(f, "the model takes {needed} inputs, not {given}")
            }
            Self::OutOfRange { input, value, range: [low, high] } => {
                write!(f, "input {input} is {value:?}, outside its valid range {low:?} to {high:?}")
            }
            Self::NoSuchCategory { input, value } => {
                write!(f, "input {input} is {value:?}, which is not the code of a category")
            }
            Self::Unsupported => f.write_str("no training run is near this combination of inputs"),
            Self::ScratchTooSmall { needed, given } => {
                write!(f, "the scratch buffer holds {given} values, but {needed} are needed")
            }
            Self::OutputTooSmall { needed, given } => {
                write!(f, "the output buffer holds {given} values, but {needed} are needed")
            }
            Self::NoSuchPoint { point, points } => {
                write!(f, "there is no point {point} in a field of {points}")
            }
            Self::NoStdDev => f.write_str("the model was built without error bars"),
            Self::Malformed => crate::LoadError::Malformed.fmt(f),
        }
    }
}

impl core::error::Error for PredictError {}
