//! The error of linear interpolation, from the curvature of the values around a point.
//!
//! A quadratic `q` is fitted to those values. Interpolating it with weights `w` at `x`
//! errs by `Σ wᵢ q(xᵢ) - q(x)`, which stands for the error of interpolating the field.

use nalgebra::{Matrix3, SMatrix, SVector, Vector3};

use super::{Point, Stencil, vector};

/// The values that a fit should have: twice the terms of a quadratic in three dimensions.
pub const PATCH: usize = 20;

/// The weights on the values at `patch` whose sum is the error of `stencil` at `point`.
pub fn error_weights(
    positions: &[Point],
    point: &Point,
    stencil: &Stencil,
    patch: &[usize],
) -> Stencil {
    let origin =
        patch.iter().map(|&at| vector(&positions[at])).sum::<Vector3<f64>>() / patch.len() as f64;
    let offset = |index: usize| vector(&positions[index]) - origin;
    // Cells may be thin and tilted, so each principal axis of the patch gets its own scale.
    let scatter: Matrix3<f64> = patch.iter().map(|&at| offset(at) * offset(at).transpose()).sum();
    let axes = (scatter / patch.len() as f64).symmetric_eigen();
    let floor = 1e-10 * axes.eigenvalues.max();
    let scales =
        axes.eigenvalues.map(|square| if square > floor { square.sqrt().recip() } else { 0.0 });
    let terms_at = |offset: Vector3<f64>| {
        let [x, y, z] = axes.eigenvectors.tr_mul(&offset).component_mul(&scales).into();
        SVector::from([1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z])
    };
    let terms = |index: usize| terms_at(offset(index));
    let gram: SMatrix<f64, 10, 10> =
        patch.iter().map(|&at| terms(at) * terms(at).transpose()).sum();
    let interpolated: SVector<f64, 10> =
        stencil.iter().map(|&(at, weight)| terms(at) * weight).sum();
    let excess = interpolated - terms_at(vector(point) - origin);
    // The ridge acts on curvature, so that it takes none of the slope where the patch shows none.
    let ridges = SVector::from_fn(|term, _| if term < 4 { 1e-12 } else { 1e-4 });
    let ridged = gram + SMatrix::from_diagonal(&ridges) * patch.len() as f64;
    let Some(solved) = ridged.cholesky().map(|factor| factor.solve(&excess)) else {
        return Vec::new();
    };
    patch.iter().map(|&at| (at, terms(at).dot(&solved))).collect()
}
