//! Positions that hold values, a mesh's points or the centres of its cells, and their search.

use std::{ops::ControlFlow, sync::OnceLock};

use rstar::{AABB, RTree, primitives::GeomWithData};

use super::{Point, distance, extent, vector};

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

    /// Sets `found` to the `count` nearest sites and their distances, nearest first. If they lie
    /// within the `guess`, a search of that box finds them several times faster.
    pub fn few_nearest(
        &self,
        point: &Point,
        count: usize,
        guess: f64,
        found: &mut Vec<(usize, f64)>,
    ) {
        found.clear();
        let around = AABB::from_corners(point.map(|x| x - guess), point.map(|x| x + guess));
        let search = self.tree().locate_in_envelope_int(around, |site| {
            let square = (vector(site.geom()) - vector(point)).norm_squared();
            if square <= guess * guess {
                found.push((site.data as usize, square));
            }
            if found.len() > 8 * count { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if search.is_break() || found.len() < count {
            found.clear();
            return found.extend(self.nearest(point).take(count));
        }
        found.sort_unstable_by_key(|(_, square)| square.to_bits());
        found.truncate(count);
        found.iter_mut().for_each(|(_, square)| *square = square.sqrt());
    }

    /// Adds the sites in a box to `found`, with their positions.
    pub fn within(&self, [low, high]: [Point; 2], found: &mut Vec<(usize, Point)>) {
        let _ = self.tree().locate_in_envelope_int(AABB::from_corners(low, high), |site| {
            found.push((site.data as usize, *site.geom()));
            ControlFlow::<()>::Continue(())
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
