//! Cutting a region into tiles, and choosing each one's rank and widths.

use nalgebra::DMatrix;
use nirom_linalg::host;
use nirom_shared::layer::Activation;

use super::{
    builder::ONE,
    layer::{Encoded, Rows},
    mix::{Mix, Mixer},
    precision::{Precision, Problem, Scaling, Signal, Width},
    price::{Cost, Price, cost},
    target::Target,
    tree::{Halves, Node, Points},
};
use crate::reduce::Transform;

/// A tile's own set-up is paid again for each chunk, and slows the search for every chosen point.
const TILE_COST: Cost = cost(16.0, 2400.0);
/// A tile that stands for unseen points needs this many sampled ones, or its basis fits those alone.
const FEWEST_SAMPLED: usize = 200;

/// A cluster as one tile.
pub struct Tile<'t> {
    pub node: &'t Node,
    pub mix: Mix,
    pub rank: usize,
    decode: Precision,
    pub activation: Activation,
}

pub enum Branch<'t> {
    Tile(Box<Tile<'t>>),
    Split(&'t Node, &'t Halves, Box<[Branch<'t>; 2]>),
}

#[derive(Clone, Copy)]
pub struct Planner<'t> {
    pub target: &'t Target,
    /// Which of the target's regressors the tiles read, and what a tile pays for one.
    pub choice: usize,
    pub feature_cost: Cost,
    pub price: Price,
}

impl<'t> Branch<'t> {
    pub fn tiles(&self) -> Vec<&Tile<'t>> {
        match self {
            Self::Tile(tile) => vec![tile],
            Self::Split(_, _, halves) => halves.iter().flat_map(Self::tiles).collect(),
        }
    }
}

impl<'t> Planner<'t> {
    /// One for each set of features.
    pub fn all(target: &'t Target, price: Price) -> impl Iterator<Item = Self> {
        let sets = target.features.iter().enumerate();
        sets.map(move |(choice, set)| Self {
            target,
            choice,
            feature_cost: 0.5 * set.unit_cost(),
            price,
        })
    }

    /// What computing this many of the features adds to the total.
    pub fn features_total(&self, count: usize) -> f64 {
        let set = &self.target.features[self.choice];
        self.price * (count as f64 * set.unit_cost() + set.shared_cost())
    }

    pub fn mixer(&self, node: &'t Node) -> Mixer<'t> {
        let Self { target, choice, feature_cost, price } = *self;
        let regressors = &target.regressors[choice];
        let selection = node.selections[choice]
            .get_or_init(|| regressors.select(&node.directions, &node.energies, target.negligible));
        Mixer { regressors, selection, energies: &node.energies, feature_cost, price }
    }

    /// The better of one tile and the best plans of its halves. The tile may be `known`.
    pub fn branch(&self, node: &'t Node, known: Option<(f64, Tile<'t>)>) -> (f64, Branch<'t>) {
        let (total, tile) = known.unwrap_or_else(|| self.tile(node));
        let whole = |tile| (total, Branch::Tile(Box::new(tile)));
        // Halves read about the same terms twice over, which their points have to pay for.
        if self.target.multiplicity * (node.points.indices.len() as f64)
            < 0.5 * tile.mix.terms.len() as f64
        {
            return whole(tile);
        }
        let Some(halves) = node.halves(self.target.grain, self.target.negligible) else {
            return whole(tile);
        };
        if self.target.strangers.is_some()
            && halves.nodes.iter().any(|half| half.points.indices.len() < FEWEST_SAMPLED)
        {
            return whole(tile);
        }
        let [left, right] = &halves.nodes;
        let (first, second) = rayon::join(|| self.tile(left), || self.tile(right));
        // A split that only just loses may still open the way to better ones.
        if first.0 + second.0 > 1.02 * total {
            return whole(tile);
        }
        let (first, second) =
            rayon::join(|| self.branch(left, Some(first)), || self.branch(right, Some(second)));
        if first.0 + second.0 >= total {
            return whole(tile);
        }
        (first.0 + second.0, Branch::Split(node, halves, Box::new([first.1, second.1])))
    }

    pub fn tile(&self, node: &'t Node) -> (f64, Tile<'t>) {
        let (Self { target, price, .. }, mixer) = (*self, self.mixer(node));
        let first = |count: usize| (0..count).collect::<Vec<_>>();
        let rows = target.multiplicity * node.points.indices.len() as f64;
        let most = node.energies.partition_point(|&energy| energy > price.byte * rows);
        let likely_terms = mixer.terms(&first(most), Width::Narrow).0;
        let coordinate_cost = cost(8.0, 25.0) + likely_terms as f64 * Width::Narrow.cost();
        let (decode_total, decode, activation) = self.decode(node, most + 2, coordinate_cost);

        let constant = usize::from(decode.scaling != Scaling::Own);
        let last = decode.columns.iter().filter_map(|column| column.source).max();
        let rank = last.map_or(0, |last| last + 1 - constant);
        let mix = mixer.layer(&first(rank));
        let total = node.remainder + decode_total + mix.total + price * TILE_COST;
        (total, Tile { node, mix, rank, decode, activation })
    }

    /// The best layer from at most `most` coordinates to the points.
    fn decode(
        &self,
        node: &Node,
        most: usize,
        coordinate_cost: Cost,
    ) -> (f64, Precision, Activation) {
        let Self { target, price, .. } = *self;
        let rank = most.min(node.energies.len());
        let peaks = node.peaks.get_or_init(|| {
            let coordinates = host::mul(&target.whitening.values, &node.directions);
            coordinates.column_iter().map(|column| 1.3 * column.amax()).collect()
        });
        let Points { offsets, importance, .. } = &node.points;
        let rows = target.multiplicity * offsets.len() as f64;
        let evaluate = |(scaling, activation): (Scaling, Activation)| {
            let (weights, _) = columns(scaling, node.basis.columns(0, rank).into(), offsets);
            let coordinates =
                peaks[..rank].iter().map(|&peak| Signal { mean: 0.0, spread: 1.0, peak });
            let constant = (scaling != Scaling::Own).then_some(Signal::ONE);
            let signals: Vec<Signal> = constant.into_iter().chain(coordinates).collect();
            let (multiplicity, drop_saves) = (target.multiplicity, Some(coordinate_cost));
            let problem = Problem {
                weights: &weights,
                signals: &signals,
                importance,
                scaling,
                multiplicity,
                drop_saves,
            };
            let precision = Precision::choose(&problem, price);
            let mut total = precision.total(price) + node.energies[rank..].iter().sum::<f64>();
            match activation {
                Activation::Exp2 => total += price * (rows * cost(0.0, 30.0)),
                Activation::FixedExp2 => {
                    // The integer exponent wraps, so it must stay well inside its range.
                    let reach = |row: usize| {
                        weights
                            .row(row)
                            .iter()
                            .zip(&signals)
                            .map(|(w, x)| w.abs() * x.peak)
                            .sum::<f64>()
                    };
                    let safe =
                        (0..offsets.len()).all(|row| offsets[row].abs() + 2.0 * reach(row) < 120.0);
                    total += if safe {
                        FIXED_EXP_ERROR.powi(2) * importance.iter().sum::<f64>()
                    } else {
                        f64::INFINITY
                    };
                }
                _ => {}
            }
            (total, precision, activation)
        };
        let forms = match target.transform {
            Transform::None => {
                [(Scaling::Own, Activation::Identity), (Scaling::Shared, Activation::Identity)]
            }
            Transform::Sqrt => {
                [(Scaling::Own, Activation::Square), (Scaling::Shared, Activation::Square)]
            }
            Transform::Log => {
                [(Scaling::Own, Activation::Exp2), (Scaling::Fixed, Activation::FixedExp2)]
            }
        };
        // A shared scale cannot be set for points that have not been seen.
        let forms = forms.into_iter().take(if target.strangers.is_none() { 2 } else { 1 });
        forms.map(evaluate).min_by(|a, b| a.0.total_cmp(&b.0)).expect("own scales always work")
    }
}

/// The root mean square error of the integer exponential, in its exponent.
const FIXED_EXP_ERROR: f64 = 5e-6;

/// A layer's weights and offsets. Under a shared scale, the offsets become the first column.
fn columns(scaling: Scaling, basis: DMatrix<f64>, offsets: &[f64]) -> (DMatrix<f64>, Vec<f64>) {
    if scaling == Scaling::Own {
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

impl Tile<'_> {
    /// The points that the tile was planned on.
    pub fn sample(&self) -> &Points {
        &self.node.points
    }

    /// The layer from the coordinates, which start at register `first`, to whitened points.
    pub fn encode_points(&self, first: u16, points: &Points) -> Encoded {
        let rank = self.rank;
        let basis = host::mul(&points.weights, &self.node.directions.columns(0, rank).into());
        let (weights, offsets) = columns(self.decode.scaling, basis, &points.offsets);
        let constant = (self.decode.scaling != Scaling::Own).then_some(ONE);
        let coordinates = (0..rank as u16).map(|coordinate| first.wrapping_add(coordinate));
        let registers: Vec<u16> = constant.into_iter().chain(coordinates).collect();
        let rows = Rows { points: &points.indices, weights: &weights, offsets: &offsets };
        Encoded::new(&self.decode, &registers, self.activation, &rows)
    }
}
