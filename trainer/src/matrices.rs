//! Joining matrices.

use nalgebra::DMatrix;

/// Matrices of one width, one below another.
pub fn stack(parts: &[DMatrix<f64>]) -> DMatrix<f64> {
    let (rows, columns) = (parts.iter().map(DMatrix::nrows).sum(), parts[0].ncols());
    let column = |at: usize| parts.iter().flat_map(move |part| part.column(at).data.into_slice());
    DMatrix::from_iterator(rows, columns, (0..columns).flat_map(column).copied())
}

/// Matrices of one height, side by side.
pub fn beside(parts: &[DMatrix<f64>]) -> DMatrix<f64> {
    let columns = parts.iter().map(DMatrix::ncols).sum();
    DMatrix::from_iterator(parts[0].nrows(), columns, parts.iter().flatten().copied())
}
