//! Bringing the values of runs onto the same points.
//!
//! [`Reference`] matches runs that have the same points in another order, [`keys`] does so for
//! tables with no coordinates, and [`Target`] interpolates runs from meshes of their own.

mod element;
mod estimate;
pub mod keys;
mod locate;
mod neighbours;
mod onto;
mod reference;
mod sites;

use nalgebra::Vector3;

pub use onto::{AddedError, Target};
pub use reference::{Change, Reference};

use crate::{Field, Placed};

type Point = [f64; 3];

/// The indices of some points or cells, each with its weight in an interpolated value.
type Stencil = Vec<(usize, f64)>;

/// One run's values of a field that lies on a mesh.
pub struct MeshField {
    pub field: Field,
    pub placed: Placed,
    pub values: Vec<f64>,
}

impl MeshField {
    fn value(&self, tuple: usize, component: usize) -> f64 {
        self.values[self.placed.index(tuple, component)]
    }

    /// Makes tuple `order[i]` the i-th.
    fn reorder(&mut self, order: &[usize]) {
        let mut values = vec![0.0; self.values.len()];
        for (to, &from) in order.iter().enumerate() {
            for component in 0..self.placed.components {
                values[self.placed.index(to, component)] = self.value(from, component);
            }
        }
        self.values = values;
    }
}

fn vector(point: &Point) -> Vector3<f64> {
    Vector3::from(*point)
}

fn distance(a: &Point, b: &Point) -> f64 {
    (vector(a) - vector(b)).norm()
}

/// The lowest and the highest corner of the box around `points`.
fn bounds<'a>(points: impl IntoIterator<Item = &'a Point>) -> [Point; 2] {
    let (mut low, mut high) = ([f64::INFINITY; 3], [f64::NEG_INFINITY; 3]);
    for point in points {
        for axis in 0..3 {
            low[axis] = if point[axis] < low[axis] { point[axis] } else { low[axis] };
            high[axis] = if point[axis] > high[axis] { point[axis] } else { high[axis] };
        }
    }
    [low, high]
}

/// The diagonal of the box around `points`.
fn extent(points: &[Point]) -> f64 {
    let [low, high] = bounds(points);
    distance(&low, &high)
}

/// About `count` indices below `len`. The stride is the golden ratio of `len`, so that they do
/// not fall on one line of a grid.
fn scattered(len: usize, count: usize) -> impl Iterator<Item = usize> {
    let place =
        move |at: usize| ((at as f64 * 0.618_033_988_749_895).fract() * len as f64) as usize;
    (0..len.min(count)).map(move |at| if len <= count { at } else { place(at) })
}
