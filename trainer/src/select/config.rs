//! What a user can set of the family, the reduction and the Gaussian processes.

use nirom_linalg::kernel::Shape;

use crate::{TrainError, data::Data, reduce::Transform, work_limits};

/// A kind of model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Family {
    /// The family that does best on held-out runs.
    #[default]
    Auto,
    /// POD and Gaussian processes.
    PodGp,
    /// An autoencoder and a neural network.
    AeNn,
}

/// How many POD modes each region keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Rank {
    /// As many as lower the validation error.
    #[default]
    Validated,
    /// The fewest that hold this share of the sum of squared singular values.
    Energy(f64),
    /// This many, if the runs hold them.
    Count(usize),
}

impl Rank {
    /// How many modes to compute.
    pub(super) fn most_modes(self) -> usize {
        match self {
            Self::Validated => work_limits::MODES,
            Self::Energy(_) => usize::MAX,
            Self::Count(count) => count,
        }
    }
}

/// Which modes share a kernel's hyperparameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Grouping {
    /// Groups chosen by held-out error.
    #[default]
    Auto,
    /// All the modes of a region.
    Shared,
    /// None: a process for each mode.
    PerMode,
}

/// Settings of POD + GP. What is left open is chosen by held-out error.
#[derive(Clone, Debug, Default)]
pub struct GpConfig {
    /// The number of modes.
    pub rank: Rank,
    /// The kernel's shape.
    pub kernel: Option<Shape>,
    /// The field transform.
    pub transform: Option<Transform>,
    /// Which modes share a kernel.
    pub grouping: Grouping,
    /// The most regions of points, each with its own POD and kernel. Each field has at least one.
    pub regions: Option<usize>,
}

impl GpConfig {
    /// Checks the settings against a study.
    pub(crate) fn validate(&self, data: &Data) -> Result<(), TrainError> {
        if matches!(self.rank, Rank::Energy(share) if !(share > 0.0 && share <= 1.0))
            || self.rank == Rank::Count(0)
        {
            let cause = "the energy share must be in (0, 1], and the number of modes at least 1";
            return Err(TrainError::Config(cause.into()));
        }
        let mut varying = data.varying();
        if let Some(transform) = self.transform
            && let Some(point) = varying.find(|point| !transform.suits(point))
        {
            let (index, low) = (point.index, point.low);
            return Err(TrainError::Config(format!(
                "the {transform:?} transform does not suit point {index}, which falls to {low:e}"
            )));
        }
        Ok(())
    }

    /// A rank set by hand means one POD for each part, unless regions are asked for too. Each region takes a
    /// runs × runs matrix, so with many runs there are only as many as a limit on those allows.
    pub(super) fn most_regions(&self, runs: usize) -> usize {
        let default = if self.rank == Rank::Validated {
            work_limits::REGIONS.min(work_limits::GRAM_VALUES / (runs * runs))
        } else {
            1
        };
        self.regions.unwrap_or(default).clamp(1, 64)
    }
}
