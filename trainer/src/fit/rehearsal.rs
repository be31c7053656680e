//! POD + GP on some runs and sampled points alone, with nothing taken from the other runs.

use nalgebra::DMatrix;
use nirom_study::Study;

use super::{Fitted, GpConfig, Prepared, block::Block, pod_gp};
use crate::{Progress, TrainError};

/// A study of some runs of a block, from unit inputs, with each point in its own unit.
pub fn study(prepared: &Prepared, block: &Block, runs: &[usize]) -> Result<Prepared, TrainError> {
    let mut values = block.values.select_rows(runs);
    for (mut column, point) in values.column_iter_mut().zip(&block.points) {
        column /= point.unit();
    }
    let study = Study::from_matrices(prepared.unit.select_rows(runs), values)?;
    let mut own = Prepared::new(&study, &prepared.device, &Progress::default())?;
    let survey = std::sync::Arc::make_mut(&mut own.survey);
    for point in survey.points.iter_mut().chain(&mut survey.sample.points) {
        point.part = block.points[point.index as usize].part;
    }
    Ok(own)
}

/// A model of a block's points, whose modes, transforms and kernels are all chosen afresh.
pub struct Rehearsal<'a> {
    block: &'a Block,
    fitted: Fitted,
}

impl<'a> Rehearsal<'a> {
    pub fn new(
        prepared: &Prepared,
        block: &'a Block,
        runs: &[usize],
        config: &GpConfig,
    ) -> Result<Self, TrainError> {
        let study = study(prepared, block, runs)?;
        Ok(Self { block, fitted: pod_gp::fit(&study, config)? })
    }

    /// The block's field values at the `unit` inputs.
    pub fn predict(&self, unit: &DMatrix<f64>) -> Result<DMatrix<f64>, TrainError> {
        let mut values = self.fitted.predict(unit)?;
        for (mut column, point) in values.column_iter_mut().zip(&self.block.points) {
            column *= point.unit();
        }
        Ok(values)
    }
}
