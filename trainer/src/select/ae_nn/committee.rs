//! The mean of several models errs less than each. One network learns that mean, so that a device
//! still runs only one.

use nalgebra::DMatrix;

use super::{Setting, modes::Modes};
use crate::{
    TrainError,
    data::{Draw, parts},
    regress::network::{
        Network,
        descent::{Examples, Loss, Schedule},
    },
    select::subset::SubsetModel,
    validate::residuals::{root_mean_squares, stack},
};

/// Fresh inputs are answered this many at a time, which bounds the memory for their fields.
const SLICE: usize = 1024;
/// Fresh inputs for each run, and the most in all.
const PER_RUN: usize = 16;
const MOST_FRESH: usize = 32 * SLICE;

/// Gaussian processes as a member.
pub struct BlendMember<'a> {
    pub gp: SubsetModel<'a>,
    /// Their share of the mean.
    pub share: f64,
    /// The blend's field values for the held-out runs.
    pub predicted: DMatrix<f64>,
}

/// Half the NRMSE between two members at fresh inputs, which their mean's error hardly beats.
/// It shows what held-out runs can hide, as when a grid's levels repeat each other's fields.
pub fn least_error(setting: &Setting, members: &[(Network, Schedule)], modes: &Modes) -> f64 {
    let [first, second, ..] = members else { return 0.0 };
    let fresh = Draw::new(&setting.training.data.unit, setting.seed, (1 << 32) + 1).typical(256);
    let [first, second] =
        [first, second].map(|(network, _)| modes.decode(&network.predict(&fresh)));
    let gaps = setting.holdout.block.points.iter().zip(root_mean_squares(&(first - second)));
    0.5 * parts::geometric_mean(gaps.map(|(point, gap)| (point, gap / point.error_scale())))
}

/// Teaches the first member the committee's answers at fresh inputs, and the runs' `coefficients`.
pub fn distil(
    setting: &Setting,
    mut members: Vec<(Network, Schedule)>,
    partner: Option<&BlendMember>,
    modes: &Modes,
    coefficients: &DMatrix<f64>,
) -> Result<Network, TrainError> {
    if members.len() == 1 && partner.is_none() {
        return Ok(members.remove(0).0);
    }
    let (training, runs) = (setting.training, coefficients.nrows());
    training.context.step("Merging the models into one network", 0)?;
    let mut draw = Draw::new(&training.data.unit, setting.seed, 1 << 32);
    let slices = (PER_RUN * runs).clamp(2 * SLICE, MOST_FRESH).div_ceil(SLICE);
    let fresh: Vec<_> = (0..slices).map(|_| draw.typical(SLICE)).collect();
    let answer = |unit: &DMatrix<f64>| {
        let answers = members.iter().map(|(network, _)| network.predict(unit));
        let mean = answers.sum::<DMatrix<f64>>() / members.len() as f64;
        let Some(BlendMember { gp, share, .. }) = partner else { return Ok(mean) };
        Ok(mean * (1.0 - share) + modes.encode(gp.predict(unit)?) * *share)
    };
    let answers: Vec<_> = fresh.iter().map(answer).collect::<Result<_, TrainError>>()?;
    let with_runs = |parts, own: &DMatrix<f64>| stack(&[stack(parts), own.clone()]);
    let (unit, targets) =
        (with_runs(&fresh, &training.data.unit), with_runs(&answers, coefficients));

    // Fresh inputs leave little room to overfit, so the decay is slight.
    let (student, last) = &members[0];
    let loss = Loss::Distance { decay: 0.01 };
    let mut schedule = Schedule { loss, rate: 0.5 * last.rate, batch: 2 * last.batch, ..*last };
    schedule.descend(&training.context, student, Examples::new(&unit, &targets))
}
