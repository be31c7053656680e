//! Reduced-order models of simulation fields, compiled for microcontrollers.

mod model;
mod summary;

pub use model::Blob;
pub use nirom_runtime as runtime;
pub use nirom_study as study;
pub use summary::{FieldSummary, InputSummary, StageCost, Summary};
