//! The cost of a kernel for a group of modes, with its analytic gradient.

use nalgebra::{DMatrix, DVector};
use nirom_linalg::{
    host::{self, Cholesky},
    kernel::squared_distances_to,
};

use super::kernel::{Features, Kernel};

/// Noise is at least this share of the mean prior variance, or f64 could not factorise K.
pub const JITTER: f64 = 1e-13;

/// A kernel matrix K over the training runs, inverted with a constant mean taken out:
/// P = K⁻¹ − K⁻¹ 1 1ᵀ K⁻¹ / (1ᵀ K⁻¹ 1).
///
/// The weights of targets z are α = P z, and run i's leave-one-out residual is αᵢ / Pᵢᵢ.
pub struct Inverted {
    features: Features,
    /// shape(r) and d shape / d(r²), in the lower triangle.
    values: DMatrix<f64>,
    slopes: DMatrix<f64>,
    /// H Hᵀ, unless it is all ones.
    factors: Option<DMatrix<f64>>,
    inverse: DMatrix<f64>,
    pub precision: DMatrix<f64>,
    log_determinant: f64,
}

impl Inverted {
    pub fn new(kernel: &Kernel, unit: &DMatrix<f64>) -> Self {
        let features = kernel.features(unit);
        let runs = unit.nrows();
        let (mut values, mut slopes) = (DMatrix::zeros(runs, runs), DMatrix::zeros(runs, runs));
        for run in 0..runs {
            let below = run * runs + run..(run + 1) * runs;
            let values = &mut values.as_mut_slice()[below.clone()];
            squared_distances_to(&features.g, run, &features.g, run, values);
            kernel.shape.values_and_slopes(values, &mut slopes.as_mut_slice()[below]);
        }
        let factors = kernel.has_factors().then(|| host::mul_tr(&features.h, &features.h));
        let mut matrix = values.clone();
        if let Some(factors) = &factors {
            multiply_each(&mut matrix, factors);
        }
        if !kernel.trends.is_empty() {
            matrix += host::mul_tr(&features.t, &features.t);
        }
        let jitter = JITTER * matrix.trace() / runs as f64;
        let cholesky = factorise(&matrix, kernel.noise[0].exp() + jitter);
        let inverse = cholesky.inverse();
        let mean = inverse.row_sum_tr();
        let mut precision = inverse.clone();
        precision.ger(-mean.sum().recip(), &mean, &mean, 1.0);
        let log_determinant = cholesky.log_determinant();
        Self { features, values, slopes, factors, inverse, precision, log_determinant }
    }

    /// The negative log likelihood per run of `targets` (runs × modes), up to a constant, with
    /// the mean and the variance at their optimum; and its gradient.
    ///
    /// `ln det K / 2m + ln(Σₖ qₖ^γ) / 2γ` with `qₖ = zₖᵀ P zₖ`. For one mode that is the textbook
    /// profile likelihood. For several, γ weighs each by the size of its error.
    pub fn cost(
        &self,
        kernel: &Kernel,
        unit: &DMatrix<f64>,
        targets: &DMatrix<f64>,
        beta: f64,
    ) -> (f64, Kernel) {
        let gamma = crate::knob("GAMMA", 0.75);
        let runs = targets.nrows() as f64;
        let mut weights = host::mul(&self.precision, targets);

        let extra = (beta > 0.0).then(|| {
            let m = targets.nrows();
            let p = self.precision.diagonal();
            let mut r = weights.clone();
            for mut c in r.column_iter_mut() {
                c.component_div_assign(&p);
            }
            let e = r.component_mul(&r).column_sum();
            let pw = crate::knob("LOOP", 0.5);
            let s: f64 = e.iter().map(|e| e.powf(pw)).sum();
            let w = e.map(|e| e.powf(pw - 1.0) / s / 2.0);
            for mut c in r.column_iter_mut() {
                c.component_div_assign(&p);
                c.component_mul_assign(&w);
            }
            let a = host::mul_tr(&host::mul(&self.precision, &r), &weights);
            let mut pd = self.precision.clone();
            for i in 0..m {
                pd.column_mut(i).scale_mut((2.0 * w[i] * e[i] / p[i]).abs().sqrt());
            }
            (s.ln() / (2.0 * pw), host::row_gram(&pd) - &a - a.transpose())
        });
        let fits = weights.column_iter().zip(targets.column_iter());
        let fits: Vec<f64> = fits.map(|(alpha, z)| alpha.dot(&z).max(1e-300)).collect();
        let total: f64 = fits.iter().map(|fit| fit.powf(gamma)).sum();
        let mut cost = self.log_determinant / (2.0 * runs) + total.ln() / (2.0 * gamma);

        // d cost / dK = K⁻¹ / 2m − Σₖ qₖ^(γ−1) αₖ αₖᵀ / (2 Σ q^γ)
        for (mut alpha, fit) in weights.column_iter_mut().zip(&fits) {
            alpha *= (fit.powf(gamma - 1.0) / (2.0 * total)).sqrt();
        }
        let mut by_matrix = host::row_gram(&weights);
        let half = 0.5 / runs;
        let pairs = by_matrix.as_mut_slice().iter_mut().zip(self.inverse.as_slice());
        pairs.for_each(|(entry, inverse)| *entry = half * inverse - *entry);
        if let Some((c, g)) = extra {
            cost = (1.0 - beta) * cost + beta * c;
            by_matrix = by_matrix * (1.0 - beta) + g * beta;
        }
        (cost, self.backward(kernel, unit, by_matrix))
    }

    /// The gradient in each parameter, from the symmetric W = d cost / dK.
    fn backward(
        &self,
        kernel: &Kernel,
        unit: &DMatrix<f64>,
        mut by_matrix: DMatrix<f64>,
    ) -> Kernel {
        let (at, by_noise) = (&self.features, by_matrix.trace());
        let by_jitter = JITTER * by_noise / unit.nrows() as f64;
        (0..unit.nrows()).for_each(|run| by_matrix[(run, run)] += by_jitter);
        let symmetric_times = |lower: &DMatrix<f64>, right: &DMatrix<f64>| {
            let mut product = host::mul(lower, right) + host::tr_mul(lower, right);
            for (run, mut row) in product.row_iter_mut().enumerate() {
                row -= right.row(run) * lower[(run, run)];
            }
            product
        };
        let t = host::mul(&by_matrix, &at.t) * 2.0;
        let mut h = DMatrix::zeros(at.h.nrows(), at.h.ncols());
        let mut by_distance = self.slopes.clone();
        multiply_each(&mut by_distance, &by_matrix);
        if let Some(factors) = &self.factors {
            multiply_each(&mut by_distance, factors);
            let mut by_factors = self.values.clone();
            multiply_each(&mut by_factors, &by_matrix);
            h = symmetric_times(&by_factors, &at.h) * 2.0;
        }
        // With A = d cost / d(r²): d cost / dgᵢ = 4 Σⱼ Aᵢⱼ (gᵢ − gⱼ).
        let coordinates = at.g.ncols();
        let pulled = symmetric_times(&by_distance, &at.g.clone().insert_column(coordinates, 1.0));
        let sums: DVector<f64> = pulled.column(coordinates).into();
        let g = DMatrix::from_fn(at.g.nrows(), coordinates, |run, j| {
            4.0 * (sums[run] * at.g[(run, j)] - pulled[(run, j)])
        });
        let by = Features { centred: DMatrix::zeros(0, 0), g, h, t };
        let mut gradient = kernel.backward(unit, at, &by);
        gradient.noise = [by_noise * kernel.noise[0].exp()];
        gradient
    }
}

fn multiply_each(matrix: &mut DMatrix<f64>, by: &DMatrix<f64>) {
    matrix.as_mut_slice().iter_mut().zip(by.as_slice()).for_each(|(entry, by)| *entry *= by);
}

/// Factorises `matrix + noise · I`, with ten times the noise as often as round-off demands.
pub fn factorise(matrix: &DMatrix<f64>, mut noise: f64) -> Cholesky {
    loop {
        let mut noisy = matrix.clone();
        (0..matrix.nrows()).for_each(|run| noisy[(run, run)] += noise);
        match Cholesky::new(noisy) {
            Some(cholesky) => return cholesky,
            None => noise *= 10.0,
        }
        assert!(noise.is_finite() && noise > 0.0, "a finite matrix is definite with enough noise");
    }
}
