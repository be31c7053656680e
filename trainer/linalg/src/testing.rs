//! What this crate's tests share.

use nalgebra::DMatrix;
use rand::{Rng, SeedableRng};

use crate::Real;

/// Uniform values in [−1, 1).
pub fn random<T: Real>(rows: usize, columns: usize, seed: usize) -> DMatrix<T> {
    let mut generator = rand_chacha::ChaCha8Rng::seed_from_u64(seed as u64);
    DMatrix::from_fn(rows, columns, |_, _| T::of(generator.random_range(-1.0..1.0)))
}

/// ‖found − expected‖ / ‖expected‖.
pub fn difference<T: Real>(found: &[T], expected: &[T]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let pairs = found.iter().zip(expected).map(|(a, b)| (a.widen() - b.widen(), b.widen()));
    let (error, norm) = pairs.fold((0.0, 0.0), |(e, n), (gap, b)| (e + gap * gap, n + b * b));
    (error / (norm + f64::MIN_POSITIVE)).sqrt()
}

pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
