//! Reduction: from a field's points to a few coefficients for each run.

mod decomposition;
mod pod;
mod regions;
mod transform;

pub use self::{
    decomposition::Decomposition,
    pod::Pod,
    regions::{CONSTANT, Reduction},
    transform::{Standardised, Transform},
};
