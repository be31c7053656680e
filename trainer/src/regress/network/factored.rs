//! A first layer for inputs of low rank: `[x 1] W = [c 1] (B W)` where `[x 1] = [c 1] B`.
//!
//! The optimiser still steps on W, so training takes the same path in fewer operations.

use nalgebra::DMatrix;
use nirom_linalg::{Backend, Resident, Update};

use super::{backprop::Stage, layers::Layer};

/// B, W and ∂loss / ∂W. The tape's first layer holds B W.
pub struct Factored<M> {
    basis: M,
    pub weights: M,
    gradient: M,
}

impl<M: Resident> Factored<M> {
    /// For inputs `x = c · modes`. Takes W from the `first` layer and leaves room for B W.
    pub fn new(
        backend: &impl Backend<f32, Matrix = M>,
        modes: &DMatrix<f64>,
        first: &mut Layer,
    ) -> Self {
        let ((rank, points), outputs) = (modes.shape(), first.outputs());
        let mut basis = modes.clone().cast::<f32>().resize(rank + 1, points + 1, 0.0);
        basis[(rank, points)] = 1.0;
        let weights = std::mem::replace(&mut first.weights, DMatrix::zeros(rank + 1, outputs));
        Self {
            basis: backend.upload(&basis),
            weights: backend.upload(&weights.cast()),
            gradient: backend.zeros(points + 1, outputs),
        }
    }

    /// Before a forward pass.
    pub fn project(&self, backend: &impl Backend<f32, Matrix = M>, first: &mut Stage<M>) {
        backend.product(first.weights.all_mut(), Update::SET, self.basis.all(), self.weights.all());
    }

    /// After a backward pass: W, and ∂loss / ∂W = Bᵀ ∂loss / ∂(B W).
    pub fn lift(
        &mut self,
        backend: &impl Backend<f32, Matrix = M>,
        first: &Stage<M>,
    ) -> (&mut M, &mut M) {
        let (basis, gradient) = (self.basis.all(), first.gradient.all());
        backend.product(self.gradient.all_mut(), Update::SET, basis.t(), gradient);
        (&mut self.weights, &mut self.gradient)
    }
}
