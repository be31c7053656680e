//! Regression: from a run's inputs to its coefficients, and from those to its field.

mod decoder;
pub mod gp;
mod held_out;
pub mod network;
mod surrogate;

pub use self::{
    decoder::Decoder,
    held_out::{Difficulty, HeldOut, HeldOutRow},
    surrogate::{Region, Regression, Surrogate},
};
