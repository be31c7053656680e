//! The network family and the choice between families, from a study to the runtime.

use std::f64::consts::TAU;

use nalgebra::DMatrix;
use nirom::{
    Blob, BlobConfig, Family, NetworkConfig, Outside, Preset, TrainConfig, TrainError,
    VerifyConfig, study::Study,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::studies::{self, pod_gp, summary, train_with_notices};

/// Runs of `field(inputs, place)` for three random inputs. Seed 0 spans the unit cube, and other
/// seeds stay inside it.
fn study(runs: usize, seed: u64, field: fn(&[f64], f64) -> f64) -> Study {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let inset = if seed == 0 { 0.0 } else { 0.03 };
    let inputs = DMatrix::from_fn(3, runs, |_, _| random.random_range(inset..1.0 - inset));
    let value = |run, point| field(inputs.column(run).as_slice(), point as f64 / 96.0);
    Study::from_matrices(inputs.transpose(), DMatrix::from_fn(runs, 96, value)).unwrap()
}

/// A steep wave that has travelled from a source, whose position the inputs give.
fn wave(x: &[f64], place: f64) -> f64 {
    let squares = x.iter().zip([0.4, 0.5, 0.6]).map(|(source, sensor)| (source - sensor).powi(2));
    let distance = (squares.sum::<f64>() + 0.05).sqrt();
    (2.0 * (2.0 * TAU * (place - distance)).sin()).tanh()
}

fn smooth(x: &[f64], place: f64) -> f64 {
    (1.0 + x[0]) * (3.0 * place + x[1]).sin() + x[2] * place * place
}

fn nrmse(blob: &Blob, test: &Study) -> f64 {
    let models = [blob.load().unwrap()];
    VerifyConfig { outside: Outside::Clamp }.verify(&models, test).unwrap()[0].errors.nrmse
}

fn quick(epochs: usize) -> TrainConfig {
    let network = NetworkConfig { epochs: Some(epochs), ..NetworkConfig::default() };
    TrainConfig { family: Family::AeNn, network, ..TrainConfig::default() }
}

#[test]
fn auto_finds_the_network_on_travelling_waves() {
    let (runs, test) = (study(200, 0, wave), study(200, 1, wave));
    let auto = TrainConfig::default().train(&runs).unwrap();
    let gp = pod_gp().train(&runs).unwrap();
    assert_eq!(summary(&auto.blob).family, "ae-nn", "{:?}", auto.ranking);
    assert!(auto.ranking.is_sorted_by_key(|standing| standing.nrmse));
    let (found, rival) = (nrmse(&auto.blob, &test), nrmse(&gp.blob, &test));
    assert!(found < rival / 3.0, "{found} against {rival}");
    let expected = f64::from(summary(&auto.blob).expected_nrmse);
    assert!(found < 1.5 * expected, "{found}, but it expected {expected}");
}

#[test]
fn auto_drops_the_network_early_on_a_smooth_study() {
    let runs = study(160, 0, smooth);
    let auto = TrainConfig::default().train(&runs).unwrap();
    let standings: Vec<_> = auto.ranking.iter().map(|it| (it.family, it.dropped)).collect();
    assert_eq!(standings, [("pod-gp", false), ("ae-nn", true)]);
    let gp = pod_gp().train(&runs).unwrap();
    assert_eq!(auto.blob.bytes(), gp.blob.bytes());
}

#[test]
fn auto_keeps_the_gp_that_only_holding_out_the_hardest_runs_spoils() {
    let layer = |x: &[f64], s: f64| (-s / (0.02 + x[1])).exp() * (1.0 + x[0]) / (0.02 + x[1]);
    let inputs =
        |run: usize, input: usize| ((run + 1) as f64 * (2.0 + input as f64).sqrt()).fract();
    let runs = studies::study(DMatrix::from_fn(80, 2, inputs), 40, layer);
    let auto = TrainConfig::default().train(&runs).unwrap();
    assert_eq!(auto.ranking[0].family, summary(&auto.blob).family, "{:?}", auto.ranking);
    // The network's error is near 1e-3.
    let error = nrmse(&auto.blob, &studies::study(studies::inside(100, 2), 40, layer));
    assert!(error < 1e-4, "{error}");
}

#[test]
fn too_few_runs_make_auto_use_the_gp_and_say_so() {
    let (trained, notices) = train_with_notices(TrainConfig::default(), &study(15, 0, smooth));
    assert_eq!(summary(&trained.unwrap()).family, "pod-gp");
    assert!(notices.contains("15 runs are too few"), "{notices}");
    let refusal = quick(10).train(&study(6, 0, smooth)).unwrap_err().to_string();
    assert!(refusal.contains("at least 7 runs"), "{refusal}");
}

#[test]
fn the_split_shows_what_to_change() {
    let runs = study(60, 0, smooth);
    let mut narrow = quick(60);
    narrow.network.latent = Some(1);
    let [wide, narrow] =
        [quick(60), narrow].map(|config| config.train(&runs).unwrap().split.unwrap());
    assert!(narrow.reduction > narrow.regression, "{narrow:?}");
    assert!(wide.reduction < wide.regression, "{wide:?}");
    assert!(wide.reduction < 0.1 * narrow.reduction, "{wide:?} {narrow:?}");
}

#[test]
fn a_network_meets_a_flash_budget() {
    let (runs, test) = (study(170, 0, wave), study(100, 1, wave));
    let free = quick(150).train(&runs).unwrap();
    let budget = free.blob.bytes().len() * 2 / 3;
    let blob = BlobConfig { flash: Some(budget), ..BlobConfig::default() };
    let tight = TrainConfig { blob, ..quick(150) }.train(&runs).unwrap();
    assert!(tight.blob.bytes().len() <= budget);
    assert!(nrmse(&tight.blob, &test) < 1.5 * f64::from(summary(&tight.blob).expected_nrmse));
}

#[test]
fn the_classic_preset_takes_its_options() {
    let network = NetworkConfig {
        ae_widths: Some(vec![24, 12]),
        nn_widths: Some(vec![10]),
        latent: Some(4),
        epochs: Some(300),
        batch_size: Some(25),
        learning_rate: Some(3e-3),
        ..NetworkConfig::default()
    };
    let config = TrainConfig { preset: Some(Preset::Classic), network, ..quick(1) };
    let trained = config.train(&study(80, 0, smooth)).unwrap();
    assert!(trained.regions[0].regression.starts_with("a 3-10-4-12-24-"), "{:?}", trained.regions);
    // The mean field scores about 0.22.
    let found = nrmse(&trained.blob, &study(100, 1, smooth));
    assert!(found < 0.03, "{found}");
}

#[test]
fn a_diverging_rate_is_lowered() {
    let (runs, test) = (study(40, 0, smooth), study(50, 1, smooth));
    for preset in [None, Some(Preset::Classic)] {
        let at = |rate| {
            let mut config = TrainConfig { preset, ..quick(150) };
            (config.network.learning_rate, config.network.ae_widths) =
                (Some(rate), Some(vec![32, 16]));
            train_with_notices(config, &runs)
        };
        for rate in [3.0, 1e30] {
            let (trained, notices) = at(rate);
            assert!(notices.contains("diverged"), "{preset:?} at {rate}: {notices}");
            let found = nrmse(&trained.unwrap(), &test);
            assert!(found < 0.12, "{preset:?} at {rate}: {found}");
        }
    }
}

#[test]
fn senseless_settings_are_refused() {
    let changes: [fn(&mut TrainConfig); 6] = [
        |config| config.network.latent = Some(0),
        |config| config.network.ae_widths = Some(vec![1 << 20]),
        |config| config.network.nn_widths = Some(Vec::new()),
        |config| config.network.batch_size = Some(0),
        |config| config.network.learning_rate = Some(f64::NAN),
        |config| config.family = Family::PodGp,
    ];
    for change in changes {
        let mut config = quick(5);
        change(&mut config);
        assert!(matches!(config.train(&study(20, 0, smooth)), Err(TrainError::Config(_))));
    }
}

#[test]
fn degenerate_fields_train() {
    let constant: fn(&[f64], f64) -> f64 = |_, place| place;
    let one_point = |x: &[f64], place| if place == 0.0 { x[0] } else { 2.0 };
    let one_run = |x: &[f64], place| if x[0] > 0.97 { place } else { 0.0 };
    for field in [constant, one_point, one_run] {
        let runs = study(50, 0, field);
        for family in [Family::Auto, Family::AeNn] {
            let trained = TrainConfig { family, ..quick(10) }.train(&runs).unwrap();
            assert!(summary(&trained.blob).expected_nrmse.is_finite());
        }
    }
}

#[test]
fn the_thread_count_does_not_change_the_blob() {
    let runs = study(60, 0, wave);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| quick(40).train(&runs).unwrap())
    });
    assert_eq!(one.blob.bytes(), three.blob.bytes());
}
