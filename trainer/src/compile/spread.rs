//! How a region's error grows away from the runs: a kernel's posterior deviation.

use nalgebra::DMatrix;
use nirom_linalg::host::Cholesky;

use crate::fit::{
    Prepared, Region,
    gp::{self, Kernel, factorise},
    survey::spread,
};

/// The most runs that shape the spread.
pub const MOST_RUNS: usize = 400;

/// Truncation and rounding err at the runs too: this share of a typical new run's variance.
const FLOOR: f64 = 0.3;

/// A region's relative deviation: near 1 at a typical new run.
pub struct Spread {
    pub kernel: Kernel,
    centres: gp::Features,
    cholesky: Cholesky,
    /// The median variance of a left-out run.
    typical: f64,
    /// The most relative deviation. Far beyond any that was tested, its size is a guess.
    ceiling: f64,
    /// The median at fresh inputs.
    pub usual: f64,
    /// At each training run, had it been left out.
    pub left_out: Vec<f64>,
}

impl Spread {
    pub fn new(region: &Region, prepared: &Prepared, fresh: &DMatrix<f64>) -> Self {
        let unit = &prepared.unit;
        let runs = spread(unit.nrows(), MOST_RUNS);
        let mut spread = Self::of_runs(&region.kernel, unit, &runs);
        let mut variances = spread.variances(unit);
        let own = spread.cholesky.inverse().diagonal().map(f64::recip);
        runs.iter().zip(&own).for_each(|(&run, &own)| variances[run] = own);
        let mut tested = runs;
        if let Some(held_out) = &region.across_gaps {
            for gap in &prepared.gaps {
                let kept: Vec<usize> = tested
                    .iter()
                    .copied()
                    .filter(|run| gap.kept.binary_search(run).is_ok())
                    .collect();
                let without = Self::of_runs(&region.kernel, unit, &kept)
                    .variances(&unit.select_rows(&gap.judged));
                gap.judged
                    .iter()
                    .zip(without)
                    .for_each(|(&run, variance)| variances[run] = variance);
            }
            tested.clone_from(&held_out.runs);
        }
        spread.typical =
            weighted_quantile(tested.iter().map(|&run| (variances[run], 1)).collect(), 0.5);
        spread.left_out = variances.into_iter().map(|variance| spread.relative(variance)).collect();
        let fresh: Vec<_> = spread
            .variances(fresh)
            .into_iter()
            .map(|variance| (spread.relative(variance), 1))
            .collect();
        spread.usual = weighted_quantile(fresh.clone(), 0.5);
        spread.ceiling =
            2.0 * spread.left_out.iter().copied().fold(weighted_quantile(fresh, 0.8), f64::max);
        spread
    }

    /// The posterior after some runs, not yet scaled.
    fn of_runs(kernel: &Kernel, unit: &DMatrix<f64>, runs: &[usize]) -> Self {
        let centres = kernel.features(&unit.select_rows(runs));
        let matrix = kernel.cross(&centres, &centres);
        // A variance is a difference from the prior's, which f64 resolves down to about here.
        let least = 1e-11 * matrix.trace() / runs.len() as f64;
        let cholesky = factorise(&matrix, kernel.noise[0].exp().max(least));
        let (kernel, left_out) = (kernel.clone(), Vec::new());
        Self {
            kernel,
            centres,
            cholesky,
            typical: 1.0,
            usual: 1.0,
            ceiling: f64::INFINITY,
            left_out,
        }
    }

    pub fn variances(&self, unit: &DMatrix<f64>) -> Vec<f64> {
        let at = self.kernel.features(unit);
        let explained = self.cholesky.whiten(self.kernel.cross(&self.centres, &at));
        let pairs = self.kernel.variances(&at).into_iter().zip(explained.column_iter());
        pairs
            .map(|(prior, v)| (prior - v.norm_squared()).max(0.0) + self.kernel.noise[0].exp())
            .collect()
    }

    pub fn relative(&self, variance: f64) -> f64 {
        (variance / self.typical + FLOOR).sqrt().min(self.ceiling)
    }
}

/// The value below which `share` of the weight lies.
pub fn weighted_quantile(mut values: Vec<(f64, usize)>, share: f64) -> f64 {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * values.iter().map(|(_, weight)| weight).sum::<usize>() as f64;
    let found = values.iter().find(|(_, weight)| {
        left -= *weight as f64;
        left <= 0.0
    });
    found.map_or(1.0, |(value, _)| *value)
}
