//! POD + GP on some runs and sampled points alone, with nothing taken from the other runs.

use std::sync::Arc;

use nalgebra::DMatrix;
use nirom_study::Study;

use super::{GpConfig, Training, pod_gp};
use crate::{
    TrainError,
    context::Context,
    data::{Block, Data},
    regress::Surrogate,
};

/// A study of some runs of a block, from unit inputs, with each point in its own unit.
pub fn study(training: &Training, block: &Block, runs: &[usize]) -> Result<Training, TrainError> {
    let mut values = block.values.select_rows(runs);
    for (mut column, point) in values.column_iter_mut().zip(&block.points) {
        column /= point.error_scale();
    }
    let study = Study::from_matrices(training.data.unit.select_rows(runs), values)?;
    let context = training.context.quiet();
    let mut own = Data::new(&study, &context)?;
    let (points, sample) = (Arc::make_mut(&mut own.points), Arc::make_mut(&mut own.sample));
    for point in points.iter_mut().chain(&mut sample.points) {
        point.part = block.points[point.index as usize].part;
    }
    Ok(Training::new(own, &context))
}

/// A model of a block's points, whose modes, transforms and kernels are all chosen afresh.
pub struct SubsetModel<'a> {
    block: &'a Block,
    fitted: Surrogate,
    context: Context,
}

impl<'a> SubsetModel<'a> {
    pub fn new(
        training: &Training,
        block: &'a Block,
        runs: &[usize],
        config: &GpConfig,
    ) -> Result<Self, TrainError> {
        let study = study(training, block, runs)?;
        Ok(Self { block, fitted: pod_gp::fit(&study, config)?, context: study.context })
    }

    /// The block's field values at the `unit` inputs.
    pub fn predict(&self, unit: &DMatrix<f64>) -> Result<DMatrix<f64>, TrainError> {
        let mut values = self.fitted.predict(unit, &self.context)?;
        for (mut column, point) in values.column_iter_mut().zip(&self.block.points) {
            column *= point.error_scale();
        }
        Ok(values)
    }
}
