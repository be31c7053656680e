//! The whole pipeline: study, fit, compile, blob.

use nirom_linalg::Device;
use nirom_study::Study;
use serde::Serialize;

use crate::{
    Blob, Cancel, Progress, Rom, TrainError,
    compile::{BlobConfig, compile},
    context::Context,
    data::Data,
    reduce::Transform,
    regress::{Regression, Surrogate},
    select::{
        GpConfig, Selected, Training,
        ae_nn::{self, ErrorSplit, NetworkConfig},
        auto::{self, FamilyScore},
        pod_gp,
    },
};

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
    /// The families that [`Family::Auto`] compared, best first.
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
    /// The families that [`Family::Auto`] compared, best first.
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
        network.validate(*family == Family::AeNn || *family == Family::Auto && !classic)?;
        let training = Training::new(Data::new(study, &context)?, &context);
        gp.validate(&training.data)?;
        let Selected { surrogate, split, ranking } = match family {
            Family::AeNn => ae_nn::fit(&training, network, gp, classic, *seed)?,
            _ if classic => pod_gp::classic(&training, gp)?.into(),
            Family::PodGp => pod_gp::fit(&training, gp)?.into(),
            Family::Auto => auto::fit(&training, gp, network, *seed)?,
        };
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
