//! The training loop that every recipe uses.

use nalgebra::DMatrix;
use nirom_linalg::{Backend, DeviceError, Task, Work};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{
    backprop::Tape,
    factored::Factored,
    layers::{Network, with_ones},
    optimiser::{Method, Optimiser},
    warps::{WarpLearner, warped},
};
use crate::{TrainError, context::Context};

/// What a descent minimises, for the residuals rᵢ of the runs.
#[derive(Clone, Copy, Debug)]
pub enum Criterion {
    /// The mean of all squared residuals.
    MeanSquare,
    /// (Σᵢ ‖rᵢ‖ + ½ `decay` ‖W‖²) / runs. Without the square a few hard runs cannot take over,
    /// and the decay keeps its strength as the residuals shrink.
    Distance {
        /// The weight decay.
        decay: f64,
    },
}

/// How to train.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Adam keeps its rate. SOAP's rises over the first steps and then falls linearly to zero.
    pub method: Method,
    /// What to minimise.
    pub loss: Criterion,
    /// The learning rate.
    pub rate: f64,
    /// The number of steps.
    pub steps: u32,
    /// The most runs in one step.
    pub batch: usize,
    /// Seeds the order of the runs.
    pub seed: u64,
}

/// The rows that a network learns from.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    pub inputs: &'a DMatrix<f64>,
    pub targets: &'a DMatrix<f64>,
    /// If given, the network's inputs are `inputs · modes`.
    pub modes: Option<&'a DMatrix<f64>>,
}

impl<'a> Examples<'a> {
    pub fn new(inputs: &'a DMatrix<f64>, targets: &'a DMatrix<f64>) -> Self {
        Self { inputs, targets, modes: None }
    }
}

const WARM_UP_STEPS: f64 = 20.0;
/// Steps between looks at the loss, which make a device wait.
const CHECK: u32 = 50;
/// After each divergence the rate falls tenfold, and at least to the method's usual one.
const ATTEMPTS: usize = 5;

impl Schedule {
    /// Trains from `start`. After a divergence it starts again at a lower rate, which it keeps.
    pub fn descend(
        &mut self,
        context: &Context,
        start: &Network,
        examples: Examples,
    ) -> Result<Network, TrainError> {
        let first_rate = self.rate;
        // SOAP's descents are short, and their callers count them instead.
        let own = &if self.method == Method::Adam { context.clone() } else { context.quiet() };
        for attempt in 0..ATTEMPTS {
            if attempt > 0 {
                self.rate = (self.rate / 10.0).min(self.method.usual_rate());
            }
            if let Some(trained) =
                context.device.run(&Descent { schedule: *self, start, examples, context: own })?
            {
                if attempt > 0 {
                    context.notice(format_args!(
                        "training diverged at a learning rate of {first_rate:e}, and went on at {:.1e}",
                        self.rate
                    ));
                }
                return Ok(trained);
            }
            context.check()?;
        }
        Err(TrainError::Diverged { from: first_rate, to: self.rate })
    }

    /// How often a descent by Adam reports progress.
    pub fn parts(&self) -> usize {
        (self.steps / CHECK) as usize + 1
    }

    fn rate_at(&self, step: u32) -> f64 {
        let (step, steps) = (f64::from(step), f64::from(self.steps));
        match self.method {
            Method::Adam => self.rate,
            Method::Soap => self.rate * (step / WARM_UP_STEPS).min(1.0 - (step - 1.0) / steps),
        }
    }
}

struct Descent<'a> {
    schedule: Schedule,
    start: &'a Network,
    examples: Examples<'a>,
    context: &'a Context,
}

impl Descent<'_> {
    fn batch(&self) -> usize {
        self.schedule.batch.min(self.examples.inputs.nrows())
    }

    /// The runs of each step: shuffled passes, cut into batches of one size.
    fn batches(&self) -> impl FnMut() -> Vec<usize> {
        let (batch, runs) = (self.batch(), self.examples.inputs.nrows());
        let mut random = ChaCha8Rng::seed_from_u64(self.schedule.seed);
        let mut waiting = Vec::new();
        move || {
            if waiting.len() < batch {
                let mut pass: Vec<usize> = (0..runs).collect();
                pass.shuffle(&mut random);
                waiting.extend(pass);
            }
            waiting.drain(..batch).collect()
        }
    }

    /// Turns residuals into the gradient of the loss, without its weight decay.
    fn differentiate<B: Backend<f32>>(
        &self,
        backend: &B,
        residuals: &mut B::Matrix,
    ) -> Result<(), DeviceError> {
        let mut values = backend.download(residuals)?;
        let batch = values.nrows();
        // The floor rounds the norm's corner, and lies below what f32 can fit.
        let mut factors = vec![1e-12; batch];
        for column in values.as_slice().chunks(batch) {
            factors.iter_mut().zip(column).for_each(|(sum, value)| *sum += value * value);
        }
        factors.iter_mut().for_each(|sum| *sum = 1.0 / (batch as f32 * sum.sqrt()));
        for column in values.as_mut_slice().chunks_mut(batch) {
            column.iter_mut().zip(&factors).for_each(|(value, factor)| *value *= factor);
        }
        backend.write(residuals, &values);
        Ok(())
    }
}

impl Task<f32> for Descent<'_> {
    /// `None` after a divergence, or if it was cancelled.
    type Output = Option<Network>;

    fn work(&self) -> Work {
        let (layers, steps) = (&self.start.layers, f64::from(self.schedule.steps));
        let weights: usize = layers.iter().map(|layer| layer.weights.len()).sum();
        let calls = if self.schedule.method == Method::Adam { 6.0 } else { 16.0 };
        Work {
            operations: 6.0 * steps * (self.batch() * weights) as f64,
            calls: calls * steps * layers.len() as f64,
        }
    }

    fn run<B: Backend<f32>>(&self, backend: &B) -> Result<Self::Output, DeviceError> {
        let Schedule { method, loss, steps, .. } = self.schedule;
        let (runs, batch, outputs) =
            (self.examples.inputs.nrows(), self.batch(), self.examples.targets.ncols());
        let mut layers = self.start.layers.clone();
        let mut optimisers: Vec<_> = (layers.iter())
            .map(|layer| Optimiser::new(backend, method, layer.weights.shape()))
            .collect();
        let mut factored =
            self.examples.modes.map(|modes| Factored::new(backend, modes, &mut layers[0]));
        let mut tape = Tape::new(backend, &layers, batch);
        let (mut warps, warping) =
            (WarpLearner::new(&self.start.warps), !self.start.warps.is_empty());
        let mut targets = backend.zeros(batch, outputs);
        let mut next_batch = self.batches();
        let (mut unit, mut inputs) = (DMatrix::default(), DMatrix::default());
        // No descent that works ends far above both its first error and that of predicting zero.
        let mut ceiling = self.examples.targets.norm_squared() * batch as f64 / runs as f64;

        for step in 1..=steps {
            let fresh = step == 1 || batch < runs;
            if fresh {
                let chosen = next_batch();
                unit = self.examples.inputs.select_rows(&chosen);
                backend.write(&mut targets, &self.examples.targets.select_rows(&chosen).cast());
            }
            if fresh || warping {
                inputs = warped(warps.thetas.as_slice(), &unit);
                tape.load(&with_ones(&inputs).cast());
            }
            if let Some(factored) = &factored {
                factored.project(backend, &mut tape.stages[0]);
            }

            let residuals = tape.forward();
            let scale = match loss {
                Criterion::MeanSquare => 2.0 / (batch * outputs) as f32,
                Criterion::Distance { .. } => 1.0,
            };
            backend.combine(residuals, scale, &targets, -scale);
            // A rate that is far too high shows in SOAP's first steps, and may hide later.
            let early = method == Method::Soap && step.is_power_of_two();
            if step % CHECK == 1 || step == steps || early {
                if self.context.advance().is_err() {
                    return Ok(None);
                }
                let error = backend.sum_of_squares(residuals)? / f64::from(scale).powi(2);
                if step == 1 {
                    ceiling = ceiling.max(error).max(batch as f64);
                }
                let slack = (1 + runs / batch) as f64 * if step == steps { 1.0 } else { 100.0 };
                if error.is_nan() || error > slack * ceiling {
                    return Ok(None);
                }
            }
            if let Criterion::Distance { .. } = loss {
                self.differentiate(backend, residuals)?;
            }
            tape.backward();

            let rate = self.schedule.rate_at(step);
            if warping {
                warps.step([&unit, &inputs, &tape.input_gradient()?.cast()], rate, step);
            }
            let lifted = factored.as_mut().map(|factored| factored.lift(backend, &tape.stages[0]));
            let stages = tape.stages.iter_mut().skip(lifted.iter().len());
            let matrices = stages.map(|stage| (&mut stage.weights, &mut stage.gradient));
            for ((weights, gradient), optimiser) in
                lifted.into_iter().chain(matrices).zip(&mut optimisers)
            {
                if let Criterion::Distance { decay } = loss {
                    backend.combine(gradient, 1.0, weights, (decay / runs as f64) as f32);
                }
                optimiser.step(backend, weights, gradient, rate, step)?;
            }
        }

        let mut trained = Network { warps: warps.thetas.data.into(), layers: tape.layers()? };
        if let Some(factored) = factored {
            trained.layers[0].weights = backend.download(&factored.weights)?.cast();
        }
        let mut values =
            trained.layers.iter().flat_map(|layer| &layer.weights).chain(&trained.warps);
        Ok(values.all(|value| value.is_finite()).then_some(trained))
    }
}

#[cfg(test)]
mod tests {
    use nirom_linalg::{Cpu, host};
    use rand::Rng;

    use super::{super::layers::xavier, *};

    const ADAM: Schedule = Schedule {
        method: Method::Adam,
        loss: Criterion::MeanSquare,
        rate: 0.01,
        steps: 400,
        batch: 60,
        seed: 0,
    };

    fn train(schedule: Schedule, start: &Network, examples: Examples) -> Network {
        Descent { schedule, start, examples, context: &Context::default() }
            .run(&Cpu)
            .unwrap()
            .expect("no divergence")
    }

    fn problem(inputs: usize) -> (Network, DMatrix<f64>) {
        let random = &mut ChaCha8Rng::seed_from_u64(3);
        let network = Network::plain(xavier(inputs, &[16, 16], 3, random));
        (network, DMatrix::from_fn(60, 2, |_, _| random.random()))
    }

    #[test]
    fn soap_gets_far_closer_than_adam_in_the_same_steps() {
        let (start, x) = problem(2);
        let y =
            DMatrix::from_fn(60, 3, |run, k| ((k + 2) as f64 * x[(run, 0)] + x[(run, 1)]).sin());
        let [adam, soap] = [Method::Adam, Method::Soap].map(|method| {
            let error = |rate| {
                let schedule = Schedule { method, rate, steps: 1000, ..ADAM };
                (train(schedule, &start, Examples::new(&x, &y)).predict(&x) - &y).norm()
            };
            [0.01, 0.03, 0.1].map(error).into_iter().fold(f64::INFINITY, f64::min)
        });
        assert!(soap < adam / 10.0, "{soap} against {adam}");
    }

    #[test]
    fn training_that_cannot_recover_is_an_error() {
        let ((start, x), y) = (problem(2), DMatrix::from_element(60, 3, f64::NAN));
        let outcome = { ADAM }.descend(&Context::default(), &start, Examples::new(&x, &y));
        assert!(matches!(outcome, Err(TrainError::Diverged { from: 0.01, .. })));
    }

    #[test]
    fn factored_inputs_take_the_same_path() {
        let (start, factors) = problem(20);
        let modes = DMatrix::from_fn(2, 20, |k, point| ((k + 1) as f64 * point as f64).cos());
        let (x, y) =
            (host::mul(&factors, &modes), DMatrix::from_fn(60, 3, |run, k| factors[(run, k % 2)]));
        let schedule = Schedule { steps: 30, ..ADAM };
        let plain = train(schedule, &start, Examples::new(&x, &y));
        let factored = train(
            schedule,
            &start,
            Examples { inputs: &factors, targets: &y, modes: Some(&modes) },
        );
        // Each weight has moved by up to 0.3.
        assert!((&plain.layers[0].weights - &factored.layers[0].weights).amax() < 1e-4);
    }

    #[test]
    fn a_linear_layer_finds_the_warps_that_make_its_problem_linear() {
        let (x, thetas) = (problem(2).1, [4.0, -2.0]);
        let layers = xavier(2, &[], 2, &mut ChaCha8Rng::seed_from_u64(0));
        let schedule = Schedule { method: Method::Soap, rate: 0.05, steps: 2000, ..ADAM };
        let start = Network { warps: vec![0.0; 2], layers };
        let found = train(schedule, &start, Examples::new(&x, &warped(&thetas, &x))).warps;
        assert!(
            found.iter().zip(thetas).all(|(found, theta)| (found - theta).abs() < 0.02),
            "{found:?}"
        );
    }
}
