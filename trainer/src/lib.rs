//! Reduced-order models of simulation fields, compiled for microcontrollers.

mod model;
mod predict;
mod summary;

pub use model::Blob;
pub use nirom_runtime as runtime;
pub use nirom_study as study;
pub use predict::{Predictor, RowError};
pub use summary::{FieldSummary, InputSummary, StageCost, Summary};
