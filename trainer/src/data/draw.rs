//! Fresh inputs, on which a fitted model is re-expressed and the result is checked.

use nalgebra::DMatrix;
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::domain::MARGIN;
use crate::subsample::subsample;

/// A source of points in the unit box and its margin.
pub struct Draw<'a> {
    /// The training runs.
    unit: &'a DMatrix<f64>,
    random: ChaCha8Rng,
}

impl<'a> Draw<'a> {
    /// Each `stream` of a seed is independent of the others.
    pub fn new(unit: &'a DMatrix<f64>, seed: u64, stream: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(stream);
        Self { unit, random }
    }

    /// A Latin hypercube in [0, 1], with each input then mapped by `map(input)`.
    pub fn hypercube<M: Fn(f64) -> f64>(
        &mut self,
        count: usize,
        map: impl Fn(usize) -> M,
    ) -> DMatrix<f64> {
        let mut points = DMatrix::zeros(count, self.unit.ncols());
        for (input, column) in points.as_mut_slice().chunks_mut(count).enumerate() {
            let map = map(input);
            for (cell, value) in column.iter_mut().enumerate() {
                *value = map((cell as f64 + self.random.random::<f64>()) / count as f64);
            }
            column.shuffle(&mut self.random);
        }
        points
    }

    /// Points like the next run that the user would make: each input is spread as in the
    /// training runs, smoothly, and reaches one gap beyond them.
    pub fn typical(&mut self, count: usize) -> DMatrix<f64> {
        let unit = self.unit;
        self.hypercube(count, |input| {
            let mut sorted: Vec<f64> = unit.column(input).iter().copied().collect();
            sorted.sort_by(f64::total_cmp);
            // Distinct values only, or a lattice's points would all fall on its levels.
            sorted.dedup();
            let gaps = sorted.len() - 1;
            let pieces = gaps.min(16);
            let knots: Vec<f64> = (0..=pieces).map(|knot| sorted[knot * gaps / pieces]).collect();
            move |share: f64| {
                let beyond = (1.0 / gaps as f64).min(MARGIN);
                let place = (share * (1.0 + 2.0 * beyond) - beyond) * pieces as f64;
                let piece = (place as usize).min(pieces - 1);
                let value =
                    knots[piece] + (place - piece as f64) * (knots[piece + 1] - knots[piece]);
                value.clamp(-MARGIN, 1.0 + MARGIN)
            }
        })
    }

    /// Typical points, up to an eighth of them replaced by training runs: a fit may be sharp there.
    pub fn typical_or_run(&mut self, count: usize) -> DMatrix<f64> {
        let (mut points, runs) = (self.typical(count), subsample(self.unit.nrows(), count / 8));
        points.rows_mut(0, runs.len()).copy_from(&self.unit.select_rows(&runs));
        points
    }

    /// Typical points with one input moved into its margin.
    pub fn marginal(&mut self, count: usize) -> DMatrix<f64> {
        let mut points = self.typical(count);
        let inputs = points.ncols();
        for row in 0..count {
            let depth = MARGIN * self.random.random::<f64>();
            points[(row, row / 2 % inputs)] = if row % 2 == 0 { -depth } else { 1.0 + depth };
        }
        points
    }
}
