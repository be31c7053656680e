//! Studies that break naive surrogate models.

use std::sync::Arc;

use nalgebra::DMatrix;
use nirom::{
    GpConfig, Rank, TrainConfig, TrainError,
    study::{Field, Study},
};

use crate::studies::*;

const POINTS: usize = 40;

/// The error on fresh runs, with the inputs and the field each passed through a map.
fn error_with(input: impl Fn(usize, f64) -> f64, output: impl Fn(f64) -> f64) -> f64 {
    let mapped = |unit: DMatrix<f64>| {
        let fields = values(&unit, POINTS, |x, s| output(wave(x, s)));
        Study::from_matrices(unit.map_with_location(|_, j, u| input(j, u)), fields).unwrap()
    };
    nrmse(&train(&mapped(random(40, 2, 1))), &mapped(inside(100, 2)))
}

fn lattice(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows * columns, 2, |run, j| {
        [(run / columns) as f64 / (rows - 1) as f64, (run % columns) as f64 / (columns - 1) as f64]
            [j]
    })
}

fn plain_error() -> f64 {
    error_with(|_, u| u, |y| y)
}

#[test]
fn replicates_change_neither_the_error_nor_the_printed_one() {
    let (once, test) = (random(40, 2, 1), study(inside(100, 2), POINTS, wave));
    let single = train(&study(once.clone(), POINTS, wave));
    for gap in [0.0, 1e-11] {
        let thrice =
            DMatrix::from_fn(120, 2, |run, j| once[(run % 40, j)] + gap * (run / 40) as f64);
        let (blob, notices) = train_with_notices(pod_gp(), &study(thrice, POINTS, wave));
        let blob = blob.unwrap();
        assert!(notices.contains("80 runs repeat"), "{notices}");
        assert!(nrmse(&blob, &test) < 1.3 * nrmse(&single, &test));
        assert!(summary(&blob).expected_nrmse > 0.7 * summary(&single).expected_nrmse);
    }
}

#[test]
fn the_same_inputs_with_different_fields_are_noise() {
    let inputs = random(40, 2, 1).select_rows(&(0..80).map(|run| run % 40).collect::<Vec<_>>());
    let noisy = values(&inputs, POINTS, wave) + random(80, POINTS, 2).add_scalar(-0.5) * 0.1;
    let (blob, notices) =
        train_with_notices(pod_gp(), &Study::from_matrices(inputs, noisy).unwrap());
    assert!(notices.contains("runs 1 and 41 have the same inputs") && notices.contains("noise"));
    // The model is nearer the truth than the mean of two runs, whose noise is 0.1 / √24.
    let test = inside(100, 2);
    let errors = predict(&blob.unwrap(), &test)[0].clone().cast() - values(&test, POINTS, wave);
    let rmse = errors.norm() / (errors.len() as f64).sqrt();
    assert!(rmse < 0.1 / 24_f64.sqrt(), "{rmse}");
}

#[test]
fn a_denser_lattice_is_never_much_worse() {
    let test = study(inside(100, 2), POINTS, wave);
    let mut best = 1e-2;
    for [rows, columns] in [[6, 6], [10, 10], [20, 15], [32, 25]] {
        let error = nrmse(&train(&study(lattice(rows, columns), POINTS, wave)), &test);
        assert!(error < 2.0 * best, "{rows} x {columns}: {error} after {best}");
        best = error.min(best);
    }
    assert!(best < 1e-5, "{best}");
}

#[test]
fn a_coarse_grid_is_sound_and_honest_between_its_levels() {
    let bump =
        |x: &[f64], s: f64| (-(s - x[1]).powi(2) / (0.08 + 0.4 * x[0])).exp() / (0.2 + x[0]).sqrt();
    let test = study(inside(100, 2), POINTS, bump);
    for [rows, columns] in [[12, 4], [4, 12], [5, 5]] {
        let blob = TrainConfig::default()
            .train(&study(lattice(rows, columns), POINTS, bump))
            .unwrap()
            .blob;
        let (error, coverage) = score(&blob, &test);
        assert!(
            error < 0.03 && error < f64::from(summary(&blob).expected_nrmse),
            "{rows} x {columns}: {error}"
        );
        assert!(coverage.unwrap() > 0.9, "{rows} x {columns}: {coverage:?}");
    }
}

#[test]
fn two_levels_of_each_input_do_not_pass_for_an_exact_model() {
    let load = |x: &[f64], s: f64| (1.0 + x[0]) * (1.0 + x[1] * s) / (0.3 + x[2] + x[3]).powi(2);
    let corners = DMatrix::from_fn(16, 4, |run, input| (run >> input & 1) as f64);
    let blob = TrainConfig::default().train(&study(corners, POINTS, load)).unwrap().blob;
    let (error, coverage) = score(&blob, &study(inside(100, 4), POINTS, load));
    let expected = f64::from(summary(&blob).expected_nrmse);
    assert!(error < 2.0 * expected && coverage.unwrap() > 0.8, "{error} {expected} {coverage:?}");
}

#[test]
fn a_grid_ranks_the_families_on_whole_levels_and_follows_a_slanting_kink() {
    let yielding = |x: &[f64], s: f64| {
        let stress = (1.0 + 3.0 * x[0]) * (1.0 + 0.5 * (-8.0 * s).exp());
        (stress - 2.0 - 1.5 * x[1]).max(0.0) / (1.0 + 19.0 * x[2])
    };
    let levels = |run: usize, input: usize| (run / 5_usize.pow(input as u32) % 5) as f64 / 4.0;
    let runs = study(DMatrix::from_fn(125, 3, levels), POINTS, yielding);
    let test = study(inside(200, 3), POINTS, yielding);
    let trained = TrainConfig::default().train(&runs).unwrap();
    // One level of each input and a second of the first, less the runs that they share.
    assert_eq!(trained.ranking[0].held_out_runs, 25 + 20 + 16 + 16);
    let (error, coverage) = score(&trained.blob, &test);
    assert!(error < 6e-3 && coverage.unwrap() > 0.85, "{error} {coverage:?}");
}

#[test]
fn an_input_over_decades_is_valid_only_where_the_model_follows_it() {
    for sign in [1.0, -1.0] {
        let loads = DMatrix::from_fn(21, 1, |run, _| sign * 10_f64.powf(2.0 + run as f64 / 10.0));
        let sag = |x: &[f64], s: f64| (1.0 + s) * x[0].abs().ln();
        let blob = train(&study(loads, POINTS, sag));
        let mut ends = summary(&blob).inputs[0].valid.map(|end| end.abs());
        ends.sort_by(f32::total_cmp);
        assert!((50.0..80.0).contains(&ends[0]) && ends[1] == 10_495.0, "{ends:?}");
        let edge = DMatrix::from_element(1, 1, sign * f64::from(ends[0]));
        let error = predict(&blob, &edge)[0][0] - ends[0].ln();
        assert!(error.abs() < 0.05, "{error}");
    }
}

#[test]
fn error_bars_cover_rounding_at_an_integer_input() {
    let mode = |x: &[f64], s: f64| (1.0 + x[1]) * (3.0 * x[0] * s).sin() * (-0.5 * x[2] * s).exp();
    let whole = |unit: DMatrix<f64>| {
        unit.map_with_location(|_, input, u| if input == 0 { (1.0 + 5.0 * u).floor() } else { u })
    };
    let blob = train(&study(whole(random(75, 3, 1)), POINTS, mode));
    let (error, coverage) = score(&blob, &study(whole(inside(200, 3)), POINTS, mode));
    assert!(error < 1e-4 && coverage.unwrap() > 0.85, "{error} {coverage:?}");
}

#[test]
fn close_pairs_do_not_lower_the_printed_error() {
    let pairs = random(40, 2, 1).select_rows(&Vec::from_iter((0..80).map(|run| run % 40)))
        + random(80, 2, 2) * 2e-3;
    let blob = train(&study(pairs, POINTS, wave));
    let (error, coverage) = score(&blob, &study(inside(100, 2), POINTS, wave));
    assert!(
        error < 2.0 * f64::from(summary(&blob).expected_nrmse) && coverage.unwrap() > 0.8,
        "{error} {coverage:?}"
    );
}

#[test]
fn a_rough_or_far_larger_neighbour_does_not_spoil_a_smooth_field() {
    let (runs, test) = (random(40, 2, 1), inside(100, 2));
    let smooth = |x: &[f64], s: f64| wave(x, 2.0 * s);
    let error_beside = |other: &dyn Fn(&[f64], f64) -> f64, shapes: &[usize]| {
        let both =
            values(&runs, 2 * POINTS, |x, s| if s < 0.5 { smooth(x, s) } else { other(x, s) });
        let fields = shapes
            .iter()
            .zip(["a", "b"])
            .map(|(&points, name)| Field { name: name.into(), shape: vec![points] });
        let study = Study::new(
            vec!["u".into(), "v".into()],
            runs.clone(),
            fields.collect(),
            Arc::new(both),
        );
        let predicted = predict(&train(&study.unwrap()), &test)[0].columns(0, POINTS).into_owned();
        (predicted.cast() - values(&test, POINTS, wave)).norm()
    };
    let alone = error_beside(&|_, _| 1.0, &[POINTS, POINTS]);
    let beside_a_step = error_beside(&|x, s| f64::from(2.0 * s - 1.0 < x[0]), &[POINTS, POINTS]);
    let in_one_matrix = error_beside(&|x, s| 1e9 * (x[0] + s * x[1]), &[2 * POINTS]);
    assert!(
        beside_a_step < 2.0 * alone && in_one_matrix < 2.0 * alone,
        "{alone} {beside_a_step} {in_one_matrix}"
    );
}

#[test]
fn constant_inputs_are_ignored_and_constant_points_are_exact() {
    let field = |x: &[f64], s: f64| match (s * 100.0).round() as usize {
        0..50 => 14.62,
        50..53 => s,
        _ => wave(&x[1..], s),
    };
    let test = inside(50, 2).insert_column(0, 0.1);
    let blob = train(&study(random(40, 2, 1).insert_column(0, 0.1), 100, field));
    let [fields, std_devs] = predict(&blob, &test);
    assert_eq!(fields.columns(0, 53), values(&test, 100, field).cast::<f32>().columns(0, 53));
    assert_eq!(std_devs.columns(0, 53).amax(), 0.0);
    assert!(nrmse(&blob, &study(test, 100, field)) < 2e-3);
    let (model, mut scratch) = (blob.load().unwrap(), [0.0; 2000]);
    assert!(model.predict(&[0.11, 0.5, 0.5], &mut scratch).is_err());
}

#[test]
fn a_field_that_never_changes_comes_back_exactly() {
    for config in [pod_gp(), TrainConfig::default()] {
        let blob = config.train(&study(random(60, 2, 1), 3, |_, s| 14.62 - s)).unwrap().blob;
        let [fields, std_devs] = predict(&blob, &inside(2, 2));
        assert_eq!(fields, values(&inside(2, 2), 3, |_, s| 14.62 - s).cast::<f32>());
        assert_eq!(std_devs.amax(), 0.0);
    }
}

#[test]
fn inputs_need_no_scaling() {
    let plain = plain_error();
    assert!(plain < 1e-3, "{plain}");
    let far_apart = error_with(|j, u| [1e-9, 2e11][j] * (1.0 + u), |y| y);
    let decades = |sign: f64, count: f64| {
        error_with(|j, u| if j == 0 { sign * 10_f64.powf(count * (u - 0.5)) } else { u }, |y| y)
    };
    let six = [decades(1.0, 6.0), decades(-1.0, 6.0)];
    assert!(
        far_apart < 1.5 * plain && six.iter().all(|&error| error < 2.0 * plain),
        "{far_apart} {six:?} {plain}"
    );
    let many = [decades(1.0, 12.0), decades(-1.0, 14.0)];
    assert!(many.iter().all(|&error| error < 1e-3), "{many:?}");
}

#[test]
fn fields_need_no_scaling() {
    let plain = plain_error();
    for scale in [1e-22, 1e25] {
        assert!(error_with(|_, u| u, |y| scale * y) < 1.5 * plain, "{scale}");
        assert!(error_with(|_, u| u, |y| scale * y.exp()) < 3.0 * plain, "{scale}");
    }
    // Near 101,325 an f32 has steps of 2⁻⁷, which alone errs by 2.3e-3 on a range of about 1.5.
    assert!(error_with(|_, u| u, |y| 101_325.0 + y) < 2.5e-3);
}

#[test]
fn values_that_f32_cannot_hold_are_refused() {
    let refusal = |inputs: DMatrix<f64>, output: fn(f64) -> f64| {
        let fields = values(&random(10, 2, 1), POINTS, wave).map(output);
        pod_gp().train(&Study::from_matrices(inputs, fields).unwrap()).unwrap_err().to_string()
    };
    assert!(refusal(random(10, 2, 1), |y| 1e-50 * y).contains("other units"));
    assert!(refusal(random(10, 2, 1), |y| 1e38 * y).contains("other units"));
    assert!(refusal(random(10, 2, 1), |y| 1e9 + y).contains("subtract that offset"));
    assert!(refusal(random(10, 2, 1).add_scalar(1e9), |y| y).contains("\"x0\" does not fit"));
}

#[test]
fn a_positive_field_stays_finite_and_near_its_range() {
    let field = |x: &[f64], s: f64| (-30.0 * s / (0.02 + x[0]).sqrt() * x[1]).exp() / (0.01 + x[0]);
    let runs = study(random(60, 2, 3), POINTS, field);
    let blob = train(&runs);
    let largest = runs.values().read(0..60, 0..POINTS).unwrap().max() as f32;
    let [fields, std_devs] = predict(&blob, &everywhere(&blob, 500));
    assert!(fields.iter().all(|y| y.abs() < 30.0 * largest), "{} {largest}", fields.amax());
    assert!(std_devs.iter().all(|s| s.is_finite()));
}

#[test]
fn the_smallest_studies_work() {
    let line = |x: &[f64], _| 2.0 * x[0] + 1.0;
    let blob = train(&study(DMatrix::from_column_slice(3, 1, &[0.0, 0.4, 1.0]), 1, line));
    assert!((predict(&blob, &DMatrix::from_element(1, 1, 0.7))[0][0] - 2.4).abs() < 0.1);

    let four = study(random(4, 3, 1), POINTS, |x, s| (9.0 * x[0] + 7.0 * s * x[1] - x[2]).sin());
    assert!(nrmse(&train(&four), &four) < 0.05);

    let gp = GpConfig { rank: Rank::Count(50), ..GpConfig::default() };
    let (blob, notices) =
        train_with_notices(TrainConfig { gp, ..pod_gp() }, &study(random(5, 2, 1), POINTS, wave));
    assert!(blob.is_ok() && notices.contains("50 modes were asked for, but the runs hold only 4"));

    let alike = study(DMatrix::from_element(4, 2, 0.5), POINTS, wave);
    assert!(matches!(pod_gp().train(&alike), Err(TrainError::TooFewRuns { distinct: 1 })));
}

#[test]
fn the_deviation_at_a_training_run_is_finite_and_not_negative() {
    let runs = study(random(30, 2, 1), POINTS, wave);
    for preset in [None, Some(nirom::Preset::Classic)] {
        let blob = TrainConfig { preset, ..pod_gp() }.train(&runs).unwrap().blob;
        assert!(predict(&blob, runs.inputs())[1].iter().all(|s| (0.0..0.05).contains(s)));
    }
}
