//! The posterior variance, which depends on where the runs are but not on their results.

use nalgebra::DMatrix;
use nirom_linalg::host::Cholesky;

use super::{Features, Kernel};
use crate::jitter::factorise;

/// A variance is a difference from the prior's, which f64 resolves down to about this share of it.
const RESOLUTION: f64 = 1e-11;

/// A kernel conditioned on some runs: `c(x, y) = k(x, y) − v(x)ᵀ v(y)`, where `v(x) = L⁻¹ k(runs, x)`
/// and `L Lᵀ = K + noise · I`.
pub struct Posterior {
    pub kernel: Kernel,
    /// The kernel's, or the least that f64 resolves.
    pub noise: f64,
    runs: Features,
    cholesky: Cholesky,
}

impl Posterior {
    /// After the runs at the `unit` inputs.
    pub fn new(kernel: &Kernel, unit: &DMatrix<f64>) -> Self {
        let runs = kernel.features(unit);
        let matrix = kernel.cross(&runs, &runs);
        let noise = kernel.noise[0].exp().max(RESOLUTION * matrix.trace() / unit.nrows() as f64);
        Self { kernel: kernel.clone(), noise, cholesky: factorise(&matrix, noise), runs }
    }

    /// `v(x)`, as a column for each x, and `c(x, x)`.
    pub fn explain(&self, at: &Features) -> (DMatrix<f64>, Vec<f64>) {
        let explained = self.cholesky.whiten(self.kernel.cross(&self.runs, at));
        let pairs = self.kernel.variances(at).into_iter().zip(explained.column_iter());
        let variances = pairs.map(|(prior, v)| (prior - v.norm_squared()).max(0.0)).collect();
        (explained, variances)
    }

    /// The variance of a new run at each of the `unit` inputs, noise included.
    pub fn variances(&self, unit: &DMatrix<f64>) -> Vec<f64> {
        let variances = self.explain(&self.kernel.features(unit)).1;
        variances.into_iter().map(|variance| variance + self.kernel.noise[0].exp()).collect()
    }

    /// The same at each run, had it been left out: `1 / (K⁻¹)ᵢᵢ`.
    pub fn left_out_variances(&self) -> Vec<f64> {
        self.cholesky.inverse().diagonal().iter().map(|precision| precision.recip()).collect()
    }
}
