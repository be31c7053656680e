//! Input warps that are learned with the weights.

use nalgebra::DMatrix;
use nirom_linalg::{AdamStep, Backend, Cpu};

use crate::data::Warp;

/// θ ranges over tens of units where a weight ranges over one.
const PACE: f64 = 5.0;

/// `2 warp(u) − 1` for each input's θ, which takes [0, 1] to [−1, 1]. No θ means no change.
pub fn warped(thetas: &[f64], unit: &DMatrix<f64>) -> DMatrix<f64> {
    let mut warped = unit.clone();
    for (mut column, &theta) in warped.column_iter_mut().zip(thetas) {
        let warp = Warp::new(theta);
        column.apply(|u| *u = 2.0 * warp.apply(*u) - 1.0);
    }
    warped
}

/// Each input's θ, and Adam's memory of its gradient.
pub struct WarpLearner {
    pub thetas: DMatrix<f64>,
    moments: [DMatrix<f64>; 2],
}

impl WarpLearner {
    pub fn new(thetas: &[f64]) -> Self {
        let thetas = DMatrix::from_column_slice(thetas.len(), 1, thetas);
        Self { moments: [&thetas * 0.0, &thetas * 0.0], thetas }
    }

    /// Takes step number `step` for a batch, given ∂loss / ∂warped.
    pub fn step(&mut self, [unit, warped, by_warped]: [&DMatrix<f64>; 3], rate: f64, step: u32) {
        let gradient = DMatrix::from_fn(self.thetas.len(), 1, |input, _| {
            let warp = Warp::new(self.thetas[input]);
            let term = |at| 2.0 * by_warped[at] * warp.derivative(unit[at], 0.5 * warped[at] + 0.5);
            (input * unit.nrows()..).take(unit.nrows()).map(term).sum()
        });
        let rate = PACE * rate;
        let adam =
            AdamStep { rate, beta1: 0.9, beta2: 0.99, epsilon: 1e-12, weight_decay: 0.0, step };
        let [mean, mean_square] = &mut self.moments;
        Cpu.adam(&mut self.thetas, &gradient, mean, mean_square, &adam);
        self.thetas.apply(|theta| *theta = theta.clamp(Warp::BOUNDS[0], Warp::BOUNDS[1]));
    }
}
