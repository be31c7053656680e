//! Gaussian processes: one kernel for a group of modes, and a constant mean for each.

mod cost;
mod inverted;
mod kernel;
mod optimise;
mod posterior;
mod priors;
#[cfg(test)]
mod tests;
mod variants;

use nalgebra::{DMatrix, RowDVector};
use nirom_linalg::{Device, DeviceError, GpError, GpSystem, host};

pub use self::{
    cost::Objective,
    inverted::Inverted,
    kernel::{Features, Kernel, Summand},
    optimise::{Effort, optimise},
    posterior::Posterior,
    priors::FEW_RUNS,
    variants::{SHAPES, Term},
};
use crate::jitter::until_definite;

/// The posterior mean `μ + k(x)ᵀ α` of several modes.
#[derive(Clone, Debug)]
pub struct Gp {
    pub kernel: Kernel,
    /// Of the training runs.
    pub centres: Features,
    /// α: runs × modes.
    pub weights: DMatrix<f64>,
    /// μ, by generalised least squares.
    pub means: RowDVector<f64>,
    /// Runs × modes: each target less its prediction from the other runs.
    pub residuals: DMatrix<f64>,
}

impl Gp {
    /// Conditions on `targets` (runs × modes) at the `unit` inputs.
    pub fn solve(
        kernel: Kernel,
        unit: &DMatrix<f64>,
        targets: &DMatrix<f64>,
        device: &Device,
    ) -> Result<Self, DeviceError> {
        let (first, round_off) = Self::solve_once(kernel, unit, targets, device)?;
        if round_off < 0.01 * first.residuals.norm() {
            return Ok(first);
        }
        // α = K⁻¹ z − μ K⁻¹ 1 has lost its digits to cancellation. With μ taken out of z first, the second
        // term is nearly zero.
        let centred = targets.map_with_location(|_, mode, z| z - first.means[mode]);
        let (second, _) = Self::solve_once(first.kernel, unit, &centred, device)?;
        Ok(Self { means: first.means + &second.means, ..second })
    }

    /// Also gives the size of the error that taking out the means leaves in the runs' predictions.
    fn solve_once(
        mut kernel: Kernel,
        unit: &DMatrix<f64>,
        targets: &DMatrix<f64>,
        device: &Device,
    ) -> Result<(Self, f64), DeviceError> {
        let (centres, (runs, modes)) = (kernel.features(unit), targets.shape());
        let prior = kernel.variances(&centres).iter().sum::<f64>() / runs as f64;
        let terms: Vec<_> = kernel.summands().iter().map(|part| part.term(&centres)).collect();
        let targets = &targets.clone().insert_column(modes, 1.0);
        let least = kernel.noise[0].exp() + inverted::JITTER * prior;
        let (solution, noise) = until_definite(least, |noise| {
            match device.solve_gp(&GpSystem { terms: &terms, noise, targets }) {
                Ok(solution) => Some(Ok((solution, noise))),
                Err(GpError::Device(error)) => Some(Err(error)),
                Err(GpError::NotPositiveDefinite) => None,
            }
        })?;
        kernel.noise = [noise.ln()];

        // The last column is K⁻¹ 1; `Inverted` gives the formulas.
        let ones = solution.weights.column(modes);
        let mut weights = solution.weights.columns(0, modes).into_owned();
        let total = ones.sum();
        let means = weights.row_sum() / total;
        weights -= ones * &means;
        let residuals = DMatrix::from_fn(runs, modes, |run, mode| {
            weights[(run, mode)] / (solution.inverse_diagonal[run] - ones[run].powi(2) / total)
        });
        let round_off = f64::EPSILON * prior * runs as f64 * ones.norm() * means.norm();
        Ok((Self { kernel, centres, weights, means, residuals }, round_off))
    }

    pub fn modes(&self) -> usize {
        self.weights.ncols()
    }

    /// The same process for some of its modes.
    pub fn select(&self, modes: std::ops::Range<usize>) -> Self {
        Self {
            weights: self.weights.columns_range(modes.clone()).into(),
            means: self.means.columns_range(modes.clone()).into(),
            residuals: self.residuals.columns_range(modes).into(),
            ..self.clone()
        }
    }

    /// The mean at the `unit` inputs: rows × modes.
    pub fn predict(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        let mut mean = DMatrix::zeros(unit.nrows(), self.modes());
        // In slices, so that the kernel matrix stays in the cache.
        for first in (0..unit.nrows()).step_by(128) {
            let rows = first..unit.nrows().min(first + 128);
            let features = self.kernel.features(&unit.rows_range(rows.clone()).into());
            let cross = self.kernel.cross(&features, &self.centres);
            mean.rows_range_mut(rows).copy_from(&host::mul(&cross, &self.weights));
        }
        mean.column_iter_mut().zip(&self.means).for_each(|(mut mode, &mu)| mode.add_scalar_mut(mu));
        mean
    }
}
