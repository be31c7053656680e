//! Selection: each family's own choices, and the choice between families.
//!
//! To add a family:
//!
//! 1. Give it a folder here, with a [`Recipe`] and the [`Candidate`] that it returns. `ae_nn/mod.rs` is the
//!    example for any regression that is not a Gaussian process: it takes a transform and a kernel from
//!    the [`pilot`], modes from `Reduction::whole`, and its held-out rows from `HeldOut::of_folds`.
//! 2. Add it to [`Family`], and to the list in [`recipes`]. The rank and the transform in [`GpConfig`]
//!    apply to every family.
//! 3. Add its variant to [`Regression`](crate::regress::Regression). Each `match` that then fails to
//!    compile asks one thing of it: its predictions, its warps, its description, and in
//!    `compile/field.rs` any features of its own. The compiler always tries a Chebyshev series too.
//!
//! Error bars, the expected error and the blob follow from the [`Surrogate`] that it gives.

pub mod ae_nn;
mod config;
mod pilot;
mod pod_gp;
mod ranking;
mod training;

use nalgebra::DMatrix;

use self::ae_nn::{AeNn, ErrorSplit, NetworkConfig};
pub use self::{
    config::{Family, GpConfig, Grouping, Rank},
    ranking::{FamilyScore, select},
    training::Training,
};
use crate::{TrainError, regress::Surrogate};

/// A family with its settings.
pub trait Recipe {
    /// The name in blobs and rankings.
    fn name(&self) -> &'static str;

    /// The fewest runs with which it is worth comparing.
    fn fewest_runs(&self, _training: &Training) -> usize {
        0
    }

    /// Does as much of the fit as predicting the held-out runs takes. It may stop early if it cannot
    /// reach the NRMSE of its `rival`.
    fn candidate<'a>(
        &'a self,
        training: &'a Training,
        rival: f64,
    ) -> Result<Box<dyn Candidate + 'a>, TrainError>;
}

/// A fit that can be compared with others.
pub trait Candidate {
    /// Field values for the rows and points of [`Training::comparison`], each from a fit without that run.
    /// A family that can leave out one run at a time may do so, as its final model will have all runs.
    fn held_out(&self) -> Result<DMatrix<f64>, TrainError>;

    /// Whether it stopped early, too far behind its rival.
    fn is_dropped(&self) -> bool {
        false
    }

    /// The model of all runs and points.
    fn finish(self: Box<Self>) -> Result<Fitted, TrainError>;
}

/// A family's model.
pub struct Fitted {
    pub surrogate: Surrogate,
    /// Of a network.
    pub split: Option<ErrorSplit>,
}

/// The recipes to try. A later one has to beat those before it, so the quickest comes first.
pub fn recipes<'a>(
    family: Family,
    classic: bool,
    gp: &'a GpConfig,
    network: &'a NetworkConfig,
    seed: u64,
) -> Result<Vec<Box<dyn Recipe + 'a>>, TrainError> {
    let pod_gp = Box::new(pod_gp::PodGp { config: gp, classic });
    let ae_nn = Box::new(AeNn { config: network, gp, classic, seed });
    network.validate(family == Family::AeNn || family == Family::Auto && !classic)?;
    Ok(match family {
        Family::AeNn
            if gp.kernel.is_some() || gp.regions.is_some() || gp.grouping != Grouping::Auto =>
        {
            return Err(TrainError::Config(
                "a network has no kernel, regions or grouping to set".into(),
            ));
        }
        Family::AeNn => vec![ae_nn],
        Family::Auto if !classic => vec![pod_gp, ae_nn],
        Family::Auto | Family::PodGp => vec![pod_gp],
    })
}
