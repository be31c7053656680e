//! Linear interpolation within a cell.

use nalgebra::{Matrix3, Vector3};

use super::{Point, vector};

/// Local coordinates this far past an element's bounds still count as inside.
const SLACK: f64 = 1e-9;

/// A simplex, or a box whose k-th node lies where the bits of k say. A wedge and a pyramid are
/// boxes with repeated nodes.
#[derive(Clone, Copy)]
pub struct Element {
    is_box: bool,
    dimension: usize,
    nodes: [usize; 8],
}

/// A place in an element.
pub struct Place {
    element: Element,
    weights: [f64; 8],
    /// Its distance from the point that was looked for.
    pub gap: f64,
}

/// Visits the elements that make up a VTK cell. It is false for a kind that is not split into any.
pub fn each_element(kind: u8, nodes: &[i64], mut visit: impl FnMut(Element)) -> bool {
    let mut element = |is_box: bool, corners: &[usize]| {
        let dimension = if is_box { corners.len().ilog2() as usize } else { corners.len() - 1 };
        let mut element = Element { is_box, dimension, nodes: [0; 8] };
        (element.nodes.iter_mut().zip(corners)).for_each(|(node, &at)| *node = nodes[at] as usize);
        visit(element);
    };
    let mut simplices = |all: &[&[usize]]| all.iter().for_each(|corners| element(false, corners));
    match (kind, nodes.len()) {
        // Lines, triangle strips and polygons.
        (3 | 4, len @ 2..) => (1..len).for_each(|at| element(false, &[at - 1, at])),
        (5 | 6, len @ 3..) => (2..len).for_each(|at| element(false, &[at - 2, at - 1, at])),
        (7 | 9, 4) => element(true, &[0, 1, 3, 2]),
        (7, len @ 3..) => (2..len).for_each(|at| element(false, &[0, at - 1, at])),
        // Pixel, tetrahedron, voxel, hexahedron, wedge and pyramid.
        (8, 4) => element(true, &[0, 1, 2, 3]),
        (10, 4) => element(false, &[0, 1, 2, 3]),
        (11, 8) => element(true, &[0, 1, 2, 3, 4, 5, 6, 7]),
        (12, 8) => element(true, &[0, 1, 3, 2, 4, 5, 7, 6]),
        (13, 6) => element(true, &[0, 1, 2, 2, 3, 4, 5, 5]),
        (14, 5) => element(true, &[0, 1, 3, 2, 4, 4, 4, 4]),
        // Quadratic simplices, split at the nodes on their edges.
        (21, 3) => simplices(&[&[0, 2], &[2, 1]]),
        (22, 6) => simplices(&[&[0, 3, 5], &[3, 1, 4], &[5, 4, 2], &[3, 4, 5]]),
        (24, 10) => {
            simplices(&[&[0, 4, 6, 7], &[4, 1, 5, 8], &[6, 5, 2, 9], &[7, 8, 9, 3]]);
            simplices(&[&[6, 8, 4, 5], &[6, 8, 5, 9], &[6, 8, 9, 7], &[6, 8, 7, 4]]);
        }
        _ => return false,
    }
    true
}

impl Element {
    fn len(&self) -> usize {
        if self.is_box { 1 << self.dimension } else { self.dimension + 1 }
    }

    /// The place of `point`, if its projection lies within the element.
    pub fn inside(&self, points: &[Point], point: &Point) -> Option<Place> {
        self.project(points, point).ok()
    }

    /// The place nearest to `point`: its projection, or else that on the face beyond which it lies.
    pub fn nearest(&self, points: &[Point], point: &Point) -> Place {
        self.project(points, point).unwrap_or_else(|face| face.nearest(points, point))
    }

    /// Newton's method for the local coordinates. If they are out of bounds, the error is the face
    /// that they are farthest beyond.
    fn project(&self, points: &[Point], point: &Point) -> Result<Place, Self> {
        let mut corners = [Vector3::zeros(); 8];
        for (corner, &node) in corners.iter_mut().zip(&self.nodes[..self.len()]) {
            *corner = vector(&points[node]) - vector(point);
        }
        let mut local = Vector3::repeat(if self.is_box { 0.5 } else { 0.0 });
        for _ in 0..if self.is_box { 16 } else { 1 } {
            let (offset, tangents) = self.offset_and_tangents(&corners, &local);
            let Some(step) = least_squares(tangents, self.dimension, &offset) else { break };
            local -= step;
            // Convergence is quadratic, and far outside only the side matters.
            if step.amax() < 1e-6 || local.amax() > 8.0 {
                break;
            }
        }
        let weights = self.weights(&local);
        match self.face_beyond(&local, &weights) {
            Some(face) => Err(face),
            None => {
                let offset: Vector3<f64> =
                    corners.iter().zip(weights).map(|(at, weight)| at * weight).sum();
                Ok(Place { element: *self, weights, gap: offset.norm() })
            }
        }
    }

    /// The position at `local` among `corners`, and its derivative along each local axis.
    fn offset_and_tangents(
        &self,
        corners: &[Vector3<f64>; 8],
        local: &Vector3<f64>,
    ) -> (Vector3<f64>, [Vector3<f64>; 3]) {
        let edge = |from: usize, to: usize| corners[to] - corners[from];
        if !self.is_box {
            let tangents = [edge(0, 1), edge(0, 2), edge(0, 3)];
            let along = (0..self.dimension).map(|axis| tangents[axis] * local[axis]);
            return (corners[0] + along.sum::<Vector3<f64>>(), tangents);
        }
        let mix = |a: Vector3<f64>, b: Vector3<f64>, axis: usize| {
            if axis < self.dimension { a + (b - a) * local[axis] } else { a }
        };
        let sheet = |first: usize| {
            let [a, b] = [first, first + 2].map(|at| mix(corners[at], corners[at + 1], 0));
            (mix(a, b, 1), mix(edge(first, first + 1), edge(first + 2, first + 3), 1), b - a)
        };
        let (below, above) = (sheet(0), sheet(4));
        (
            mix(below.0, above.0, 2),
            [mix(below.1, above.1, 2), mix(below.2, above.2, 2), above.0 - below.0],
        )
    }

    fn weights(&self, local: &Vector3<f64>) -> [f64; 8] {
        let mut weights = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        for axis in 0..self.dimension {
            if self.is_box {
                for node in 0..1 << axis {
                    weights[node + (1 << axis)] = weights[node] * local[axis];
                    weights[node] *= 1.0 - local[axis];
                }
            } else {
                weights[axis + 1] = local[axis];
                weights[0] -= local[axis];
            }
        }
        weights
    }

    fn face_beyond(&self, local: &Vector3<f64>, weights: &[f64; 8]) -> Option<Self> {
        // A box has the faces 2·axis and 2·axis + 1. A simplex has one opposite each node.
        let faces = if self.is_box { 2 * self.dimension } else { self.len() };
        let excess = |face: &usize| match (self.is_box, face % 2) {
            (true, 0) => -local[face / 2],
            (true, _) => local[face / 2] - 1.0,
            (false, _) => -weights[*face],
        };
        let beyond = (0..faces).filter(|face| excess(face) > SLACK);
        let face = beyond.max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
        let is_on_face = |node: &usize| {
            if self.is_box { (node >> (face / 2)) % 2 == face % 2 } else { *node != face }
        };
        let mut nodes = [0; 8];
        (nodes.iter_mut().zip((0..self.len()).filter(is_on_face)))
            .for_each(|(node, at)| *node = self.nodes[at]);
        Some(Self { nodes, dimension: self.dimension - 1, ..*self })
    }
}

impl Place {
    /// The nodes that count there, with their weights. A value that is missing at another node
    /// does not spoil the result.
    pub fn stencil(&self) -> impl Iterator<Item = (usize, f64)> {
        let counts = |&(_, weight): &(usize, f64)| weight > SLACK;
        let all = self.element.nodes.into_iter().zip(self.weights).filter(counts);
        let sum: f64 = all.clone().map(|(_, weight)| weight).sum();
        all.map(move |(node, weight)| (node, weight / sum))
    }
}

/// The combination of the first `count` of `tangents` that is nearest to `offset`.
fn least_squares(
    tangents: [Vector3<f64>; 3],
    count: usize,
    offset: &Vector3<f64>,
) -> Option<Vector3<f64>> {
    let [a, b, c] = tangents;
    let mut solution = match count {
        0 => return None,
        1 => Vector3::x() * a.dot(offset) / a.norm_squared(),
        // The normal takes up what lies off the plane.
        2 => Matrix3::from_columns(&[a, b, a.cross(&b)]).try_inverse()? * offset,
        _ => Matrix3::from_columns(&[a, b, c]).try_inverse()? * offset,
    };
    solution.as_mut_slice()[count..].fill(0.0);
    solution.iter().all(|x| x.is_finite()).then_some(solution)
}
