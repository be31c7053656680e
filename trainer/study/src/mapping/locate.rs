//! Finding the cell of a mesh in which each of many points lies.
//!
//! The points are the same for every run and the cells are not. So the points get the search tree,
//! once, and the cells look for the points in their boxes.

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

/// Cells that follow each other share one search, up to this many and this many times their size.
const GROUP_CELLS: usize = 48;
const GROUP_SIZE: f64 = 6.0;

/// The cell of each of `sites`, or `None` for one that is well outside the mesh. `on_inside` gets
/// the place of each site that lies within an element.
pub fn cells(
    mesh: &Mesh,
    sites: &Sites,
    mut on_inside: impl FnMut(usize, Place),
) -> Vec<Option<u32>> {
    let mut cells = search(mesh, sites, false, &mut on_inside);
    let outside = Vec::from_iter((0..cells.len()).filter(|&site| cells[site].is_none()));
    if !outside.is_empty() {
        let rest = Sites::new(outside.iter().map(|&site| sites.positions[site]).collect());
        let found = search(mesh, &rest, true, &mut |_, _| {});
        outside.iter().zip(found).for_each(|(&site, cell)| cells[site] = cell);
    }
    cells
}

/// A cell's box, and the box widened by the gap that is allowed.
struct Reach {
    cell: usize,
    own: [Point; 2],
    size: f64,
    wide: [Point; 2],
}

/// The cell that holds each site or, if it may be `outside`, the nearest within [`MAX_GAP`].
fn search(
    mesh: &Mesh,
    sites: &Sites,
    outside: bool,
    on_found: &mut impl FnMut(usize, Place),
) -> Vec<Option<u32>> {
    let allowed = if outside { MAX_GAP } else { ROUNDING };
    let mut cells = vec![None; sites.positions.len()];
    let mut ranks = vec![f64::INFINITY; cells.len()];
    each_candidate(
        mesh,
        sites,
        allowed,
        |&Reach { cell, own: [low, high], size, .. }, site, point| {
            let in_box = || [0, 1, 2].map(|axis| point[axis].clamp(low[axis], high[axis]));
            if ranks[site] == 0.0 {
                return;
            }
            let least = distance(point, &in_box());
            if ranks[site] <= least {
                return;
            }
            let (kind, nodes) = mesh.cell(cell);
            let (gap, rank, found) = match place(mesh, (kind, nodes), point, outside) {
                Some(None) => return,
                Some(Some(place)) => {
                    (place.gap, if outside { place.gap } else { 0.0 }, Some(place))
                }
                // Of a cell with no elements only the box is known. Of those whose boxes hold the
                // point, the one whose nodes surround it best wins.
                None => (least, least + ROUNDING * size * leverage(mesh, nodes, point), None),
            };
            if gap <= allowed * size && rank < ranks[site] {
                (cells[site], ranks[site]) = (Some(cell as u32), rank);
                found.into_iter().for_each(|place| on_found(site, place));
            }
        },
    );
    cells
}

/// Visits each cell with each site in its box, widened by the `allowed` part of its diagonal.
fn each_candidate(
    mesh: &Mesh,
    sites: &Sites,
    allowed: f64,
    mut visit: impl FnMut(&Reach, usize, &Point),
) {
    let has_extent =
        |(_, (kind, nodes)): &(usize, (u8, &[i64]))| Mesh::has_extent(*kind) && !nodes.is_empty();
    let reaches = mesh.cells().enumerate().filter(has_extent).map(|(cell, (_, nodes))| {
        let own @ [low, high] = bounds(nodes.iter().map(|&node| &mesh.points[node as usize]));
        let size = distance(&low, &high);
        Reach {
            cell,
            own,
            size,
            wide: [low.map(|x| x - allowed * size), high.map(|x| x + allowed * size)],
        }
    });
    let (mut reaches, mut group, mut near) = (reaches.peekable(), Vec::new(), Vec::new());
    while let Some(first) = reaches.next() {
        let (mut around, limit) = (first.wide, GROUP_SIZE * first.size);
        group.push(first);
        while group.len() < GROUP_CELLS
            && let Some(next) = reaches.peek()
            && let both = bounds(around.iter().chain(&next.wide))
            && distance(&both[0], &both[1]) <= limit
        {
            around = both;
            group.extend(reaches.next());
        }
        near.clear();
        sites.within(around, &mut near);
        for reach in group.drain(..) {
            let [low, high] = &reach.wide;
            let holds = |point: &Point| {
                (0..3).fold(true, |all, axis| {
                    all & (low[axis] <= point[axis]) & (point[axis] <= high[axis])
                })
            };
            near.iter()
                .filter(|(_, point)| holds(point))
                .for_each(|(site, point)| visit(&reach, *site, point));
        }
    }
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
