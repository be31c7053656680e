//! The cheapest way to compute a region at a given price: its features, tiles, ranks and widths.

use nalgebra::DMatrix;
use nirom_linalg::host;
use nirom_shared::layer::Activation;

use super::{
    builder::{Builder, ONE},
    layer::{Encoded, Rows},
    mix::{Mix, Mixer},
    precision::{Precision, Problem, Scaling, Signal, Width, cost},
    target::Target,
    tree::{Halves, Node, Points},
};
use crate::fit::{Domain, Transform};

/// A tile's own set-up is paid again for each chunk, and slows the search for every chosen point.
const TILE_COST: f64 = cost(16.0, 2400.0);
/// A tile that stands for unseen points needs this many sampled ones, or its basis fits those alone.
const FEWEST_SAMPLED: usize = 200;

/// A cluster as one tile.
pub struct Tile<'t> {
    node: &'t Node,
    pub mix: Mix,
    rank: usize,
    decode: Precision,
    pub activation: Activation,
}

enum Branch<'t> {
    Tile(Box<Tile<'t>>),
    Split(&'t Node, &'t Halves, Box<[Branch<'t>; 2]>),
}

/// A region's tiles on one of its sets of features.
pub struct Plan<'t> {
    pub target: &'t Target,
    features: usize,
    /// With many features, it is cheaper to compute these of the region's coordinates once, and
    /// to let the tiles read them in place of the features.
    shared: Option<(Vec<usize>, Mix)>,
    root: Branch<'t>,
    price: f64,
    total: f64,
}

#[derive(Clone, Copy)]
struct Planner<'t> {
    target: &'t Target,
    /// Which of the target's regressors the tiles read, and what a tile pays for one.
    choice: usize,
    feature_cost: f64,
    price: f64,
}

impl<'t> Plan<'t> {
    /// Minimises `distortion + price · cost`.
    pub fn new(target: &'t Target, price: f64) -> Self {
        let root = &target.root;
        let planners = Planner::all(target, price);
        let whole = planners.map(|planner| (planner, planner.tile(root)));
        let total = |(planner, (total, tile)): &(Planner, (f64, Tile))| {
            total + planner.features_total(tile.mix.terms.len())
        };
        let (planner, (total, tile)) =
            whole.min_by(|a, b| total(a).total_cmp(&total(b))).expect("a set of features");
        let (terms, rank) = (tile.mix.terms.len(), tile.rank);
        let direct = Self::on(planner, planner.branch(root, Some((total, tile))), None);
        if terms <= rank {
            return direct;
        }

        let feature_cost = 0.25 * terms as f64 * Width::Narrow.cost();
        let on_coordinates = Planner { choice: target.features.len(), feature_cost, ..planner };
        let (total, branch) = on_coordinates.branch(root, None);
        let coordinates = read_by(&branch.tiles());
        let mix = planner.mixer(root).layer(&coordinates);
        let shared = Self::on(planner, (total + mix.total, branch), Some((coordinates, mix)));
        std::cmp::min_by(direct, shared, |a, b| a.total.total_cmp(&b.total))
    }

    /// One tile for the points that the sample did not foresee, unless it held them all.
    pub fn for_strangers(target: &'t Target, price: f64) -> Option<Self> {
        let node = target.strangers.as_ref()?;
        let plan = |planner: Planner<'t>| {
            let (total, tile) = planner.tile(node);
            Self::on(planner, (total, Branch::Tile(Box::new(tile))), None)
        };
        Planner::all(target, price).map(plan).min_by(|a, b| a.total.total_cmp(&b.total))
    }

    fn on(
        planner: Planner<'t>,
        (total, root): (f64, Branch<'t>),
        shared: Option<(Vec<usize>, Mix)>,
    ) -> Self {
        let Planner { target, choice, price, .. } = planner;
        let plan = Self { target, features: choice, shared, root, price, total };
        Self { total: total + planner.features_total(plan.used().len()), ..plan }
    }

    /// The features that are read.
    fn used(&self) -> Vec<usize> {
        match &self.shared {
            Some((_, mix)) => mix.terms.clone(),
            None => read_by(&self.tiles()),
        }
    }

    /// Adds the stages, and returns the registers that the tiles' terms refer to.
    pub fn emit(&self, builder: &mut Builder, domain: &Domain) -> Vec<u16> {
        let mut used = vec![false; self.target.regressors[self.features].signals.len()];
        self.used().into_iter().for_each(|feature| used[feature] = true);
        let registers =
            self.target.features[self.features].emit(builder, domain, &used, self.price);
        let Some((coordinates, mix)) = &self.shared else { return registers };
        let first = builder.dense(&mix.encode(&registers), Activation::Identity);
        let mut registers = vec![ONE; self.target.root.energies.len()];
        for (row, &coordinate) in coordinates.iter().enumerate() {
            registers[coordinate] = first.wrapping_add(row as u16);
        }
        registers
    }

    pub fn tiles(&self) -> Vec<&Tile<'t>> {
        self.root.tiles()
    }

    /// Shares whitened points between the tiles, in the order of [`Self::tiles`]. Those that their
    /// tile's coordinates would miss by far more than a full row costs are set apart.
    pub fn distribute(&self, points: Points) -> (Vec<Points>, Points) {
        let full_row = 8.0 + points.weights.ncols() as f64 * Width::Wide.cost();
        let limit = 10.0 * self.price * self.target.multiplicity * full_row;
        let (mut shares, mut strangers) = (Vec::new(), Vec::new());
        let mut pending = vec![(&self.root, points.clone())];
        while let Some((branch, points)) = pending.pop() {
            match branch {
                Branch::Tile(tile) => {
                    let missed = tile.node.missed(&points, tile.rank);
                    let (near, far): (Vec<_>, Vec<_>) =
                        (0..missed.len()).partition(|&p| missed[p] <= limit);
                    shares.push(points.select(&near));
                    strangers.extend(far.into_iter().map(|row| points.indices[row]));
                }
                Branch::Split(node, halves, branches) => {
                    pending.extend(branches.iter().zip(node.divide(halves, &points)).rev());
                }
            }
        }
        strangers.sort_unstable();
        let row = |index: &u32| points.indices.partition_point(|other| other < index);
        (shares, points.select(&strangers.iter().map(row).collect::<Vec<_>>()))
    }
}

impl<'t> Branch<'t> {
    fn tiles(&self) -> Vec<&Tile<'t>> {
        match self {
            Self::Tile(tile) => vec![tile],
            Self::Split(_, _, halves) => halves.iter().flat_map(Self::tiles).collect(),
        }
    }
}

/// The terms that any of the tiles reads, ascending.
fn read_by(tiles: &[&Tile]) -> Vec<usize> {
    let terms = tiles.iter().flat_map(|tile| tile.mix.terms.iter().copied());
    terms.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

impl<'t> Planner<'t> {
    /// One for each set of features.
    fn all(target: &'t Target, price: f64) -> impl Iterator<Item = Self> {
        let sets = target.features.iter().enumerate();
        sets.map(move |(choice, set)| Self {
            target,
            choice,
            feature_cost: 0.5 * set.unit_cost(),
            price,
        })
    }

    /// What computing this many of the features adds to the total.
    fn features_total(&self, count: usize) -> f64 {
        let set = &self.target.features[self.choice];
        self.price * (count as f64 * set.unit_cost() + set.shared_cost())
    }

    fn mixer(&self, node: &'t Node) -> Mixer<'t> {
        let Self { target, choice, feature_cost, price } = *self;
        let regressors = &target.regressors[choice];
        let selection = node.selections[choice]
            .get_or_init(|| regressors.select(&node.directions, &node.energies, target.negligible));
        Mixer { regressors, selection, energies: &node.energies, feature_cost, price }
    }

    /// The better of one tile and the best plans of its halves. The tile may be `known`.
    fn branch(&self, node: &'t Node, known: Option<(f64, Tile<'t>)>) -> (f64, Branch<'t>) {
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
        if !self.target.complete
            && halves.nodes.iter().any(|half| half.points.indices.len() < FEWEST_SAMPLED)
        {
            return whole(tile);
        }
        let [first, second] = halves.nodes.each_ref().map(|half| self.tile(half));
        // A split that only just loses may still open the way to better ones.
        if first.0 + second.0 > 1.02 * total {
            return whole(tile);
        }
        let first = self.branch(&halves.nodes[0], Some(first));
        let second = self.branch(&halves.nodes[1], Some(second));
        if first.0 + second.0 >= total {
            return whole(tile);
        }
        (first.0 + second.0, Branch::Split(node, halves, Box::new([first.1, second.1])))
    }

    fn tile(&self, node: &'t Node) -> (f64, Tile<'t>) {
        let (Self { target, price, .. }, mixer) = (*self, self.mixer(node));
        let first = |count: usize| (0..count).collect::<Vec<_>>();
        let rows = target.multiplicity * node.points.indices.len() as f64;
        let most = node.energies.partition_point(|&energy| energy > price * rows);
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
        coordinate_cost: f64,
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
                Activation::Exp2 => total += price * rows * cost(0.0, 30.0),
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
        let forms = forms.into_iter().take(if target.complete { 2 } else { 1 });
        forms.map(evaluate).min_by(|a, b| a.0.total_cmp(&b.0)).expect("own scales always work")
    }
}

/// The root mean square error of the integer exponential, in its exponent.
const FIXED_EXP_ERROR: f64 = 6e-5;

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
