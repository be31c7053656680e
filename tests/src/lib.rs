//! Runs blobs on emulated boards, counts what they cost, and compares them with the desktop.

pub mod baseline;
mod board;
pub mod c;
pub mod calibration;
mod firmware;
mod measure;
pub mod sections;
pub mod synthetic;
pub mod tools;

pub use board::Board;
pub use firmware::{Firmware, OptLevel};
pub use measure::{
    DoesNotFit, Measurement,
    outside::{OutsideMeasurement, extrapolated},
    whole,
};
