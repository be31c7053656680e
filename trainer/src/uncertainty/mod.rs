//! Uncertainty: from held-out errors to the error to expect, and to error bars.

pub mod advice;
mod calibration;
mod relative_std;

pub use self::{
    calibration::Calibration,
    relative_std::{MOST_RUNS, weighted_quantile},
};
