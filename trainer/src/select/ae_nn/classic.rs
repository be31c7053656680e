//! The textbook recipe: an autoencoder on the whole field, then a network to its latent values.

use nalgebra::DMatrix;
use nirom_linalg::host;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{
    Setting,
    config::{NetworkConfig, check_size},
    error_split::Validation,
    modes::Modes,
};
use crate::{
    TrainError,
    data::{Data, Point},
    matrices::stack,
    reduce::{Pod, Standardised},
    regress::network::{
        descent::{Criterion, Examples, Schedule},
        layers::{Network, forward, xavier},
        optimiser::Method,
    },
};

/// Modes beyond this share of the energy are below the round-off of an f32 product.
const NEGLIGIBLE: f64 = 1e-12;
/// The most runs × points. Each takes about 40 bytes.
const MOST_VALUES: usize = 1 << 26;

/// The autoencoder's hidden widths, if the study's size allows them.
pub fn widths(config: &NetworkConfig, data: &Data) -> Result<Vec<usize>, TrainError> {
    let values = data.points.len().saturating_mul(data.study.runs());
    if values > MOST_VALUES {
        return Err(TrainError::Config(format!(
            "the classic autoencoder holds the fields in memory, at most {MOST_VALUES} values, but \
             the study has {values}; train without the classic preset"
        )));
    }
    let widths = config.ae_widths.clone().unwrap_or(vec![256, 64]);
    check_size(data.points.len(), &widths).map(|()| widths)
}

/// Trains both networks. The decoder's outputs are then expressed on the modes of `pod`, which
/// drops only what no training run contains.
pub fn train(
    setting: &Setting,
    pod: &Pod,
    modes: &Modes,
) -> Result<(Network, Validation), TrainError> {
    let Setting { training, config, seed, .. } = *setting;
    let comparison = &training.comparison;
    let (fields, unit) = (standardised_fields(setting)?, &training.data.unit);
    let ((runs, points), latent) = (fields.shape(), config.latent.unwrap_or(16));
    let (widths, random) = (widths(config, &training.data)?, &mut ChaCha8Rng::seed_from_u64(seed));
    let defaults = Schedule {
        method: Method::Adam,
        loss: Criterion::MeanSquare,
        rate: Method::Adam.usual_rate(),
        steps: 0,
        batch: runs,
        seed,
    };

    let basis = host::tr_mul(&fields, &pod.projector());
    let rank = pod.rank_for_energy(1.0 - NEGLIGIBLE);
    let coefficients = pod.coefficients().columns(0, rank).into_owned();
    let leading = basis.columns(0, rank).transpose();
    let mut schedule =
        config.adjust(defaults, config.ae_epochs.or(config.epochs).or(Some(5000)), runs);
    let complete = pod.total - coefficients.norm_squared() < 2.0 * NEGLIGIBLE * pod.total;
    let examples = match complete && rank * (points + schedule.batch) < schedule.batch * points {
        true => Examples { inputs: &coefficients, targets: &fields, modes: Some(&leading) },
        false => Examples::new(&fields, &fields),
    };
    let autoencoder = Network::plain(xavier(points, &widths, latent, random));
    let autoencoder = autoencoder.then(&xavier(latent, widths.iter().rev(), points, random));
    training.context.step("Training the autoencoder", schedule.parts())?;
    let mut encoder = schedule.descend(&training.context, &autoencoder, examples)?.layers;
    let mut decoder = encoder.split_off(widths.len() + 1);
    let last = &mut decoder[widths.len()].weights;
    *last = host::mul(last, &basis);
    let latents = forward(&encoder, &fields);

    training.context.step("Training the latent network", 0)?;
    let hidden = config.nn_widths.as_deref().unwrap_or(&[32, 32]);
    let start = Network::plain(xavier(unit.ncols(), hidden, latent, random));
    let regress = |runs: &[usize]| {
        let schedule = config.adjust(defaults, config.epochs.or(Some(2000)), runs.len());
        let front = standardised_descent(setting, schedule, &start, runs, &latents)?;
        Ok::<_, TrainError>(front.then(&decoder))
    };
    // The autoencoder has seen the held-out runs; the latent network, which errs more, has not.
    let mut predicted = Vec::new();
    for fold in &comparison.splits.folds {
        predicted.push(regress(&fold.fitted(runs))?.predict(&unit.select_rows(&fold.held)));
    }
    let reconstructed = modes.decode(&forward(&decoder, &latents.select_rows(&comparison.runs)));
    let validation = Validation::new(comparison, modes.decode(&stack(&predicted)), &reconstructed);
    Ok((regress(&(0..runs).collect::<Vec<_>>())?, validation))
}

/// Runs × the points that vary.
fn standardised_fields(setting: &Setting) -> Result<DMatrix<f64>, TrainError> {
    let (data, mut values) = (&setting.training.data, Vec::new());
    for block in 0..data.stream(1).blocks {
        let block = data.block(block)?.thin(usize::MAX, Point::varies);
        values.extend(&Standardised::in_place(block, setting.transform).values);
    }
    let runs = data.study.runs();
    Ok(DMatrix::from_vec(runs, values.len() / runs, values))
}

/// Trains on the standardised inputs of some runs, then folds that scaling into the first layer.
fn standardised_descent(
    setting: &Setting,
    mut schedule: Schedule,
    start: &Network,
    runs: &[usize],
    latents: &DMatrix<f64>,
) -> Result<Network, TrainError> {
    let unit = &setting.training.data.unit;
    let (means, deviations) = (unit.row_mean(), unit.row_variance().map(f64::sqrt));
    let standardise = |row: usize, j| (unit[(runs[row], j)] - means[j]) / deviations[j];
    let inputs = DMatrix::from_fn(runs.len(), unit.ncols(), standardise);
    let examples = Examples { inputs: &inputs, targets: &latents.select_rows(runs), modes: None };
    let mut network = schedule.descend(&setting.training.context, start, examples)?;

    // A straight warp gives v = 2 u − 1, so (u − mean) / σ = v / 2σ + (½ − mean) / σ.
    network.warps = vec![0.0; unit.ncols()];
    for mut weights in network.layers[0].weights.column_iter_mut() {
        for j in 0..unit.ncols() {
            weights[unit.ncols()] += weights[j] * (0.5 - means[j]) / deviations[j];
            weights[j] /= 2.0 * deviations[j];
        }
    }
    Ok(network)
}
