//! The cheapest way to compute a region at a given price: its features and its tiles.

use super::{
    cluster::AffinePoints,
    mix::Mix,
    target::Target,
    tiler::{TilePlan, Tiler, Tiling},
};
use crate::{
    compile::{
        cost_model::{self, Price},
        quantise::Width,
    },
    data::Domain,
    graph::{Program, Register, Stage},
};

/// With more terms than this, only one tile may read the features directly. Ordering them for every
/// cluster would be slow, and several tiles do better to share coordinates.
const MOST_DIRECT_TERMS: usize = 128;

/// A region's tiles on one of its sets of features.
pub struct RegionPlan<'t> {
    pub target: &'t Target,
    features: usize,
    /// With many features, it is cheaper to compute these of the region's coordinates once, and
    /// to let the tiles read them in place of the features.
    shared: Option<(Vec<usize>, Mix)>,
    root: Tiling<'t>,
    price: Price,
    /// `distortion + price · cost`.
    objective: f64,
}

impl<'t> RegionPlan<'t> {
    /// Minimises `distortion + price · cost`.
    pub fn new(target: &'t Target, price: Price) -> Self {
        let root = &target.root;
        let tilers = Tiler::all(target, price);
        let whole = tilers.map(|tiler| (tiler, tiler.tile(root)));
        let objective = |(tiler, (objective, tile)): &(Tiler, (f64, TilePlan))| {
            objective + tiler.features_objective(tile.mix.terms.len())
        };
        let (tiler, (objective, tile)) =
            whole.min_by(|a, b| objective(a).total_cmp(&objective(b))).expect("a set of features");
        let (terms, rank) = (tile.mix.terms.len(), tile.rank);

        let direct = match terms > MOST_DIRECT_TERMS {
            true => (objective, Tiling::Tile(Box::new(tile))),
            false => tiler.tiling(root, Some((objective, tile))),
        };
        let direct = Self::on(tiler, direct, None);
        if terms <= rank {
            return direct;
        }

        // A shared coordinate takes a row of `terms` weights, of which each tile is charged a quarter.
        let feature_cost = 0.25 * terms as f64 * Width::Narrow.cost();
        let on_coordinates = Tiler { choice: target.features.len(), feature_cost, ..tiler };
        let (objective, tiling) = on_coordinates.tiling(root, None);
        let coordinates = read_by(&tiling.tiles());
        let mix = tiler.mixer(root).layer(&coordinates);
        let shared = Self::on(tiler, (objective + mix.objective, tiling), Some((coordinates, mix)));
        std::cmp::min_by(direct, shared, |a, b| a.objective.total_cmp(&b.objective))
    }

    /// The tile for a region's outliers, unless its sample holds every point.
    pub fn fallback(target: &'t Target, price: Price) -> Option<Self> {
        let cluster = target.fallback.as_ref()?;
        let plan = |tiler: Tiler<'t>| {
            let (objective, tile) = tiler.tile(cluster);
            Self::on(tiler, (objective, Tiling::Tile(Box::new(tile))), None)
        };
        Tiler::all(target, price).map(plan).min_by(|a, b| a.objective.total_cmp(&b.objective))
    }

    fn on(
        tiler: Tiler<'t>,
        (objective, root): (f64, Tiling<'t>),
        shared: Option<(Vec<usize>, Mix)>,
    ) -> Self {
        let Tiler { target, choice, price, .. } = tiler;
        let plan = Self { target, features: choice, shared, root, price, objective };
        Self { objective: objective + tiler.features_objective(plan.used().len()), ..plan }
    }

    /// The features that are read.
    fn used(&self) -> Vec<usize> {
        match &self.shared {
            Some((_, mix)) => mix.terms.clone(),
            None => read_by(&self.tiles()),
        }
    }

    /// Adds the stages, and returns the registers that the tiles' terms refer to.
    pub fn emit(&self, program: &mut Program, domain: &Domain) -> Vec<Register> {
        let mut used = vec![false; self.target.equations[self.features].stats.len()];
        self.used().into_iter().for_each(|feature| used[feature] = true);
        let registers =
            self.target.features[self.features].emit(program, domain, &used, self.price);
        let Some((coordinates, mix)) = &self.shared else { return registers };
        let written = program.push(Stage::Dense(mix.round(&registers)));
        let mut registers = vec![Register::ONE; self.target.root.energies.len()];
        coordinates.iter().zip(written).for_each(|(&coordinate, to)| registers[coordinate] = to);
        registers
    }

    pub fn tiles(&self) -> Vec<&TilePlan<'t>> {
        self.root.tiles()
    }

    /// Shares whitened points between the tiles, in the order of [`Self::tiles`]. Also returns
    /// the outliers: those whose distortion in their tile is worth over ten rows of full rank.
    pub fn distribute(&self, points: AffinePoints) -> (Vec<AffinePoints>, AffinePoints) {
        let full_row = cost_model::ROW_STORAGE + points.weights.ncols() as f64 * Width::Wide.cost();
        let limit = 10.0 * self.target.multiplicity * (self.price * full_row);
        let (mut shares, mut outliers) = (Vec::new(), Vec::new());
        let mut pending = vec![(&self.root, points.clone())];
        while let Some((tiling, points)) = pending.pop() {
            match tiling {
                Tiling::Tile(tile) => {
                    let missed = tile.cluster.missed(&points, tile.rank);
                    let (near, far): (Vec<_>, Vec<_>) =
                        (0..missed.len()).partition(|&p| missed[p] <= limit);
                    shares.push(points.select(&near));
                    outliers.extend(far.into_iter().map(|row| points.indices[row]));
                }
                Tiling::Split(cluster, halves, tilings) => {
                    pending.extend(tilings.iter().zip(cluster.divide(halves, &points)).rev());
                }
            }
        }
        outliers.sort_unstable();
        let row = |index: &u32| points.indices.partition_point(|other| other < index);
        (shares, points.select(&outliers.iter().map(row).collect::<Vec<_>>()))
    }
}

/// The terms that any of the tiles reads, ascending.
fn read_by(tiles: &[&TilePlan]) -> Vec<usize> {
    let terms = tiles.iter().flat_map(|tile| tile.mix.terms.iter().copied());
    terms.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
