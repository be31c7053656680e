//! Made-up studies, and ways to train and score models on them.

use std::sync::{Arc, Mutex};

use nalgebra::DMatrix;
use nirom::{
    Blob, Event, Family, Outside, Predictor, Progress, Summary, TrainConfig, TrainError,
    VerifyConfig, study::Study,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Uniform in [0, 1).
pub fn random(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| random.random())
}

/// Uniform in [0.05, 0.95), so inside the range of a few dozen random runs.
pub fn inside(rows: usize, columns: usize) -> DMatrix<f64> {
    (random(rows, columns, 999) * 0.9).add_scalar(0.05)
}

/// `field(inputs, s)` at `points` places s in [0, 1).
pub fn values(
    inputs: &DMatrix<f64>,
    points: usize,
    field: impl Fn(&[f64], f64) -> f64,
) -> DMatrix<f64> {
    let runs = inputs.transpose();
    DMatrix::from_fn(inputs.nrows(), points, |run, point| {
        field(runs.column(run).as_slice(), point as f64 / points as f64)
    })
}

pub fn study(inputs: DMatrix<f64>, points: usize, field: impl Fn(&[f64], f64) -> f64) -> Study {
    let values = values(&inputs, points, field);
    Study::from_matrices(inputs, values).unwrap()
}

/// A smooth field of two inputs that changes sign.
pub fn wave(x: &[f64], s: f64) -> f64 {
    (3.0 * s * (1.0 + x[0]) + 2.0 * x[1]).sin() / (1.0 + x[0] * x[1]) + 0.3 * (5.0 * x[0] * s).cos()
}

pub fn pod_gp() -> TrainConfig {
    TrainConfig { family: Family::PodGp, ..TrainConfig::default() }
}

pub fn train(study: &Study) -> Blob {
    pod_gp().train(study).unwrap().blob
}

/// Trains, and also gives the notices as one text.
pub fn train_with_notices(
    config: TrainConfig,
    study: &Study,
) -> (Result<Blob, TrainError>, String) {
    let notices = Arc::new(Mutex::new(String::new()));
    let heard = notices.clone();
    let progress = Progress::new(move |event| {
        if let Event::Notice(text) = event {
            heard.lock().unwrap().push_str(text);
        }
    });
    let trained = TrainConfig { progress, ..config }.train(study);
    (trained.map(|trained| trained.blob), notices.lock().unwrap().clone())
}

pub fn summary(blob: &Blob) -> Summary {
    Summary::of(&blob.load().unwrap())
}

/// NRMSE and interval coverage on runs that are all in range.
pub fn score(blob: &Blob, test: &Study) -> (f64, Option<f64>) {
    let result = VerifyConfig::default().verify(&[blob.load().unwrap()], test).unwrap().remove(0);
    assert_eq!(result.runs, test.runs());
    (result.errors.nrmse, result.errors.coverage)
}

pub fn nrmse(blob: &Blob, test: &Study) -> f64 {
    score(blob, test).0
}

/// Fields and standard deviations: rows × points.
pub fn predict(blob: &Blob, inputs: &DMatrix<f64>) -> [DMatrix<f32>; 2] {
    let predictor = Predictor::new(blob.load().unwrap(), Outside::Refuse);
    let (rows, points) = (inputs.nrows(), predictor.points());
    let [mut fields, mut std_devs] = [(); 2].map(|()| vec![0.0; rows * points]);
    predictor.predict(inputs, &mut fields, &mut std_devs).unwrap();
    [fields, std_devs].map(|values| DMatrix::from_row_slice(rows, points, &values))
}

/// Inputs from all that a model accepts. Half of their values are at the very ends of the ranges, unless
/// a support moves them.
pub fn everywhere(blob: &Blob, rows: usize) -> DMatrix<f64> {
    let model = blob.load().unwrap();
    let mut runs = random(rows, model.ranges().len(), 77).transpose().cast::<f32>();
    for run in runs.as_mut_slice().chunks_mut(model.ranges().len()) {
        run.iter_mut()
            .zip(model.ranges())
            .for_each(|(u, [low, high])| *u = low + (2.0 * *u - 0.5) * (high - low));
        model.clamp(run);
    }
    runs.transpose().cast()
}
