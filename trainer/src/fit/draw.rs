//! Fresh inputs, on which a fitted model is re-expressed and the result is checked.

use nalgebra::DMatrix;
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::fit::{domain::MARGIN, gp::Kernel};

/// A source of points in the unit box and its margin.
pub struct Draw<'a> {
    /// The training runs.
    unit: &'a DMatrix<f64>,
    random: ChaCha8Rng,
}

/// Points with the square roots of their least-squares weights, whose squares sum to 1.
pub struct Design {
    pub unit: DMatrix<f64>,
    pub roots: Vec<f64>,
}

impl Design {
    /// Takes each column's weighted mean out and weighs the rows, so that Aᵀ B is a covariance.
    pub fn centre(&self, values: &mut DMatrix<f64>) -> Vec<f64> {
        let centre = |column: &mut [f64]| {
            let mean: f64 =
                column.iter().zip(&self.roots).map(|(value, root)| value * root * root).sum();
            column
                .iter_mut()
                .zip(&self.roots)
                .for_each(|(value, root)| *value = (*value - mean) * root);
            mean
        };
        values.as_mut_slice().chunks_mut(self.roots.len()).map(centre).collect()
    }
}

impl<'a> Draw<'a> {
    /// Each `stream` of a seed is independent of the others.
    pub fn new(unit: &'a DMatrix<f64>, seed: u64, stream: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(stream);
        Self { unit, random }
    }

    /// A Latin hypercube in [0, 1], with each input then mapped by `map(input)`.
    fn hypercube<M: Fn(f64) -> f64>(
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
        let (mut points, runs) =
            (self.typical(count), super::survey::spread(self.unit.nrows(), count / 8));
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

    /// Typical points, and lighter ones that crowd towards the faces of the warped box as
    /// Chebyshev nodes do, which keeps a series tame there.
    pub fn design(&mut self, count: usize, kernel: &Kernel) -> Design {
        let edges = self.hypercube(count / 3, |input| {
            let warp = kernel.warp(input);
            let (low, high) = (warp.apply(-MARGIN), warp.apply(1.0 + MARGIN));
            move |share: f64| {
                warp.undo(low + (high - low) * (0.5 - 0.5 * (std::f64::consts::PI * share).cos()))
            }
        });
        let inner = count - edges.nrows();
        let mut unit = self.typical_or_run(inner).resize_vertically(count, 0.0);
        unit.rows_mut(inner, edges.nrows()).copy_from(&edges);
        let light = 0.01;
        let total = inner as f64 + light * edges.nrows() as f64;
        let roots = (0..count).map(|row| (if row < inner { 1.0 } else { light } / total).sqrt());
        Design { unit, roots: roots.collect() }
    }
}
