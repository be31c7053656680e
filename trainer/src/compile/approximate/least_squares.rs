//! Least squares on a set of features, and the order in which to add them.

use nalgebra::DMatrix;
use nirom_linalg::{host, slices::axpy};

use super::design::Design;
use crate::compile::{headroom, quantise::ValueStats};

/// The relative error of a feature and its weight in f32. As a ridge, it rules out weights that
/// only work by cancelling.
pub const ROUND_OFF: f64 = 1.5e-7;

/// The normal equations of some features against a region's whitened latent values.
pub struct NormalEquations {
    pub stats: Vec<ValueStats>,
    gram: DMatrix<f64>,
    /// Features × latent values.
    cross: DMatrix<f64>,
    /// The number of rows of the design.
    rows: usize,
}

impl NormalEquations {
    /// From the features' `values` on the `design`, and the `latents` centred and weighted on it.
    pub fn new(mut values: DMatrix<f64>, design: &Design, latents: &DMatrix<f64>) -> Self {
        let peaks: Vec<f64> = values.column_iter().map(|column| column.amax()).collect();
        let means = design.centre(&mut values);
        let mut gram = host::column_gram(&values);
        let stats = |j: usize| {
            let (mean, variance) = (means[j], gram[(j, j)].max(1e-30));
            gram[(j, j)] = variance + ROUND_OFF.powi(2) * (variance + mean * mean);
            ValueStats { mean, std: variance.sqrt(), peak: headroom::PEAK * peaks[j].max(1e-15) }
        };
        let stats = (0..peaks.len()).map(stats).collect();
        Self { stats, gram, cross: host::tr_mul(&values, latents), rows: values.nrows() }
    }

    /// Forward selection for the coordinates `directionsᵀ · latents`, which have these `energies`.
    ///
    /// It is a Cholesky factorisation that pivots on the feature that explains most. It ends when
    /// features gain less than `negligible` each.
    pub fn select(
        &self,
        directions: &DMatrix<f64>,
        energies: &[f64],
        negligible: f64,
    ) -> ForwardSelection {
        const PATIENCE: usize = 16;
        let size = self.gram.nrows();
        let mut unexplained = host::mul(&self.cross, directions);
        let mut variances: Vec<f64> = self.gram.diagonal().data.into();
        let (mut order, mut gains, mut explained) = (Vec::new(), Vec::new(), Vec::new());
        let (mut lower, mut scores) = (Vec::<f64>::new(), vec![0.0; size]);
        nirom_linalg::vectorised(
            #[inline(always)]
            || loop {
                scores.fill(0.0);
                for (column, energy) in unexplained.as_slice().chunks(size).zip(energies) {
                    scores.iter_mut().zip(column).for_each(|(score, r)| *score += energy * r * r);
                }
                // The ridge keeps a variance above ROUND_OFF² of its start. Far less is round-off in f64.
                let usable =
                    |&j: &usize| variances[j] > 0.3 * ROUND_OFF.powi(2) * self.gram[(j, j)];
                let scored = (0..size).filter(usable).map(|j| (scores[j] / variances[j], j));
                let Some((gain, pivot)) = scored.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
                gains.push(gain);
                let recent = gains.iter().rev().take(PATIENCE).sum::<f64>();
                if gains.len() > PATIENCE && recent < PATIENCE as f64 * negligible {
                    break;
                }
                let mut column: Vec<f64> = self.gram.column(pivot).as_slice().into();
                for earlier in lower.chunks(size) {
                    axpy(&mut column, -earlier[pivot], earlier);
                }
                let shrink = variances[pivot].sqrt().recip();
                column.iter_mut().for_each(|l| *l *= shrink);
                for target in unexplained.as_mut_slice().chunks_mut(size) {
                    explained.push(target[pivot] * shrink);
                    axpy(target, -target[pivot] * shrink, &column);
                }
                column[pivot] = shrink.recip();
                variances.iter_mut().zip(&column).for_each(|(variance, l)| *variance -= l * l);
                variances[pivot] = 0.0;
                lower.extend(column);
                order.push(pivot);
            },
        );
        let terms = order.len();
        let mut triangle = Vec::with_capacity(terms * (terms + 1) / 2);
        for k in 0..terms {
            triangle.extend(order[k..].iter().map(|&feature| lower[k * size + feature]));
        }
        ForwardSelection {
            lower: triangle,
            explained: DMatrix::from_row_slice(terms, energies.len(), &explained),
            order,
            rows: self.rows,
        }
    }
}

/// Features in order of usefulness. Any number of the first ones gives a least-squares fit.
pub struct ForwardSelection {
    pub order: Vec<usize>,
    /// The Cholesky factor L of their Gram matrix, by columns. Its zeros are left out, as every
    /// cluster of points keeps one.
    lower: Vec<f64>,
    /// L⁻¹ (their covariance with each coordinate).
    explained: DMatrix<f64>,
    rows: usize,
}

impl ForwardSelection {
    /// The number of terms, at `term_price` each, that suits some coordinates; and the distortion
    /// that is left.
    pub fn terms(&self, coordinates: &[usize], energies: &[f64], term_price: f64) -> (usize, f64) {
        let mut left = vec![1.0; energies.len()];
        let mut best = (0, energies.iter().sum::<f64>());
        for terms in 1..=self.order.len() {
            for (left, &coordinate) in left.iter_mut().zip(coordinates) {
                *left -= self.explained[(terms - 1, coordinate)].powi(2);
            }
            let fitted: f64 =
                left.iter().zip(energies).map(|(left, energy)| left.max(0.0) * energy).sum();
            // Generalised cross-validation: fresh inputs fare worse than those fitted.
            let fresh = fitted / (1.0 - terms as f64 / self.rows as f64).max(0.1).powi(2);
            if fresh + term_price * (terms - best.0) as f64 <= best.1 {
                best = (terms, fresh);
            }
        }
        best
    }

    /// The weights (coordinates × terms) of the first `terms` features.
    pub fn weights(&self, coordinates: &[usize], terms: usize) -> DMatrix<f64> {
        let (mut lower, mut rest) = (DMatrix::zeros(terms, terms), &self.lower[..]);
        for k in 0..terms {
            lower.as_mut_slice()[k * terms..][k..terms].copy_from_slice(&rest[..terms - k]);
            rest = &rest[self.order.len() - k..];
        }
        host::solve_transposed(&lower, self.explained.rows(0, terms).select_columns(coordinates))
            .transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forward_selection_finds_the_features_of_a_sparse_sum_largest_first() {
        let design = Design {
            unit: DMatrix::zeros(200, 0),
            roots: vec![200_f64.sqrt().recip(); 200],
            indicators: Vec::new(),
        };
        let values = DMatrix::from_fn(200, 30, |row, j| (0.1 * (row * (j + 1)) as f64).sin());
        let mut latents =
            DMatrix::from_fn(200, 1, |row, _| values[(row, 4)] - 3.0 * values[(row, 17)]);
        design.centre(&mut latents);
        let size = latents.norm();
        let equations = NormalEquations::new(values, &design, &(latents / size));
        let selection = equations.select(&DMatrix::identity(1, 1), &[1.0], 1e-9);
        let (terms, left) = selection.terms(&[0], &[1.0], 1e-6);
        assert!(selection.order[..terms] == [17, 4] && left < 1e-12, "{terms} leave {left}");
        let weights = selection.weights(&[0], terms) * size;
        assert!((weights[0] + 3.0).abs() < 1e-9 && (weights[1] - 1.0).abs() < 1e-9, "{weights}");
    }
}
