//! What one region's Gaussian process does not yet know, and what each candidate run would teach it.

use nalgebra::{DMatrix, DVector};
use nirom_linalg::{host, slices, vectorised};

use crate::{
    lanes::sum_of_squares,
    regress::gp::{Features, Kernel, Posterior},
};

/// The posterior covariance `c(x, y)`. It depends on where the runs are but not on their results,
/// so a batch can be planned one run after another.
pub struct Planner<'k> {
    kernel: &'k Kernel,
    noise: f64,
    candidates: DMatrix<f64>,
    features: Features,
    /// `V = L⁻¹ k(runs, candidates)`, so that `c = k − Vᵀ V`; planned runs add rows to it.
    explained: DMatrix<f64>,
    planned: Vec<DVector<f64>>,
    /// `c(probe, candidate)`, scaled so that the probes' variances summed to 1 at the start.
    covariance: DMatrix<f64>,
    /// The sum of squares of each of its columns.
    reach: DVector<f64>,
    /// `c(candidate, candidate)`.
    variances: DVector<f64>,
    /// What is left of that sum.
    remaining: f64,
}

impl<'k> Planner<'k> {
    /// `runs`, `probes` and `candidates` are unit inputs.
    pub fn new(kernel: &'k Kernel, [runs, probes, candidates]: [&DMatrix<f64>; 3]) -> Self {
        let posterior = Posterior::new(kernel, runs);
        let [probes, features] = [probes, candidates].map(|unit| kernel.features(unit));
        let [(at_probes, probe_variances), (explained, variances)] =
            [&probes, &features].map(|at| posterior.explain(at));
        let (noise, variances) = (posterior.noise, DVector::from(variances));
        let mut covariance =
            kernel.cross(&probes, &features) - host::tr_mul(&at_probes, &explained);
        covariance /= DVector::from(probe_variances).sum().max(noise).sqrt();
        let candidates = candidates.clone();
        Self {
            kernel,
            noise,
            candidates,
            features,
            explained,
            planned: Vec::new(),
            reach: DVector::from_iterator(
                covariance.ncols(),
                covariance.column_iter().map(|c| c.norm_squared()),
            ),
            covariance,
            variances,
            remaining: 1.0,
        }
    }

    /// For each candidate `x`, the fall in the root of the integrated variance if it were run. The
    /// variance falls by `Σ c(probe, x)² / (c(x, x) + noise)`.
    pub fn gains(&self) -> DVector<f64> {
        let root = |variance: f64| variance.max(0.0).sqrt();
        self.variances.map_with_location(|candidate, _, _| {
            root(self.remaining) - root(self.remaining - self.fall(candidate))
        })
    }

    fn fall(&self, candidate: usize) -> f64 {
        self.reach[candidate] / (self.variances[candidate] + self.noise)
    }

    /// Conditions on a run at a candidate: `c(x, y) −= c(x, run) c(run, y) / (c(run, run) + noise)`.
    pub fn plan(&mut self, run: usize) {
        self.remaining -= self.fall(run);
        let at = self.kernel.features(&self.candidates.rows(run, 1).into());
        let mut row = self.kernel.cross(&self.features, &at).column(0).into_owned();
        row.gemv_tr(-1.0, &self.explained, &self.explained.column(run), 1.0);
        for earlier in &self.planned {
            subtract(row.as_mut_slice(), earlier[run], earlier.as_slice());
        }
        let deviation = (self.variances[run] + self.noise).sqrt();
        row /= deviation;
        let column = self.covariance.column(run) / deviation;
        let columns = self.covariance.as_mut_slice().chunks_exact_mut(column.len());
        for ((own, reach), &factor) in columns.zip(&mut self.reach).zip(&row) {
            // One pass over a large matrix: the column is still in the cache for its sum.
            subtract(own, factor, column.as_slice());
            *reach = vectorised(
                #[inline(always)]
                || sum_of_squares(own),
            );
        }
        self.variances.zip_apply(&row, |variance, v| *variance = (*variance - v * v).max(0.0));
        self.planned.push(row);
    }
}

/// `values −= factor · others`.
fn subtract(values: &mut [f64], factor: f64, others: &[f64]) {
    vectorised(
        #[inline(always)]
        || slices::axpy(values, -factor, others),
    );
}
