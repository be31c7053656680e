//! How the runs are spaced along each input.

use nalgebra::DMatrix;

use super::Warp;

/// An input's distinct values, ascending, if two runs or more share each on average.
pub fn levels(unit: &DMatrix<f64>, input: usize) -> Option<Vec<f64>> {
    let mut values = unit.column(input).as_slice().to_vec();
    values.sort_by(f64::total_cmp);
    values.dedup_by(|later, earlier| *later - *earlier <= 1e-6 * later.abs());
    (2 * values.len() <= unit.nrows()).then_some(values)
}

/// Whether every input has [`levels`].
pub fn is_grid(unit: &DMatrix<f64>) -> bool {
    (0..unit.ncols()).all(|input| levels(unit, input).is_some())
}

/// The θ of the warp that takes the median of some ascending values to ½.
pub fn even_warp(sorted: &[f64]) -> f64 {
    let middle = [(sorted.len() - 1) / 2, sorted.len() / 2].map(|index| sorted[index]);
    let median = (0.5 * (middle[0] + middle[1])).clamp(1e-9, 1.0 - 1e-9);
    (2.0 * (1.0 / median - 1.0).ln()).clamp(Warp::BOUNDS[0], Warp::BOUNDS[1])
}

/// The warp that an input's runs suggest, such as a logarithm; 0 unless they clearly crowd one end.
pub fn suggested_warp(unit: &DMatrix<f64>, input: usize) -> f64 {
    let mut sorted = unit.column(input).as_slice().to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    Some(even_warp(&sorted)).filter(|theta| theta.abs() > 4.0).unwrap_or(0.0)
}
