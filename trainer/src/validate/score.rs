//! The errors of held-out predictions.

use nalgebra::DMatrix;
use nirom_linalg::slices;

use super::{Loss, Row, Splits};
use crate::data::Block;

/// Predicted values (rows × points) less the block's for those `runs`, over each point's error scale.
pub fn residuals(mut predicted: DMatrix<f64>, runs: &[usize], block: &Block) -> DMatrix<f64> {
    let truths = block.values.as_slice().chunks(block.values.nrows()).zip(&block.points);
    for (column, (truth, point)) in predicted.as_mut_slice().chunks_mut(runs.len()).zip(truths) {
        let shrink = point.error_scale().recip();
        column.iter_mut().zip(runs).for_each(|(y, &run)| *y = (*y - truth[run]) * shrink);
    }
    predicted
}

/// Each column's root mean square; infinite if it is not a number.
pub fn root_mean_squares(residuals: &DMatrix<f64>) -> Vec<f64> {
    let rms = |column| slices::mean(column, |error| error * error).sqrt().min(f64::INFINITY);
    residuals.as_slice().chunks(residuals.nrows()).map(rms).collect()
}

/// One model's held-out errors at some points.
#[derive(Clone, Debug)]
pub struct Score {
    /// Each point's NRMSE.
    pub errors: Vec<f64>,
    /// Independent sets of rows × points: each set's share of a point's squared error.
    shares: DMatrix<f64>,
}

impl Score {
    /// From the `residuals` (rows × points) of these `rows` of the `splits`.
    pub fn new(residuals: &DMatrix<f64>, rows: &[Row], splits: &Splits) -> Self {
        let sizes: Vec<usize> =
            rows.chunk_by(|a, b| splits.are_dependent(a, b)).map(<[Row]>::len).collect();
        let errors = root_mean_squares(residuals);
        let mut shares = DMatrix::repeat(sizes.len(), errors.len(), 1.0 / sizes.len() as f64);
        let columns = residuals.as_slice().chunks(rows.len()).zip(&errors);
        for (shares, (mut column, error)) in
            shares.as_mut_slice().chunks_mut(sizes.len()).zip(columns)
        {
            let total = rows.len() as f64 * error * error;
            for (share, &size) in shares.iter_mut().zip(&sizes).filter(|_| total.is_normal()) {
                let own = column.split_off(..size).expect("a residual for each row");
                *share = own.iter().map(|error| error * error).sum::<f64>() / total;
            }
        }
        Self { errors, shares }
    }

    /// The sum of the errors at some points.
    pub fn loss(&self, points: impl IntoIterator<Item = usize>) -> Loss {
        Self::weighted_loss(points.into_iter().map(|point| (self, point, 1.0)))
    }

    /// The sum of `weight · error` over some points, each of a model of its own on the same rows.
    pub fn weighted_loss<'s>(terms: impl IntoIterator<Item = (&'s Self, usize, f64)>) -> Loss {
        let mut parts = Vec::new();
        for (score, point, weight) in terms {
            parts.resize(score.shares.nrows(), 0.0);
            let error = weight * score.errors[point];
            parts
                .iter_mut()
                .zip(score.shares.column(point).data.into_slice())
                .for_each(|(part, share)| *part += error * share);
        }
        Loss::new(parts)
    }
}
