//! A layer from features to coordinates.

use nalgebra::{DMatrix, DVectorView};
use nirom_shared::layer::Activation;

use super::{
    layer::Encoded,
    precision::{COLUMN_COST, Precision, Problem, Scaling, Signal, Width},
    price::{Cost, Price},
    select::{ROUND_OFF, Regressors, Selection},
};

/// Some coordinates of a cluster, from the first features of its selection.
pub struct Mix {
    pub terms: Vec<usize>,
    /// Coordinates × terms.
    weights: DMatrix<f64>,
    precision: Precision,
    /// `distortion + price · cost`.
    pub total: f64,
}

/// What the mixes of one cluster are planned from.
pub struct Mixer<'t> {
    pub regressors: &'t Regressors,
    pub selection: &'t Selection,
    /// Of each coordinate.
    pub energies: &'t [f64],
    /// What a mix pays for a feature, which others may read too.
    pub feature_cost: Cost,
    pub price: Price,
}

impl Mixer<'_> {
    /// The number of terms for some coordinates, if the last ones have this `width`; and the
    /// distortion that they leave.
    pub fn terms(&self, coordinates: &[usize], width: Width) -> (usize, f64) {
        let term = COLUMN_COST + self.feature_cost + coordinates.len() as f64 * width.cost();
        self.selection.terms(coordinates, &self.energies_of(coordinates), self.price * term)
    }

    fn energies_of(&self, coordinates: &[usize]) -> Vec<f64> {
        coordinates.iter().map(|&coordinate| self.energies[coordinate]).collect()
    }

    pub fn layer(&self, coordinates: &[usize]) -> Mix {
        let plan = |width: Width| {
            let (count, left) = self.terms(coordinates, width);
            let (weights, terms) =
                (self.selection.weights(coordinates, count), &self.selection.order[..count]);
            let signals: Vec<Signal> =
                terms.iter().map(|&term| self.regressors.signals[term]).collect();
            // The ridge is lost in the normal equations' own round-off if the features nearly cancel.
            let importance = self.energies_of(coordinates);
            let noise = |(column, signal): (DVectorView<f64>, &Signal)| {
                let power: f64 = column.iter().zip(&importance).map(|(w, rho)| rho * w * w).sum();
                power * (ROUND_OFF * signal.mean.hypot(signal.spread)).powi(2)
            };
            let left = left.max(weights.column_iter().zip(&signals).map(noise).sum());
            let problem = Problem {
                weights: &weights,
                signals: &signals,
                importance: &importance,
                scaling: Scaling::Own,
                multiplicity: 1.0,
                drop_saves: None,
            };
            let precision = Precision::choose(&problem, self.price);
            Mix {
                terms: terms.to_vec(),
                total: left + precision.total(self.price),
                weights,
                precision,
            }
        };
        // What a further term costs depends on the width that it gets.
        let first = plan(Width::Narrow);
        match first.precision.columns.last().map(|column| column.width) {
            None | Some(Width::Narrow) => first,
            Some(width) => std::cmp::min_by(first, plan(width), |a, b| a.total.total_cmp(&b.total)),
        }
    }
}

impl Mix {
    /// The layer, for features in these `registers`.
    pub fn encode(&self, registers: &[u16]) -> Encoded {
        let mut offsets = vec![0.0; self.weights.nrows()];
        for column in &self.precision.columns {
            let Some(term) = column.source else { continue };
            let rows = offsets.iter_mut().zip(self.weights.column(term).data.into_slice());
            rows.for_each(|(offset, weight)| *offset -= weight * column.signal.mean);
        }
        let registers: Vec<u16> = self.terms.iter().map(|&term| registers[term]).collect();
        Encoded::dense(&self.precision, &registers, Activation::Identity, &self.weights, &offsets)
    }
}
