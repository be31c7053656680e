//! How a region's error grows away from the runs: a kernel's posterior deviation.

use nalgebra::DMatrix;

use crate::{
    regress::{Region, Surrogate, gp::Posterior},
    subsample::subsample,
};

/// The most runs that shape the relative_std.
pub const MOST_RUNS: usize = 400;

/// Truncation and rounding err at the runs too: this share of a typical new run's variance.
const FLOOR: f64 = 0.3;

/// A region's relative deviation: near 1 at a typical new run.
pub struct RelativeStd {
    pub posterior: Posterior,
    /// The median variance of a left-out run.
    typical: f64,
    /// The most relative deviation. Far beyond any that was tested, its size is a guess.
    ceiling: f64,
    /// The median at fresh inputs.
    pub usual: f64,
    /// At each training run, had it been left out.
    pub left_out: Vec<f64>,
}

impl RelativeStd {
    pub fn new(region: &Region, surrogate: &Surrogate, fresh: &DMatrix<f64>) -> Self {
        let unit = &surrogate.data.unit;
        let runs = subsample(unit.nrows(), MOST_RUNS);
        let posterior = Posterior::new(&region.kernel, &unit.select_rows(&runs));
        let mut relative_std = Self {
            posterior,
            typical: 1.0,
            usual: 1.0,
            ceiling: f64::INFINITY,
            left_out: Vec::new(),
        };
        let mut variances = relative_std.posterior.variances(unit);
        let own = relative_std.posterior.left_out_variances();
        runs.iter().zip(&own).for_each(|(&run, &own)| variances[run] = own);
        let mut tested = runs;
        if let Some(held_out) = &region.across_gaps {
            for gap in &surrogate.gaps {
                let kept: Vec<usize> = tested
                    .iter()
                    .copied()
                    .filter(|run| gap.kept.binary_search(run).is_ok())
                    .collect();
                let without = Posterior::new(&region.kernel, &unit.select_rows(&kept))
                    .variances(&unit.select_rows(&gap.judged));
                gap.judged
                    .iter()
                    .zip(without)
                    .for_each(|(&run, variance)| variances[run] = variance);
            }
            tested.clone_from(&held_out.runs);
        }
        relative_std.typical =
            weighted_quantile(tested.iter().map(|&run| (variances[run], 1)).collect(), 0.5);
        relative_std.left_out =
            variances.into_iter().map(|variance| relative_std.relative(variance)).collect();
        let fresh: Vec<_> = relative_std
            .posterior
            .variances(fresh)
            .into_iter()
            .map(|variance| (relative_std.relative(variance), 1))
            .collect();
        relative_std.usual = weighted_quantile(fresh.clone(), 0.5);
        relative_std.ceiling = 2.0
            * relative_std.left_out.iter().copied().fold(weighted_quantile(fresh, 0.8), f64::max);
        relative_std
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
