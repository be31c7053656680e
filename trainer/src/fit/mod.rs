//! Fitting a model in f64. Nothing here knows of blobs.

pub mod advice;
pub mod auto;
pub mod block;
pub mod decomposition;
pub mod domain;
pub mod draw;
pub mod expert;
pub mod fitted;
pub mod gp;
pub mod grid;
mod groups;
mod holdout;
pub mod network;
pub mod partition;
pub mod parts;
pub mod pod;
pub mod pod_gp;
mod rehearsal;
mod search;
pub mod survey;
pub mod transform;
pub(crate) mod twins;

use nalgebra::DMatrix;
use nirom_linalg::{Device, kernel::Shape};
use nirom_study::Study;

pub use self::{
    block::{Block, Point},
    domain::Domain,
    fitted::{Decoder, Fitted, HeldOut, Region, Regression},
    survey::Survey,
    transform::Transform,
};
use crate::{Progress, TrainError};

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
    fn most_modes(self) -> usize {
        match self {
            Self::Validated => pod::MOST_MODES,
            Self::Energy(_) => usize::MAX,
            Self::Count(count) => count,
        }
    }
}

/// Which modes share a kernel's hyperparameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    /// Groups chosen by leave-one-out error.
    #[default]
    Auto,
    /// All the modes of a region.
    Shared,
    /// None: a process for each mode.
    PerMode,
}

/// Settings of POD + GP. What is left open is chosen by leave-one-out error.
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
    /// The most regions of points, each with its own POD and kernel.
    pub regions: Option<usize>,
}

const MOST_REGIONS: usize = 6;

impl GpConfig {
    /// Checks the settings against a study.
    pub(crate) fn validate(&self, prepared: &Prepared) -> Result<(), TrainError> {
        if matches!(self.rank, Rank::Energy(share) if !(share > 0.0 && share <= 1.0))
            || self.rank == Rank::Count(0)
        {
            let cause = "the energy share must be in (0, 1], and the number of modes at least 1";
            return Err(TrainError::Config(cause.into()));
        }
        let mut varying = prepared.survey.points.iter().filter(|point| point.varies());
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

    /// A rank set by hand means one POD, unless regions are asked for too. Each region takes a
    /// runs × runs matrix, so with many runs there are only as many as 2 GB hold.
    fn most_regions(&self, runs: usize) -> usize {
        let default = if self.rank == Rank::Validated {
            MOST_REGIONS.min((1 << 28) / (runs * runs))
        } else {
            1
        };
        self.regions.unwrap_or(default).clamp(1, 64)
    }
}

/// Hyperparameters are searched for on at most this many runs.
const SEARCH_RUNS: usize = 400;

/// At most [`SEARCH_RUNS`] of the runs, as a design of their own.
#[derive(Clone)]
pub struct Searched {
    pub runs: Vec<usize>,
    pub unit: DMatrix<f64>,
    pub gaps: Vec<grid::Gap>,
}

impl Searched {
    fn of(unit: &DMatrix<f64>) -> Self {
        let runs = survey::spread(unit.nrows(), SEARCH_RUNS);
        let unit = unit.select_rows(&runs);
        Self { gaps: grid::gaps(&unit), runs, unit }
    }
}

/// A study made ready for any family: twins merged, inputs scaled, points surveyed.
#[derive(Clone)]
pub struct Prepared {
    pub domain: Domain,
    /// Runs × active inputs, in [0, 1].
    pub unit: DMatrix<f64>,
    /// Empty unless the design is a grid, or has runs in close clusters.
    pub gaps: Vec<grid::Gap>,
    pub searched: Searched,
    pub survey: std::sync::Arc<Survey>,
    pub device: Device,
    pub progress: Progress,
}

impl Prepared {
    pub fn new(study: &Study, device: &Device, progress: &Progress) -> Result<Self, TrainError> {
        let domain = Domain::of(study)?;
        let survey = Survey::of(twins::merge(study, &domain, progress)?, progress)?;
        let unit = domain.to_unit(survey.study.inputs());
        Ok(Self {
            gaps: grid::gaps(&unit),
            searched: Searched::of(&unit),
            domain,
            unit,
            survey: survey.into(),
            device: device.clone(),
            progress: progress.clone(),
        })
    }

    /// Whether whole levels are left out to test a fit.
    pub fn is_grid(&self) -> bool {
        !self.gaps.is_empty() && grid::is_grid(&self.unit)
    }
}
