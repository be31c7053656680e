//! A model's word: its printed error, its error bars, and the inputs that it accepts.

use nalgebra::DMatrix;
use nirom::{
    Blob, BlobConfig, DataConfig, Outliers, TrainConfig, TrainError,
    runtime::PredictError,
    study::{RunOrigin, Study},
};
use nirom_harness::calibration::{DESIGNS, FIELDS, Totals, measure};

use crate::studies::*;

const POINTS: usize = 40;

fn check(blob: &Blob, inputs: &[f32]) -> Result<(), PredictError> {
    blob.load().unwrap().check(inputs)
}

fn smooth(x: &[f64], s: f64) -> f64 {
    wave(x, s) + s * x[2] * x[0]
}

#[test]
fn claims_hold_on_every_kind_of_design() {
    let pairs =
        (0..2 * DESIGNS.len()).map(|pair| (pair, &DESIGNS[pair / 2], FIELDS[pair % FIELDS.len()]));
    let outcomes =
        pairs.map(|(seed, design, field)| measure(&pod_gp(), design, field, seed as u64).unwrap());
    let totals = Totals::of(&Vec::from_iter(outcomes));
    assert!(totals.within_three >= 0.93 && totals.ratios[2] <= 10.0, "{totals:?}");
    assert!(
        (0.4..1.5).contains(&totals.ratios[1]) && (0.3..3.0).contains(&totals.largest_ratios[1]),
        "{totals:?}"
    );
    assert!(
        totals.covering >= 0.9 && totals.coverages[0] >= 0.6 && totals.coverages[1] < 0.99,
        "{totals:?}"
    );
    assert!(totals.least_accepted >= 0.93, "{totals:?}");
}

#[test]
fn folds_hold_out_whole_simulations() {
    let simulations = random(15, 2, 1);
    let steps = DMatrix::from_fn(150, 3, |run, j| {
        if j < 2 { simulations[(run / 10, j)] } else { (run % 10) as f64 / 9.0 }
    });
    let runs = study(steps, POINTS, smooth);
    let (folds, measured) = (
        pod_gp().cross_validate(&runs, 5).unwrap(),
        nrmse(
            &train(&runs),
            &study(inside(100, 3) * 0.7 + DMatrix::repeat(100, 3, 0.15), POINTS, smooth),
        ),
    );
    assert!(
        folds.errors.nrmse > measured && folds.runs % 10 == 0,
        "{} {measured}",
        folds.errors.nrmse
    );
}

#[test]
fn a_mixture_is_accepted_on_its_plane_and_clamped_onto_it() {
    let shares =
        |raw: DMatrix<f64>| raw.map_with_location(|run, _, part| part / raw.row(run).sum());
    let blob = train(&study(shares(random(50, 3, 1)), POINTS, smooth));
    assert!(summary(&blob).has_support && check(&blob, &[0.3, 0.3, 0.4]).is_ok());
    assert!(matches!(check(&blob, &[0.3, 0.3, 0.43]), Err(PredictError::Unsupported)));
    let mut near = [0.3, 0.3, 0.43];
    blob.load().unwrap().clamp(&mut near);
    assert!((near[0] - 0.29).abs() < 0.01 && (near[2] - 0.42).abs() < 0.01, "{near:?}");
    for row in random(200, 3, 2).cast::<f32>().row_iter() {
        let mut inputs = Vec::from_iter(row.iter().map(|u| 3.0 * u - 1.0));
        blob.load().unwrap().clamp(&mut inputs);
        assert_eq!(check(&blob, &inputs), Ok(()));
    }
}

#[test]
fn a_hypercube_keeps_its_corners() {
    for (seed, runs) in (0..).zip([12, 20, 30, 60, 100]) {
        let bounds = ["a=0:1", "b=1:30:log", "c=-5:5"].map(|text| text.parse().unwrap());
        let inputs = nirom::plan::sample(&bounds, runs, seed).unwrap();
        let summary = summary(&train(&study(inputs, 3, |x, s| x[0] * s + x[1].ln() + x[2].sin())));
        assert!(!summary.has_support, "{runs} runs");
    }
}

#[test]
fn many_correlated_inputs_with_long_tails_are_accepted_and_followed() {
    // A load curve at 60 places: the square of a random sum of six waves.
    let loads = |runs: usize, seed: u64| {
        let weights =
            (0..4).map(|k| random(runs, 6, seed + k).add_scalar(-0.5)).sum::<DMatrix<f64>>();
        (weights
            * DMatrix::from_fn(6, 60, |k, at| ((k + 1) as f64 * at as f64 / 19.0 + k as f64).sin()))
        .map(|z| z * z - 1.0)
    };
    let sag = |x: &[f64], s: f64| {
        x.iter().zip(0..).map(|(load, at)| load * (-(s - f64::from(at) / 60.0).abs()).exp()).sum()
    };
    let blob = train(&study(loads(70, 0), POINTS, sag));
    let result = nirom::VerifyConfig::default()
        .verify(&[blob.load().unwrap()], &study(loads(100, 9), POINTS, sag))
        .unwrap()
        .remove(0);
    assert!(
        result.runs >= 90 && result.errors.nrmse < 1e-4,
        "{} {}",
        result.runs,
        result.errors.nrmse
    );
}

#[test]
fn no_accepted_input_gives_a_frozen_answer() {
    // The runs are even, so only the fit finds that the field is steep near the low end.
    let cooling = |x: &[f64], s: f64| (1.0 + s + x[1]) / (0.04 + x[0]);
    let blob = train(&study(random(50, 2, 1), POINTS, cooling));
    let low = f64::from(summary(&blob).inputs[0].valid[0]);
    let at = DMatrix::from_fn(2, 2, |row, j| if j == 0 { low + 1e-3 * row as f64 } else { 0.5 });
    let (found, truth) =
        (predict(&blob, &at)[0].clone().cast::<f64>(), values(&at, POINTS, cooling));
    let slope = (found[0] - found[1]) / (truth[0] - truth[1]);
    assert!((0.5..2.0).contains(&slope), "{slope}");
}

#[test]
fn a_resonance_has_no_spike_in_the_corners() {
    let response = |x: &[f64], s: f64| {
        let ratio = s / (0.35 + 0.4 * x[0]);
        (2.0 - x[2]) / (1.0 - ratio * ratio).hypot((0.05 + 0.2 * x[1]) * ratio)
    };
    for seed in 0..3 {
        let blob = train(&study(random(100, 3, seed), POINTS, response));
        let at = everywhere(&blob, 2000);
        let (found, truth) = (predict(&blob, &at)[0].max(), values(&at, POINTS, response).max());
        assert!(f64::from(found) < 2.0 * truth, "seed {seed}: {found} against {truth}");
    }
}

#[test]
fn a_small_hot_spot_is_kept() {
    // Three points of 30,000 follow an input that no other point does, and vary less than the rest.
    let plate = |x: &[f64], s: f64| {
        let is_chip = (12_345..12_348).contains(&((s * 30_000.0).round() as usize));
        300.0
            + 40.0 * x[0] * (3.0 * s + x[1]).sin()
            + 10.0 * f64::from(is_chip) * (4.0 * x[2]).sin()
    };
    let (blob, at) = (train(&study(random(50, 3, 1), 30_000, plate)), inside(30, 3));
    let largest = (predict(&blob, &at)[0].clone().cast() - values(&at, 30_000, plate)).amax();
    assert!(
        largest < 0.2 && largest < 3.0 * f64::from(summary(&blob).fields[0].largest_error.unwrap()),
        "{largest}"
    );
}

#[test]
fn the_rounding_of_an_input_is_in_the_claim_and_the_bars() {
    let timed = |unit: DMatrix<f64>| {
        let fields = values(&unit, POINTS, wave);
        Study::from_matrices(
            unit.map_with_location(|_, j, u| if j == 0 { 4e8 + 1500.0 * u } else { u }),
            fields,
        )
        .unwrap()
    };
    let blob = train(&timed(random(50, 2, 1)));
    let (error, coverage) = score(&blob, &timed(inside(200, 2)));
    let ratio = error / f64::from(summary(&blob).expected_nrmse);
    assert!(
        error > 1e-3 && (0.5..2.0).contains(&ratio) && coverage.unwrap() > 0.85,
        "{error} {ratio} {coverage:?}"
    );
}

fn with(outliers: Outliers) -> TrainConfig {
    TrainConfig { data: DataConfig { outliers, ..DataConfig::default() }, ..pod_gp() }
}

#[test]
fn failed_runs_are_refused_by_name_or_left_out() {
    let (inputs, warm) = (random(50, 3, 1), |x: &[f64], s: f64| 290.0 + 15.0 * smooth(x, s));
    type Damage = fn(usize, usize, f64) -> f64;
    let damages: [(Damage, &[usize]); 4] = [
        (|run, point, y| if (run, point) == (6, 9) { -999.0 } else { y }, &[7]),
        (|run, point, y| if (run, point) == (6, 9) { 3.1e20 } else { y }, &[7]),
        (|run, _, y| if run % 15 == 9 { 0.0 } else { y }, &[10, 25, 40]),
        (|run, _, y| if run == 6 { 100.0 * y } else { y }, &[7]),
    ];
    let origins = Vec::from_iter(
        (1..=50).map(|number| RunOrigin { number, file: Some(format!("case{number}.csv")) }),
    );
    for (damage, numbers) in damages {
        let fields = values(&inputs, POINTS, warm).map_with_location(damage);
        let runs = Study::from_matrices(inputs.clone(), fields)
            .unwrap()
            .with_origins(origins.clone())
            .unwrap();
        let Err(TrainError::Outliers(named)) = pod_gp().train(&runs) else {
            panic!("{numbers:?} passed")
        };
        assert_eq!(named.len(), numbers.len(), "{named:?}");
        for (text, number) in named.iter().zip(numbers) {
            assert!(text.starts_with(&format!("run {number} (case{number}.csv) has")), "{text}");
        }
        let dropped = with(Outliers::Drop).train(&runs).unwrap().blob;
        assert_eq!(summary(&dropped).runs as usize, 50 - numbers.len());
        assert!(nrmse(&dropped, &study(inside(50, 3), POINTS, warm)) < 5e-3);
        assert_eq!(summary(&with(Outliers::Keep).train(&runs).unwrap().blob).runs, 50);
    }
}

#[test]
fn resonances_heavy_tails_and_regimes_are_not_outliers() {
    let fields: [fn(&[f64], f64) -> f64; 4] = [
        |x, _| 1.0 / (x[0] - x[1]).hypot(0.002),
        |x, s| (14.0 * x[0] * x[1] + s).exp(),
        |x, s| 300.0 + x[2] * s + 900.0 * f64::from(x[0] + x[1] > 1.65),
        |x, s| if x[0] < 0.06 { 0.0 } else { 1500.0 + 40.0 * x[1] * s },
    ];
    let quick = TrainConfig {
        preset: Some(nirom::Preset::Classic),
        gp: nirom::GpConfig { rank: nirom::Rank::Count(1), ..Default::default() },
        ..pod_gp()
    };
    for (seed, field) in (0..40).zip(fields.iter().cycle()) {
        // With the first input stratified, a regime at its end has several runs. One alone could have failed.
        let inputs = random(60, 3, seed)
            .map_with_location(|run, j, u| if j == 0 { (run as f64 + u) / 60.0 } else { u });
        let fitted = quick.fit(&study(inputs, 4, field));
        assert!(fitted.is_ok(), "seed {seed}: {fitted:?}");
    }
}

#[test]
fn a_field_keeps_to_the_limits_that_it_rests_on_or_is_given() {
    let fraction =
        |x: &[f64], s: f64| (0.5 + 5.0 * (s - 0.2 - 0.5 * x[0]) * (0.5 + x[1])).clamp(0.0, 1.0);
    let blob = train(&study(random(40, 2, 1), POINTS, fraction));
    let [fields, std_devs] = predict(&blob, &everywhere(&blob, 300));
    assert_eq!((fields.min(), fields.max()), (0.0, 1.0));
    assert!(std_devs.max() <= 1.0 && summary(&blob).fields[0].limits == [Some(0.0), Some(1.0)]);

    // These runs reach zero only because the design ends there.
    let loaded = DMatrix::from_fn(25, 2, |run, j| [run % 5, run / 5][j] as f64 / 4.0);
    let runs = study(loaded, POINTS, |x, s| x[0] * (1.0 + s * x[1]));
    assert_eq!(summary(&train(&runs)).fields[0].limits, [None, None]);
    let limited = |text: &str| {
        let data = DataConfig { limits: vec![text.parse()?], ..DataConfig::default() };
        TrainConfig { data, ..pod_gp() }.train(&runs)
    };
    let blob = limited("y=0:").unwrap().blob;
    assert_eq!(predict(&blob, &everywhere(&blob, 100))[0].min(), 0.0);
    for (text, cause) in [("y=0:1", "runs span"), ("z=0:9", "no field"), ("y=0", "NAME=LOW:HIGH")] {
        assert!(limited(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn neither_round_off_nor_a_steep_decay_is_taken_for_a_limit() {
    let inputs = random(30, 2, 1);
    let fields: [fn(&[f64], f64) -> f64; 2] = [
        |x, _| f64::from(1.0 - f32::EPSILON * if x[0] < x[1] { 1.0 } else { 0.5 }),
        |x, _| 0.1 + 0.02 * x[1] + 300.0 * (-25.0 * x[0]).exp(),
    ];
    for field in fields {
        assert_eq!(summary(&train(&study(inputs.clone(), 1, field))).fields[0].limits[0], None);
    }
}

#[test]
fn one_faint_point_among_many_is_modelled_on_its_own_scale() {
    const FAINT: usize = 23_456;
    let field = |x: &[f64], s: f64| {
        if (s * 4e4).round() as usize == FAINT { 1e-7 * (5.0 * x[2]).sin() } else { wave(x, s) }
    };
    let (blob, at) = (train(&study(random(50, 3, 1), 40_000, field)), inside(20, 3));
    let errors = predict(&blob, &at)[0].clone().cast() - values(&at, 40_000, field);
    assert!(errors.column(FAINT).amax() < 1e-9, "{}", errors.column(FAINT).amax());
}

#[test]
fn the_run_that_is_predicted_worst_is_named() {
    let inputs = random(40, 2, 1);
    let fields =
        values(&inputs, POINTS, wave).map_with_location(|run, _, y| y + 0.3 * f64::from(run == 17));
    let summary = summary(&train(&Study::from_matrices(inputs, fields).unwrap()));
    // Its neighbours are predicted from it, and so may be off by more.
    let worst = &summary.fields[0].worst_runs;
    assert!(
        worst.iter().any(|own| own.run == 18 && (0.2..0.45).contains(&own.largest_error)),
        "{worst:?}"
    );
}

#[test]
fn one_fit_predicts_in_f64_and_compiles_to_what_training_gives() {
    let (runs, at) = (study(random(40, 2, 1), POINTS, wave), inside(50, 2));
    let (rom, _) = pod_gp().fit(&runs).unwrap();
    assert!((rom.predict(&at).unwrap() - values(&at, POINTS, wave)).amax() < 5e-3);
    assert_eq!(rom.compile(&BlobConfig::default()).unwrap(), train(&runs));
    assert!(matches!(
        rom.predict(&inside(1, 3)),
        Err(TrainError::InputCount { needed: 2, given: 3 })
    ));
    assert!(matches!(rom.predict(&(&at * 2.0)), Err(TrainError::NotAccepted { .. })));
}

#[test]
fn training_stops_at_whichever_step_it_is_cancelled() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    let runs = study(random(60, 2, 1), POINTS, wave);
    for last in [0, 2, 5, 12, 20, 30] {
        let (mut config, events) = (TrainConfig::default(), AtomicUsize::new(0));
        let cancel = config.cancel.clone();
        config.progress = nirom::Progress::new(move |_| {
            if events.fetch_add(1, Relaxed) == last {
                cancel.cancel();
            }
        });
        assert!(matches!(config.train(&runs), Err(TrainError::Cancelled)), "at event {last}");
    }
}
