//! The whole pipeline: study, fit, compile, blob.

use nirom_linalg::Device;
use nirom_study::Study;
use serde::Serialize;

use crate::{
    Blob, Cancel, Progress, Rom, TrainError,
    compile::{BlobConfig, compile},
    context::Context,
    data::{Data, DataConfig},
    memory,
    reduce::Transform,
    regress::{Regression, Surrogate},
    select::{
        Family, FamilyScore, Fitted, GpConfig, Training,
        ae_nn::{ErrorSplit, NetworkConfig},
        recipes, select,
    },
};

/// A fixed recipe in place of nirom's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Preset {
    /// The textbook method.
    Classic,
}

/// Everything that training can be told. The defaults choose by validation.
#[derive(Clone, Debug, Default)]
pub struct TrainConfig {
    /// The kind of model.
    pub family: Family,
    /// A fixed recipe.
    pub preset: Option<Preset>,
    /// What is known of the runs.
    pub data: DataConfig,
    /// Settings of POD + GP.
    pub gp: GpConfig,
    /// Settings of autoencoder + network, which also takes the rank and transform of `gp`.
    pub network: NetworkConfig,
    /// The blob's contents and size.
    pub blob: BlobConfig,
    /// The same study and seed give the same blob, on any number of threads.
    pub seed: u64,
    /// Where heavy linear algebra runs.
    pub device: Device,
    /// Who hears of progress.
    pub progress: Progress,
    /// Stops training.
    pub cancel: Cancel,
}

/// A blob, and the choices that led to it.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model.
    pub blob: Blob,
    /// What each region of points is modelled with.
    pub regions: Vec<RegionChoice>,
    /// The families that [`Family::Auto`] compared, with the chosen one first.
    pub ranking: Vec<FamilyScore>,
    /// Where a network's error comes from.
    pub split: Option<ErrorSplit>,
}

/// The choices that led to a [`Rom`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FitReport {
    /// What each region of points is modelled with.
    pub regions: Vec<RegionChoice>,
    /// The families that [`Family::Auto`] compared, with the chosen one first.
    pub ranking: Vec<FamilyScore>,
    /// Where a network's error comes from.
    pub split: Option<ErrorSplit>,
}

/// What was chosen for one region of points.
#[derive(Clone, Debug, Serialize)]
pub struct RegionChoice {
    /// Its number of points.
    pub points: usize,
    /// The function of the field that is modelled.
    pub transform: Transform,
    /// The number of latent values.
    pub modes: usize,
    /// The regression, in words.
    pub regression: String,
}

impl TrainConfig {
    /// Fits a model to a study and compiles it.
    pub fn train(&self, study: &Study) -> Result<Trained, TrainError> {
        let (rom, FitReport { regions, ranking, split }) = self.fit(study)?;
        Ok(Trained { blob: self.compile(&rom)?, regions, ranking, split })
    }

    /// Fits a model to a study.
    pub fn fit(&self, study: &Study) -> Result<(Rom, FitReport), TrainError> {
        let Self { family, gp, network, seed, .. } = self;
        let (classic, context) = (self.preset == Some(Preset::Classic), self.context());
        let recipes = recipes(*family, classic, gp, network, *seed)?;
        memory::check(study)?;
        let data = Data::new(study, &self.data, &context)?;
        gp.validate(&data)?;
        let (Fitted { surrogate, split }, ranking) =
            select(&recipes, &Training::new(data, context.clone()))?;
        let report = FitReport { regions: choices(&surrogate), ranking, split };
        Ok((Rom::new(surrogate, *seed, &context)?, report))
    }

    /// Compiles a fitted model with the settings in [`Self::blob`].
    pub fn compile(&self, rom: &Rom) -> Result<Blob, TrainError> {
        compile(rom, self.blob, &self.context())
    }

    pub(crate) fn context(&self) -> Context {
        let Self { device, progress, cancel, .. } = self;
        Context { device: device.clone(), progress: progress.clone(), cancel: cancel.clone() }
    }
}

fn choices(surrogate: &Surrogate) -> Vec<RegionChoice> {
    let regions = surrogate.regions.iter().enumerate().map(|(index, region)| RegionChoice {
        points: surrogate.membership.iter().filter(|&&member| usize::from(member) == index).count(),
        transform: region.transform,
        modes: region.held_out.latents.ncols(),
        regression: match &region.regression {
            Regression::Network(network) => network.to_string(),
            Regression::Gps(gps) if gps.len() == 1 => format!("one {}", region.kernel),
            Regression::Gps(gps) => {
                format!("{} groups, each with its own {}", gps.len(), region.kernel)
            }
        },
    });
    regions.collect()
}
