//! Autoencoder + neural network: dense SiLU layers from the inputs to POD coefficients.

pub mod backprop;
mod classic;
mod committee;
mod config;
mod descent;
mod factored;
pub mod layers;
mod modes;
mod optimiser;
mod recipe;
mod report;
mod trial;
pub mod warps;

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;

pub use self::{committee::Partner, config::NetworkConfig, layers::Network, report::ErrorSplit};
use self::{modes::Modes, recipe::Search, report::Validation};
use super::{
    Fitted, GpConfig, Grouping, Prepared, Rank, Region, Regression, Searched, Transform,
    expert::Expert,
    gp::{Effort, Kernel, optimise},
    holdout::Holdout,
    partition::Partition,
    pod::Pod,
    pod_gp, rehearsal,
    search::LIKELIHOOD_MODES,
    survey::spread,
};
use crate::TrainError;

/// The family's name in a blob.
pub const FAMILY: &str = "ae-nn";
/// With fewer, no run can be held out.
const FEWEST_RUNS: usize = 7;
/// The runs on which a Gaussian process chooses the field transform.
const PILOT_RUNS: usize = 128;

/// What both recipes work from.
#[derive(Clone, Copy)]
struct Setting<'a> {
    prepared: &'a Prepared,
    holdout: &'a Holdout,
    config: &'a NetworkConfig,
    transform: Transform,
    rank: Rank,
    seed: u64,
}

/// Fits nirom's recipe or the textbook one. Of `gp`, the rank and the transform apply.
pub fn fit(
    prepared: &Prepared,
    config: &NetworkConfig,
    gp: &GpConfig,
    classic: bool,
    seed: u64,
) -> Result<Fitted, TrainError> {
    if gp.kernel.is_some() || gp.regions.is_some() || gp.grouping != Grouping::Auto {
        return Err(TrainError::Config(
            "a network has no kernel, regions or grouping to set".into(),
        ));
    }
    let runs = prepared.unit.nrows();
    if runs < FEWEST_RUNS {
        return Err(TrainError::Config(format!(
            "a network needs at least {FEWEST_RUNS} runs, but the study has {runs}; use --model pod-gp"
        )));
    }
    let Some(holdout) = Holdout::new(prepared, seed) else {
        return Ok(Fitted { family: FAMILY, ..pod_gp::finish(prepared, Vec::new(), gp)? });
    };
    if !classic {
        return Candidate::new(prepared, &holdout, config, gp, seed, f64::INFINITY)?.finish(None);
    }
    if gp.transform.is_some() || gp.rank != Rank::Validated {
        return Err(TrainError::Config(
            "the classic autoencoder has no transform or modes to set".into(),
        ));
    }
    classic::widths(config, &prepared.survey)?;
    let gp = GpConfig { transform: Some(Transform::None), ..gp.clone() };
    let (setting, pilot) = Setting::new(prepared, &holdout, config, &gp, seed)?;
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
        prepared: &'a Prepared,
        holdout: &'a Holdout,
        config: &'a NetworkConfig,
        gp: &GpConfig,
        seed: u64,
        rival: f64,
    ) -> Result<Self, TrainError> {
        let (setting, pilot) = Setting::new(prepared, holdout, config, gp, seed)?;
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
    pub fn finish(self, partner: Option<Partner>) -> Result<Fitted, TrainError> {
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
        prepared: &'a Prepared,
        holdout: &'a Holdout,
        config: &'a NetworkConfig,
        gp: &GpConfig,
        seed: u64,
    ) -> Result<(Self, Expert), TrainError> {
        let runs: Vec<usize> =
            spread(holdout.common.len(), PILOT_RUNS).iter().map(|&k| holdout.common[k]).collect();
        let quick = GpConfig { kernel: Some(Shape::Matern52), regions: Some(1), ..gp.clone() };
        let chosen =
            pod_gp::choose(&rehearsal::study(prepared, &holdout.block, &runs)?, &quick).pop();
        let inputs = prepared.unit.ncols();
        let mut pilot =
            chosen.filter(|expert| expert.kernel.inputs() == inputs).unwrap_or(Expert::new(
                gp.transform.unwrap_or(Transform::None),
                Kernel::plain(Shape::Matern52, inputs),
            ));
        pilot.part = None;
        let mut varying = prepared.survey.points.iter().filter(|point| point.varies());
        if !varying.all(|point| pilot.transform.suits(point)) {
            pilot.transform = Transform::None;
        }
        Ok((
            Self { prepared, holdout, config, transform: pilot.transform, rank: gp.rank, seed },
            pilot,
        ))
    }

    /// A model of one region. `train` takes its POD, and gives the projector of the modes that
    /// the network predicts.
    fn assemble(
        &self,
        pilot: Expert,
        train: impl FnOnce(&Pod) -> Result<(DMatrix<f64>, Network, Validation), TrainError>,
    ) -> Result<Fitted, TrainError> {
        let Self { prepared, holdout, transform, rank, .. } = *self;
        let Partition { membership, mut regions } =
            Partition::new(prepared, vec![pilot], rank.most_modes())?;
        let (pilot, pod) = regions.pop().expect("a point varies");
        let (projector, network, validation) = train(&pod)?;

        // A kernel says how the error grows away from the runs.
        let Searched { runs, unit, .. } = &prepared.searched;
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
            flattery: 1.0,
            kernel,
            spectrum: pod.energies.iter().map(|energy| energy.sqrt()).collect(),
        };
        Ok(Fitted {
            prepared: prepared.clone(),
            family: FAMILY,
            membership,
            regions: vec![region],
            exact_variance: false,
            split: Some(validation.split),
            ranking: Vec::new(),
        })
    }
}
