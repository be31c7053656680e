//! Autoencoder + neural network: dense SiLU layers from the inputs to POD coefficients.

mod classic;
mod committee;
mod config;
mod error_split;
mod modes;
mod recipe;
mod trial;

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;

pub use self::{committee::BlendMember, config::NetworkConfig, error_split::ErrorSplit};
use self::{error_split::Validation, modes::Modes, recipe::Search};
use super::{
    GpConfig, Grouping, Rank, Searched, Selected, Training,
    holdout::Holdout,
    pod_gp::{self, Expert, LIKELIHOOD_MODES},
    subset,
};
use crate::{
    TrainError,
    reduce::{Pod, Reduction, Transform},
    regress::{
        Region, Regression, Surrogate,
        gp::{Effort, Kernel, optimise},
        network::Network,
    },
    subsample::subsample,
};

/// The family's name in a blob.
pub const FAMILY: &str = "ae-nn";
/// With fewer, no run can be held out.
const FEWEST_RUNS: usize = 7;
/// The runs on which a Gaussian process chooses the field transform.
const PILOT_RUNS: usize = 128;

/// What both recipes work from.
#[derive(Clone, Copy)]
struct Setting<'a> {
    training: &'a Training,
    holdout: &'a Holdout,
    config: &'a NetworkConfig,
    transform: Transform,
    rank: Rank,
    seed: u64,
}

/// Fits nirom's recipe or the textbook one. Of `gp`, the rank and the transform apply.
pub fn fit(
    training: &Training,
    config: &NetworkConfig,
    gp: &GpConfig,
    classic: bool,
    seed: u64,
) -> Result<Selected, TrainError> {
    if gp.kernel.is_some() || gp.regions.is_some() || gp.grouping != Grouping::Auto {
        return Err(TrainError::Config(
            "a network has no kernel, regions or grouping to set".into(),
        ));
    }
    let runs = training.data.unit.nrows();
    if runs < FEWEST_RUNS {
        return Err(TrainError::Config(format!(
            "a network needs at least {FEWEST_RUNS} runs, but the study has {runs}; use --model pod-gp"
        )));
    }
    let Some(holdout) = Holdout::new(training, seed) else {
        return Ok(Surrogate { family: FAMILY, ..pod_gp::finish(training, Vec::new(), gp)? }.into());
    };
    if !classic {
        return Candidate::new(training, &holdout, config, gp, seed, f64::INFINITY)?.finish(None);
    }
    if gp.transform.is_some() || gp.rank != Rank::Validated {
        return Err(TrainError::Config(
            "the classic autoencoder has no transform or modes to set".into(),
        ));
    }
    classic::widths(config, &training.data)?;
    let gp = GpConfig { transform: Some(Transform::None), ..gp.clone() };
    let (setting, pilot) = Setting::new(training, &holdout, config, &gp, seed)?;
    setting.assemble(pilot, |pod| {
        let modes = Modes::of(&holdout.block, Transform::None, &pod.projector());
        let (network, validation) = classic::train(&setting, pod, &modes)?;
        Ok((pod.projector(), network, validation))
    })
}

/// nirom's recipe, trained without the held-out runs and scored on them.
pub struct Candidate<'a> {
    setting: Setting<'a>,
    pilot: Expert,
    search: Search,
}

impl<'a> Candidate<'a> {
    /// Training ends early once the NRMSE of `rival` is out of reach.
    pub fn new(
        training: &'a Training,
        holdout: &'a Holdout,
        config: &'a NetworkConfig,
        gp: &GpConfig,
        seed: u64,
        rival: f64,
    ) -> Result<Self, TrainError> {
        let (setting, pilot) = Setting::new(training, holdout, config, gp, seed)?;
        Ok(Self { search: Search::new(&setting, rival)?, setting, pilot })
    }

    /// Field values for the held-out runs.
    pub fn predicted(&self) -> &DMatrix<f64> {
        &self.search.predicted
    }

    /// Whether training ended early, too far behind the rival.
    pub fn dropped(&self) -> bool {
        self.search.dropped
    }

    /// Goes on to all runs and points.
    pub fn finish(self, partner: Option<BlendMember>) -> Result<Selected, TrainError> {
        let Self { setting, pilot, search } = self;
        setting.assemble(pilot, |pod| {
            let (projector, coefficients) = trial::targets(pod, setting.rank);
            let mut validation = search.validation(&setting);
            let members = search.members(&setting, &coefficients)?;
            let modes = Modes::of(&setting.holdout.block, setting.transform, &projector);
            let least = committee::least_error(&setting, &members, &modes);
            let network =
                committee::distil(&setting, members, partner.as_ref(), &modes, &coefficients)?;
            let predicted = partner.as_ref().map_or(&validation.predicted, |it| &it.predicted);
            validation.predicted = setting.holdout.relieved_to(predicted, least);
            Ok((projector, network, validation))
        })
    }
}

impl<'a> Setting<'a> {
    /// Lets a quick Gaussian process choose the field transform, and returns that process too.
    fn new(
        training: &'a Training,
        holdout: &'a Holdout,
        config: &'a NetworkConfig,
        gp: &GpConfig,
        seed: u64,
    ) -> Result<(Self, Expert), TrainError> {
        let runs: Vec<usize> = subsample(holdout.common.len(), PILOT_RUNS)
            .iter()
            .map(|&k| holdout.common[k])
            .collect();
        let quick = GpConfig { kernel: Some(Shape::Matern52), regions: Some(1), ..gp.clone() };
        let chosen =
            pod_gp::choose(&subset::study(training, &holdout.block, &runs)?, &quick)?.pop();
        let inputs = training.data.unit.ncols();
        let mut pilot =
            chosen.filter(|expert| expert.kernel.inputs() == inputs).unwrap_or(Expert::new(
                gp.transform.unwrap_or(Transform::None),
                Kernel::plain(Shape::Matern52, inputs),
            ));
        pilot.part = None;
        let mut varying = training.data.varying();
        if !varying.all(|point| pilot.transform.suits(point)) {
            pilot.transform = Transform::None;
        }
        Ok((
            Self { training, holdout, config, transform: pilot.transform, rank: gp.rank, seed },
            pilot,
        ))
    }

    /// A model of one region. `train` takes its POD, and gives the projector of the modes that
    /// the network predicts.
    fn assemble(
        &self,
        pilot: Expert,
        train: impl FnOnce(&Pod) -> Result<(DMatrix<f64>, Network, Validation), TrainError>,
    ) -> Result<Selected, TrainError> {
        let Self { training, holdout, transform, rank, .. } = *self;
        let Reduction { membership, mut regions } =
            Reduction::whole(&training.data, transform, rank.most_modes(), &training.context)?;
        let (_, pod) = regions.pop().expect("a point varies");
        let (projector, network, validation) = train(&pod)?;

        // A kernel says how the error grows away from the runs.
        let Searched { runs, unit, .. } = &training.searched;
        let leading = pod
            .coefficients()
            .columns(0, pod.energies.len().min(LIKELIHOOD_MODES))
            .select_rows(runs);
        let kernel = optimise(&pilot.kernel, unit, &leading, Effort::QUICK);
        let latents = Modes::of(&holdout.block, transform, &projector).encode(validation.predicted);
        let region = Region {
            transform,
            regression: Regression::Network(network),
            projector,
            held_out: holdout.weighted(&latents),
            across_gaps: None,
            selection_bias: 1.0,
            kernel,
            spectrum: pod.energies.iter().map(|energy| energy.sqrt()).collect(),
        };
        let surrogate = Surrogate {
            data: training.data.clone(),
            family: FAMILY,
            membership,
            regions: vec![region],
            exact_variance: false,
            gaps: training.gaps.clone(),
        };
        Ok(Selected { split: Some(validation.split), ..surrogate.into() })
    }
}
