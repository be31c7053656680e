//! The gains of a layer's integer columns, the scales of its rows, and the error that they leave.
//!
//! A term `w x` is computed as `scale · round(w / (scale · gain)) · round(gain · x)`. So a larger
//! gain gives the value more bits and the weight fewer.

use nalgebra::DMatrix;

use super::precision::{ColumnFormat, LayerSpec, Precision, RowScaling, Width};
use crate::{compile::headroom, graph::FixedScale};

/// The largest rounded value of a column.
const VALUE_LIMIT: f64 = i16::MAX as f64;

/// The step of the integer exponent.
pub const FIXED_STEP: f64 = 1.0 / (1 << 23) as f64;

/// The finest scale of the integer exponent that is not below `scale`, and its value.
pub fn fixed_scale(scale: f64) -> (FixedScale, f64) {
    let steps = scale / FIXED_STEP;
    let shift = (-steps.log2().ceil() as u16).min(*FixedScale::SHIFTS.end());
    let fixed = match FixedScale::SHIFTS.contains(&shift) {
        true => FixedScale { factor: 1, shift },
        false => FixedScale { factor: steps.ceil() as u16, shift: 0 },
    };
    (fixed, FIXED_STEP * f64::from(fixed.factor) / f64::from(1 << fixed.shift))
}

impl Precision {
    /// Sets each gain so that rounding the weight and rounding the value err alike, as far as both
    /// then fit their types. For weights of about `size / 3` that is `√(size / (3 · scale · std))`.
    pub(super) fn set_gains(&mut self, spec: &LayerSpec, powers: &[f64]) {
        let sizes = self.weight_sizes(spec, powers);
        let scale = self.typical_scale(spec, &sizes);
        let gain = |column: &ColumnFormat| match column.source {
            Some(j) if column.width != Width::Float => {
                let (std, peak) = (column.stats.std, column.stats.peak);
                let balanced = (sizes[j] / (3.0 * scale * std)).sqrt();
                let least = sizes[j] / (scale * self.weight_limit(column));
                balanced.max(least).max(1.0 / peak).min(VALUE_LIMIT / peak)
            }
            _ => 1.0,
        };
        let gains: Vec<f64> = self.columns.iter().map(gain).collect();
        self.columns.iter_mut().zip(gains).for_each(|(column, gain)| column.gain = gain);
    }

    /// The largest weight of each column. Where each row has its own scale, it is taken as three
    /// times the root mean square weight in a row of unit variance.
    fn weight_sizes(&self, spec: &LayerSpec, powers: &[f64]) -> Vec<f64> {
        if self.scaling != RowScaling::PerRow {
            return spec.weights.column_iter().map(|column| column.amax()).collect();
        }
        let energy: f64 = self.integers().map(|(j, c)| powers[j] * c.stats.std.powi(2)).sum();
        powers.iter().map(|power| 3.0 * (power / energy.max(1e-300)).sqrt()).collect()
    }

    fn weight_limit(&self, column: &ColumnFormat) -> f64 {
        match (self.scaling, column.width) {
            (RowScaling::PerRow, Width::Wide) => headroom::WIDE_WEIGHT * column.width.limit(),
            _ => headroom::WEIGHT * column.width.limit(),
        }
    }

    /// The finest scale at which each product, and their sum, fits for weights of these `sizes`.
    fn typical_scale(&self, spec: &LayerSpec, sizes: &[f64]) -> f64 {
        let peaks = || self.integers().map(|(j, column)| (sizes[j] * column.stats.peak, column));
        let for_sum = match self.scaling {
            RowScaling::PerRow => peaks().map(|(peak, _)| peak).sum::<f64>() / headroom::SUM_LIMIT,
            _ => self.scales_for_sums(spec.weights).into_iter().fold(0.0, f64::max),
        };
        let for_products = peaks().map(|(peak, c)| peak / (self.weight_limit(c) * VALUE_LIMIT));
        let scale = for_products.fold(for_sum, f64::max).max(1e-300);
        if self.scaling == RowScaling::Fixed { fixed_scale(scale).1 } else { scale }
    }

    /// The distortion of rounding. A step adds a twelfth of its square: `scale · gain` in a weight,
    /// and `1 / gain` in a value.
    pub(super) fn rounding(&self, spec: &LayerSpec, powers: &[f64]) -> f64 {
        let scales = self.row_scales(spec.weights);
        let steps: f64 = scales.iter().zip(spec.importance).map(|(s, rho)| rho * s * s).sum();
        let of_column = |(j, &ColumnFormat { gain, stats, .. }): (usize, &ColumnFormat)| {
            steps * (gain * stats.std).powi(2) + powers[j] / (gain * gain)
        };
        self.integers().map(of_column).sum::<f64>() / 12.0
    }

    /// The finest scale of each row at which its sum fits, with every column at its peak at once.
    fn scales_for_sums(&self, weights: &DMatrix<f64>) -> Vec<f64> {
        let mut scales = vec![0.0; weights.nrows()];
        for (j, column) in self.integers() {
            let per_weight = column.stats.peak / headroom::SUM_LIMIT;
            let rows = scales.iter_mut().zip(weights.column(j).data.into_slice());
            rows.for_each(|(scale, weight)| *scale += weight.abs() * per_weight);
        }
        scales
    }

    /// The finest scale of each row at which its integer weights and their sum fit.
    pub(super) fn row_scales(&self, weights: &DMatrix<f64>) -> Vec<f64> {
        let mut scales = self.scales_for_sums(weights);
        for (j, column) in self.integers() {
            let per_weight = (column.gain * column.width.limit()).recip();
            let rows = scales.iter_mut().zip(weights.column(j).data.into_slice());
            rows.for_each(|(scale, weight)| *scale = (weight.abs() * per_weight).max(*scale));
        }
        let largest = scales.iter().copied().fold(0.0, f64::max);
        match self.scaling {
            RowScaling::PerRow => {}
            RowScaling::Shared => scales.fill(largest),
            RowScaling::Fixed => scales.fill(fixed_scale(largest).1),
        }
        scales
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_scale_is_valid_and_at_most_four_times_too_coarse() {
        for step in 0..300 {
            let scale = FIXED_STEP * (0.1 * f64::from(step) - 15.5).exp2();
            let (fixed, value) = fixed_scale(scale);
            assert!(
                fixed.is_valid() && (scale..=4.0 * scale).contains(&value),
                "{scale}: {fixed:?}"
            );
        }
    }
}
