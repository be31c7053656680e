//! Calibrated error bars: `std_dev[point] = level[point] · relative_std[region](inputs)`.

use super::relative_std::{RelativeStd, weighted_quantile};
use crate::{
    data::{Draw, Point},
    regress::{Decoder, Surrogate},
};

/// The relative_stds of a model's regions, and the factor that gives its levels the right coverage.
pub struct Calibration {
    pub relative_stds: Vec<RelativeStd>,
    factor: f64,
    /// The region with most of the error.
    pub main: usize,
}

impl Calibration {
    /// Calibrates on the decoders of the sample.
    pub fn new(fitted: &Surrogate, decoders: &[Decoder], seed: u64) -> Self {
        let unit = &fitted.data.unit;
        let fresh = Draw::new(unit, seed, u64::MAX - 2).typical(128);
        let relative_stds =
            fitted.regions.iter().map(|region| RelativeStd::new(region, fitted, &fresh));
        let error = |region: &usize| decoders[*region].errors.iter().sum::<f64>();
        let main = (0..decoders.len()).max_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0);
        let mut bars = Self { relative_stds: relative_stds.collect(), factor: 1.0, main };

        let mut scores = Vec::new();
        for (region, decoder) in decoders.iter().enumerate() {
            let (levels, left_out) =
                (bars.levels(region, decoder), &bars.relative_stds[region].left_out);
            let step = decoder.points.len().div_ceil(512).max(1);
            for point in (0..decoder.points.len()).step_by(step) {
                let errors = decoder.residuals.column(point);
                let score = |(error, &run): (&f64, &usize)| {
                    (error.abs() / (levels[point] * left_out[run]), step)
                };
                scores.extend(errors.iter().zip(&decoder.probes).map(score));
            }
        }
        // A little over 95%, as held-out runs are a little easier than new ones.
        bars.factor = weighted_quantile(scores, 0.957) / 1.96;
        bars
    }

    /// Each point's deviation over its unit, where the relative deviation is 1.
    pub fn levels(&self, region: usize, decoder: &Decoder) -> Vec<f64> {
        let left_out = &self.relative_stds[region].left_out;
        let level = |errors: &[f64]| {
            let scaled = errors
                .iter()
                .zip(&decoder.probes)
                .map(|(error, &run)| (error / left_out[run]).powi(2));
            self.factor * (scaled.sum::<f64>() / errors.len() as f64).sqrt().max(1e-9)
        };
        decoder.residuals.as_slice().chunks(decoder.probes.len()).map(level).collect()
    }

    /// A level with a further error, which is the same at all inputs.
    pub fn widened(&self, region: usize, level: f64, deviation: f64) -> f64 {
        level.hypot(deviation / self.relative_stds[region].usual)
    }

    /// The mean share of the variance at a usual input that is such a further error, given its
    /// deviation at each of the decoder's points.
    pub fn flat_share(
        &self,
        region: usize,
        decoder: &Decoder,
        deviation: impl Fn(&Point) -> f64,
    ) -> f64 {
        let levels = self.levels(region, decoder).into_iter().zip(&decoder.points);
        let shares = levels.map(|(level, point)| {
            1.0 - (level / self.widened(region, level, deviation(point))).powi(2)
        });
        // Part of that error grows towards the edges too.
        (shares.sum::<f64>() / decoder.points.len().max(1) as f64).min(0.6)
    }
}
