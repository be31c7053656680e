//! A mesh or a cloud of points, seen as a picture.

use nalgebra::Vector3;
use nirom_study::Mesh;

use super::{
    panel::{Canvas, Picture},
    raster::{Raster, Vertex},
    scale::Scale,
};

pub const AXES: [&str; 3] = ["x", "y", "z"];
/// The room between the two views of a solid, as a share of the height of one.
const GAP: f64 = 0.08;

/// The canvas for values on a mesh's points or cells: a curve, a plane, or a solid seen
/// obliquely from opposite sides, one view above the other.
pub fn canvas(mesh: &Mesh, on_cells: bool, resolution: usize) -> Canvas {
    let extents = [0, 1, 2].map(|axis| extent(mesh.points().iter().map(|point| point[axis])));
    let length = |axis: usize| extents[axis][1] - extents[axis][0];
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| length(b).total_cmp(&length(a)));
    let is_flat = |axis| length(axis) <= 1e-6 * length(order[0]);
    // Solvers often hold a plane case as one layer of cells.
    let is_layer = |axis: usize| mesh.points().iter().all(|p| extents[axis].contains(&p[axis]));
    if is_flat(order[1]) {
        let along = places(mesh, mesh.points(), on_cells).map(|at| at[order[0]]);
        return Canvas::curve(along.collect(), AXES[order[0]], resolution);
    }
    let plane = (is_flat(order[2]) || is_layer(order[2]))
        .then(|| [order[0].min(order[1]), order[0].max(order[1])]);
    let frames = match plane {
        Some([across, up]) => vec![[unit(across), unit(up), [0.0; 3]]],
        None => opposite_views(order).into(),
    };
    let view = |frame: &Frame| {
        let dot = |along: [f64; 3], point: &[f64; 3]| (0..3).map(|i| along[i] * point[i]).sum();
        Vec::from_iter(mesh.points().iter().map(|point| frame.map(|along| dot(along, point))))
    };
    let mut views: Vec<Vec<[f64; 3]>> = frames.iter().map(view).collect();
    if plane.is_none() {
        stack(&mut views);
    }
    let is_cloud = !mesh.cells().any(|(kind, points)| !faces(kind, points.len()).is_empty());
    let scales = [0, 1].map(|axis| {
        let [low, high] = extent(views.iter().flatten().map(|at| at[axis]));
        let pad = if is_cloud { 0.04 * (high - low) } else { 0.0 };
        ([low - pad, high + pad], high - low)
    });
    let mut picture =
        Picture::new(scales.map(|(ends, _)| Scale::linear(ends)), scales[0].1 / scales[1].1);
    picture.axes = plane.map(|axes| axes.map(|axis| AXES[axis]));
    let directions = |frame: &Frame| [0, 1, 2].map(|axis| [frame[0][axis], frame[1][axis]]);
    picture.stack(frames.iter().filter(|_| plane.is_none()).map(directions).collect());
    picture.has_contours = !is_cloud && !on_cells;

    let mut raster = Raster::new(picture.pixels(resolution));
    let [width, height] = raster.size.map(|pixels| pixels as f64);
    for at in views.iter_mut().flatten() {
        let [x, y] = [0, 1].map(|axis| picture.scales[axis].share(at[axis]));
        *at = [x * width, (1.0 - y) * height, at[2] / scales[0].1 * width];
    }
    views.iter().for_each(|seen| draw(&mut raster, mesh, seen, on_cells, is_cloud));
    if plane.is_some() {
        raster.keep_peaks(places(mesh, &views[0], on_cells).map(|[x, y, _]| [x, y]));
    }
    Canvas::Picture(picture, raster)
}

fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)])
}

/// The directions across, up and towards the viewer.
type Frame = [[f64; 3]; 3];

fn unit(axis: usize) -> [f64; 3] {
    [0, 1, 2].map(|other| f64::from(other == axis))
}

/// The first viewer looks from 30° aside and 25° above at a body whose longest side runs across and
/// whose shortest runs away. The second looks the opposite way, and sees what the first does not.
fn opposite_views([long, middle, _]: [usize; 3]) -> [Frame; 2] {
    let ((sin, cos), (rise, level)) =
        (30_f64.to_radians().sin_cos(), 25_f64.to_radians().sin_cos());
    let [long, middle] = [long, middle].map(|axis| Vector3::from(unit(axis)));
    // The cross product keeps the frame right-handed, so that the body is not mirrored.
    let short = long.cross(&middle);
    let (across, ahead) = (cos * long - sin * short, sin * long + cos * short);
    let (up, towards) = (level * middle - rise * ahead, rise * middle + level * ahead);
    [[across, up, towards], [-across, up, -towards]].map(|frame| frame.map(Into::into))
}

/// Moves each view to the origin, and then below the one before it.
fn stack(views: &mut [Vec<[f64; 3]>]) {
    for (index, seen) in views.iter_mut().enumerate() {
        let [[left, _], [low, high], [far, _]] =
            [0, 1, 2].map(|axis| extent(seen.iter().map(|at| at[axis])));
        let bottom = low + index as f64 * (1.0 + GAP) * (high - low);
        seen.iter_mut().for_each(|at| *at = [at[0] - left, at[1] - bottom, at[2] - far]);
    }
}

/// Where each value lies: at a point, or at a cell's centre.
fn places<'a>(
    mesh: &'a Mesh,
    points: &'a [[f64; 3]],
    on_cells: bool,
) -> Box<dyn ExactSizeIterator<Item = [f64; 3]> + 'a> {
    if !on_cells {
        return Box::new(points.iter().copied());
    }
    Box::new(mesh.cells().map(|(_, corners)| {
        let sum = |axis: usize| corners.iter().map(|&at| points[at as usize][axis]).sum::<f64>();
        [0, 1, 2].map(|axis| sum(axis) / corners.len() as f64)
    }))
}

fn draw(raster: &mut Raster, mesh: &Mesh, seen: &[[f64; 3]], on_cells: bool, is_cloud: bool) {
    let count = if on_cells { mesh.cells().len() } else { seen.len() };
    let [width, height] = raster.size.map(|pixels| pixels as f64);
    let radius = (width * height / count as f64).sqrt().min(width.max(height) / 70.0).max(1.0);
    if is_cloud {
        for (place, at) in places(mesh, seen, on_cells).enumerate() {
            raster.ball(Vertex { at, place: place as u32 }, radius);
        }
        return;
    }
    let (mut shape, mut triangles) = (None, Vec::new());
    for (cell, (kind, points)) in mesh.cells().enumerate() {
        let vertex = |&point: &i64| {
            let place = if on_cells { cell as u32 } else { point as u32 };
            Vertex { at: seen[point as usize], place }
        };
        if shape.replace((kind, points.len())) != Some((kind, points.len())) {
            triangles = faces(kind, points.len());
        }
        if triangles.is_empty() && points.len() > 3 {
            points.iter().for_each(|point| raster.ball(vertex(point), radius));
        }
        for corners in &triangles {
            raster.triangle(corners.map(|corner| vertex(&points[corner])));
        }
    }
}

/// Triangles that cover a cell of a VTK type. Higher orders are drawn by their corners, which VTK
/// lists first; lines and polyhedra have none.
fn faces(kind: u8, points: usize) -> Vec<[usize; 3]> {
    let (corners, quads): (usize, &[[usize; 4]]) = match kind {
        5 | 22 | 34 | 69 => (3, &[[0, 1, 2, 2]]),
        6 => return (2..points).map(|last| [last - 2, last - 1, last]).collect(),
        7 => return (2..points).map(|last| [0, last - 1, last]).collect(),
        8 => (4, &[[0, 1, 3, 2]]),
        9 | 23 | 28 | 70 => (4, &[[0, 1, 2, 3]]),
        10 | 24 | 71 => (4, &[[0, 1, 2, 3], [1, 2, 3, 0]]),
        11 => (8, &VOXEL),
        12 | 25 | 29 | 72 => (8, &HEXAHEDRON),
        13 | 26 | 73 => {
            (6, &[[0, 1, 2, 2], [3, 4, 5, 5], [0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]])
        }
        14 | 27 => (5, &[[0, 1, 2, 3], [4, 0, 1, 2], [4, 2, 3, 0]]),
        _ => (0, &[]),
    };
    let triangles = quads.iter().flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]]);
    triangles.filter(|[_, b, c]| b != c && corners <= points).collect()
}

const VOXEL: [[usize; 4]; 6] =
    [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]];
const HEXAHEDRON: [[usize; 4]; 6] =
    [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_views_of_a_solid_are_opposite_and_not_mirrored() {
        for order in [[0, 1, 2], [0, 2, 1], [2, 0, 1]] {
            let [front, back] = opposite_views(order).map(|frame| frame.map(Vector3::from));
            assert_eq!(front[2], -back[2]);
            for [across, up, towards] in [front, back] {
                assert!((across.cross(&up) - towards).norm() < 1e-12, "it is mirrored");
            }
        }
    }
}
