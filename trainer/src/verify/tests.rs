//! The streamed measures against their definitions.

use nalgebra::DMatrix;
use nirom_study::Study;

use crate::{Family, Outside, Predictor, TrainConfig, VerifyConfig};

/// A small change on a large offset; every seventh point is constant.
fn study(runs: usize, points: usize) -> Study {
    let inputs = DMatrix::from_fn(runs, 1, |run, _| run as f64 / (runs - 1) as f64);
    let values = DMatrix::from_fn(runs, points, |run, point| {
        1e3 + (point % 7) as f64 * (3.0 * inputs[run] + point as f64 * 1e-3).sin()
    });
    Study::from_matrices(inputs, values).unwrap()
}

#[test]
fn the_measures_match_their_definitions_across_batches_stripes_and_blocks() {
    for (runs, points) in [(9000, 50), (35, 66_000)] {
        let config = TrainConfig { family: Family::PodGp, ..TrainConfig::default() };
        let (blob, reference) =
            (config.train(&study(5, points)).unwrap().blob, study(runs, points));
        let model = blob.load().unwrap();
        let result = VerifyConfig::default().verify(&[model], &reference).unwrap().remove(0);
        let (found, peak) = (&result.errors, result.fields[0].peak_error);

        let (mut fields, mut std_devs) = (vec![0.0; runs * points], vec![0.0; runs * points]);
        let predictor = Predictor::new(model, Outside::Refuse);
        predictor.predict(reference.inputs(), &mut fields, &mut std_devs).unwrap();
        let matrix = |rows: &[f32]| DMatrix::from_row_slice(runs, points, rows).cast::<f64>();
        let truth = reference.values().read(0..runs, 0..points).unwrap();
        let (errors, std_devs) = ((matrix(&fields) - &truth).abs(), matrix(&std_devs));

        let varying: Vec<usize> = (0..points).filter(|point| point % 7 > 0).collect();
        let mean = |of: &dyn Fn(usize) -> f64| {
            varying.iter().map(|&point| of(point)).sum::<f64>() / varying.len() as f64
        };
        let span = |p: usize| truth.column(p).max() - truth.column(p).min();
        let inside = errors.zip_map(&std_devs, |error, std_dev| f64::from(error <= 1.96 * std_dev));
        let variation = runs as f64 * truth.row_variance().sum();
        let largest = found.largest_error;
        let predicted = matrix(&fields);
        let peaks = DMatrix::from_fn(runs, 1, |r, _| predicted.row(r).max() - truth.row(r).max());
        for (measured, defined) in [
            (peak.rmse, peaks.norm() / (runs as f64).sqrt()),
            (peak.largest, peaks.amax()),
            (peaks[peak.run_index].abs(), peaks.amax()),
            (found.nrmse, mean(&|p| errors.column(p).norm() / (runs as f64).sqrt() / span(p))),
            (found.coverage.unwrap(), mean(&|p| inside.column(p).mean())),
            (found.rmse, errors.norm() / (errors.len() as f64).sqrt()),
            (found.relative_error, errors.norm() / variation.sqrt()),
            (largest.error, errors.max()),
            (errors[(largest.run_index, largest.point_index)], errors.max()),
        ] {
            assert!((measured / defined - 1.0).abs() < 1e-8, "{measured} is not {defined}");
        }
        assert_eq!(found.constant_points, points - varying.len());
    }
}

#[test]
fn of_very_many_runs_a_sample_and_the_worst_are_kept() {
    let (runs, planted) = (100_000, 77_777);
    let config = TrainConfig { family: Family::PodGp, ..TrainConfig::default() };
    let (blob, reference) = (config.train(&study(5, 3)).unwrap().blob, study(runs, 3));
    let (mut inputs, mut values) =
        (reference.inputs().clone(), reference.values().read(0..runs, 0..3).unwrap());
    inputs.rows_mut(0, 5000).fill(9.0);
    values[(planted, 1)] += 50.0;
    let verify = |study: &Study| {
        VerifyConfig::default().verify(&[blob.load().unwrap()], study).unwrap().remove(0)
    };
    let reference = Study::from_matrices(inputs, values).unwrap();
    let found = verify(&reference);
    assert_eq!((found.runs, found.runs_out_of_range), (95_000, 5000));
    assert_eq!(found.errors.largest_error.run_index, planted);
    assert!((19_000..20_000).contains(&found.compared.len()) && found.compared.is_sorted());
    let kept = found.compared.binary_search(&planted).unwrap();
    assert!((found.fields[0].runs[kept][0] - 50.0 / 3_f64.sqrt()).abs() < 0.1);

    let fewer = verify(&reference.select(&Vec::from_iter((0..runs).step_by(5))));
    assert!(fewer.compared.iter().copied().eq(1000..20_000));
    let [sampled, all] = [found, fewer].map(|result| {
        let runs = &result.fields[0].runs;
        runs.iter().map(|run| run[0]).filter(|&rmse| rmse < 1.0).sum::<f64>() / runs.len() as f64
    });
    assert!((sampled / all - 1.0).abs() < 0.02, "{sampled} is not {all}");
}
