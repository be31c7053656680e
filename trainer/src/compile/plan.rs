//! The cheapest way to compute a region at a given price: its features and its tiles.

use nirom_shared::layer::Activation;

use super::{
    builder::{Builder, ONE},
    mix::Mix,
    precision::Width,
    price::{Price, cost},
    target::Target,
    tiles::{Branch, Planner, Tile},
    tree::Points,
};
use crate::data::Domain;

const MOST_DIRECT_TERMS: usize = 128;

/// A region's tiles on one of its sets of features.
pub struct Plan<'t> {
    pub target: &'t Target,
    features: usize,
    /// With many features, it is cheaper to compute these of the region's coordinates once, and
    /// to let the tiles read them in place of the features.
    shared: Option<(Vec<usize>, Mix)>,
    root: Branch<'t>,
    price: Price,
    total: f64,
}

impl<'t> Plan<'t> {
    /// Minimises `distortion + price · cost`.
    pub fn new(target: &'t Target, price: Price) -> Self {
        let root = &target.root;
        let planners = Planner::all(target, price);
        let whole = planners.map(|planner| (planner, planner.tile(root)));
        let total = |(planner, (total, tile)): &(Planner, (f64, Tile))| {
            total + planner.features_total(tile.mix.terms.len())
        };
        let (planner, (total, tile)) =
            whole.min_by(|a, b| total(a).total_cmp(&total(b))).expect("a set of features");
        let (terms, rank) = (tile.mix.terms.len(), tile.rank);
        // Ordering many terms for every cluster is slow, and tiles do better to share them anyway.
        let direct = match terms > MOST_DIRECT_TERMS {
            true => (total, Branch::Tile(Box::new(tile))),
            false => planner.branch(root, Some((total, tile))),
        };
        let direct = Self::on(planner, direct, None);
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
    pub fn for_strangers(target: &'t Target, price: Price) -> Option<Self> {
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
        let full_row = cost(8.0, 0.0) + points.weights.ncols() as f64 * Width::Wide.cost();
        let limit = 10.0 * self.target.multiplicity * (self.price * full_row);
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

/// The terms that any of the tiles reads, ascending.
fn read_by(tiles: &[&Tile]) -> Vec<usize> {
    let terms = tiles.iter().flat_map(|tile| tile.mix.terms.iter().copied());
    terms.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
