//! Selection: each family's choices, and the choice between families.

pub mod ae_nn;
pub mod auto;
mod config;
mod holdout;
pub mod pod_gp;
mod subset;
mod training;

use self::{ae_nn::ErrorSplit, auto::FamilyScore};
pub use self::{
    config::{GpConfig, Grouping, Rank},
    training::{Searched, Training},
};
use crate::regress::Surrogate;

/// A fitted model, and how it was chosen.
pub struct Selected {
    pub surrogate: Surrogate,
    /// Of a network.
    pub split: Option<ErrorSplit>,
    /// The families that were compared, best first.
    pub ranking: Vec<FamilyScore>,
}

impl From<Surrogate> for Selected {
    fn from(surrogate: Surrogate) -> Self {
        Self { surrogate, split: None, ranking: Vec::new() }
    }
}
