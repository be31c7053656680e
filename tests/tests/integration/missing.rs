//! Points that no run has, from the fit to the runtime.

use nirom::{
    DataConfig, Family, Preset, TrainConfig, VerifyConfig, graph::missing_points,
    nalgebra::DMatrix, study::Study,
};
use nirom_harness::{sections, whole};

fn nan_points(values: &[f32]) -> Vec<u32> {
    (0..values.len() as u32).filter(|&point| values[point as usize].is_nan()).collect()
}

#[test]
fn missing_points_are_nan_however_they_are_read() {
    let blob = sections::with_categories_and_missing_points().encode().unwrap();
    let (model, inputs) = (blob.load().unwrap(), [0.25, -0.25, 1.0]);
    assert_eq!(missing_points(&model), sections::MISSING.map(|point| point as usize));
    let mut scratch = vec![0.0; model.shape().extrapolation_scratch()];
    for inputs in [inputs, [0.5, 0.5, 0.0], [3e30, -2.0, 1.0]] {
        let (mut prediction, mut out) =
            (model.extrapolate(&inputs, &mut scratch).unwrap(), [0.0; 153]);
        prediction.field(&mut out).unwrap();
        assert_eq!(nan_points(&out), sections::MISSING);
        prediction.std_dev(&mut out).unwrap();
        assert_eq!(nan_points(&out), sections::MISSING);
        prediction.field_at(&[152, 149, 150], &mut out).unwrap();
        prediction.std_dev_chunk(149, &mut out[3..5]).unwrap();
        assert_eq!(nan_points(&out[..5]), [0, 2, 4]);
    }
}

/// Values well below zero, so that a 0 at a missing point would be a peak and outside the limits.
fn study(runs: &[f64], missing: &[usize]) -> Study {
    let values = DMatrix::from_fn(runs.len(), 20, |run, point| match missing.contains(&point) {
        true => 0.0,
        false => (runs[run] + 0.1 * point as f64).sin() - 300.0,
    });
    let study = Study::from_matrices(DMatrix::from_column_slice(runs.len(), 1, runs), values);
    study.unwrap().with_missing_points(missing).unwrap()
}

#[test]
fn they_are_left_out_of_the_fit_the_limits_and_every_measure() {
    const LAND: [usize; 3] = [0, 7, 8];
    // The last run is a replicate.
    let runs = Vec::from_iter((0..13).map(|run| f64::from(run % 12) / 11.0));
    let data = DataConfig { limits: vec!["y=-302:-298".parse().unwrap()], ..DataConfig::default() };
    for preset in [None, Some(Preset::Classic)] {
        let config = TrainConfig {
            family: Family::PodGp,
            preset,
            data: data.clone(),
            ..TrainConfig::default()
        };
        let (rom, _) = config.fit(&study(&runs, &LAND)).unwrap();
        let fitted = rom.predict(&DMatrix::repeat(1, 1, 0.3)).unwrap().cast::<f32>();
        let blob = config.compile(&rom).unwrap();
        let model = blob.load().unwrap();
        for values in
            whole(&model, &[0.3]).unwrap().iter().map(Vec::as_slice).chain([fitted.as_slice()])
        {
            assert_eq!(nan_points(values), LAND.map(|point| point as u32));
        }

        let verify =
            |missing| VerifyConfig::default().verify(&[model], &study(&[0.2, 0.5, 0.7], missing));
        let result = verify(&LAND).unwrap().remove(0);
        let (errors, peak) = (&result.errors, result.fields[0].peak_error);
        assert_eq!([errors.points, errors.missing_points, errors.constant_points], [17, 3, 0]);
        assert!(
            result.check(1e-2).is_ok() && peak.truth < -298.0 && peak.largest < 1e-2,
            "{result:?}"
        );
        for (missing, message) in [
            (&[7][..], "have values at y[0] and 1 more"),
            (&[0, 7, 8, 9], "have no values at y[9], which the model predicts"),
        ] {
            let error = verify(missing).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
