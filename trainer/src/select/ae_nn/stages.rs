//! nirom's recipe: a small autoencoder on POD coefficients, then inputs to field as one network.
//!
//! Tuning goes in stages, each with less weight decay than the last. Strong decay first finds the
//! simple structure, and the held-out runs say where to stop.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{
    Setting,
    error_split::Validation,
    trial::{Trial, stage_steps},
};
use crate::{
    TrainError,
    matrices::stack,
    regress::network::{Network, descent::Schedule},
    validate::Fold,
};

const MOST_STAGES: usize = 6;
/// The first stage's weight decay over √runs, and each later stage's over the last one's.
const FIRST_DECAY: f64 = 0.02;
const FALL: f64 = 0.35;

/// A study with stages this long has one fold, and gets further networks for its committee.
const LONG_STAGE: u32 = 1200;
const COMMITTEE: usize = 3;

/// The stage that did best on the held-out runs.
pub struct Stages {
    /// Each fold's network after it.
    trials: Vec<Trial>,
    /// The weight decay of each stage up to it.
    decays: Vec<f64>,
    /// Its field values for the held-out runs.
    pub predicted: DMatrix<f64>,
    /// Whether the search ended early, too far behind the rival.
    pub dropped: bool,
}

impl Stages {
    /// Lowers the weight decay while that helps, and while the NRMSE could still reach `rival`.
    pub fn new(setting: &Setting, rival: f64) -> Result<Self, TrainError> {
        let (folds, context) =
            (&setting.training.comparison.splits.folds, &setting.training.context);
        let runs = setting.training.data.runs();
        context.step("Training networks", MOST_STAGES)?;
        let start =
            |(member, fold): (usize, &Fold)| Trial::new(setting, &fold.fitted(runs), member);
        let mut trials: Vec<Trial> =
            folds.par_iter().enumerate().map(start).collect::<Result<_, _>>()?;
        let first = FIRST_DECAY * ((runs - folds[0].held.len()) as f64).sqrt();
        let decays: Vec<f64> =
            (0..MOST_STAGES as i32).map(|stage| first * FALL.powi(stage)).collect();

        let mut best = Self {
            trials: Vec::new(),
            decays: Vec::new(),
            predicted: DMatrix::default(),
            dropped: false,
        };
        let mut least = f64::INFINITY;
        for (stage, &decay) in (1..).zip(&decays) {
            let tune = |(trial, fold): (&mut Trial, &Fold)| {
                trial.tune(setting, decay).map(|()| trial.predict(setting, &fold.held))
            };
            let parts: Vec<_> =
                trials.par_iter_mut().zip(folds).map(tune).collect::<Result<_, _>>()?;
            let (predicted, before) = (stack(&parts), least);
            let nrmse = setting.training.comparison.loss(&predicted).total;
            context.advance()?;
            if nrmse < least || stage == 1 {
                best = Self {
                    trials: trials.clone(),
                    decays: decays[..stage].into(),
                    predicted,
                    ..best
                };
                least = nrmse;
            }
            if stage == MOST_STAGES || stage == best.decays.len() + 2 {
                break;
            }
            // The first stage's error rarely falls to under a fifth. After a later one that cut it to a
            // share g, it rarely falls to under g² of that.
            let reachable = least * if stage == 1 { 0.2 } else { 0.9 * (least / before).powi(2) };
            if reachable > rival {
                return Ok(Self { dropped: true, ..best });
            }
        }
        Ok(best)
    }

    pub fn validation(&self, setting: &Setting) -> Validation {
        let trials = self.trials.iter().zip(&setting.training.comparison.splits.folds);
        let parts: Vec<_> =
            trials.map(|(trial, fold)| trial.reconstruct(setting, &fold.held)).collect();
        Validation::new(&setting.training.comparison, self.predicted.clone(), &stack(&parts))
    }

    /// Networks for all runs' `coefficients` on the final modes, each with its last schedule.
    pub fn members(
        &self,
        setting: &Setting,
        coefficients: &DMatrix<f64>,
    ) -> Result<Vec<(Network, Schedule)>, TrainError> {
        let (unit, context) = (&setting.training.data.unit, &setting.training.context);
        let has_groups = setting.training.splits.has_groups();
        let count = if has_groups || stage_steps(unit) >= LONG_STAGE {
            COMMITTEE
        } else {
            self.trials.len().min(COMMITTEE)
        };
        context.step("Tuning networks on all runs", count)?;
        let member = |member: usize| {
            let fresh = || {
                let mut trial =
                    Trial::new(setting, &(0..unit.nrows()).collect::<Vec<_>>(), member)?;
                self.decays.iter().try_for_each(|&decay| trial.tune(setting, decay)).map(|()| trial)
            };
            // A network that has settled without a whole level does not recover by tuning.
            let known = self.trials.get(member).filter(|_| !has_groups);
            let trial = known.cloned().map_or_else(fresh, Ok)?;
            trial
                .conclude(setting, coefficients)
                .and_then(|member| context.advance().map(|()| member))
        };
        (0..count).into_par_iter().map(member).collect()
    }
}
