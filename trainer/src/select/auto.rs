//! Choosing the family. Each is fitted without the held-out runs, and scored on those.

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::Serialize;

use super::{
    GpConfig, Selected, Training,
    ae_nn::{self, BlendMember, Candidate, NetworkConfig},
    holdout::{Fold, Holdout},
    pod_gp::{self, Expert},
    subset::SubsetModel,
};
use crate::{TrainError, context::Context, regress::Surrogate, validate::residuals::stack};

/// With fewer runs a network rarely wins, and the few held-out ones could not show that it does.
const FEWEST_RUNS: usize = 48;
/// Between a few levels a network often does better, and whole levels are held out.
const FEWEST_ON_A_GRID: usize = 16;

/// The most runs on which the final processes are fitted during the contest.
const MOST_GUESSED: usize = 4000;

/// The Gaussian processes' share in the blends that are tried.
const SHARES: [f64; 3] = [0.25, 0.5, 0.7];
/// A network that learns a blend adds up to about this much to its error.
const LEARNING_LOSS: f64 = 1.05;

const GP: &str = "pod-gp";
const BLEND: &str = "ae-nn + pod-gp";

/// How one candidate did.
#[derive(Clone, Debug, Serialize)]
pub struct FamilyScore {
    /// `pod-gp`, `ae-nn`, or `ae-nn + pod-gp` for a network that learns a blend of the two.
    pub family: &'static str,
    /// Its NRMSE on the held-out runs.
    pub nrmse: f64,
    /// The number of those runs.
    pub held_out_runs: usize,
    /// Whether its training ended early, too far behind.
    pub dropped: bool,
}

/// The best candidate's model of all runs.
pub fn fit(
    training: &Training,
    gp: &GpConfig,
    network: &NetworkConfig,
    seed: u64,
) -> Result<Selected, TrainError> {
    let runs = training.data.unit.nrows();
    let fewest = if training.is_grid() { FEWEST_ON_A_GRID } else { FEWEST_RUNS };
    if runs < fewest {
        training.context.notice(format_args!(
            "{runs} runs are too few to try a network, which takes {fewest}; using pod-gp"
        ));
        return pod_gp::fit(training, gp).map(Selected::from);
    }
    let Some(holdout) = Holdout::new(training, seed) else {
        return pod_gp::fit(training, gp).map(Selected::from);
    };
    let (outcome, early_fit) = rayon::join(
        || rank_candidates(training, &holdout, gp, network, seed),
        || EarlyFit::new(training, gp),
    );
    let (ranking, winner) = outcome?;
    let by_gp = match early_fit? {
        EarlyFit::None => pod_gp::fit(training, gp)?,
        EarlyFit::Chosen(experts) => pod_gp::finish(training, experts, gp)?,
        EarlyFit::Fitted(fitted) => *fitted,
    };
    // Hard runs are held out together, which can cost the processes far more than a network.
    let fitted = match winner {
        None => by_gp.into(),
        Some(winner)
            if by_gp.expected_nrmse(&training.context)?
                < clear_lead(&holdout) * winner.expected(&holdout) =>
        {
            training.context.notice(
                "pod-gp does far better on all runs than on the ranking's share; using pod-gp",
            );
            by_gp.into()
        }
        Some(Winner { candidate, blend }) => {
            drop(by_gp);
            let partner = blend.map(|(share, predicted)| {
                let gp = SubsetModel::new(training, &holdout.block, &Vec::from_iter(0..runs), gp);
                gp.map(|gp| BlendMember { gp, share, predicted })
            });
            candidate.finish(partner.transpose()?)?
        }
    };
    Ok(Selected { ranking, ..fitted })
}

/// The share of a rival's error that is about two standard errors below it.
fn clear_lead(holdout: &Holdout) -> f64 {
    (-2.0 / (holdout.held.len() as f64).sqrt()).exp()
}

/// A network that did best on the held-out runs.
struct Winner<'a> {
    candidate: Candidate<'a>,
    /// If it is to learn a blend: the processes' share, and the blend's held-out field values.
    blend: Option<(f64, DMatrix<f64>)>,
}

impl Winner<'_> {
    /// The NRMSE to expect once it has learned all runs.
    fn expected(&self, holdout: &Holdout) -> f64 {
        let (loss, predicted) = match &self.blend {
            Some((_, predicted)) => (LEARNING_LOSS, predicted),
            None => (1.0, self.candidate.predicted()),
        };
        loss * holdout.nrmse(&holdout.relieved(predicted))
    }
}

/// The processes usually win, so another thread starts on their final model during the contest.
enum EarlyFit {
    None,
    /// A pass over a large study is too long to spend on a guess, and a second solve on many runs
    /// would double the memory.
    Chosen(Vec<Expert>),
    Fitted(Box<Surrogate>),
}

impl EarlyFit {
    fn new(training: &Training, gp: &GpConfig) -> Result<Self, TrainError> {
        let progress = training.context.progress.notices_only();
        let quiet = Training {
            context: Context { progress, ..training.context.clone() },
            ..training.clone()
        };
        let is_small = training.data.is_in_memory() && training.data.unit.nrows() <= MOST_GUESSED;
        Ok(match (rayon::current_num_threads(), is_small) {
            (1, _) => Self::None,
            (_, false) => Self::Chosen(pod_gp::choose(&quiet, gp)?),
            (_, true) => Self::Fitted(pod_gp::fit(&quiet, gp)?.into()),
        })
    }
}

/// The candidates, best first, and the network if it wins.
fn rank_candidates<'a>(
    training: &'a Training,
    holdout: &'a Holdout,
    gp: &GpConfig,
    network: &'a NetworkConfig,
    seed: u64,
) -> Result<(Vec<FamilyScore>, Option<Winner<'a>>), TrainError> {
    let standing = |family, predicted: &DMatrix<f64>| FamilyScore {
        family,
        nrmse: holdout.nrmse(predicted),
        held_out_runs: holdout.held.len(),
        dropped: false,
    };

    let by_gp = held_out_by_gp(training, holdout, gp)?;
    let mut ranking = vec![standing(GP, &by_gp)];
    let candidate = match Candidate::new(training, holdout, network, gp, seed, ranking[0].nrmse) {
        Err(error @ TrainError::Diverged { .. }) => {
            training.context.notice(format_args!("{error}; using pod-gp"));
            return Ok((Vec::new(), None));
        }
        candidate => candidate?,
    };
    let dropped = candidate.dropped();
    ranking.push(FamilyScore { dropped, ..standing(ae_nn::FAMILY, candidate.predicted()) });

    // The families err in different ways, so their mean often beats both.
    let blend = |share: f64| &by_gp * share + candidate.predicted() * (1.0 - share);
    let error = |share: &f64| holdout.nrmse(&blend(*share));
    let share = SHARES.into_iter().min_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0.5);
    let predicted = blend(share);
    if !dropped {
        ranking.push(FamilyScore {
            nrmse: LEARNING_LOSS * error(&share),
            ..standing(BLEND, &predicted)
        });
    }

    // The processes know their error from every run, and the network from these alone. So it has
    // to win clearly, except on a grid, where both know only the levels that they were tested on.
    let clear = ranking[0].nrmse * if training.is_grid() { 1.0 } else { clear_lead(holdout) };
    ranking.sort_by(|a, b| a.nrmse.total_cmp(&b.nrmse));
    let winner = match ranking[0].family {
        GP => None,
        family if ranking[0].nrmse > clear => {
            training
                .context
                .notice(format_args!("{family} leads by too little to be sure of; using pod-gp"));
            None
        }
        family => {
            Some(Winner { candidate, blend: (family == BLEND).then_some((share, predicted)) })
        }
    };
    Ok((ranking, winner))
}

/// Field values for the held-out runs, by POD + GP.
fn held_out_by_gp(
    training: &Training,
    holdout: &Holdout,
    config: &GpConfig,
) -> Result<DMatrix<f64>, TrainError> {
    training.context.step("Trying Gaussian processes", 0)?;
    let predict = |fold: &Fold| {
        let gp = SubsetModel::new(training, &holdout.block, &fold.fitted, config)?;
        gp.predict(&training.data.unit.select_rows(&fold.held))
    };
    let parts: Vec<_> = holdout.folds.par_iter().map(predict).collect::<Result<_, _>>()?;
    Ok(stack(&parts))
}
