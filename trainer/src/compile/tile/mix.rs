//! A layer from features to coordinates.

use nalgebra::{DMatrix, DVectorView};

use crate::{
    compile::{
        approximate::{ForwardSelection, NormalEquations, ROUND_OFF},
        cost_model::{self, Cost, Price},
        quantise::{LayerSpec, Precision, RowScaling, ValueStats, Width},
    },
    graph::{Activation, Layer, Register},
};

/// Some coordinates of a cluster, from the first features of its selection.
pub struct Mix {
    pub terms: Vec<usize>,
    /// Coordinates × terms.
    weights: DMatrix<f64>,
    precision: Precision,
    /// `distortion + price · cost`.
    pub objective: f64,
}

/// What the mixes of one cluster are planned from.
pub struct Mixer<'t> {
    pub equations: &'t NormalEquations,
    pub selection: &'t ForwardSelection,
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
        let term = cost_model::COLUMN + self.feature_cost + coordinates.len() as f64 * width.cost();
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
            let stats: Vec<ValueStats> =
                terms.iter().map(|&term| self.equations.stats[term]).collect();
            // Where features nearly cancel, the normal equations understate what f32 will lose. So the
            // distortion is at least that of a relative error of ROUND_OFF in every term.
            let importance = self.energies_of(coordinates);
            let noise = |(column, stats): (DVectorView<f64>, &ValueStats)| {
                let power: f64 = column.iter().zip(&importance).map(|(w, rho)| rho * w * w).sum();
                power * (ROUND_OFF * stats.mean.hypot(stats.std)).powi(2)
            };
            let left = left.max(weights.column_iter().zip(&stats).map(noise).sum());
            let spec = LayerSpec {
                weights: &weights,
                stats: &stats,
                importance: &importance,
                scaling: RowScaling::PerRow,
                multiplicity: 1.0,
                drop_saves: None,
            };
            let precision = Precision::choose(&spec, self.price);
            Mix {
                terms: terms.to_vec(),
                objective: left + precision.objective(self.price),
                weights,
                precision,
            }
        };
        // A term is first priced as narrow. If the last one turns out wider, that price is tried too.
        let first = plan(Width::Narrow);
        match first.precision.columns.last().map(|column| column.width) {
            None | Some(Width::Narrow) => first,
            Some(width) => {
                std::cmp::min_by(first, plan(width), |a, b| a.objective.total_cmp(&b.objective))
            }
        }
    }
}

impl Mix {
    /// The layer, for features in these `registers`. Its offsets take out the features' means.
    pub fn round(&self, registers: &[Register]) -> Layer {
        let mut offsets = vec![0.0; self.weights.nrows()];
        for column in &self.precision.columns {
            let Some(term) = column.source else { continue };
            let rows = offsets.iter_mut().zip(self.weights.column(term).data.into_slice());
            rows.for_each(|(offset, weight)| *offset -= weight * column.stats.mean);
        }
        let registers: Vec<Register> = self.terms.iter().map(|&term| registers[term]).collect();
        self.precision.layer(&registers, Activation::Identity, &self.weights, &offsets)
    }
}
