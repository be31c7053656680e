//! What a kernel is optimised for. Each cost is about the logarithm of the error.

use nalgebra::DMatrix;
use nirom_linalg::{host, slices};

use super::{Inverted, Kernel};

/// Modes share a likelihood in proportion to this power of their errors.
const GAMMA: f64 = 0.75;

/// The likelihood's part in [`Objective::LeftOut`]: it settles what the errors leave open.
const LIKELIHOOD_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// The marginal likelihood, which varies least from one draw of runs to the next.
    Likelihood,
    /// Mostly the leave-one-out error, which is right even where no kernel of the family is.
    LeftOut,
}

impl Objective {
    /// The cost for `targets` (runs × modes) at the `unit` inputs, and its gradient.
    pub fn cost(
        self,
        kernel: &Kernel,
        unit: &DMatrix<f64>,
        targets: &DMatrix<f64>,
    ) -> (f64, Kernel) {
        let mut inverted = Inverted::new(kernel, unit);
        let weights = inverted.weights(targets);
        let error = (self == Self::LeftOut).then(|| left_out(&inverted.precision(), &weights));
        let inverse = std::mem::take(&mut inverted.inverse);
        let (mut cost, mut by_matrix) =
            likelihood(inverse, inverted.log_determinant(), targets, weights);
        if let Some((error, by_error)) = error {
            cost = LIKELIHOOD_SHARE * cost + (1.0 - LIKELIHOOD_SHARE) * error;
            by_matrix = by_matrix * LIKELIHOOD_SHARE + by_error * (1.0 - LIKELIHOOD_SHARE);
        }
        (cost, inverted.backward(by_matrix))
    }
}

/// `ln det K / 2m + ln(Σₖ qₖ^γ) / 2γ` with `qₖ = zₖᵀ P zₖ`, and its gradient in K's
/// lower triangle.
///
/// For one mode that is the negative log likelihood per run, up to a constant, with the mean and
/// the variance at their optimum.
fn likelihood(
    mut inverse: DMatrix<f64>,
    log_determinant: f64,
    targets: &DMatrix<f64>,
    mut weights: DMatrix<f64>,
) -> (f64, DMatrix<f64>) {
    let half = 0.5 / targets.nrows() as f64;
    let fits = weights.column_iter().zip(targets.column_iter());
    let fits: Vec<f64> = fits.map(|(alpha, z)| alpha.dot(&z).max(1e-300)).collect();
    let total: f64 = fits.iter().map(|fit| fit.powf(GAMMA)).sum();

    // K⁻¹ / 2m − Σₖ qₖ^(γ−1) αₖ αₖᵀ / (2 Σ q^γ)
    for (mut alpha, fit) in weights.column_iter_mut().zip(&fits) {
        alpha *= (fit.powf(GAMMA - 1.0) / (2.0 * total)).sqrt();
    }
    slices::map(inverse.as_mut_slice(), |entry| half * entry);
    host::subtract_row_gram(&mut inverse, &weights);
    (half * log_determinant + total.ln() / (2.0 * GAMMA), inverse)
}

/// `ln Σᵢ ‖rᵢ‖` over the runs' leave-one-out residuals, and its gradient in K. Summing norms, not
/// their squares, keeps one odd run from deciding.
///
/// It follows from dα = −P dK α and dP = −P dK P.
fn left_out(precision: &DMatrix<f64>, weights: &DMatrix<f64>) -> (f64, DMatrix<f64>) {
    let norms: Vec<f64> = weights.row_iter().map(|alpha| alpha.norm().max(1e-150)).collect();
    let diagonal = precision.diagonal().map(|p| p.max(1e-150));
    let total: f64 = norms.iter().zip(&diagonal).map(|(norm, p)| norm / p).sum();
    let by_weights =
        weights.map_with_location(|i, _, alpha| alpha / (2.0 * norms[i] * diagonal[i] * total));
    let through_weights = host::mul_tr(&host::mul(precision, &by_weights), weights);
    let mut scaled = precision.clone();
    for (i, mut column) in scaled.column_iter_mut().enumerate() {
        column *= (norms[i] / total).sqrt() / diagonal[i];
    }
    (total.ln(), host::row_gram(&scaled) - through_weights.transpose() - through_weights)
}
