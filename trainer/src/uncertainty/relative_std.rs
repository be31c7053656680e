//! How a region's error changes from one input to another: in proportion to a kernel's posterior deviation.

use nalgebra::DMatrix;

use crate::{
    data::Data,
    regress::{Difficulty, HeldOutRow, Region, gp::Posterior},
    subsample::quantile,
};

/// Truncation and rounding err at the runs too: by this share of a typical held-out run's variance.
const FLOOR: f64 = 0.4;
/// A held-out error is never scaled down by more than this, however much harder the kernel thinks
/// its run was: no run lies where that could be checked.
const MOST_HARDER: f64 = 10.0;
/// `s` is high at the hardest 5% of accepted inputs. It never exceeds twice that, or twice that of the
/// hardest held-out run.
const HIGH: f64 = 0.95;
const CEILING: f64 = 2.0;

/// `s(x) = √(variance(x) / typical + FLOOR)`, up to a ceiling.
pub struct RelativeStd {
    pub posterior: Posterior,
    /// The variances at accepted inputs, and their median.
    fresh: Vec<f64>,
    median: f64,
    /// The typical variance, over that median. It is less than 1 if held-out runs are easier than those.
    typical: f64,
    /// Far beyond any that was tested, the size of `s` is a guess.
    pub ceiling: f64,
    /// Over accepted inputs: the median of `s`, its root mean square, and the value that 5% exceed.
    pub usual: f64,
    pub root_mean_square: f64,
    pub high: f64,
    /// The mean difficulty of accepted inputs.
    mean_difficulty: f64,
}

impl RelativeStd {
    /// `fresh` are accepted inputs.
    pub fn new(region: &Region, data: &Data, fresh: &DMatrix<f64>) -> Self {
        let Difficulty { posterior, median, .. } = Difficulty::new(&region.kernel, data);
        let variances = posterior.variances(fresh);
        let mean_difficulty = variances.iter().sum::<f64>() / (median * variances.len() as f64);
        let mut own = Self {
            fresh: variances,
            posterior,
            median,
            typical: 1.0,
            ceiling: f64::INFINITY,
            usual: 1.0,
            root_mean_square: 1.0,
            high: 1.0,
            mean_difficulty,
        };
        let rows = &region.held_out.rows;
        own.typical =
            quantile(rows.iter().map(|row| (row.difficulty, own.weight(row))), 0.5).min(1.0);
        let hardest_row = rows.iter().map(|row| own.of_row(row)).fold(0.0, f64::max);
        own.lower_ceiling(CEILING * quantile(own.at_fresh(), HIGH).max(hardest_row));
        own
    }

    /// Lowers the ceiling to this, but not under the median of `s`.
    pub fn lower_ceiling(&mut self, ceiling: f64) {
        self.usual = quantile(self.at_fresh(), 0.5);
        self.ceiling = self.ceiling.min(ceiling.max(self.usual));
        let squares: f64 = self.at_fresh().map(|(s, _)| s * s).sum();
        self.root_mean_square = (squares / self.fresh.len() as f64).sqrt();
        self.high = quantile(self.at_fresh(), HIGH);
    }

    /// `s` at accepted inputs, each with a weight of 1.
    fn at_fresh(&self) -> impl Iterator<Item = (f64, f64)> {
        self.fresh.iter().map(|&variance| (self.of_variance(variance), 1.0))
    }

    /// `s` where the posterior has this variance.
    pub fn of_variance(&self, variance: f64) -> f64 {
        (variance / (self.median * self.typical) + FLOOR).sqrt().min(self.ceiling)
    }

    /// `s` for a held-out prediction.
    pub fn of_row(&self, row: &HeldOutRow) -> f64 {
        (row.difficulty.min(MOST_HARDER.powi(2) * self.mean_difficulty) / self.typical + FLOOR)
            .sqrt()
    }

    /// How much a held-out prediction says of accepted inputs. One that was far easier, such as a
    /// time step between its neighbours, says nothing.
    pub fn weight(&self, row: &HeldOutRow) -> f64 {
        f64::from(row.is_random) * (row.difficulty / self.mean_difficulty).min(1.0)
    }
}
