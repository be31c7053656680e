//! Predicts a simulation field from a nirom blob, with no heap and no operating system.
//!
//! The weights stay in the blob, and the caller owns every buffer. Each processor gives the same
//! bits: sums keep their order, and no multiply-add is fused.
//!
//! ```
//! use nirom_runtime::Model;
//!
//! fn probe(blob: &[u8], airflow: f32, power: f32) -> Option<[f32; 3]> {
//!     let model = Model::load(blob).ok()?;
//!     let mut scratch = [0.0; 512]; // at least `model.shape().scratch`
//!     let mut probes = [0.0; 3];
//!     let mut prediction = model.predict(&[airflow, power], &mut scratch).ok()?;
//!     prediction.field_at(&[12, 480, 2047], &mut probes).ok()?;
//!     Some(probes)
//! }
//! ```
#![cfg_attr(not(test), no_std)]

#[macro_use]
mod lanes;
#[macro_use]
mod cpu;

mod categories;
mod error;
mod exp;
mod extrapolate;
mod included;
mod kernel;
mod layer;
mod limits;
mod model;
mod panel;
mod points;
mod prediction;
mod scatter;
mod stages;
mod support;
mod tiles;
mod validate;
mod variance;

pub use cpu::Isa;
pub use error::PredictError;
pub use included::{Aligned, SizedModel, SizedPrediction};
pub use model::Model;
pub use nirom_shared::{Claim, Field, Input, Limit, LoadError, Notes, Shape, Warp, WorstRun};
pub use prediction::Prediction;
pub use support::Support;

/// This crate's own text.
#[cfg(feature = "source")]
#[doc(hidden)]
pub mod source {
    pub const BUILD_SCRIPT: &str = include_str!("../build.rs");
    pub static FILES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
}
