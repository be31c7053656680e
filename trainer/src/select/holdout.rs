//! Runs that are set aside to judge a fit, and the points on which it is judged.
//!
//! A few hard runs often hold most of a model's error, and a small uniform sample would miss them.
//! So hard runs are likelier to be held out, and each error is weighted by one over that chance.

use nalgebra::DMatrix;
use nirom_linalg::{
    host::{self, Cholesky},
    kernel::Shape,
};
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::Training;
use crate::{
    data::{Block, Point, parts},
    reduce::{Standardised, Transform},
    regress::{
        HeldOut,
        gp::{Inverted, Kernel},
    },
    subsample::subsample,
    validate::{
        gaps::Gap,
        residuals::{relative_errors, root_mean_squares},
    },
};

/// A fold holds out one run in this many, up to a limit.
const ONE_IN: usize = 7;
const MOST_HELD: usize = 400;
/// A small study gets further folds, until this many runs are held out in all.
const ENOUGH_HELD: usize = 22;
const MOST_FOLDS: usize = 3;
/// Beyond this many runs, a uniform sample is large enough.
const MOST_GRADED: usize = 1000;
const MOST_POINTS: usize = 1024;

/// One split of the runs.
pub struct Fold {
    pub fitted: Vec<usize>,
    pub held: Vec<usize>,
}

/// Folds whose held-out runs do not overlap.
pub struct Holdout {
    pub folds: Vec<Fold>,
    /// The held-out runs of each fold in turn.
    pub held: Vec<usize>,
    /// How many runs each of those stands for.
    weights: Vec<f64>,
    /// The share of each one's error that would remain with the rest of its fold put back.
    reliefs: Vec<f64>,
    /// The runs for choices that the folds share: those that all fit, or the whole of a grid.
    pub common: Vec<usize>,
    /// Sampled points that NRMSE counts, over all runs.
    pub block: Block,
}

impl Holdout {
    /// It takes seven runs or more. `None` if no point varies.
    pub fn new(training: &Training, seed: u64) -> Option<Self> {
        let block = training.data.sample.thin(MOST_POINTS, Point::counts);
        block.points.first()?;
        let runs = training.data.unit.nrows();
        if !training.gaps.is_empty() {
            return Some(Self::of_gaps(&training.gaps, runs, block));
        }
        let size = (runs / ONE_IN).min(MOST_HELD);
        let folds = ENOUGH_HELD.div_ceil(size).min(MOST_FOLDS);
        // Hard runs tend to be neighbours, so one fold must leave some of them in.
        let likeliest = if folds == 1 { 0.5 } else { 1.0 };
        let kernel = Kernel::plain(Shape::Matern52, training.data.unit.ncols());
        let precision =
            (runs <= MOST_GRADED).then(|| Inverted::new(&kernel, &training.data.unit).precision());
        let difficulties =
            precision.as_ref().map_or(vec![1.0; runs], |it| difficulties(it, &block));
        let chances = chances(&difficulties, size * folds, likeliest);

        let chosen = systematic_sample(&chances, size * folds, seed);
        let dealt = (0..folds).flat_map(|fold| chosen.iter().skip(fold).step_by(folds));
        let held: Vec<usize> = dealt.copied().collect();
        let others = |held: &[usize]| (0..runs).filter(|run| !held.contains(run)).collect();
        let folds = held.chunks(size).map(|held| Fold { fitted: others(held), held: held.into() });
        let weights = held.iter().map(|&run| chances[run].recip()).collect();
        let relieve = |held| precision.as_ref().map_or(vec![1.0; size], |it| reliefs(it, held));
        let reliefs = held.chunks(size).flat_map(relieve).collect();
        Some(Self { folds: folds.collect(), common: others(&held), weights, reliefs, held, block })
    }

    /// Siblings would predict a single run, so the design's own gaps are held out: in turn, or all
    /// at once if the study is large.
    fn of_gaps(gaps: &[Gap], runs: usize, block: Block) -> Self {
        let fold = |gaps: &[Gap]| {
            let is_kept = |run: &usize| gaps.iter().all(|gap| gap.kept.binary_search(run).is_ok());
            let judged: Vec<usize> = gaps.iter().flat_map(|gap| gap.judged.clone()).collect();
            let held = subsample(judged.len(), MOST_HELD).iter().map(|&row| judged[row]).collect();
            Fold { fitted: (0..runs).filter(is_kept).collect(), held }
        };
        let at_once = if runs < ONE_IN * ENOUGH_HELD { 1 } else { MOST_FOLDS };
        let folds: Vec<Fold> =
            gaps[..gaps.len().min(MOST_FOLDS)].chunks(at_once).map(fold).collect();
        let held: Vec<usize> = folds.iter().flat_map(|fold| fold.held.clone()).collect();
        let ones = vec![1.0; held.len()];
        Self {
            folds,
            held,
            weights: ones.clone(),
            reliefs: ones,
            common: (0..runs).collect(),
            block,
        }
    }

    /// The NRMSE of field values for the held-out runs; of several parts, the geometric mean.
    pub fn nrmse(&self, predicted: &DMatrix<f64>) -> f64 {
        let errors = root_mean_squares(&self.errors(predicted));
        parts::geometric_mean(self.block.points.iter().zip(errors))
    }

    /// Field values for the held-out runs, less the truth, over each point's unit, and weighted.
    pub fn errors(&self, predicted: &DMatrix<f64>) -> DMatrix<f64> {
        let mut errors = relative_errors(predicted.clone(), &self.held, &self.block);
        let mean = self.weights.iter().sum::<f64>() / self.weights.len() as f64;
        for (mut row, weight) in errors.row_iter_mut().zip(&self.weights) {
            row *= (weight / mean).sqrt();
        }
        errors
    }

    /// Field values for the held-out runs, with the errors to expect had each been left out alone.
    /// That is what the final model's error is like; the ranking uses the errors as measured.
    pub fn relieved(&self, predicted: &DMatrix<f64>) -> DMatrix<f64> {
        self.scaled(predicted, 1.0)
    }

    /// The same, with the errors scaled up to an NRMSE of `least`.
    pub fn relieved_to(&self, predicted: &DMatrix<f64>, least: f64) -> DMatrix<f64> {
        let nrmse = self.nrmse(&self.relieved(predicted));
        self.scaled(predicted, (least / nrmse.max(1e-12)).max(1.0))
    }

    fn scaled(&self, predicted: &DMatrix<f64>, factor: f64) -> DMatrix<f64> {
        predicted.map_with_location(|row, point, value| {
            let truth = self.block.values[(self.held[row], point)];
            truth + factor * self.reliefs[row] * (value - truth)
        })
    }

    /// The held-out runs' latent values, each repeated for the runs that it stands for.
    pub fn weighted(&self, latents: &DMatrix<f64>) -> HeldOut {
        let repeats =
            |(row, weight): (usize, &f64)| std::iter::repeat_n(row, weight.round() as usize);
        let rows: Vec<usize> = self.weights.iter().enumerate().flat_map(repeats).collect();
        HeldOut {
            runs: rows.iter().map(|&row| self.held[row]).collect(),
            latents: latents.select_rows(&rows),
        }
    }
}

/// Each run's squared leave-one-out error, from a kernel's `precision` P.
fn difficulties(precision: &DMatrix<f64>, block: &Block) -> Vec<f64> {
    let values =
        Standardised::new(&block.thin(MOST_POINTS / 4, Point::counts), Transform::None).values;
    let weights = host::mul(precision, &values);
    let error = |run: usize| weights.row(run).norm_squared() / precision[(run, run)].powi(2);
    (0..precision.nrows()).map(error).collect()
}

/// Each held-out run's posterior deviation when it alone is left out, 1 / √Pᵢᵢ, over that when
/// its whole fold H is, √((P_HH)⁻¹)ᵢᵢ.
fn reliefs(precision: &DMatrix<f64>, held: &[usize]) -> Vec<f64> {
    let own = precision.select_rows(held).select_columns(held);
    let together = Cholesky::new(own.clone()).expect("the kernel has noise").inverse();
    (0..held.len()).map(|row| (own[(row, row)] * together[(row, row)]).sqrt().recip()).collect()
}

/// Chances that sum to `count`: half spread evenly and half by difficulty, none above `likeliest`.
fn chances(difficulties: &[f64], count: usize, likeliest: f64) -> Vec<f64> {
    let mean = (difficulties.iter().sum::<f64>() / difficulties.len() as f64).max(1e-300);
    let mut chances: Vec<f64> =
        difficulties.iter().map(|difficulty| 1.0 + difficulty / mean).collect();
    // Each round hands what the cap cut off to the other runs.
    for _ in 0..100 {
        let factor = count as f64 / chances.iter().sum::<f64>();
        chances.iter_mut().for_each(|chance| *chance = (*chance * factor).min(likeliest));
    }
    chances
}

/// Lays the chances end to end, largest first, and picks the runs under `count` marks a unit apart.
fn systematic_sample(chances: &[f64], count: usize, seed: u64) -> Vec<usize> {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut order: Vec<usize> = (0..chances.len()).collect();
    order.shuffle(random);
    order.sort_by(|&a, &b| chances[b].total_cmp(&chances[a]));
    // Clear of the ends, so that round-off loses no mark.
    let mut covered: f64 = random.random_range(0.01..0.99);
    order.retain(|&run| {
        let before = covered.floor();
        covered += chances[run];
        covered.floor() > before
    });
    assert_eq!(order.len(), count, "the chances sum to the count");
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_held_out_with_a_neighbour_are_relieved() {
        let unit = DMatrix::from_fn(12, 1, |run, _| run as f64 / 2.0);
        let precision = Inverted::new(&Kernel::plain(Shape::Matern52, 1), &unit).precision();
        let found = reliefs(&precision, &[2, 3, 9]);
        assert!(found[0] < 0.85 && found[1] < 0.85 && found[2] > 0.99, "{found:?}");
    }

    #[test]
    fn weighted_samples_estimate_a_heavy_tailed_total() {
        // Four runs of 140 hold nine tenths of the total; half of all uniform samples miss them all.
        let squares: Vec<f64> =
            (0..140).map(|run| if run % 35 == 0 { 300.0 } else { 1.0 }).collect();
        let chances = chances(&squares, 20, 0.5);
        for seed in 0..50 {
            let sample = systematic_sample(&chances, 20, seed);
            let estimate: f64 = sample.iter().map(|&run| squares[run] / chances[run]).sum();
            assert!((estimate / squares.iter().sum::<f64>() - 1.0).abs() < 0.02, "{estimate}");
        }
    }
}
