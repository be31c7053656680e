//! Adam, and SOAP (Vyas et al., 2024): Adam in the eigenbases of the gradient's two covariances.

use nalgebra::DMatrix;
use nirom_linalg::{AdamStep, Backend, DeviceError, Resident, Update, host};

/// The rule that turns gradients into steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Adam with its authors' constants.
    Adam,
    /// SOAP, which needs many times fewer steps.
    Soap,
}

impl Method {
    /// The learning rate that suits most problems.
    pub fn usual_rate(self) -> f64 {
        match self {
            Self::Adam => 1e-3,
            Self::Soap => 0.015,
        }
    }
}

/// The decay of both moments and both covariances under SOAP.
const MEMORY: f64 = 0.95;
/// Steps between eigendecompositions, which cost about five steps.
const REFRESH: u32 = 20;
/// A wider layer takes Adam's steps: its eigendecompositions would cost more than they save.
const WIDEST_ROTATED: usize = 320;

/// The optimiser's memory of one matrix of weights.
pub struct Optimiser<M> {
    mean: M,
    mean_square: M,
    rotation: Option<Rotation<M>>,
}

/// Adam runs on Lᵀ G R, for the eigenvectors L of E[G Gᵀ] and R of E[Gᵀ G].
struct Rotation<M> {
    covariances: [M; 2],
    bases: [M; 2],
    work: [M; 2],
}

impl<M: Resident> Optimiser<M> {
    /// A fresh optimiser for weights of the given size.
    pub fn new<B: Backend<f32, Matrix = M>>(
        backend: &B,
        method: Method,
        (rows, columns): (usize, usize),
    ) -> Self {
        let zeros = || backend.zeros(rows, columns);
        let rotates = method == Method::Soap && rows.max(columns) <= WIDEST_ROTATED;
        let rotation = rotates.then(|| Rotation {
            covariances: [rows, columns].map(|side| backend.zeros(side, side)),
            bases: [rows, columns].map(|side| backend.upload(&DMatrix::identity(side, side))),
            work: [zeros(), zeros()],
        });
        Self { mean: zeros(), mean_square: zeros(), rotation }
    }

    /// Takes step number `step`, from 1. The gradient is overwritten.
    pub fn step<B: Backend<f32, Matrix = M>>(
        &mut self,
        backend: &B,
        weights: &mut M,
        gradient: &mut M,
        rate: f64,
        step: u32,
    ) -> Result<(), DeviceError> {
        let Self { mean, mean_square, rotation } = self;
        let adam =
            AdamStep { rate, beta1: 0.9, beta2: 0.999, epsilon: 1e-8, weight_decay: 0.0, step };
        let Some(rotation) = rotation else {
            backend.adam(weights, gradient, mean, mean_square, &adam);
            return Ok(());
        };

        let (g, [left, right]) = (gradient.all(), &mut rotation.covariances);
        let forget = Update { keep: MEMORY, factor: 1.0 };
        backend.product(left.all_mut(), forget, g, g.t());
        backend.product(right.all_mut(), forget, g.t(), g);
        if step.is_multiple_of(REFRESH) || step < REFRESH && step.is_power_of_two() {
            rotation.refresh(backend, mean, mean_square)?;
        }

        let Rotation { bases: [left, right], work: [half, direction], .. } = rotation;
        backend.product(half.all_mut(), Update::SET, left.all().t(), gradient.all());
        backend.product(gradient.all_mut(), Update::SET, half.all(), right.all());
        backend.combine(direction, 0.0, gradient, 0.0);
        let adam = AdamStep { beta1: MEMORY, beta2: MEMORY, epsilon: 1e-12, ..adam };
        backend.adam(direction, gradient, mean, mean_square, &adam);
        backend.product(half.all_mut(), Update::SET, left.all(), direction.all());
        backend.product(weights.all_mut(), Update::ADD, half.all(), right.all().t());
        Ok(())
    }
}

impl<M: Resident> Rotation<M> {
    /// Moves to the current eigenbases. With the turns A and B from old to new, the mean becomes
    /// Aᵀ m B and the mean square (A ∘ A)ᵀ v (B ∘ B). A mean square left in the old basis would
    /// pair large means with small squares, and training would diverge.
    fn refresh<B: Backend<f32, Matrix = M>>(
        &mut self,
        backend: &B,
        mean: &mut M,
        mean_square: &mut M,
    ) -> Result<(), DeviceError> {
        let mut turns = Vec::new();
        for (covariance, basis) in self.covariances.iter().zip(&mut self.bases) {
            let covariance = backend.download(covariance)?.cast::<f64>();
            if !covariance.iter().all(|value| value.is_finite()) {
                // Training has diverged, which the next look at the loss finds.
                return Ok(());
            }
            let (_, vectors) = host::symmetric_eigen(&covariance);
            turns.push(host::tr_mul(&backend.download(basis)?.cast(), &vectors).cast::<f32>());
            backend.write(basis, &vectors.cast());
        }
        let squares = turns.iter().map(|turn| turn.component_mul(turn)).collect();
        for (moment, turns) in [(mean, turns), (mean_square, squares)] {
            let [left, right] = [0, 1].map(|side| backend.upload(&turns[side]));
            backend.product(self.work[0].all_mut(), Update::SET, left.all().t(), moment.all());
            backend.product(moment.all_mut(), Update::SET, self.work[0].all(), right.all());
        }
        Ok(())
    }
}
