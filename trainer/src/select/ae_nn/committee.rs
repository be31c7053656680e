//! The mean of several networks errs less than each. One network learns that mean, so that a device
//! still runs only one.

use nalgebra::DMatrix;

use super::Setting;
use crate::{
    TrainError,
    matrices::stack,
    regress::network::{
        Network,
        descent::{Criterion, Examples, Schedule},
    },
};

/// Fresh inputs for each run, and the least and most in all.
const PER_RUN: usize = 16;
const FRESH_INPUTS: [usize; 2] = [2048, 32768];

/// Trains the first member on the members' mean at fresh inputs, and on the runs' `coefficients`.
pub fn distil(
    setting: &Setting,
    mut members: Vec<(Network, Schedule)>,
    coefficients: &DMatrix<f64>,
) -> Result<Network, TrainError> {
    if members.len() == 1 {
        return Ok(members.remove(0).0);
    }
    let (training, runs) = (setting.training, coefficients.nrows());
    training.context.step("Merging the networks into one", 0)?;
    let fresh = training
        .data
        .draw(setting.seed, 1 << 32)
        .typical((PER_RUN * runs).clamp(FRESH_INPUTS[0], FRESH_INPUTS[1]));
    let answers = members.iter().map(|(network, _)| network.predict(&fresh));
    let mean = answers.sum::<DMatrix<f64>>() / members.len() as f64;
    let (unit, targets) =
        (stack(&[fresh, training.data.unit.clone()]), stack(&[mean, coefficients.clone()]));

    // Fresh inputs leave little room to overfit, so the decay is slight.
    let (first, last) = &members[0];
    let loss = Criterion::Distance { decay: 0.01 };
    let mut schedule = Schedule { loss, rate: 0.5 * last.rate, batch: 2 * last.batch, ..*last };
    schedule.descend(&training.context, first, Examples::new(&unit, &targets))
}
