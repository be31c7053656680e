//! Validation. Every choice, the expected error, the error bars and `--folds` rest on three things:
//!
//! - [`Splits`]: which runs are held out, and which of them together.
//! - [`residuals`] and [`Score`]: the errors on those runs.
//! - [`Loss::beats`]: whether one model's errors are really lower than another's.
//!
//! From here to the printed error:
//!
//! 1. Each family predicts the held-out runs' latent values, as a `HeldOut` (`select/pod_gp/cross_fit.rs`,
//!    `select/ae_nn/stages.rs`).
//! 2. `regress/decoder.rs` decodes those at every point, and takes their [`residuals`].
//! 3. `uncertainty/calibration.rs` turns residuals into each point's expected error and error bar.
//! 4. `uncertainty/claims.rs` adds what compiling costs, and sums the points up for each field.

mod comparison;
mod loss;
mod score;
mod splits;

pub use self::{
    comparison::Comparison,
    loss::Loss,
    score::{Score, residuals, root_mean_squares},
    splits::{Fold, FoldKind, Row, Splits},
};
