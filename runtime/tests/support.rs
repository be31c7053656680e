//! Supports of designs that fill only a thin part of their box.

use nalgebra::{DMatrix, DVector};
use nirom_runtime::{Support, Warp};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Draw = fn(&mut ChaCha8Rng) -> Vec<f32>;

fn mixture(random: &mut ChaCha8Rng) -> Vec<f32> {
    let parts = [0; 3].map(|_| -random.random_range(1e-6..1_f32).ln());
    parts.map(|part| part / parts.iter().sum::<f32>()).into()
}

fn one_at_a_time(random: &mut ChaCha8Rng) -> Vec<f32> {
    let mut inputs = vec![0.5; 4];
    inputs[random.random_range(0..4)] = random.random();
    inputs
}

fn curved_band(random: &mut ChaCha8Rng) -> Vec<f32> {
    let x: f32 = random.random();
    vec![x, 0.98 * (2.0 * x - 1.0).powi(2) + 0.02 * random.random::<f32>(), random.random()]
}

/// A profile of 101 values, made of five waves of falling size.
fn profile(random: &mut ChaCha8Rng) -> Vec<f32> {
    let sizes = [0.25, 0.12, 0.06, 0.02, 0.005].map(|size| size * random.random_range(-1.0..1.0));
    let wave = |at: usize, k: usize| sizes[k] * (0.03 * (k * at) as f32).cos();
    (0..101).map(|at| 0.5 + (0..5).map(|k| wave(at, k)).sum::<f32>()).collect()
}

const DESIGNS: [(Draw, bool); 5] = [
    (mixture, false),
    (mixture, true),
    (one_at_a_time, true),
    (curved_band, true),
    (profile, false),
];

/// The support of 200 runs in the unit box, with a tolerance of about 1e-3.
struct Fitted {
    warps: Vec<Warp>,
    quadratic: bool,
    r: DMatrix<f64>,
    weights: Vec<f32>,
    runs: Vec<Vec<f32>>,
    ranges: Vec<[f32; 2]>,
}

fn features(inputs: &[f32], quadratic: bool) -> DVector<f64> {
    let v = Vec::from_iter(inputs.iter().map(|&x| 2.0 * f64::from(x) - 1.0));
    let mut features = [&[1.0], &v[..]].concat();
    for i in (0..v.len()).filter(|_| quadratic) {
        features.extend(v[i..].iter().map(|other| v[i] * other));
    }
    features.into()
}

impl Fitted {
    fn new((draw, quadratic): (Draw, bool)) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let runs = Vec::from_iter((0..200).map(|_| draw(&mut random)));
        let columns = Vec::from_iter(runs.iter().map(|run| features(run, quadratic)));
        let (phi, length) = (DMatrix::from_columns(&columns), columns[0].len());
        let moments = &phi * phi.transpose() / 200.0 + DMatrix::identity(length, length) * 1e-7;
        let mut r = moments.try_inverse().unwrap().cholesky().unwrap().l().transpose();
        r /= 1.4 * (&r * phi).column_iter().map(|column| column.norm()).fold(0.0, f64::max);
        let weights = (0..length).flat_map(|i| (i..length).map(move |j| (i, j)));
        let weights = weights.map(|at| r[at] as f32).collect();
        let constants = [0.5, 1e-7, -0.5, 2e7, 0.0];
        let count = runs[0].len();
        let warps = (1..=count as u16).map(|source| Warp { source, degree: 1, constants });
        Self {
            warps: warps.collect(),
            quadratic,
            r,
            weights,
            runs,
            ranges: vec![[0.0, 1.0]; count],
        }
    }

    fn support(&self) -> Support<'_> {
        Support::new(&self.warps, self.quadratic, &self.weights, &self.runs[0])
    }

    fn clamped(&self, inputs: &[f32]) -> Vec<f32> {
        let mut inputs = inputs.to_vec();
        self.support().clamp(&self.ranges, &mut inputs);
        inputs
    }
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
}

#[test]
fn leverage_matches_its_definition() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for fitted in DESIGNS.map(Fitted::new) {
        assert!(fitted.support().is_valid());
        let anywhere = Vec::from_iter(fitted.ranges.iter().map(|_| random.random()));
        for inputs in fitted.runs.iter().chain([&anywhere]) {
            let defined = (&fitted.r * features(inputs, fitted.quadratic)).norm_squared();
            let leverage = f64::from(fitted.support().leverage(inputs));
            assert!((leverage - defined).abs() < 1e-3 * defined, "{leverage} is not {defined}");
        }
    }
}

#[test]
fn a_mixture_that_adds_up_wrongly_lands_beside_itself() {
    for quadratic in [false, true] {
        let clamped = Fitted::new((mixture, quadratic)).clamped(&[0.33, 0.33, 0.36]);
        assert!(distance(&clamped, &[0.3233, 0.3233, 0.3533]) < 2e-3, "{clamped:?}");
    }
}

#[test]
fn clamping_gives_an_accepted_input_not_much_further_than_the_nearest_run() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for (index, fitted) in DESIGNS.map(Fitted::new).iter().enumerate() {
        let mut worst = 0_f32;
        for trial in 0..600 {
            let (run, size) = (&fitted.runs[trial % 200], [0.01, 0.1, 1.0][trial / 200]);
            assert_eq!(&fitted.clamped(run), run);
            let moved = run.iter().map(|x| x + size * random.random_range(-1.0..1.0));
            let inputs = Vec::from_iter(moved);
            let clamped = fitted.clamped(&inputs);
            assert!(fitted.support().contains(&clamped), "{inputs:?}");
            assert!(clamped.iter().all(|x| (0.0..=1.0).contains(x)), "{inputs:?}");
            let nearest = fitted.runs.iter().map(|run| distance(run, &inputs));
            worst = worst.max(distance(&clamped, &inputs) / nearest.fold(f32::MAX, f32::min));
        }
        assert!(worst < 2.5, "design {index}: {worst} times as far");
    }
}

#[test]
fn clamping_takes_any_finite_input_and_leaves_the_others_refused() {
    for fitted in DESIGNS.map(Fitted::new) {
        for extreme in [f32::MAX, f32::MIN, 0.0, 1e-45] {
            assert!(fitted.support().contains(&fitted.clamped(&vec![extreme; fitted.warps.len()])));
        }
        let mut inputs = vec![2.0; fitted.warps.len()];
        inputs[1] = f32::NAN;
        let clamped = fitted.clamped(&inputs);
        assert!(clamped[0] == 1.0 && clamped[1].is_nan());
    }
}

#[test]
fn parts_that_do_not_fit_each_other_are_not_valid() {
    let Fitted { warps, weights, runs, .. } = Fitted::new((mixture, false));
    let is_valid = |weights, centre| Support::new(&warps, false, weights, centre).is_valid();
    assert!(is_valid(&weights[..7], &runs[0]), "two whole rows");
    assert!(!is_valid(&weights[..8], &runs[0]));
    let too_many = [&weights[..], &[0.0]].concat();
    assert!(!is_valid(&too_many, &runs[0]));
    assert!(!is_valid(&weights, &runs[0][..2]));
    assert!(!is_valid(&weights, &[0.9; 3]));
}
