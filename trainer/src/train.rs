//! The whole pipeline: study, fit, compile, blob.

use nirom_linalg::Device;
use nirom_study::Study;
use serde::Serialize;

use crate::{
    Blob, Progress, TrainError,
    compile::{BlobConfig, compile},
    fit::{
        Fitted, GpConfig, Prepared, Regression, Transform,
        auto::{self, Standing},
        network::{self, ErrorSplit, NetworkConfig},
        pod_gp,
    },
};

/// A kind of model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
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
}

/// A blob, and the choices that led to it.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model.
    pub blob: Blob,
    /// What each region of points is modelled with.
    pub regions: Vec<RegionChoice>,
    /// The families that [`Family::Auto`] compared, best first.
    pub ranking: Vec<Standing>,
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
        let fitted = self.fit(study)?;
        let blob = compile(&fitted, self.blob, self.seed)?;
        Ok(Trained {
            blob,
            regions: choices(&fitted),
            ranking: fitted.ranking,
            split: fitted.split,
        })
    }

    pub(crate) fn fit(&self, study: &Study) -> Result<Fitted, TrainError> {
        let Self { family, gp, network, seed, .. } = self;
        let classic = self.preset == Some(Preset::Classic);
        network.validate(*family == Family::AeNn || *family == Family::Auto && !classic)?;
        let prepared = Prepared::new(study, &self.device, &self.progress)?;
        gp.validate(&prepared)?;
        match family {
            Family::AeNn => network::fit(&prepared, network, gp, classic, *seed),
            _ if classic => pod_gp::classic(&prepared, gp),
            Family::PodGp => pod_gp::fit(&prepared, gp),
            Family::Auto => auto::fit(&prepared, gp, network, *seed),
        }
    }
}

fn choices(fitted: &Fitted) -> Vec<RegionChoice> {
    let regions = fitted.regions.iter().enumerate().map(|(index, region)| RegionChoice {
        points: fitted.membership.iter().filter(|&&member| usize::from(member) == index).count(),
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
