//! Cholesky factors of matrices that round-off may leave indefinite.

use nalgebra::DMatrix;
use nirom_linalg::host::Cholesky;

/// The first result of `attempt`, which is given `noise` for the diagonal and then ten times more
/// for as long as it finds its matrix indefinite.
pub fn until_definite<T>(mut noise: f64, mut attempt: impl FnMut(f64) -> Option<T>) -> T {
    loop {
        if let Some(result) = attempt(noise) {
            return result;
        }
        noise *= 10.0;
        assert!(noise.is_finite() && noise > 0.0, "a finite matrix is definite with enough noise");
    }
}

/// Factorises `matrix + noise · I` from its lower triangle, with more noise if round-off demands.
pub fn factorise(matrix: &DMatrix<f64>, noise: f64) -> Cholesky {
    until_definite(noise, |noise| {
        let mut noisy = matrix.clone();
        (0..matrix.nrows()).for_each(|run| noisy[(run, run)] += noise);
        Cholesky::new(noisy)
    })
}
