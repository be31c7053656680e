//! A kernel matrix over the training runs: its inverse, and the chain rule back through it.

use nalgebra::{DMatrix, DVector};
use nirom_linalg::{
    host::{self, Cholesky},
    kernel::squared_distances_to,
    slices, vectorised,
};

use super::kernel::{Features, Kernel, Summand};
use crate::jitter::factorise;

/// Noise is at least this share of the mean prior variance, or f64 could not factorise K.
pub const JITTER: f64 = 1e-13;

/// K inverted. With a constant mean taken out, that is P = K⁻¹ − u uᵀ / (1ᵀ u), where u = K⁻¹ 1.
///
/// The weights of targets z are α = P z, and run i's leave-one-out residual is αᵢ / Pᵢᵢ.
pub struct Inverted<'a> {
    kernel: &'a Kernel,
    unit: &'a DMatrix<f64>,
    features: Features,
    parts: Vec<Evaluated>,
    /// Their weighted sum, in the lower triangle.
    values: DMatrix<f64>,
    /// H Hᵀ, unless it is all ones.
    factors: Option<DMatrix<f64>>,
    cholesky: Cholesky,
    /// K⁻¹.
    pub inverse: DMatrix<f64>,
    /// u.
    ones: DVector<f64>,
}

/// A part of the kernel, at the runs.
struct Evaluated {
    part: Summand,
    g: DMatrix<f64>,
    /// shape(r) and d shape / d(r²), in the lower triangle. The main part's values go to the sum.
    values: DMatrix<f64>,
    slopes: DMatrix<f64>,
}

impl Evaluated {
    fn new(part: Summand, at: &Features) -> Self {
        let (g, runs) = (part.stretch(&at.g), at.g.nrows());
        let (mut values, mut slopes) = (DMatrix::zeros(runs, runs), DMatrix::zeros(runs, runs));
        for run in 0..runs {
            let below = run * runs + run..(run + 1) * runs;
            let values = &mut values.as_mut_slice()[below.clone()];
            squared_distances_to(&g, run, &g, run, values);
            part.shape.values_and_slopes(values, &mut slopes.as_mut_slice()[below]);
        }
        Self { part, g, values, slopes }
    }
}

impl<'a> Inverted<'a> {
    pub fn new(kernel: &'a Kernel, unit: &'a DMatrix<f64>) -> Self {
        let features = kernel.features(unit);
        let runs = unit.nrows();
        let mut parts: Vec<_> =
            kernel.summands().into_iter().map(|part| Evaluated::new(part, &features)).collect();
        let mut values = std::mem::take(&mut parts[0].values);
        for Evaluated { part, values: own, .. } in &parts[1..] {
            let pairs = values.as_mut_slice().iter_mut().zip(own.as_slice());
            pairs.for_each(|(sum, value)| *sum += part.weight * value);
        }
        let factors = kernel.has_factors().then(|| host::mul_tr(&features.h, &features.h));
        let product = factors.as_ref().map(|factors| times(values.clone(), factors));
        let matrix = product.as_ref().unwrap_or(&values);
        let cholesky =
            factorise(matrix, kernel.noise[0].exp() + JITTER * matrix.trace() / runs as f64);
        let inverse = cholesky.inverse();
        let sums = inverse.as_slice().chunks(runs).map(|column| slices::sum(column, |entry| entry));
        let ones = DVector::from_iterator(runs, sums);
        Self { kernel, unit, features, parts, values, factors, cholesky, inverse, ones }
    }

    /// ln det K.
    pub fn log_determinant(&self) -> f64 {
        self.cholesky.log_determinant()
    }

    /// P.
    pub fn precision(&self) -> DMatrix<f64> {
        let mut precision = self.inverse.clone();
        precision.ger(-self.ones.sum().recip(), &self.ones, &self.ones, 1.0);
        precision
    }

    /// P Z.
    pub fn weights(&self, targets: &DMatrix<f64>) -> DMatrix<f64> {
        let mut weights = host::mul(&self.inverse, targets);
        weights.ger(-self.ones.sum().recip(), &self.ones, &targets.tr_mul(&self.ones), 1.0);
        weights
    }

    /// The matrix that takes the runs' values to the posterior mean at other `unit` inputs.
    ///
    /// It solves with K: a product with the inverse would lose the digits of an accurate fit.
    pub fn smoother(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        let cross = self.kernel.cross(&self.features, &self.kernel.features(unit));
        let mut weights = self.cholesky.solve(cross);
        let mean = self.cholesky.solve(DMatrix::repeat(weights.nrows(), 1, 1.0));
        // The mean takes the weight that the runs leave.
        weights.column_iter_mut().for_each(|mut at| at += &mean * ((1.0 - at.sum()) / mean.sum()));
        weights.transpose()
    }

    /// The matrix that takes all runs' values to predictions for the `held` ones, from the `precision`.
    ///
    /// Held out all at once, their residuals are `(P_HH)⁻¹ P_H z`. Each on its own, `P_HH` is its diagonal.
    pub fn held_out_smoother(
        precision: &DMatrix<f64>,
        held: &[usize],
        at_once: bool,
    ) -> DMatrix<f64> {
        let rows = precision.select_rows(held);
        let mut smoother = if at_once {
            let own = rows.select_columns(held);
            -factorise(&own, f64::EPSILON * own.diagonal().max()).solve(rows)
        } else {
            rows.map_with_location(|row, _, entry| -entry / precision[(held[row], held[row])])
        };
        held.iter().enumerate().for_each(|(row, &run)| smoother[(row, run)] += 1.0);
        smoother
    }

    /// A cost's gradient in each parameter, from the lower triangle of d cost / dK.
    pub fn backward(self, mut by_matrix: DMatrix<f64>) -> Kernel {
        let (at, runs, by_noise) = (&self.features, self.unit.nrows(), by_matrix.trace());
        (0..runs).for_each(|run| by_matrix[(run, run)] += JITTER * by_noise / runs as f64);
        let mut h = DMatrix::zeros(runs, at.h.ncols());
        if let Some(factors) = &self.factors {
            h = symmetric_product(&times(self.values, &by_matrix), &at.h) * 2.0;
            by_matrix = times(by_matrix, factors);
        }
        let (last, mut detail) = (at.g.ncols(), Vec::new());
        let mut by_g = DMatrix::zeros(runs, last);
        for (index, Evaluated { part, g, values, slopes }) in self.parts.into_iter().enumerate() {
            // With A = d cost / d(r²): d cost / dgᵢ = 4 Σⱼ Aᵢⱼ (gᵢ − gⱼ).
            let sums =
                symmetric_product(&times(slopes, &by_matrix), &g.clone().insert_column(last, 1.0));
            let own = DMatrix::from_fn(runs, last, |i, j| {
                4.0 * part.weight * (sums[(i, last)] * g[(i, j)] - sums[(i, j)])
            });
            if index > 0 {
                detail.push(
                    part.weight
                        * (2.0 * slices::sum(times(values, &by_matrix).as_slice(), |entry| entry)
                            - by_matrix.trace()),
                );
                detail.extend(own.component_mul(&g).row_sum().iter());
            }
            by_g += part.stretch(&own);
        }
        let mut gradient = self.kernel.backward(self.unit, at, &by_g, &h);
        gradient.detail = detail;
        gradient.noise = [by_noise * self.kernel.noise[0].exp()];
        gradient
    }
}

/// Multiplies the lower triangle by another's, entry by entry.
fn times(mut lower: DMatrix<f64>, by: &DMatrix<f64>) -> DMatrix<f64> {
    let size = lower.nrows();
    let columns = lower.as_mut_slice().chunks_mut(size).zip(by.as_slice().chunks(size));
    vectorised(
        #[inline(always)]
        || {
            for (j, (column, by)) in columns.enumerate() {
                column[j..].iter_mut().zip(&by[j..]).for_each(|(entry, by)| *entry *= by);
            }
        },
    );
    lower
}

/// A B, for a symmetric A whose upper triangle holds zeros. With B thin, Bᵀ A and Bᵀ Aᵀ read A
/// where it lies.
fn symmetric_product(lower: &DMatrix<f64>, right: &DMatrix<f64>) -> DMatrix<f64> {
    let left = right.transpose();
    let both = host::mul(&left, lower) + host::mul_tr(&left, lower);
    right.map_with_location(|i, j, own| both[(j, i)] - lower[(i, i)] * own)
}
