//! Comparing a run's mesh with the one that the runs should share.

use std::{io, sync::OnceLock};

use super::{MeshField, Point, distance, extent, scattered, sites::Sites};
use crate::{
    Mesh,
    error::{invalid, require},
};

/// How a run's mesh differs from the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    /// It lists the same points or cells in another order.
    Order,
    /// It has the same cells, with nodes in other places.
    Moved,
}

/// A mesh that others are compared with.
pub struct Reference {
    pub mesh: Mesh,
    /// Its points, and the centres of its cells.
    sites: [OnceLock<Sites>; 2],
}

impl Reference {
    pub fn new(mesh: Mesh) -> Self {
        Self { mesh, sites: Default::default() }
    }

    pub(super) fn sites(&self, on_cells: bool) -> &Sites {
        self.sites[usize::from(on_cells)].get_or_init(|| Sites::new(self.mesh.sites(on_cells)))
    }

    /// If `mesh` has the same points, puts its `fields` in the order of the reference.
    pub fn reorder(&self, mesh: &Mesh, fields: &mut [MeshField]) -> io::Result<Option<Change>> {
        let mut orders = [None, None];
        for on_cells in [false, true] {
            let mut on_site = fields.iter().filter(|field| field.placed.on_cells == on_cells);
            if on_cells && on_site.clone().next().is_none() {
                continue;
            }
            let Some(mut found) = self.sites(on_cells).matched(&mesh.sites(on_cells)) else {
                return Ok(None);
            };
            if on_site.any(|field| found.ties.iter().any(|&tie| differs(field, tie))) {
                // Nodes that coincide, as at a crack or a contact, belong to different cells.
                let apart = Sites::new(towards_cells(&self.mesh)).matched(&towards_cells(mesh));
                found = apart.filter(|found| !on_cells && found.ties.is_empty()).ok_or_else(|| {
                    invalid!(
                        "its points are in another order, and some of them lie at the same place \
                         with different values, so they cannot be matched"
                    )
                })?;
            }
            orders[usize::from(on_cells)] = Some(found.order).filter(|order| !order.is_sorted());
        }
        for field in fields {
            orders[usize::from(field.placed.on_cells)]
                .iter()
                .for_each(|order| field.reorder(order));
        }
        Ok(Some(if orders == [None, None] { Change::None } else { Change::Order }))
    }

    /// Fails unless `mesh` is the reference with its nodes moved.
    pub fn check_moved(&self, mesh: &Mesh) -> io::Result<()> {
        let own = &self.mesh;
        let is_same = own.points.len() == mesh.points.len()
            && match own.has_cells() || mesh.has_cells() {
                true => own.types == mesh.types && own.connectivity == mesh.connectivity,
                false => self.keeps_neighbours(&mesh.points),
            };
        require!(is_same, "it is on another mesh");
        Ok(())
    }

    /// Bare points have no cells to compare. If they only moved, nine in ten stay within four
    /// times the distance, relative to the extent, of their four nearest neighbours.
    fn keeps_neighbours(&self, moved: &[Point]) -> bool {
        let sites = self.sites(false);
        let limit = 4.0 * extent(moved) / extent(&sites.positions);
        let stays = |index: usize| {
            let near = Vec::from_iter(sites.nearest(&sites.positions[index]).take(5));
            let radius = limit * near[near.len() - 1].1;
            near.iter().all(|&(other, _)| distance(&moved[index], &moved[other]) <= radius)
        };
        let tried = Vec::from_iter(scattered(moved.len(), 200).map(stays));
        10 * tried.iter().filter(|&&stays| stays).count() >= 9 * tried.len()
    }
}

/// Whether two tuples differ by more than a file's rounding.
fn differs(field: &MeshField, [a, b]: [usize; 2]) -> bool {
    (0..field.placed.components).any(|component| {
        let (a, b) = (field.value(a, component), field.value(b, component));
        (a - b).abs() > 1e-6 * a.abs() || a.is_nan() != b.is_nan()
    })
}

/// Each point, moved to the mean of itself and the centres of its cells.
fn towards_cells(mesh: &Mesh) -> Vec<Point> {
    let mut sums = Vec::from_iter(mesh.points.iter().map(|point| (*point, 1.0)));
    for ((_, nodes), centre) in mesh.cells().zip(mesh.sites(true)) {
        for &node in nodes {
            let (sum, count) = &mut sums[node as usize];
            *sum = [0, 1, 2].map(|axis| sum[axis] + centre[axis]);
            *count += 1.0;
        }
    }
    sums.into_iter().map(|(sum, count)| sum.map(|x| x / count)).collect()
}
