//! Errors on held-out runs.

use nalgebra::DMatrix;
use nirom_linalg::slices;

use crate::data::Block;

/// Predictions for some runs, less the truth, over each point's unit.
pub fn relative_errors(mut predicted: DMatrix<f64>, runs: &[usize], block: &Block) -> DMatrix<f64> {
    let truths = block.values.as_slice().chunks(block.values.nrows()).zip(&block.points);
    for (column, (truth, point)) in predicted.as_mut_slice().chunks_mut(runs.len()).zip(truths) {
        let shrink = point.error_scale().recip();
        column.iter_mut().zip(runs).for_each(|(y, &run)| *y = (*y - truth[run]) * shrink);
    }
    predicted
}

/// Each column's root mean square; infinite if it is not a number.
pub fn root_mean_squares(errors: &DMatrix<f64>) -> Vec<f64> {
    let rms = |column| slices::mean(column, |error| error * error).sqrt().min(f64::INFINITY);
    errors.as_slice().chunks(errors.nrows()).map(rms).collect()
}

/// The mean over the columns of their root mean square; infinite if it is not a number.
pub fn mean_error(errors: &DMatrix<f64>) -> f64 {
    root_mean_squares(errors).iter().sum::<f64>() / errors.ncols() as f64
}

/// Matrices of one width, one below another.
pub fn stack(parts: &[DMatrix<f64>]) -> DMatrix<f64> {
    let (rows, columns) = (parts.iter().map(DMatrix::nrows).sum(), parts[0].ncols());
    let column = |at: usize| parts.iter().flat_map(move |part| part.column(at).data.into_slice());
    DMatrix::from_iterator(rows, columns, (0..columns).flat_map(column).copied())
}
