//! Fresh inputs that a model accepts. Its claims are averages over them, and it is compiled on them.

use nalgebra::{DMatrix, RowDVector};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    Domain,
    domain::MARGIN,
    spacing::{distinct, levels},
    support::Support,
};
use crate::{hypercube, subsample::subsample};

/// Steps after which a walk through a support is about equally likely to be anywhere in it.
const WALK_STEPS: usize = 16;

/// A source of points in the unit box and its margin, as rows.
pub struct Draw<'a> {
    pub domain: &'a Domain,
    /// The training runs.
    unit: &'a DMatrix<f64>,
    random: ChaCha8Rng,
}

impl<'a> Draw<'a> {
    /// Each `stream` of a seed is independent of the others.
    pub fn new(domain: &'a Domain, unit: &'a DMatrix<f64>, seed: u64, stream: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(stream);
        Self { domain, unit, random }
    }

    /// A Latin hypercube in [0, 1], with each active input then mapped by `map(input)`, and whole categories.
    pub fn hypercube<M: Fn(f64) -> f64>(
        &mut self,
        count: usize,
        map: impl Fn(usize) -> M,
    ) -> DMatrix<f64> {
        let mut points = hypercube::latin(count, self.unit.ncols(), &mut self.random, Rng::random);
        for (input, mut column) in points.column_iter_mut().enumerate().take(self.numbers()) {
            let map = map(input);
            column.apply(|share| *share = map(*share));
        }
        for own in &self.domain.categories {
            let codes = points.column(own.columns.start).map(|share| own.at_share(share));
            for (column, indicated) in own.indicators() {
                points.set_column(column, &codes.map(|code| f64::from(code == indicated)));
            }
        }
        points
    }

    /// The columns that are no indicators. They come first.
    fn numbers(&self) -> usize {
        self.domain.active.len()
    }

    /// Points from all over the accepted inputs.
    pub fn typical(&mut self, count: usize) -> DMatrix<f64> {
        match &self.domain.support {
            None => self.in_box(count),
            Some(support) => self.in_support(support, count),
        }
    }

    /// Each input is distributed as in the runs, smoothly, and reaches one gap beyond them.
    fn in_box(&mut self, count: usize) -> DMatrix<f64> {
        let (domain, unit) = (self.domain, self.unit);
        self.hypercube(count, |input| {
            // One value for each level, or a lattice's points would all fall on its levels.
            let middles = levels(unit, input)
                .map(|levels| levels.iter().map(|[low, high]| 0.5 * (low + high)).collect());
            let (sorted, [low, high]) =
                (middles.unwrap_or_else(|| distinct(unit, input)), domain.valid_unit(input));
            let gaps = sorted.len() - 1;
            let pieces = gaps.min(16);
            let knots: Vec<f64> = (0..=pieces).map(|knot| sorted[knot * gaps / pieces]).collect();
            move |share: f64| {
                let beyond = (1.0 / gaps as f64).min(MARGIN);
                let place = (share * (1.0 + 2.0 * beyond) - beyond) * pieces as f64;
                let piece = (place as usize).min(pieces - 1);
                let value =
                    knots[piece] + (place - piece as f64) * (knots[piece + 1] - knots[piece]);
                value.clamp(low, high)
            }
        })
    }

    /// A support may be too thin to hit by chance, so each point walks there from between two runs.
    ///
    /// A step is a multiple of the difference of two runs, which keeps to any plane that they lie in,
    /// and is taken if it ends in the support (ter Braak's differential evolution Markov chain).
    /// Walks have all lengths, so some stay among the runs and others reach the support's edge.
    fn in_support(&mut self, support: &Support, count: usize) -> DMatrix<f64> {
        let (domain, numbers) = (self.domain, self.numbers());
        let mut starts = match domain.categories[..] {
            [] => DMatrix::zeros(count, numbers),
            _ => self.hypercube(count, |_| |_| 0.0),
        };
        for row in 0..count {
            let own = self.run();
            let distance = |other: &RowDVector<f64>| other.metric_distance(&own);
            let others = (0..4).map(|_| self.run());
            let near =
                others.min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("four runs");
            let between = &own + (near - &own) * self.random.random_range(0.0..0.5);
            starts.set_row(row, &(starts.row(row) + between));
        }
        let mut points = domain.clamped(&starts);
        for (row, mut point) in points.row_iter_mut().enumerate() {
            for _ in 0..row % WALK_STEPS {
                let next = &point + (self.run() - self.run()) * self.random.random::<f64>().powi(2);
                if next.iter().all(|u| (0.0..=1.0).contains(u))
                    && support.view().contains(&domain.to_inputs(next.iter().copied()))
                {
                    point.copy_from(&next);
                }
            }
        }
        points
    }

    /// A random run, with its indicators at 0.
    fn run(&mut self) -> RowDVector<f64> {
        let mut run = self.unit.row(self.random.random_range(0..self.unit.nrows())).into_owned();
        run.columns_range_mut(self.numbers()..).fill(0.0);
        run
    }

    /// Typical points, up to an eighth of them replaced by training runs: a fit may be sharp there.
    pub fn typical_or_run(&mut self, count: usize) -> DMatrix<f64> {
        let (mut points, runs) = (self.typical(count), subsample(self.unit.nrows(), count / 8));
        points.rows_mut(0, runs.len()).copy_from(&self.unit.select_rows(&runs));
        points
    }

    /// Points on the boundary of the accepted inputs: in turn on faces, on edges and at corners.
    pub fn boundary(&mut self, count: usize) -> DMatrix<f64> {
        let mut points = self.typical(count);
        let inputs = self.numbers();
        for row in (0..count).filter(|_| inputs > 0) {
            let moved = [1, 2, inputs - 1, inputs][row % 4].clamp(1, inputs);
            for input in rand::seq::index::sample(&mut self.random, inputs, moved) {
                points[(row, input)] =
                    self.domain.valid_unit(input)[self.random.random_range(0..2)];
            }
        }
        self.domain.clamped(&points)
    }
}
