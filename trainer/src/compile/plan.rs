//! The cheapest way to compute a region at a given price: its features, tiles, ranks and widths.

use nalgebra::DMatrix;
use nirom_linalg::host;
use nirom_shared::layer::Activation;

use super::{
    builder::ONE,
    layer::{Encoded, Rows},
    precision::{COLUMN_COST, Precision, Problem, Scaling, Signal, Width, cost},
    target::Target,
    tree::{Halves, Node, Points},
};
use crate::fit::Transform;

/// A tile's own set-up is paid again for each chunk, and slows the search for every chosen point.
const TILE_COST: f64 = cost(16.0, 2400.0);
/// A tile that stands for unseen points needs this many sampled ones, or its basis fits those alone.
const FEWEST_SAMPLED: usize = 200;

/// A cluster as one tile.
pub struct Tile<'t> {
    node: &'t Node,
    /// The features that it reads, and the weights from those to its coordinates.
    pub terms: Vec<usize>,
    mix_weights: DMatrix<f64>,
    mix: Precision,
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
    pub choice: usize,
    root: Branch<'t>,
    price: f64,
}

struct Planner<'t> {
    target: &'t Target,
    choice: usize,
    price: f64,
}

impl<'t> Plan<'t> {
    /// Minimises `distortion + price · cost`.
    pub fn new(target: &'t Target, price: f64) -> Self {
        Self::best(target, price, |planner| planner.branch(&target.root, None))
    }

    /// One tile for the points that the sample did not foresee, unless it held them all.
    pub fn for_strangers(target: &'t Target, price: f64) -> Option<Self> {
        let node = target.strangers.as_ref()?;
        Some(Self::best(target, price, |planner| {
            let (total, tile) = planner.tile(node);
            (total, Branch::Tile(Box::new(tile)))
        }))
    }

    fn best(
        target: &'t Target,
        price: f64,
        tiles: impl Fn(Planner<'t>) -> (f64, Branch<'t>),
    ) -> Self {
        let plan = |choice: usize| {
            let (total, root) = tiles(Planner { target, choice, price });
            let plan = Self { target, choice, root, price };
            let features = plan.used().iter().filter(|&&used| used).count() as f64;
            let set = &target.choices[choice].features;
            (total + price * (features * set.unit_cost() + set.shared_cost()), plan)
        };
        let best = (0..target.choices.len()).map(plan).min_by(|a, b| a.0.total_cmp(&b.0));
        best.expect("every region has a set of features").1
    }

    pub fn tiles(&self) -> Vec<&Tile<'t>> {
        let (mut tiles, mut pending) = (Vec::new(), vec![&self.root]);
        while let Some(branch) = pending.pop() {
            match branch {
                Branch::Tile(tile) => tiles.push(&**tile),
                Branch::Split(_, _, halves) => pending.extend(halves.iter().rev()),
            }
        }
        tiles
    }

    /// Which features any tile reads.
    pub fn used(&self) -> Vec<bool> {
        let mut used = vec![false; self.target.choices[self.choice].signals.len()];
        self.tiles().iter().flat_map(|tile| &tile.terms).for_each(|&term| used[term] = true);
        used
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
                    let missed = tile.node.missed(&points, tile.mix_weights.nrows());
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

impl<'t> Planner<'t> {
    /// The better of one tile and the best plans of its halves. The tile may be `known`.
    fn branch(&self, node: &'t Node, known: Option<(f64, Tile<'t>)>) -> (f64, Branch<'t>) {
        let (total, tile) = known.unwrap_or_else(|| self.tile(node));
        let whole = |tile| (total, Branch::Tile(Box::new(tile)));
        // Halves read about the same terms twice over, which their points have to pay for.
        if self.target.multiplicity * (node.points.indices.len() as f64)
            < 0.5 * tile.terms.len() as f64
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
        let Self { target, choice, price } = *self;
        let regressors = &target.choices[choice];
        let selection = node.selections[choice]
            .get_or_init(|| regressors.select(&node.directions, &node.energies, target.negligible));
        let term_price = |rank: usize, width: Width| {
            price
                * (COLUMN_COST + 0.5 * regressors.features.unit_cost() + rank as f64 * width.cost())
        };
        let rows = target.multiplicity * node.points.indices.len() as f64;
        let most = node.energies.partition_point(|&energy| energy > price * rows);
        let likely_terms =
            selection.terms(&node.energies[..most], term_price(most, Width::Narrow)).0;
        let coordinate_cost = cost(8.0, 25.0) + likely_terms as f64 * Width::Narrow.cost();
        let (decode_total, decode, activation) = self.decode(node, most + 2, coordinate_cost);

        let constant = usize::from(decode.scaling != Scaling::Own);
        let last = decode.columns.iter().filter_map(|column| column.source).max();
        let rank = last.map_or(0, |last| last + 1 - constant);
        let energies = &node.energies[..rank];
        let mix = |width: Width| {
            let (terms, left) = selection.terms(energies, term_price(rank, width));
            let weights = selection.weights(rank, terms);
            let signals: Vec<Signal> =
                selection.order[..terms].iter().map(|&term| regressors.signals[term]).collect();
            let problem = Problem {
                weights: &weights,
                signals: &signals,
                importance: energies,
                scaling: Scaling::Own,
                multiplicity: 1.0,
                drop_saves: None,
            };
            let precision = Precision::choose(&problem, price);
            (left + precision.total(price), weights, precision)
        };
        // What a further term costs depends on the width that it gets.
        let mut best = mix(Width::Narrow);
        if let Some(width) =
            best.2.columns.last().map(|column| column.width).filter(|&width| width != Width::Narrow)
        {
            best = std::cmp::min_by(best, mix(width), |a, b| a.0.total_cmp(&b.0));
        }
        let (mix_total, mix_weights, mix) = best;
        let terms = selection.order[..mix_weights.ncols()].to_vec();
        let total = node.remainder + decode_total + mix_total + price * TILE_COST;
        (total, Tile { node, terms, mix_weights, mix, decode, activation })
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
            let mut total = precision.distortion
                + price * precision.cost
                + node.energies[rank..].iter().sum::<f64>();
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

    /// The layer from the features, which are in these `registers`, to the coordinates.
    pub fn encode_mix(&self, registers: &[u16]) -> Encoded {
        let mut offsets = vec![0.0; self.mix_weights.nrows()];
        for column in &self.mix.columns {
            let Some(term) = column.source else { continue };
            let weights = self.mix_weights.column(term);
            offsets
                .iter_mut()
                .zip(&weights)
                .for_each(|(offset, weight)| *offset -= weight * column.signal.mean);
        }
        let registers: Vec<u16> = self.terms.iter().map(|&term| registers[term]).collect();
        Encoded::dense(&self.mix, &registers, Activation::Identity, &self.mix_weights, &offsets)
    }

    /// The layer from the coordinates, which start at register `first`, to whitened points.
    pub fn encode_points(&self, first: u16, points: &Points) -> Encoded {
        let rank = self.mix_weights.nrows();
        let basis = host::mul(&points.weights, &self.node.directions.columns(0, rank).into());
        let (weights, offsets) = columns(self.decode.scaling, basis, &points.offsets);
        let constant = (self.decode.scaling != Scaling::Own).then_some(ONE);
        let coordinates = (0..rank as u16).map(|coordinate| first.wrapping_add(coordinate));
        let registers: Vec<u16> = constant.into_iter().chain(coordinates).collect();
        let rows = Rows { points: &points.indices, weights: &weights, offsets: &offsets };
        Encoded::new(&self.decode, &registers, self.activation, &rows)
    }
}
