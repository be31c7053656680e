//! The optional parts of a model. A blob that has any is of format version 2.

use std::collections::BTreeMap;

pub use nirom_shared::Limit;

use super::Warp;

/// A member for each kind of section. One that the model lacks is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sections {
    /// Where within the ranges the model accepts inputs.
    pub support: Option<Support>,
    /// Bounds on the field's values, ascending and disjoint in their points.
    pub limits: Vec<Limit>,
    /// One for each field, in order. Prediction does not read them.
    pub claims: Vec<Claim>,
    /// By the position of each input that has categories, their names in the order of their codes.
    pub categories: BTreeMap<u8, Vec<String>>,
}

/// The inputs whose leverage `‖R φ(v)‖²` is at most 1.
///
/// `φ` is 1, then each `vⱼ`, then if `quadratic` each `vᵢ vⱼ` with i ≤ j: `v₀v₀, v₀v₁, …, v₁v₁, …`.
#[derive(Clone, Debug, PartialEq)]
pub struct Support {
    /// A warp of degree 1 on an input's register, for each `vⱼ`.
    pub warps: Vec<Warp>,
    /// Whether `φ` has the products.
    pub quadratic: bool,
    /// The upper trapezoidal `R`, one row after another. Row r starts at column r.
    pub weights: Vec<f32>,
    /// A value for every input of the model: one set of inputs that it accepts.
    pub centre: Vec<f32>,
}

/// The error to expect of one field.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    /// The NRMSE to expect on accepted inputs.
    pub expected_nrmse: f32,
    /// The largest error to expect at any point, in the field's unit.
    pub largest_error: f32,
    /// The training runs that were predicted worst when held out, worst first.
    pub worst_runs: Vec<WorstRun>,
}

/// A training run that was predicted badly when held out.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct WorstRun {
    /// Its number, from 1.
    pub run: u32,
    /// The name of its file; empty if it had none of its own.
    pub file: String,
    /// Its largest error at any point, in the field's unit.
    pub largest_error: f32,
}
