//! Regression: from a run's inputs to its coefficients, and from those to its field.

pub mod gp;
pub mod network;
mod surrogate;

pub use self::surrogate::{Decoder, HeldOut, Region, Regression, Surrogate};
