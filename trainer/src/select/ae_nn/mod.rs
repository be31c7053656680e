//! Autoencoder + neural network: dense SiLU layers from the inputs to POD coefficients.

mod classic;
mod committee;
mod config;
mod error_split;
mod modes;
mod stages;
mod trial;

use nalgebra::DMatrix;

pub use self::{config::NetworkConfig, error_split::ErrorSplit};
use self::{error_split::Validation, modes::Modes, stages::Stages};
use super::{Candidate, Fitted, GpConfig, Rank, Recipe, Training, pilot::Pilot};
use crate::{
    TrainError,
    reduce::{Reduction, Transform},
    regress::{HeldOut, Region, Regression, Surrogate, network::Network},
};

const NAME: &str = "ae-nn";
/// With fewer, a fold leaves too few runs to train on.
const FEWEST_RUNS: usize = 7;
/// With fewer runs a network rarely wins. Between the few levels of a grid, it often does.
const FEWEST_TO_WIN: usize = 48;
const FEWEST_TO_WIN_IN_GROUPS: usize = 16;

/// nirom's recipe or the textbook one. Of `gp`, the rank and the transform apply.
#[derive(Clone, Copy)]
pub struct AeNn<'a> {
    pub config: &'a NetworkConfig,
    pub gp: &'a GpConfig,
    pub classic: bool,
    pub seed: u64,
}

/// What both recipes work from.
#[derive(Clone, Copy)]
struct Setting<'a> {
    training: &'a Training,
    config: &'a NetworkConfig,
    transform: Transform,
    rank: Rank,
    seed: u64,
}

/// Networks that were trained without the held-out runs; none for the textbook recipe, which is
/// never compared.
struct Networks<'a> {
    setting: Setting<'a>,
    pilot: Pilot,
    stages: Option<Stages>,
}

impl Recipe for AeNn<'_> {
    fn name(&self) -> &'static str {
        NAME
    }

    fn fewest_runs(&self, training: &Training) -> usize {
        if training.splits.has_groups() { FEWEST_TO_WIN_IN_GROUPS } else { FEWEST_TO_WIN }
    }

    fn candidate<'a>(
        &'a self,
        training: &'a Training,
        rival: f64,
    ) -> Result<Box<dyn Candidate + 'a>, TrainError> {
        let (Self { config, gp, classic, seed }, runs) = (*self, training.data.runs());
        if runs < FEWEST_RUNS {
            return Err(TrainError::Config(format!(
                "a network needs at least {FEWEST_RUNS} runs, but the study has {runs}; use --model pod-gp"
            )));
        }
        if classic {
            if gp.transform.is_some() || gp.rank != Rank::Validated {
                return Err(TrainError::Config(
                    "the classic autoencoder has no transform or modes to set".into(),
                ));
            }
            classic::widths(config, &training.data)?;
        }
        let pilot = Pilot::new(training, classic.then_some(Transform::None).or(gp.transform))?;
        let transform = pilot.transform;
        let setting = Setting { training, config, transform, rank: gp.rank, seed };
        let stages = (!classic).then(|| Stages::new(&setting, rival)).transpose()?;
        Ok(Box::new(Networks { setting, pilot, stages }))
    }
}

impl Candidate for Networks<'_> {
    fn held_out(&self) -> Result<DMatrix<f64>, TrainError> {
        Ok(self.stages.as_ref().expect("the textbook recipe has no rival").predicted.clone())
    }

    fn is_dropped(&self) -> bool {
        self.stages.as_ref().is_some_and(|stages| stages.dropped)
    }

    fn finish(self: Box<Self>) -> Result<Fitted, TrainError> {
        let Self { setting, pilot, stages } = *self;
        let Setting {
            training: Training { data, comparison, context, .. }, transform, rank, ..
        } = setting;
        let Reduction { membership, mut regions } =
            Reduction::whole(data, transform, rank.most_modes(), context)?;
        let (_, pod) = regions.pop().expect("a point varies");
        let (projector, coefficients) = match stages {
            Some(_) => trial::targets(&pod, rank),
            None => (pod.projector(), pod.coefficients()),
        };
        let modes = Modes::of(&comparison.block, transform, &projector);
        let (network, Validation { predicted, split }): (Network, _) = match stages {
            Some(stages) => {
                let members = stages.members(&setting, &coefficients)?;
                (committee::distil(&setting, members, &coefficients)?, stages.validation(&setting))
            }
            None => classic::train(&setting, &pod, &modes)?,
        };

        let kernel = pilot.kernel(setting.training, &pod);
        let held_out =
            HeldOut::of_folds(&comparison.splits.folds, modes.encode(predicted), &kernel, data);
        let (regression, spectrum) = (Regression::Network(network), pod.singular_values());
        let region = Region {
            transform,
            regression,
            projector,
            coefficients,
            held_out,
            left_out: None,
            kernel,
            spectrum,
        };
        Ok(Fitted {
            surrogate: Surrogate::new(data.clone(), NAME, membership, vec![region]),
            split: Some(split),
        })
    }
}
