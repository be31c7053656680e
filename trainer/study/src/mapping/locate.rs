//! Finding the cell of a mesh in which each of many points lies.
//!
//! The points are the same for every run and the cells are not. So the points get the search tree,
//! once, and each cell looks for the points in its box.

use nalgebra::Matrix3;

use super::{
    Point, Stencil, bounds, distance,
    element::{Place, each_element},
    neighbours,
    sites::Sites,
    vector,
};
use crate::Mesh;

/// A point may lie outside a cell by this part of the cell's diagonal, as where two meshes follow a
/// curved wall. A chord across a quarter of a circle is off by 0.21 of its length.
const MAX_GAP: f64 = 0.25;

/// The same for a point that is inside but for rounding.
const ROUNDING: f64 = 1e-9;

/// The cell of each of `sites`, or `None` for one that is well outside the mesh.
pub fn cells(mesh: &Mesh, sites: &Sites) -> Vec<Option<u32>> {
    let mut cells = search(mesh, sites, false);
    let outside = Vec::from_iter((0..cells.len()).filter(|&site| cells[site].is_none()));
    if !outside.is_empty() {
        let rest = Sites::new(outside.iter().map(|&site| sites.positions[site]).collect());
        outside.iter().zip(search(mesh, &rest, true)).for_each(|(&site, cell)| cells[site] = cell);
    }
    cells
}

/// The cell that holds each site or, if it may be `outside`, the nearest within [`MAX_GAP`].
fn search(mesh: &Mesh, sites: &Sites, outside: bool) -> Vec<Option<u32>> {
    let mut cells = vec![None; sites.positions.len()];
    let mut gaps = vec![f64::INFINITY; cells.len()];
    for (cell, (kind, nodes)) in
        mesh.cells().enumerate().filter(|(_, (kind, _))| Mesh::has_extent(*kind))
    {
        let [low, high] = bounds(nodes.iter().map(|&node| &mesh.points[node as usize]));
        let size = distance(&low, &high);
        let margin = size * if outside { MAX_GAP } else { ROUNDING };
        if nodes.is_empty() {
            continue;
        }
        sites.each_within([low, high], margin, |site| {
            let point = &sites.positions[site];
            let in_box = [0, 1, 2].map(|axis| point[axis].clamp(low[axis], high[axis]));
            let least = distance(point, &in_box);
            if gaps[site] <= least {
                return;
            }
            let (gap, rank) = match place(mesh, (kind, nodes), point, outside) {
                Some(None) => return,
                Some(Some(place)) => (place.gap, if outside { place.gap } else { 0.0 }),
                // Of a cell with no elements only the box is known. Of those whose boxes hold the
                // point, the one whose nodes surround it best wins.
                None => (least, least + 1e-9 * size * leverage(mesh, nodes, point)),
            };
            if gap <= margin && rank < gaps[site] {
                (cells[site], gaps[site]) = (Some(cell as u32), rank);
            }
        });
    }
    cells
}

/// The place of `point` in a cell: `None` if the cell has no elements, and `Some(None)` if the
/// point lies beyond them and may not be `outside`.
fn place(
    mesh: &Mesh,
    (kind, nodes): (u8, &[i64]),
    point: &Point,
    outside: bool,
) -> Option<Option<Place>> {
    let mut best: Option<Place> = None;
    let has_elements = each_element(kind, nodes, |element| {
        let place = match outside {
            true => Some(element.nearest(&mesh.points, point)),
            false => element.inside(&mesh.points, point),
        };
        if let Some(place) =
            place.filter(|place| best.as_ref().is_none_or(|best| place.gap < best.gap))
        {
            best = Some(place);
        }
    });
    has_elements.then_some(best)
}

/// The distance of `point` from the centre of some nodes, in units of their scatter along that way.
fn leverage(mesh: &Mesh, nodes: &[i64], point: &Point) -> f64 {
    let centre = vector(&mesh.centre(nodes));
    let offsets = nodes.iter().map(|&node| vector(&mesh.points[node as usize]) - centre);
    let scatter = offsets.map(|offset| offset * offset.transpose()).sum::<Matrix3<f64>>()
        / nodes.len() as f64;
    let (offset, ridge) = (vector(point) - centre, Matrix3::identity() * 1e-11 * scatter.trace());
    (scatter + ridge).cholesky().map_or(1e6, |factor| offset.dot(&factor.solve(&offset)).sqrt())
}

/// The weights of the nodes of `cell` at `point`, or at the place in it that is nearest.
pub fn weigh_nodes(mesh: &Mesh, cell: usize, point: &Point, stencil: &mut Stencil) {
    let (kind, nodes) = mesh.cell(cell);
    match place(mesh, (kind, nodes), point, true).flatten() {
        Some(place) => stencil.extend(place.stencil()),
        None => {
            stencil.extend(nodes.iter().map(|&node| (node as usize, 0.0)));
            neighbours::fit(&mesh.points, point, stencil);
        }
    }
}

/// The cells around each node of a mesh.
pub struct Adjacency<'a> {
    mesh: &'a Mesh,
    /// Where each node's cells start in `cells`.
    starts: Vec<usize>,
    cells: Vec<u32>,
}

impl<'a> Adjacency<'a> {
    pub fn new(mesh: &'a Mesh) -> Self {
        let mut starts = vec![0; mesh.points.len() + 1];
        mesh.connectivity.iter().for_each(|&node| starts[node as usize] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut cells = vec![0; mesh.connectivity.len()];
        for (cell, (_, nodes)) in mesh.cells().enumerate() {
            for &node in nodes {
                starts[node as usize] -= 1;
                cells[starts[node as usize]] = cell as u32;
            }
        }
        Self { mesh, starts, cells }
    }

    /// The nodes of `cells`, each once.
    pub fn nodes(&self, cells: &[usize]) -> Vec<usize> {
        distinct(cells.iter().flat_map(|&cell| self.mesh.cell(cell).1).map(|&node| node as usize))
    }

    /// The cells that share a node with one of `cells`, each once.
    pub fn ring(&self, cells: &[usize]) -> Vec<usize> {
        /// Around the pole of a mesh there may be any number.
        const MAX_CELLS_OF_NODE: usize = 64;
        let of_node = |&node: &i64| {
            let range = self.starts[node as usize]..self.starts[node as usize + 1];
            self.cells[range].iter().take(MAX_CELLS_OF_NODE).map(|&cell| cell as usize)
        };
        let around = cells.iter().flat_map(|&cell| self.mesh.cell(cell).1).flat_map(of_node);
        distinct(around.chain(cells.iter().copied()))
    }
}

fn distinct(indices: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut all = Vec::with_capacity(128);
    all.extend(indices);
    all.sort_unstable();
    all.dedup();
    all
}
