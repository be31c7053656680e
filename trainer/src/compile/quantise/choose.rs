//! Choosing how many bits each column of a layer gets.

use super::precision::{ColumnFormat, LayerSpec, Precision, RowScaling, ValueStats, Width};
use crate::compile::cost_model::{self, Cost, Price};

impl Precision {
    /// The cheapest way to store a matrix, at this `price`.
    pub fn choose(spec: &LayerSpec, price: Price) -> Self {
        let ranking = Ranking::new(spec);
        let mut widths = ranking.widths(price);
        let mut best = ranking.precision(widths.clone());
        // A row has one scale, so a large narrow column makes the others coarse too. The largest
        // narrow columns are therefore widened, a few at a time, for as long as that pays.
        while let Some(first) = widths.iter().position(|&width| width == Width::Narrow) {
            let end = widths.len().min(first + 2 + first / 4);
            widths[first..end].fill(Width::Wide);
            let finer = ranking.precision(widths.clone());
            if finer.objective(price) >= best.objective(price) {
                break;
            }
            best = finer;
        }
        best
    }
}

/// A matrix's columns in order of their energy.
struct Ranking<'a> {
    spec: &'a LayerSpec<'a>,
    /// `Σᵢ importanceᵢ · weightᵢⱼ²` for each column j.
    powers: Vec<f64>,
    /// `power · std²`: the distortion of dropping each column.
    energies: Vec<f64>,
    order: Vec<usize>,
    stored_rows: f64,
}

impl<'a> Ranking<'a> {
    fn new(spec: &'a LayerSpec) -> Self {
        let powers: Vec<f64> = (spec.weights.column_iter())
            .map(|column| column.iter().zip(spec.importance).map(|(w, rho)| rho * w * w).sum())
            .collect();
        let energies =
            Vec::from_iter(powers.iter().zip(spec.stats).map(|(p, x)| p * x.std.powi(2)));
        let mut order = Vec::from_iter(0..energies.len());
        order.sort_by(|&a, &b| energies[b].total_cmp(&energies[a]));
        let stored_rows = spec.weights.nrows().next_multiple_of(2) as f64 * spec.multiplicity;
        Self { spec, powers, energies, order, stored_rows }
    }

    /// The best width of each column taken alone, up to the first that is better dropped.
    fn widths(&self, price: Price) -> Vec<Width> {
        let allowed: &[Width] = match self.spec.scaling {
            RowScaling::Fixed => &[Width::Wide, Width::Narrow],
            _ => &[Width::Float, Width::Wide, Width::Narrow],
        };
        let widths = self.order.iter().map(|&j| self.energies[j]).map_while(|energy| {
            let objective =
                |width: &Width| energy * width.loss() + price * (self.stored_rows * width.cost());
            let best = *allowed.iter().min_by(|a, b| objective(a).total_cmp(&objective(b)))?;
            let stays = |more| objective(&best) + price * (cost_model::COLUMN + more) < energy;
            self.spec.drop_saves.is_none_or(stays).then_some(best)
        });
        widths.collect()
    }

    /// The first columns at these widths, and the rest dropped.
    fn precision(&self, mut widths: Vec<Width>) -> Precision {
        let LayerSpec { stats, scaling, .. } = *self.spec;
        complete_pairs(&mut widths);
        let column = |(place, &width): (usize, &Width)| {
            let source = self.order.get(place).copied();
            let stats = source.map_or(ValueStats::ONE, |j| stats[j]);
            ColumnFormat { source, width, gain: 1.0, stats }
        };
        let row = match scaling {
            RowScaling::PerRow => cost_model::ROW,
            RowScaling::Shared => cost_model::SHARED_ROW,
            RowScaling::Fixed => cost_model::FIXED_ROW,
        };
        let mut precision = Precision {
            columns: widths.iter().enumerate().map(column).collect(),
            scaling,
            distortion: self.order.iter().skip(widths.len()).map(|&j| self.energies[j]).sum(),
            cost: cost_model::LAYER
                + cost_model::COLUMN * widths.len() as f64
                + self.stored_rows * (row + widths.iter().map(|width| width.cost()).sum::<Cost>()),
        };
        precision.set_gains(self.spec, &self.powers);
        precision.distortion += precision.rounding(self.spec, &self.powers);
        precision
    }
}

/// Integer columns are stored in pairs: an odd one takes the next column with it, or else zeros.
fn complete_pairs(widths: &mut Vec<Width>) {
    for width in [Width::Wide, Width::Narrow] {
        let end = widths.partition_point(|&other| other <= width);
        if widths.iter().filter(|&&other| other == width).count() % 2 == 1 {
            match widths.get_mut(end) {
                Some(next) => *next = width,
                None => widths.push(width),
            }
        }
    }
}
