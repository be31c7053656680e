//! A field transform with a kernel, and how well it predicts each point.

use nalgebra::DMatrix;
use nirom_linalg::host;

use super::{
    gp::{Inverted, Kernel},
    survey::Block,
    transform::{Standardised, Transform},
};

/// One way to model a point.
#[derive(Clone, Debug)]
pub struct Expert {
    pub transform: Transform,
    pub kernel: Kernel,
}

impl Expert {
    /// The matrix that takes a point's values to the leave-one-out residuals of the `probes`:
    /// those rows of P / diag(P). It needs no POD, as one kernel treats every mode alike.
    pub fn residual_map(&self, unit: &DMatrix<f64>, probes: &[usize]) -> DMatrix<f64> {
        let precision = Inverted::new(&self.kernel, unit).precision;
        DMatrix::from_fn(probes.len(), unit.nrows(), |probe, run| {
            precision[(probes[probe], run)] / precision[(probes[probe], probes[probe])]
        })
    }
}

/// Leave-one-out errors (probes × points) of a block, from an expert's residual map.
pub fn left_out_errors(
    map: &DMatrix<f64>,
    probes: &[usize],
    block: &Block,
    standardised: &Standardised,
) -> DMatrix<f64> {
    let mut predicted = host::mul(map, &standardised.values);
    for (mut column, values) in predicted.column_iter_mut().zip(standardised.values.column_iter()) {
        column.iter_mut().zip(probes).for_each(|(r, &run)| *r = values[run] - *r);
    }
    relative_errors(standardised.restore(predicted), probes, block)
}

/// Predictions for some runs, less the truth, over each point's unit.
pub fn relative_errors(mut predicted: DMatrix<f64>, runs: &[usize], block: &Block) -> DMatrix<f64> {
    let truths = block.values.column_iter().zip(&block.points);
    for (mut column, (truth, point)) in predicted.column_iter_mut().zip(truths) {
        let shrink = point.unit().recip();
        column.iter_mut().zip(runs).for_each(|(y, &run)| *y = (*y - truth[run]) * shrink);
    }
    predicted
}

/// Each column's root mean square; infinite if it is not a number.
pub fn root_mean_squares(errors: &DMatrix<f64>) -> Vec<f64> {
    let rms = |squares: f64| (squares / errors.nrows() as f64).sqrt().min(f64::INFINITY);
    errors.column_iter().map(|column| rms(column.norm_squared())).collect()
}

/// Each point's NRMSE under an expert; infinite where the transform does not suit the point.
pub fn point_errors(errors: &DMatrix<f64>, block: &Block, transform: Transform) -> Vec<f64> {
    let errors = root_mean_squares(errors).into_iter().zip(&block.points);
    errors
        .map(|(error, point)| if transform.suits(point) { error.min(1e30) } else { f64::INFINITY })
        .collect()
}
