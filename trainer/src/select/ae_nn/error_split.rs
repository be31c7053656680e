//! A network's held-out error, split between the reduction and the regression.

use nalgebra::DMatrix;
use serde::Serialize;

use crate::{
    regress::network::layers::{Layer, forward, least_squares},
    validate::{Comparison, root_mean_squares},
};

/// Two NRMSEs on held-out runs, which add roughly in quadrature.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ErrorSplit {
    /// Of the closest field that the decoder can make. More modes or latent values lower it.
    pub reduction: f64,
    /// From that field to the predicted one. More runs lower it.
    pub regression: f64,
}

/// How a network did on the held-out runs.
pub struct Validation {
    /// Their field values, at the sampled points.
    pub predicted: DMatrix<f64>,
    pub split: ErrorSplit,
}

impl Validation {
    /// From field values `predicted` from the inputs, and `reconstructed` from the best latents.
    pub fn new(
        comparison: &Comparison,
        predicted: DMatrix<f64>,
        reconstructed: &DMatrix<f64>,
    ) -> Self {
        let mean_error = |residuals: &DMatrix<f64>| {
            root_mean_squares(residuals).iter().sum::<f64>() / residuals.ncols() as f64
        };
        let reduction = comparison.residuals(reconstructed);
        let regression = mean_error(&(comparison.residuals(&predicted) - &reduction));
        Self { predicted, split: ErrorSplit { reduction: mean_error(&reduction), regression } }
    }
}

/// The decoder's outputs that lie closest to each row of `targets`, by Levenberg-Marquardt from
/// `latents`. The encoder will not do, once the decoder has been tuned without it.
pub fn closest(decoder: &[Layer], latents: &DMatrix<f64>, targets: &DMatrix<f64>) -> DMatrix<f64> {
    const STEP: f64 = 1e-6;
    let size = latents.ncols();
    let mut outputs = forward(decoder, latents);
    for (run, target) in targets.row_iter().enumerate() {
        let (mut latent, mut damping) = (latents.rows(run, 1).into_owned(), 1e-3);
        for _ in 0..8 {
            let moved = DMatrix::from_fn(size, size, |i, j| latent[j] + STEP * f64::from(i == j));
            let moved = forward(decoder, &moved);
            let slope = |k, j| (moved[(j, k)] - outputs[(run, k)]) / STEP;
            let residual = DMatrix::from_fn(target.len(), 1, |k, _| target[k] - outputs[(run, k)]);
            let step =
                least_squares(&DMatrix::from_fn(target.len(), size, slope), &residual, damping);
            let next = &latent + step.transpose();
            let output = forward(decoder, &next);
            if output.metric_distance(&target) < residual.norm() {
                outputs.set_row(run, &output.row(0));
                (latent, damping) = (next, damping / 5.0);
            } else {
                damping *= 20.0;
            }
        }
    }
    outputs
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::regress::network::layers::xavier;

    #[test]
    fn outputs_that_the_decoder_can_make_are_found() {
        let decoder = xavier(3, &[12], 9, &mut ChaCha8Rng::seed_from_u64(2));
        let latents = DMatrix::from_fn(5, 3, |run, j| ((3 * run + j) as f64).sin());
        let targets = forward(&decoder, &latents);
        let found = closest(&decoder, &latents.add_scalar(0.3), &targets);
        assert!((found - targets).amax() < 1e-6);
    }
}
