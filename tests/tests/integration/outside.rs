//! Inputs that a model does not accept: refusal, clamping and extrapolation.

use nalgebra::DMatrix;
use nirom::{BatchError, Family, Outside, Predictor, TrainConfig, VerifyConfig, study::Study};
use nirom_harness::{extrapolated, synthetic, whole};
use nirom_runtime::PredictError;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{
    blobs,
    sections::{SECTIONED, accepted_inputs, all_blobs},
};

/// Rows from just outside the ranges to the ends of `f32`.
fn far_inputs(ranges: &[[f32; 2]]) -> Vec<Vec<f32>> {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut value = |reach: f32, [low, high]: [f32; 2]| {
        let value = low + (high - low) * (0.5 + reach * random.random_range(-1.0..1.0));
        value.clamp(f32::MIN, f32::MAX)
    };
    let reaches = [0.5, 0.5, 0.6, 0.6, 1.0, 30.0, 1e10, 1e30, f32::MAX];
    reaches.map(|reach| ranges.iter().map(|&range| value(reach, range)).collect()).into()
}

#[test]
fn an_input_off_the_support_is_refused_and_clamping_mends_it() {
    for blob in SECTIONED.iter() {
        let model = blob.load().unwrap();
        assert_eq!(whole(&model, &[0.3, 0.3, 0.3]), Err(PredictError::Unsupported));
        for mut inputs in far_inputs(model.ranges()) {
            assert!(model.check(&inputs).is_err(), "{inputs:?}");
            model.clamp(&mut inputs);
            assert_eq!(model.check(&inputs), Ok(()));
        }
    }
}

#[test]
fn extrapolation_gives_accepted_inputs_their_own_bits() {
    for blob in all_blobs().filter(|blob| blob.load().unwrap().has_std_dev()) {
        let model = blob.load().unwrap();
        for inputs in accepted_inputs(blob, 4) {
            assert_eq!(
                extrapolated(&model, &inputs).unwrap().concat(),
                whole(&model, &inputs).unwrap().concat()
            );
        }
    }
}

#[test]
fn extrapolation_is_finite_and_within_the_limits_however_it_is_read() {
    for blob in all_blobs().filter(|blob| blob.load().unwrap().has_std_dev()) {
        let model = blob.load().unwrap();
        let count = model.shape().outputs;
        let points = Vec::from_iter((0..count as u32).rev());
        for inputs in far_inputs(model.ranges()) {
            let [field, std_dev] = extrapolated(&model, &inputs).unwrap();
            assert!(field.iter().chain(&std_dev).all(|value| value.is_finite()), "{inputs:?}");
            for limit in model.limits() {
                let values = &field[limit.first as usize..limit.end as usize];
                assert!(values.iter().all(|value| (limit.low..=limit.high).contains(value)));
            }
            for spare in [0, count] {
                let mut scratch = vec![f32::NAN; model.shape().extrapolation_scratch() + spare];
                let mut prediction = model.extrapolate(&inputs, &mut scratch).unwrap();
                let mut out = vec![0.0; count];
                prediction.std_dev_at(&points, &mut out).unwrap();
                assert!(out.iter().rev().eq(&std_dev));
                prediction.field_at(&points, &mut out).unwrap();
                assert!(out.iter().rev().eq(&field));
                prediction.field_chunk(7, &mut out[7..]).unwrap();
                assert_eq!(out[7..], field[7..]);
                prediction.std_dev_chunk(7, &mut out[7..]).unwrap();
                assert_eq!(out[7..], std_dev[7..]);
            }
        }
    }
}

#[test]
fn within_the_ranges_extrapolation_runs_the_programs_and_widens_the_bars() {
    let (blob, plain) = (&SECTIONED[0], synthetic::blob(0, 150));
    let (model, inputs) = (blob.load().unwrap(), [0.3, 0.3, 0.3]);
    let [field, std_dev] = extrapolated(&model, &inputs).unwrap();
    assert_eq!(field[50..100], whole(&plain.load().unwrap(), &inputs).unwrap()[0][50..100]);
    let mut nearest = inputs;
    model.clamp(&mut nearest);
    // The plane is 0.15 √3 ranges away, and the claimed NRMSE is 0.01.
    for (wide, narrow) in std_dev.iter().zip(&whole(&model, &nearest).unwrap()[1]) {
        assert!(wide.abs() >= 20.0 * narrow.abs(), "{wide} for {narrow}");
    }
}

/// Runs of a cooling fin, at a heat load and a conductivity in `[low, high]` of their usual spans.
/// The conductivity spans two decades.
fn fin(runs: usize, [low, high]: [f64; 2], seed: u64) -> Study {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let inputs = DMatrix::from_fn(runs, 2, |_, input| {
        let share = random.random_range(low..high);
        if input == 0 { 50.0 + 40.0 * share } else { 100_f64.powf(share) }
    });
    let values = DMatrix::from_fn(runs, 40, |run, point| {
        let m = 4.0 / inputs[(run, 1)].powf(0.25);
        300.0 + inputs[(run, 0)] * (m * (1.0 - point as f64 / 40.0)).cosh() / m.cosh()
    });
    Study::from_matrices(inputs, values).unwrap()
}

#[test]
fn extrapolation_beats_clamping_and_its_bars_hold() {
    let config = TrainConfig { family: Family::PodGp, ..TrainConfig::default() };
    let blob = config.train(&fin(50, [0.0, 1.0], 0)).unwrap().blob;
    for span in [[1.15, 1.25], [-0.25, -0.15], [-0.5, 1.5]] {
        let reference = fin(100, span, 1);
        let [clamped, continued] = [Outside::Clamp, Outside::Extrapolate].map(|outside| {
            let results = VerifyConfig { outside }.verify(&[blob.load().unwrap()], &reference);
            results.unwrap().remove(0)
        });
        assert!(continued.runs == 100 && continued.runs_out_of_range > 50);
        let [clamped, continued] = [clamped.errors, continued.errors];
        assert!(continued.rmse < 0.6 * clamped.rmse, "{span:?}: {continued:?} and {clamped:?}");
        assert!(continued.coverage.unwrap() > 0.9, "{span:?}: {continued:?}");
    }
}

#[test]
fn a_batch_of_the_wrong_size_is_an_error() {
    let predictor = Predictor::new(blobs::SYNTHETIC[0].load().unwrap(), Outside::Clamp);
    let (inputs, mut values) = (DMatrix::zeros(2, 3), vec![0.0; 300]);
    let short = predictor.predict_fields(&inputs, &mut values[1..]);
    assert!(matches!(short, Err(BatchError::Length { needed: 300, given: 299 })));
    let empty = predictor.predict(&inputs, &mut values, &mut []);
    assert!(matches!(empty, Err(BatchError::Length { needed: 300, given: 0 })));
    let narrow = predictor.check(&DMatrix::zeros(2, 2)).unwrap_err();
    assert_eq!(narrow.cause, PredictError::InputCount { needed: 3, given: 2 });
}
