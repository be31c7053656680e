//! Latin hypercubes in the unit box, as runs × inputs.

use nalgebra::DMatrix;
use nirom_linalg::kernel::squared_distances_to;
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

/// Exchanges that are tried for each value of a design, and the most arithmetic to spend on them.
const TRIES_PER_VALUE: usize = 100;
const MOST_WORK: usize = 1 << 29;

/// A random hypercube, with each value at an `offset` from 0 to 1 within its stratum.
pub fn latin<R: Rng>(
    runs: usize,
    inputs: usize,
    random: &mut R,
    mut offset: impl FnMut(&mut R) -> f64,
) -> DMatrix<f64> {
    let mut design =
        DMatrix::from_fn(runs, inputs, |run, _| (run as f64 + offset(random)) / runs as f64);
    shuffle(&mut design, random);
    design
}

fn shuffle(design: &mut DMatrix<f64>, random: &mut impl Rng) {
    let runs = design.nrows().max(1);
    design.as_mut_slice().chunks_mut(runs).for_each(|input| input.shuffle(random));
}

/// Of `tries` random centred hypercubes, the one whose closest runs are furthest apart.
pub fn best_of(tries: usize, runs: usize, inputs: usize, seed: u64) -> DMatrix<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut design = latin(runs, inputs, &mut random, |_| 0.5);
    let shuffled = (0..tries).map(|attempt| {
        if attempt > 0 {
            shuffle(&mut design, &mut random);
        }
        (if tries > 1 { closest(&design) } else { 0.0 }, design.clone())
    });
    shuffled.reduce(|best, next| if next.0 > best.0 { next } else { best }).expect("a try").1
}

/// The smallest squared distance between two runs.
fn closest(design: &DMatrix<f64>) -> f64 {
    let mut distances = vec![0.0; design.nrows()];
    let to_earlier = |run| {
        squared_distances_to(design, 0, design, run, &mut distances[..run]);
        distances[..run].iter().copied().fold(f64::INFINITY, f64::min)
    };
    (1..design.nrows()).map(to_earlier).fold(f64::INFINITY, f64::min)
}

/// A hypercube whose closest runs are pushed apart.
///
/// Two runs exchange one input whenever that lowers Σ distance⁻³², a smooth stand-in for the
/// smallest distance (Morris and Mitchell's φₚ). Every other try moves the most crowded run.
pub fn maximin(runs: usize, inputs: usize, seed: u64) -> DMatrix<f64> {
    let mut design = best_of(1, runs, inputs, seed);
    if runs < 3 || inputs < 2 {
        return design;
    }
    let mut random = ChaCha8Rng::seed_from_u64(!seed);
    let mut distances = [vec![0.0; runs], vec![0.0; runs]];
    // As of each run's last try. A run that moves close to another finds that out itself.
    let mut crowding = vec![f64::INFINITY; runs];
    let affordable = MOST_WORK / (runs * (inputs + 16));
    // It is worth several times the usual work to try each run once.
    let once_each = (runs / 2).min(8 * affordable);
    let tries = (TRIES_PER_VALUE * runs * inputs).min(affordable).max(once_each);
    let mut crowded = 0;
    for attempt in 0..tries {
        if attempt % 2 == 0 {
            crowded = (0..runs).fold(crowded, |a, b| if crowding[b] > crowding[a] { b } else { a });
        }
        let a = if attempt % 2 == 0 { crowded } else { random.random_range(0..runs) };
        let (b, input) =
            ((a + random.random_range(1..runs)) % runs, random.random_range(0..inputs));
        let column = &design.as_slice()[input * runs..][..runs];
        let [[a_before, a_after], [b_before, b_after]] =
            [(0, a, b), (1, b, a)].map(|(side, own, other)| {
                let distances = &mut distances[side];
                squared_distances_to(&design, 0, &design, own, distances);
                // The exchange leaves the distance between the two runs as it is.
                (distances[a], distances[b]) = (f64::INFINITY, f64::INFINITY);
                energies(distances, column, [column[own], column[other]])
            });
        (crowding[a], crowding[b]) = (a_before, b_before);
        if a_after + b_after < a_before + b_before {
            design.swap((a, input), (b, input));
            (crowding[a], crowding[b]) = (a_after, b_after);
        }
    }
    design
}

/// Σ distance⁻³² from a run, before and after its value in one `column` moves `from` `to`.
fn energies(squared: &[f64], column: &[f64], [from, to]: [f64; 2]) -> [f64; 2] {
    const LANES: usize = 8;
    let mut sums = [[0.0; LANES]; 2];
    nirom_linalg::vectorised(
        #[inline(always)]
        || {
            let mut add = |squared: &[f64], column: &[f64]| {
                for (lane, (&before, x)) in squared.iter().zip(column).enumerate() {
                    let after = before + (to - from) * (to + from - 2.0 * x);
                    sums[0][lane] += (0..4).fold(before.recip(), |power, _| power * power);
                    sums[1][lane] += (0..4).fold(after.recip(), |power, _| power * power);
                }
            };
            let ((squared, squared_rest), (column, column_rest)) =
                (squared.as_chunks::<LANES>(), column.as_chunks::<LANES>());
            squared.iter().zip(column).for_each(|(squared, column)| add(squared, column));
            add(squared_rest, column_rest);
        },
    );
    sums.map(|lanes| lanes.iter().sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maximin_keeps_the_strata_and_beats_random_hypercubes() {
        for (runs, inputs) in [(20, 2), (60, 4), (50, 12)] {
            let design = maximin(runs, inputs, 3);
            for column in design.column_iter() {
                let mut strata: Vec<_> =
                    column.iter().map(|u| (u * runs as f64) as usize).collect();
                strata.sort_unstable();
                assert!(strata.into_iter().eq(0..runs));
            }
            let gain = (closest(&design) / closest(&best_of(100, runs, inputs, 3))).sqrt();
            assert!(gain > 1.3, "{runs} x {inputs}: {gain}");
        }
    }
}
