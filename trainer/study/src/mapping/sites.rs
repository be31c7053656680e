//! Positions that hold values, a mesh's points or the centres of its cells, and their search.

use std::sync::OnceLock;

use rstar::{AABB, RTree, primitives::GeomWithData};

use super::{Point, distance, extent};

/// Positions are the same within this part of their extent: files round them to six digits.
const TOLERANCE: f64 = 1e-5;

/// The most positions that are told apart within the tolerance of one.
const MAX_TIES: usize = 256;

pub struct Sites {
    pub positions: Vec<Point>,
    tolerance: f64,
    tree: OnceLock<RTree<GeomWithData<Point, u32>>>,
}

/// The same positions in another order.
pub struct Match {
    /// For each site, its index among the other positions.
    pub order: Vec<usize>,
    /// Pairs of the other positions that coincide, and so may have changed places.
    pub ties: Vec<[usize; 2]>,
}

impl Sites {
    pub fn new(positions: Vec<Point>) -> Self {
        Self { tolerance: TOLERANCE * extent(&positions), positions, tree: OnceLock::new() }
    }

    fn tree(&self) -> &RTree<GeomWithData<Point, u32>> {
        let entry = |(index, point): (usize, &Point)| GeomWithData::new(*point, index as u32);
        self.tree.get_or_init(|| {
            RTree::bulk_load(self.positions.iter().enumerate().map(entry).collect())
        })
    }

    /// The sites from the nearest to `point` on, with their distances.
    pub fn nearest(&self, point: &Point) -> impl Iterator<Item = (usize, f64)> {
        let found = self.tree().nearest_neighbor_iter_with_distance_2(*point);
        found.map(|(site, square)| (site.data as usize, square.sqrt()))
    }

    /// Visits the sites in a box that is widened by `margin`.
    pub fn each_within(&self, [low, high]: [Point; 2], margin: f64, mut visit: impl FnMut(usize)) {
        let around = AABB::from_corners(low.map(|x| x - margin), high.map(|x| x + margin));
        let _ = self.tree().locate_in_envelope_int(around, |site| {
            visit(site.data as usize);
            std::ops::ControlFlow::<()>::Continue(())
        });
    }

    /// How `other` lists the same positions, if it does.
    pub fn matched(&self, other: &[Point]) -> Option<Match> {
        if other.len() != self.positions.len() {
            return None;
        }
        if self.positions.iter().zip(other).all(|(a, b)| distance(a, b) <= self.tolerance) {
            return Some(Match { order: (0..other.len()).collect(), ties: Vec::new() });
        }
        let (mut order, mut ties) = (vec![None; other.len()], Vec::new());
        for (index, point) in other.iter().enumerate() {
            let near = self.nearest(point).take(MAX_TIES);
            let mut near = near.take_while(|&(_, distance)| distance <= self.tolerance);
            let free = loop {
                let (site, _) = near.next()?;
                match order[site] {
                    Some(earlier) => ties.push([earlier, index]),
                    None => break site,
                }
            };
            order[free] = Some(index);
        }
        Some(Match { order: order.into_iter().flatten().collect(), ties })
    }
}
