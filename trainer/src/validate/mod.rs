//! Validation. Every choice, the expected error, the error bars and `--folds` rest on three things:
//!
//! - [`Splits`]: which runs are held out, and which of them together.
//! - [`residuals`] and [`Score`]: the errors on those runs.
//! - [`Loss::beats`]: whether one model's errors are really lower than another's.
//!
//! The families make the held-out predictions (`select/pod_gp/cross_fit.rs`, `select/ae_nn/recipe.rs`),
//! and `uncertainty/calibration.rs` turns their residuals into the error to expect.

mod compare;
mod holdout;
mod score;
mod splits;

pub use self::{
    compare::Loss,
    holdout::Holdout,
    score::{Score, residuals, root_mean_squares},
    splits::{Fold, FoldKind, Row, Splits},
};
