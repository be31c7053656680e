//! Cutting a region into tiles, and choosing each one's rank and widths.

use nalgebra::DMatrix;
use nirom_linalg::host;

use super::{
    cluster::{AffinePoints, Cluster, Halves},
    mix::{Mix, Mixer},
    target::Target,
};
use crate::{
    compile::{
        cost_model::{self, Cost, Price},
        headroom,
        quantise::{LayerSpec, Precision, RowScaling, ValueStats, Width},
    },
    graph::{Activation, Register, Tile},
    reduce::Transform,
};

/// A tile that stands for unseen points needs this many sampled ones, or its basis fits those alone.
const FEWEST_SAMPLED: usize = 200;

/// A cluster as one tile.
pub struct TilePlan<'t> {
    pub cluster: &'t Cluster,
    pub mix: Mix,
    pub rank: usize,
    decode: Precision,
    activation: Activation,
}

/// The tiles that hold a cluster's points.
pub enum Tiling<'t> {
    Tile(Box<TilePlan<'t>>),
    Split(&'t Cluster, &'t Halves, Box<[Tiling<'t>; 2]>),
}

/// Plans tiles on one set of features. Each plan comes after its objective, `distortion + price · cost`.
#[derive(Clone, Copy)]
pub struct Tiler<'t> {
    pub target: &'t Target,
    /// Which of the target's normal equations the tiles' mixes solve.
    pub choice: usize,
    /// What a tile is charged for reading one of their features.
    pub feature_cost: Cost,
    pub price: Price,
}

impl<'t> Tiling<'t> {
    pub fn tiles(&self) -> Vec<&TilePlan<'t>> {
        match self {
            Self::Tile(tile) => vec![tile],
            Self::Split(_, _, halves) => halves.iter().flat_map(Self::tiles).collect(),
        }
    }
}

impl<'t> Tiler<'t> {
    /// One for each set of features. A tile is charged half of a feature's cost, as others read it too.
    pub fn all(target: &'t Target, price: Price) -> impl Iterator<Item = Self> {
        let sets = target.features.iter().enumerate();
        sets.map(move |(choice, set)| Self {
            target,
            choice,
            feature_cost: 0.5 * set.cost_each(),
            price,
        })
    }

    /// What computing this many of the features adds to the objective.
    pub fn features_objective(&self, count: usize) -> f64 {
        let set = &self.target.features[self.choice];
        self.price * (count as f64 * set.cost_each() + set.shared_cost())
    }

    pub fn mixer(&self, cluster: &'t Cluster) -> Mixer<'t> {
        let Self { target, choice, feature_cost, price } = *self;
        let equations = &target.equations[choice];
        let selection = cluster.selections[choice].get_or_init(|| {
            equations.select(&cluster.directions, &cluster.energies, target.negligible)
        });
        Mixer { equations, selection, energies: &cluster.energies, feature_cost, price }
    }

    /// The better of one tile and the best plans of its halves. The tile may be `known`.
    pub fn tiling(
        &self,
        cluster: &'t Cluster,
        known: Option<(f64, TilePlan<'t>)>,
    ) -> (f64, Tiling<'t>) {
        let (objective, tile) = known.unwrap_or_else(|| self.tile(cluster));
        let whole = |tile| (objective, Tiling::Tile(Box::new(tile)));
        // Each half needs a mix of about as many terms again. With under half as many points as
        // terms, lower ranks cannot save that much.
        if self.target.multiplicity * (cluster.points.indices.len() as f64)
            < 0.5 * tile.mix.terms.len() as f64
        {
            return whole(tile);
        }
        let Some(halves) = cluster.halves(self.target.rounding_budget, self.target.negligible)
        else {
            return whole(tile);
        };
        if self.target.fallback.is_some()
            && halves.clusters.iter().any(|half| half.points.indices.len() < FEWEST_SAMPLED)
        {
            return whole(tile);
        }
        let [left, right] = &halves.clusters;
        let (first, second) = rayon::join(|| self.tile(left), || self.tile(right));
        // Halves that lose by up to 2% are still searched, as their own halves may win.
        if first.0 + second.0 > 1.02 * objective {
            return whole(tile);
        }
        let (first, second) =
            rayon::join(|| self.tiling(left, Some(first)), || self.tiling(right, Some(second)));
        if first.0 + second.0 >= objective {
            return whole(tile);
        }
        (first.0 + second.0, Tiling::Split(cluster, halves, Box::new([first.1, second.1])))
    }

    pub fn tile(&self, cluster: &'t Cluster) -> (f64, TilePlan<'t>) {
        let (Self { target, price, .. }, mixer) = (*self, self.mixer(cluster));
        let first = |count: usize| (0..count).collect::<Vec<_>>();
        let rows = target.multiplicity * cluster.points.indices.len() as f64;
        // A coordinate takes at least a byte for each row, which its energy must be worth.
        let most = cluster.energies.partition_point(|&energy| energy > price.byte * rows);
        let likely_terms = mixer.terms(&first(most), Width::Narrow).0;
        let coordinate_cost = cost_model::ROW + likely_terms as f64 * Width::Narrow.cost();
        let (decode_objective, decode, activation) =
            self.decode(cluster, most + 2, coordinate_cost);

        let constant = usize::from(decode.scaling != RowScaling::PerRow);
        let last = decode.columns.iter().filter_map(|column| column.source).max();
        let rank = last.map_or(0, |last| last + 1 - constant);
        let mix = mixer.layer(&first(rank));
        let objective =
            cluster.remainder + decode_objective + mix.objective + price * cost_model::TILE;
        (objective, TilePlan { cluster, mix, rank, decode, activation })
    }

    /// The best layer from at most `most` coordinates to the points.
    fn decode(
        &self,
        cluster: &Cluster,
        most: usize,
        coordinate_cost: Cost,
    ) -> (f64, Precision, Activation) {
        let Self { target, price, .. } = *self;
        let rank = most.min(cluster.energies.len());
        let peaks = cluster.peaks.get_or_init(|| {
            let coordinates = host::mul(&target.whitening.values, &cluster.directions);
            coordinates.column_iter().map(|column| headroom::PEAK * column.amax()).collect()
        });
        let AffinePoints { offsets, importance, .. } = &cluster.points;
        let rows = target.multiplicity * offsets.len() as f64;
        let evaluate = |(scaling, activation): (RowScaling, Activation)| {
            let (weights, _) = columns(scaling, cluster.basis.columns(0, rank).into(), offsets);
            let coordinates =
                peaks[..rank].iter().map(|&peak| ValueStats { mean: 0.0, std: 1.0, peak });
            let constant = (scaling != RowScaling::PerRow).then_some(ValueStats::ONE);
            let stats: Vec<ValueStats> = constant.into_iter().chain(coordinates).collect();
            let (multiplicity, drop_saves) = (target.multiplicity, Some(coordinate_cost));
            let spec = LayerSpec {
                weights: &weights,
                stats: &stats,
                importance,
                scaling,
                multiplicity,
                drop_saves,
            };
            let precision = Precision::choose(&spec, price);
            let mut objective =
                precision.objective(price) + cluster.energies[rank..].iter().sum::<f64>();
            objective += match activation {
                Activation::Exp2 => price * (rows * cost_model::EXP2),
                Activation::FixedExp2 if may_wrap(&weights, offsets, &stats) => f64::INFINITY,
                Activation::FixedExp2 => FIXED_EXP_ERROR.powi(2) * importance.iter().sum::<f64>(),
                _ => 0.0,
            };
            (objective, precision, activation)
        };
        // A shared scale cannot be set for points that have not been seen.
        let forms =
            forms(target.transform).into_iter().take(if target.fallback.is_none() { 2 } else { 1 });
        forms.map(evaluate).min_by(|a, b| a.0.total_cmp(&b.0)).expect("own scales always work")
    }
}

/// The root mean square error of the integer exponential, in its exponent.
const FIXED_EXP_ERROR: f64 = 5e-6;

/// The ways to undo a transform: with a scale for each row, and with one for all.
fn forms(transform: Transform) -> [(RowScaling, Activation); 2] {
    use {Activation::*, RowScaling::*};
    match transform {
        Transform::None => [(PerRow, Identity), (Shared, Identity)],
        Transform::Sqrt => [(PerRow, Square), (Shared, Square)],
        Transform::Log => [(PerRow, Exp2), (Fixed, FixedExp2)],
    }
}

/// Whether the exponent of any row may leave the range of the integer exponential.
fn may_wrap(weights: &DMatrix<f64>, offsets: &[f64], stats: &[ValueStats]) -> bool {
    !weights.row_iter().zip(offsets).all(|(row, offset)| {
        let reach: f64 = row.iter().zip(stats).map(|(weight, x)| weight.abs() * x.peak).sum();
        offset.abs() + headroom::EXPONENT * reach < headroom::EXPONENT_LIMIT
    })
}

/// A layer's weights and offsets. Under a shared scale, the offsets become the first column.
fn columns(scaling: RowScaling, basis: DMatrix<f64>, offsets: &[f64]) -> (DMatrix<f64>, Vec<f64>) {
    if scaling == RowScaling::PerRow {
        return (basis, offsets.to_vec());
    }
    let [low, high] =
        [f64::min, f64::max].map(|pick| offsets.iter().copied().reduce(pick).unwrap_or(0.0));
    let middle = f64::from((0.5 * (low + high)) as f32);
    let mut weights = basis.insert_column(0, 0.0);
    weights
        .column_mut(0)
        .iter_mut()
        .zip(offsets)
        .for_each(|(weight, offset)| *weight = offset - middle);
    (weights, vec![middle; offsets.len()])
}

impl TilePlan<'_> {
    /// The tile, without its mix, for these whitened points. Its coordinates start at register `first`.
    pub fn round(&self, first: Register, points: &AffinePoints) -> Tile {
        let rank = self.rank;
        let basis = host::mul(&points.weights, &self.cluster.directions.columns(0, rank).into());
        let (weights, offsets) = columns(self.decode.scaling, basis, &points.offsets);
        let constant = (self.decode.scaling != RowScaling::PerRow).then_some(Register::ONE);
        let registers = Vec::from_iter(constant.into_iter().chain(first.sequence(rank)));
        self.decode.tile(&registers, self.activation, &weights, &offsets, points.indices.clone())
    }
}
