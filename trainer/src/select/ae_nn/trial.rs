//! One network of nirom's recipe, on some runs and the sampled points.

use nalgebra::DMatrix;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{Setting, config::check_size, error_split::closest, modes::Modes};
use crate::{
    Rank, TrainError,
    data::spacing::suggested_warp,
    reduce::{Pod, Standardised},
    regress::network::{
        descent::{Criterion, Examples, Schedule},
        layers::{Network, forward, least_squares, with_ones, xavier},
        optimiser::Method,
    },
    subsample::subsample,
    work_limits::SNAPSHOT_RUNS,
};

/// Unless the user sets the rank: the most modes, and the energy that may be left out.
const MOST_MODES: usize = 64;
const TAIL: f64 = 1e-7;
/// Steps for the autoencoder, and for the latent network, before they are tuned together.
const FIRST_STEPS: u32 = 150;
/// Runs in a step: a multiple of the matrix kernels' height, and few enough that their noise helps.
const BATCH: usize = 168;

/// The projector of the modes that a network learns, and the coefficients on them, which have a
/// mean square norm of 1.
pub fn targets(pod: &Pod, rank: Rank) -> (DMatrix<f64>, DMatrix<f64>) {
    let mut pod = pod.clone();
    pod.truncate(match rank {
        Rank::Validated => pod.rank_for_energy(1.0 - TAIL).min(MOST_MODES),
        Rank::Energy(share) => pod.rank_for_energy(share),
        Rank::Count(count) => count,
    });
    let size = (pod.energies.iter().sum::<f64>() / pod.vectors.nrows() as f64).sqrt();
    (pod.projector() * size, pod.coefficients() / size)
}

/// The steps in a stage of tuning. More runs and inputs repay more of them.
pub fn stage_steps(unit: &DMatrix<f64>) -> u32 {
    (2 * unit.len() / 3).clamp(300, 2000) as u32
}

/// The latent network and the decoder as one network, with what it learns from.
#[derive(Clone)]
pub struct Trial {
    modes: Modes,
    unit: DMatrix<f64>,
    coefficients: DMatrix<f64>,
    schedule: Schedule,
    network: Network,
    /// The number of layers up to the latent values.
    front: usize,
}

impl Trial {
    /// Trains the autoencoder, and then the latent network on the encoder's values.
    pub fn new(setting: &Setting, runs: &[usize], member: usize) -> Result<Self, TrainError> {
        let Setting { training, config, transform, rank, seed } = *setting;
        let comparison = &training.comparison;
        let block = comparison.block.select_runs(runs);
        let snapshots = block.select_runs(&subsample(runs.len(), SNAPSHOT_RUNS));
        let scaling = Standardised::new(&snapshots, transform);
        let pod = Pod::of(&scaling.values, rank.most_modes().min(block.points.len()));
        let modes = Modes::new(scaling, &targets(&pod, rank).0);
        let (unit, coefficients) =
            (training.data.unit.select_rows(runs), modes.encode(block.values));

        let ((runs, inputs), outputs) = (unit.shape(), coefficients.ncols());
        let width = if runs < 1000 { 32 } else { 48 };
        let latent = config.latent.unwrap_or((2 * inputs + 8).min(width));
        let outermost = outputs.next_multiple_of(8).max(width);
        let outer = config.ae_widths.clone().unwrap_or(vec![outermost, width]);
        let inner = config.nn_widths.clone().unwrap_or(vec![width; 3]);
        check_size(outputs, &outer)?;
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(member as u64);
        let warps = (0..inputs).map(|input| suggested_warp(&training.data.unit, input)).collect();
        let front = Network { warps, layers: xavier(inputs, &inner, latent, random) };
        // A linear encoder keeps the latent values as smooth in the inputs as the field is.
        let autoencoder = Network::plain(xavier(outputs, &[], latent, random));
        let autoencoder = autoencoder.then(&xavier(latent, outer.iter().rev(), outputs, random));

        let loss = Criterion::Distance { decay: 0.03 };
        let defaults = Schedule {
            method: Method::Soap,
            loss,
            rate: Method::Soap.usual_rate(),
            steps: FIRST_STEPS,
            batch: BATCH,
            seed,
        };
        let mut first = config.adjust(defaults, config.ae_epochs.or(config.epochs), runs);
        let autoencoder = first.descend(
            &training.context,
            &autoencoder,
            Examples::new(&coefficients, &coefficients),
        )?;
        let (encoder, decoder) = autoencoder.layers.split_at(1);
        let latents = forward(encoder, &coefficients);
        let mut second =
            Schedule { rate: first.rate, ..config.adjust(defaults, config.epochs, runs) };
        let front = second.descend(&training.context, &front, Examples::new(&unit, &latents))?;

        let defaults = Schedule { steps: stage_steps(&training.data.unit), ..defaults };
        let schedule =
            Schedule { rate: second.rate, ..config.adjust(defaults, config.epochs, runs) };
        let (network, front) = (front.then(decoder), front.layers.len());
        Ok(Self { modes, unit, coefficients, schedule, network, front })
    }

    /// One stage of tuning on the field's error.
    pub fn tune(&mut self, setting: &Setting, decay: f64) -> Result<(), TrainError> {
        let examples = Examples::new(&self.unit, &self.coefficients);
        self.schedule.loss = Criterion::Distance { decay };
        self.schedule.seed = self.schedule.seed.wrapping_add(1);
        self.network = self.schedule.descend(&setting.training.context, &self.network, examples)?;
        Ok(())
    }

    /// Field values for some runs.
    pub fn predict(&self, setting: &Setting, runs: &[usize]) -> DMatrix<f64> {
        self.modes.decode(&self.network.predict(&setting.training.data.unit.select_rows(runs)))
    }

    /// The fields that the decoder can make, closest to those of some runs.
    pub fn reconstruct(&self, setting: &Setting, runs: &[usize]) -> DMatrix<f64> {
        let (front, decoder) = self.network.layers.split_at(self.front);
        let front = Network { warps: self.network.warps.clone(), layers: front.into() };
        let latents = front.predict(&setting.training.data.unit.select_rows(runs));
        let targets = self.modes.encode(setting.training.comparison.block.values.select_rows(runs));
        self.modes.decode(&closest(decoder, &latents, &targets))
    }

    /// Repeats the last stage, twice as long, on all runs' `coefficients` on the final modes.
    pub fn conclude(
        self,
        setting: &Setting,
        coefficients: &DMatrix<f64>,
    ) -> Result<(Network, Schedule), TrainError> {
        let (Self { mut network, mut schedule, .. }, unit) = (self, &setting.training.data.unit);
        let (features, last) = (with_ones(&network.features(unit)), network.hidden().len());
        network.layers[last].weights = least_squares(&features, coefficients, 1e-6);
        schedule.steps = schedule.steps.saturating_mul(2);
        let network = schedule.descend(
            &setting.training.context,
            &network,
            Examples::new(unit, coefficients),
        )?;
        Ok((network, schedule))
    }
}
