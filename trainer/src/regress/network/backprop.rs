//! The forward and backward pass on any back end.

use nalgebra::DMatrix;
use nirom_linalg::{Backend, DeviceError, Real, Resident, Update};

use super::layers::Layer;

/// One layer in a back end's memory, with room for a batch.
pub struct Stage<M> {
    /// W, as in [`Layer`].
    pub weights: M,
    /// ∂loss / ∂W, after a backward pass.
    pub gradient: M,
    silu: bool,
    /// `[x 1]`.
    inputs: M,
    /// silu′(z), after a forward pass.
    slopes: M,
    /// ∂loss / ∂z, after a backward pass.
    pub errors: M,
}

/// A network that stays in a back end's memory between steps. Its last layer is linear.
pub struct Tape<'b, T: Real, B: Backend<T>> {
    backend: &'b B,
    batch: usize,
    /// The layers, first to last.
    pub stages: Vec<Stage<B::Matrix>>,
}

impl<'b, T: Real, B: Backend<T>> Tape<'b, T, B> {
    /// Uploads the layers, for batches of `batch` runs.
    pub fn new(backend: &'b B, layers: &[Layer], batch: usize) -> Self {
        let stage = |layer: &Layer| Stage {
            weights: backend.upload(&layer.weights.map(T::of)),
            gradient: backend.zeros(layer.inputs() + 1, layer.outputs()),
            silu: layer.silu,
            inputs: backend.upload(&DMatrix::from_element(batch, layer.inputs() + 1, T::of(1.0))),
            slopes: backend.zeros(batch, if layer.silu { layer.outputs() } else { 0 }),
            errors: backend.zeros(batch, layer.outputs()),
        };
        Self { backend, batch, stages: layers.iter().map(stage).collect() }
    }

    /// Sets the batch, given as `[x 1]`.
    pub fn load(&mut self, inputs: &DMatrix<T>) {
        self.backend.write(&mut self.stages[0].inputs, inputs);
    }

    /// The batch's outputs. The caller turns them into ∂loss / ∂outputs for [`Self::backward`].
    pub fn forward(&mut self) -> &mut B::Matrix {
        let backend = self.backend;
        let (mut stage, later) = self.stages.split_first_mut().expect("a network has a layer");
        for next in later {
            let (inputs, weights) = (stage.inputs.all(), stage.weights.all());
            if stage.silu {
                backend.product(stage.slopes.all_mut(), Update::SET, inputs, weights);
                backend.silu(&mut next.inputs, &mut stage.slopes);
            } else {
                let outputs = next.inputs.block_mut(0..self.batch, 0..weights.size().1);
                backend.product(outputs, Update::SET, inputs, weights);
            }
            stage = next;
        }
        let (inputs, weights) = (stage.inputs.all(), stage.weights.all());
        backend.product(stage.errors.all_mut(), Update::SET, inputs, weights);
        &mut stage.errors
    }

    /// Fills each layer's gradient.
    pub fn backward(&mut self) {
        let backend = self.backend;
        for index in (0..self.stages.len()).rev() {
            let (earlier, [stage, ..]) = self.stages.split_at_mut(index) else { continue };
            let (inputs, errors) = (stage.inputs.all(), stage.errors.all());
            backend.product(stage.gradient.all_mut(), Update::SET, inputs.t(), errors);
            if let Some(previous) = earlier.last_mut() {
                Self::pull_back(backend, stage, &mut previous.errors);
                if previous.silu {
                    backend.multiply(&mut previous.errors, &previous.slopes);
                }
            }
        }
    }

    /// ∂loss / ∂x = ∂loss / ∂z Wᵀ, without the biases.
    fn pull_back(backend: &B, stage: &Stage<B::Matrix>, out: &mut B::Matrix) {
        let (rows, outputs) = stage.weights.size();
        let weights = stage.weights.block(0..rows - 1, 0..outputs);
        backend.product(out.all_mut(), Update::SET, stage.errors.all(), weights.t());
    }

    /// ∂loss / ∂inputs, after a backward pass.
    pub fn input_gradient(&self) -> Result<DMatrix<T>, DeviceError> {
        let first = &self.stages[0];
        let mut gradient = self.backend.zeros(self.batch, first.weights.size().0 - 1);
        Self::pull_back(self.backend, first, &mut gradient);
        self.backend.download(&gradient)
    }

    /// Downloads the layers.
    pub fn layers(&self) -> Result<Vec<Layer>, DeviceError> {
        let layer = |stage: &Stage<B::Matrix>| {
            let weights = self.backend.download(&stage.weights)?.map(T::widen);
            Ok(Layer { weights, silu: stage.silu })
        };
        self.stages.iter().map(layer).collect()
    }
}

#[cfg(test)]
mod tests {
    use nirom_linalg::Cpu;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::{
        super::layers::{forward, with_ones, xavier},
        *,
    };

    /// Central differences of step 1e-5 are good to about 1e-9 here.
    fn assert_slope(found: f64, loss: impl Fn(f64) -> f64) {
        let expected = (loss(1e-5) - loss(-1e-5)) / 2e-5;
        assert!((found - expected).abs() < 1e-7 * (1.0 + expected.abs()), "{found} {expected}");
    }

    #[test]
    fn gradients_match_finite_differences() {
        let random = &mut ChaCha8Rng::seed_from_u64(1);
        // A linear bottleneck between SiLU layers, as between latent network and decoder.
        let mut layers = [xavier(3, &[7, 5], 2, random), xavier(2, &[6], 4, random)].concat();
        let mut noise =
            |rows, columns| DMatrix::from_fn(rows, columns, |_, _| random.random_range(-1.0..1.0));
        for layer in &mut layers {
            layer.weights += noise(layer.inputs() + 1, layer.outputs()) * 0.5;
        }
        let (inputs, targets) = (noise(9, 3), noise(9, 4));
        let loss = |layers: &[Layer], inputs: &DMatrix<f64>| {
            0.5 * (forward(layers, inputs) - &targets).norm_squared()
        };

        let mut tape = Tape::<f64, _>::new(&Cpu, &layers, 9);
        tape.load(&with_ones(&inputs));
        *tape.forward() -= &targets;
        tape.backward();

        for (index, stage) in tape.stages.iter().enumerate() {
            for (entry, &found) in stage.gradient.iter().enumerate() {
                assert_slope(found, |step| {
                    let mut moved = layers.clone();
                    moved[index].weights[entry] += step;
                    loss(&moved, &inputs)
                });
            }
        }
        for (entry, &found) in tape.input_gradient().unwrap().iter().enumerate() {
            assert_slope(found, |step| {
                let mut moved = inputs.clone();
                moved[entry] += step;
                loss(&layers, &moved)
            });
        }
    }
}
