//! Latin hypercubes in the unit box.

use nalgebra::DMatrix;
use nirom_linalg::kernel::squared_distances_to;
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

/// Of `tries` centred hypercubes (runs × inputs), the one whose closest runs are furthest apart.
pub fn best_of(tries: usize, runs: usize, inputs: usize, seed: u64) -> DMatrix<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut design = DMatrix::from_fn(runs, inputs, |run, _| (run as f64 + 0.5) / runs as f64);
    let (mut best, mut distances) = ((-1.0, design.clone()), vec![0.0; runs]);
    for _ in 0..tries {
        design.as_mut_slice().chunks_mut(runs.max(1)).for_each(|input| input.shuffle(&mut random));
        let mut closest = f64::INFINITY;
        for run in 1..runs {
            squared_distances_to(&design, 0, &design, run, &mut distances[..run]);
            closest = distances[..run].iter().copied().fold(closest, f64::min);
        }
        if closest > best.0 {
            best = (closest, design.clone());
        }
    }
    best.1
}
