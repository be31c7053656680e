//! From a study to a blob: accuracy, honesty, budgets and repeatability.

use std::sync::LazyLock;

use nalgebra::{DMatrix, DVector};
use nirom::{
    Blob, BlobConfig, GpConfig, Grouping, KernelShape, Preset, Rank, TrainConfig, TrainError,
    Trained, Transform, spill, study::Study,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::studies::*;

static SPILL: LazyLock<[Study; 2]> =
    LazyLock::new(|| [spill::study(200, 11), spill::study(500, 12)]);
static DEFAULT: LazyLock<Blob> = LazyLock::new(|| train(&SPILL[0]));
static CLASSIC: LazyLock<Trained> = LazyLock::new(|| {
    TrainConfig { preset: Some(Preset::Classic), ..pod_gp() }.train(&SPILL[0]).unwrap()
});

fn within(flash: usize, std_dev: bool) -> TrainConfig {
    TrainConfig { blob: BlobConfig { flash: Some(flash), std_dev }, ..pod_gp() }
}

#[test]
fn the_default_model_of_spill_is_accurate_small_and_honest() {
    let (summary, (error, coverage)) = (summary(&DEFAULT), score(&DEFAULT, &SPILL[1]));
    assert!(error < 7e-4 && summary.blob_bytes <= 64 << 10, "{error} {}", summary.blob_bytes);
    assert!((0.5..2.0).contains(&(error / f64::from(summary.expected_nrmse))), "{summary:?}");
    assert!(summary.expected_nrmse <= 1.05 * summary.fitted_nrmse);
    assert!((0.9..0.985).contains(&coverage.unwrap()), "{coverage:?}");
    assert_eq!(summary.stages.iter().map(|stage| stage.bytes).sum::<usize>(), summary.blob_bytes);
}

#[test]
fn error_bars_are_wider_in_the_corners_than_at_the_runs() {
    let mean = |inputs: &DMatrix<f64>| predict(&DEFAULT, inputs)[1].mean();
    assert!(mean(&everywhere(&DEFAULT, 100)) > 2.0 * mean(SPILL[0].inputs()));
}

#[test]
fn sixteen_kilobytes_beat_the_classic_recipe() {
    let blob = within(16 << 10, false).train(&SPILL[0]).unwrap().blob;
    assert!((14 << 10..=16 << 10).contains(&blob.bytes().len()));
    let error = nrmse(&blob, &SPILL[1]);
    assert!(error < 0.5 * nrmse(&CLASSIC.blob, &SPILL[1]), "{error}");
    assert!(error < 4e-3 && error < 1.5 * f64::from(summary(&blob).expected_nrmse), "{error}");
}

#[test]
fn a_larger_budget_is_never_much_worse_and_a_tiny_one_names_the_smallest() {
    let (runs, test) = (study(random(40, 2, 1), 300, wave), study(inside(60, 2), 300, wave));
    let Err(TrainError::Budget { smallest, budget: 100 }) = within(100, true).train(&runs) else {
        panic!("100 bytes cannot hold 300 points");
    };
    let mut last = 0.2;
    for flash in [smallest, 2 * smallest, 4 * smallest, 16 * smallest] {
        let blob = within(flash, true).train(&runs).unwrap().blob;
        let error = nrmse(&blob, &test);
        assert!(
            blob.bytes().len() <= flash && error < 1.05 * last,
            "{flash}: {error} after {last}"
        );
        last = error;
    }
    assert!(last < 1e-3, "{last}");
}

#[test]
fn a_very_smooth_field_keeps_its_digits() {
    let field = |x: &[f64], s: f64| (2.0 * x[0] + 3.0 * s).sin() + s * x[0] * x[0];
    let blob = train(&study(random(50, 1, 2), 100, field));
    assert!(nrmse(&blob, &study(inside(50, 1), 100, field)) < 2e-6);
}

#[test]
fn many_inputs_compile_to_kernel_centres() {
    let field = |x: &[f64], s: f64| {
        let radius: f64 = x.iter().enumerate().map(|(j, x)| (x - 0.1 * j as f64 * s).powi(2)).sum();
        (-1.5 * radius).exp() - 0.1
    };
    let blob = train(&study(random(150, 8, 3), 40, field));
    let summary = summary(&blob);
    assert!(summary.stages.iter().any(|stage| stage.name == "kernel centres"), "{summary:?}");
    assert!(summary.expected_nrmse <= 1.06 * summary.fitted_nrmse, "{summary:?}");
    assert!(nrmse(&blob, &study(inside(200, 8), 40, field)) < 0.05);
}

#[test]
fn fine_detail_on_a_smooth_trend_survives_compiling() {
    let field = |x: &[f64], s: f64| {
        (s * x[0] * x[1] + 0.3 * x[2..].iter().sum::<f64>()).exp() + 0.1 * (22.0 * x[0] + s).sin()
    };
    let gp = GpConfig { transform: Some(Transform::None), ..GpConfig::default() };
    let trained =
        TrainConfig { gp, ..pod_gp() }.train(&study(random(150, 6, 5), 40, field)).unwrap();
    assert!(trained.regions[0].regression.contains("fine detail"), "{:?}", trained.regions);
    let (error, said) =
        (nrmse(&trained.blob, &study(inside(200, 6), 40, field)), summary(&trained.blob));
    assert!(error < 1e-3 && error < 2.0 * f64::from(said.expected_nrmse), "{error}");
}

#[test]
fn a_field_larger_than_the_sample_is_as_accurate_and_keeps_its_odd_points() {
    // Every 6,001st point has a life of its own, which the sample may well lack.
    const POINTS: usize = 70_000;
    let field = |x: &[f64], s: f64| match (s * POINTS as f64).round() as usize {
        0..700 => 3.0,
        point if point % 6001 == 0 => 0.1 * (x[0] * (point / 6001) as f64 / 3.0 - 2.0 * x[1]).cos(),
        _ => wave(x, s),
    };
    let small =
        nrmse(&train(&study(random(40, 2, 1), 500, field)), &study(inside(20, 2), 500, field));
    let blob = train(&study(random(40, 2, 1), POINTS, field));
    let (error, coverage) = score(&blob, &study(inside(20, 2), POINTS, field));
    assert!(error < 1.5 * small && coverage.unwrap() > 0.85, "{error} {small} {coverage:?}");
    let errors =
        predict(&blob, &inside(20, 2))[0].clone().cast() - values(&inside(20, 2), POINTS, field);
    let worst = (1..12).map(|odd| errors.column(6001 * odd).amax()).fold(0.0, f64::max);
    assert!(worst < 2e-3, "{worst}");
}

#[test]
fn thousands_of_runs_average_their_noise() {
    let inputs = random(2600, 2, 8);
    let noisy = values(&inputs, 30, wave) + random(2600, 30, 9).add_scalar(-0.5) * 0.02;
    let gp = GpConfig { kernel: Some(KernelShape::Rbf), regions: Some(1), ..GpConfig::default() };
    // With no budget, compression is held to the held-out error, which is mostly that noise.
    let blob = BlobConfig { flash: Some(1 << 20), std_dev: false };
    let trained =
        TrainConfig { gp, blob, ..pod_gp() }.train(&Study::from_matrices(inputs, noisy).unwrap());
    // The noise alone has an NRMSE of 5e-3, and the 400 searched runs would leave 1e-3.
    let error = nrmse(&trained.unwrap().blob, &study(inside(100, 2), 30, wave));
    assert!(error < 7e-4, "{error}");
}

#[test]
fn any_number_of_threads_gives_the_same_blob() {
    let runs = spill::study(60, 5);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| TrainConfig::default().train(&runs).unwrap().blob)
    });
    assert!(one == three);
}

#[test]
fn settings_override_the_search() {
    let positive = |x: &[f64], s: f64| 2.0 + wave(x, s);
    let (runs, test) = (study(random(40, 2, 1), 30, positive), study(inside(40, 2), 30, positive));
    let gp = GpConfig {
        rank: Rank::Count(6),
        kernel: Some(KernelShape::Matern32),
        transform: Some(Transform::Sqrt),
        grouping: Grouping::PerMode,
        regions: None,
    };
    let trained = TrainConfig { gp, ..pod_gp() }.train(&runs).unwrap();
    let [region] = &trained.regions[..] else { panic!("a rank set by hand means one region") };
    assert_eq!((region.modes, region.transform), (6, Transform::Sqrt));
    assert!(
        region.regression.starts_with("6 groups, each with its own Matern 3/2"),
        "{}",
        region.regression
    );
    assert!(nrmse(&trained.blob, &test) < 1e-2);

    let gp = GpConfig { transform: Some(Transform::Log), ..GpConfig::default() };
    let refusal = TrainConfig { gp, ..pod_gp() }.train(&study(random(9, 2, 6), 30, wave));
    assert!(refusal.unwrap_err().to_string().contains("does not suit point"));
}

#[test]
fn the_classic_recipe_reproduces_its_published_scores() {
    let trained = &*CLASSIC;
    assert!((17..=21).contains(&trained.regions[0].modes), "{:?}", trained.regions);
    assert!((5e-3..1.1e-2).contains(&nrmse(&trained.blob, &SPILL[1])));
}

/// With one mode, `Var = scale² (1 − kᵀ K⁻¹ k)`. The test finds the most likely length scale and
/// noise on its own, on a grid, and works the textbook formulas with nalgebra.
#[test]
fn the_classic_mean_and_variance_match_the_textbook() {
    const RUNS: usize = 12;
    let x = DVector::from_fn(RUNS, |run, _| run as f64 / (RUNS - 1) as f64);
    let z = x.map(|x| (7.0 * x).sin())
        + DVector::from_column_slice(random(RUNS, 1, 8).as_slice()) * 0.3;
    let kernel = |a: f64, b: f64, length: f64| (-0.5 * ((a - b) / length).powi(2)).exp();
    let fit = |length: f64, noise: f64| {
        let matrix = DMatrix::from_fn(RUNS, RUNS, |i, j| {
            kernel(x[i], x[j], length) + noise * f64::from(i == j)
        });
        let inverse = matrix.clone().try_inverse().unwrap();
        let mean = (&inverse * &z).sum() / inverse.sum();
        let variance = z.add_scalar(-mean).dot(&(&inverse * z.add_scalar(-mean))) / RUNS as f64;
        (matrix.determinant().ln() + RUNS as f64 * variance.ln(), length, inverse, mean, variance)
    };
    let grid =
        (0..10_000).map(|k| fit(0.1 * 1.015_f64.powi(k / 100), 1e-3 * 1.05_f64.powi(k % 100)));
    let (_, length, inverse, mean, variance) = grid.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();

    let fields = DMatrix::from_fn(RUNS, 2, |run, point| [z[run], 5.0 - 3.0 * z[run]][point]);
    let runs =
        Study::from_matrices(DMatrix::from_column_slice(RUNS, 1, x.as_slice()), fields).unwrap();
    let config = TrainConfig { preset: Some(Preset::Classic), ..within(1 << 20, true) };
    let at = DMatrix::from_column_slice(4, 1, &[0.0, 0.37, 0.5, 0.96]);
    let [field, std_dev] = predict(&config.train(&runs).unwrap().blob, &at);
    for row in 0..at.nrows() {
        let k = x.map(|x| kernel(x, at[row], length));
        let expected = mean + k.dot(&(&inverse * z.add_scalar(-mean)));
        let deviation = (variance * (1.0 - k.dot(&(&inverse * &k)))).sqrt();
        assert!((f64::from(field[(row, 0)]) - expected).abs() < 0.03, "{field} {expected}");
        assert!(
            (f64::from(std_dev[(row, 0)]) / deviation - 1.0).abs() < 0.03,
            "{std_dev} {deviation}"
        );
        assert!((std_dev[(row, 1)] / std_dev[(row, 0)] - 3.0).abs() < 1e-4);
    }
}

/// Whatever the study, the blob is finite everywhere, keeps its budget, and reproduces the
/// training runs about as well as it says.
#[test]
fn random_studies_give_sound_models() {
    for seed in 0..100 {
        let mut draw = ChaCha8Rng::seed_from_u64(seed);
        let [runs, inputs, points] = [2..45, 1..7, 1..60].map(|range| draw.random_range(range));
        let [input_scale, scale] =
            [12.0, 20.0].map(|decades| 10_f64.powf(draw.random_range(-decades..decades)));
        let (offset, pace) =
            ([0.0, 2.0, 300.0][draw.random_range(0..3)], draw.random_range(0.5..6.0));
        let (kind, skew) = (draw.random_range(0..5), draw.random_range(1..5));
        let field = |x: &[f64], s: f64| {
            let t =
                x.iter().zip(1..).map(|(x, j)| x / input_scale / f64::from(j)).sum::<f64>() * pace;
            let shapes = [
                (t + 4.0 * s).sin(),
                (-4.0 * t * s).exp(),
                t * s,
                (t - 3.0 * s).signum(),
                (1e4 * (t + s)).sin(),
            ];
            scale * (offset + shapes[kind])
        };
        let study =
            study(random(runs, inputs, seed).map(|u| u.powi(skew) * input_scale), points, field);
        let mut flash = draw.random_bool(0.3).then(|| draw.random_range(1500..5000));
        let config = TrainConfig { blob: BlobConfig { flash, std_dev: true }, ..pod_gp() };
        let blob = match config.train(&study) {
            // The budget that the refusal names must do.
            Err(TrainError::Budget { budget, smallest }) if smallest > budget => {
                flash = Some(smallest);
                within(smallest, true).train(&study)
            }
            trained => trained,
        };
        let blob = blob.unwrap_or_else(|error| panic!("seed {seed}: {error}")).blob;
        assert!(blob.bytes().len() <= flash.unwrap_or(usize::MAX), "seed {seed}");
        let [fields, std_devs] = predict(&blob, &everywhere(&blob, 50));
        assert!(fields.iter().all(|y| y.is_finite()), "seed {seed}");
        assert!(std_devs.iter().all(|s| s.is_finite() && *s >= 0.0), "seed {seed}");

        let truth = study.values().read(0..runs, 0..points).unwrap();
        let errors = predict(&blob, study.inputs())[0].clone().cast::<f64>() - &truth;
        let range = truth.column_iter().map(|point| point.max() - point.min()).fold(0.0, f64::max);
        let allowed = 3.0 * f64::from(summary(&blob).expected_nrmse) * range + 2e-7 * truth.amax();
        assert!(errors.abs().mean() <= allowed, "seed {seed}: {} {allowed}", errors.abs().mean());
    }
}
