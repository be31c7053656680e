//! A [`Mesh`] from a file's lists, checked once it is whole.

use std::io;

use crate::{
    error::require,
    limits::{self, MAX_POINTS},
    mesh::{HEXAHEDRON, LINE, Mesh, POLYHEDRON, QUAD, TRIANGLE, VERTEX},
};

// More of VTK's numbers for the types of cell.
pub const POLY_VERTEX: u8 = 2;
pub const POLY_LINE: u8 = 4;
pub const TRIANGLE_STRIP: u8 = 6;
pub const POLYGON: u8 = 7;
pub const TETRAHEDRON: u8 = 10;
pub const WEDGE: u8 = 13;
pub const PYRAMID: u8 = 14;

/// The number of points of a VTK type of cell, if that is fixed.
pub fn points_of(kind: u8) -> Option<usize> {
    const COUNTS: [usize; 35] = [
        0, 1, 0, 2, 0, 3, 0, 0, 4, 4, 4, 8, 8, 6, 5, 10, 12, 0, 0, 0, 0, 3, 6, 8, 10, 20, 15, 13,
        9, 27, 6, 12, 18, 24, 7,
    ];
    COUNTS.get(usize::from(kind)).copied().filter(|&count| count > 0)
}

/// The type of a polygon with that many `corners`.
pub fn polygon(corners: usize) -> u8 {
    match corners {
        3 => TRIANGLE,
        4 => QUAD,
        _ => POLYGON,
    }
}

/// Splits a list in which each cell's or face's points follow their number.
pub fn split_counted(mut list: &[i64]) -> Option<Vec<&[i64]>> {
    let mut cells = Vec::new();
    while let Some(&count) = list.split_off_first() {
        cells.push(list.split_off(..usize::try_from(count).ok()?)?);
    }
    Some(cells)
}

/// The points of a rectilinear grid of up to three axes, first axis fastest.
pub fn grid_points(ticks: &[Vec<f64>]) -> io::Result<Vec<[f64; 3]>> {
    let [xs, ys, zs] = [0, 1, 2].map(|axis| ticks.get(axis).map_or(&[0.0][..], Vec::as_slice));
    let count = crate::array::count(&[xs.len(), ys.len(), zs.len()]);
    limits::check(count, MAX_POINTS, "points")?;
    let mut points = Vec::with_capacity(count);
    for &z in zs {
        ys.iter().for_each(|&y| points.extend(xs.iter().map(|&x| [x, y, z])));
    }
    Ok(points)
}

/// Points from a list for each of up to three axes.
pub fn zipped_points(axes: &[Vec<f64>]) -> io::Result<Vec<[f64; 3]>> {
    let count = axes.first().map_or(0, Vec::len);
    let fits = axes.len() <= 3 && axes.iter().all(|axis| axis.len() == count);
    require!(fits, "it is damaged: its coordinates differ in number");
    Ok((0..count)
        .map(|at| [0, 1, 2].map(|axis| axes.get(axis).map_or(0.0, |axis| axis[at])))
        .collect())
}

pub struct MeshBuilder {
    pub mesh: Mesh,
    /// For each polyhedron: its number of faces, then each face's number of points and those.
    faces: Vec<i64>,
    /// Where each cell ends in `faces`, or -1, up to the last polyhedron.
    face_ends: Vec<i64>,
}

impl MeshBuilder {
    pub fn new(points: Vec<[f64; 3]>) -> Self {
        Self { mesh: Mesh::without_cells(points), faces: Vec::new(), face_ends: Vec::new() }
    }

    /// A structured grid, first axis fastest: hexahedra, or fewer corners if it is flat.
    pub fn lattice(points: Vec<[f64; 3]>, [nx, ny, nz]: [usize; 3]) -> io::Result<Mesh> {
        let fits = crate::array::count(&[nx, ny, nz]) == points.len() && !points.is_empty();
        require!(fits, "it is damaged: its coordinates do not fit its dimensions");
        let axes = [(nx, 1), (ny, nx), (nz, nx * ny)].into_iter().filter(|(len, _)| *len > 1);
        let (kind, corners) = match axes.map(|(_, stride)| stride).collect::<Vec<_>>()[..] {
            [a, b, c] => (HEXAHEDRON, vec![0, a, a + b, b, c, c + a, c + a + b, c + b]),
            [a, b] => (QUAD, vec![0, a, a + b, b]),
            [a] => (LINE, vec![0, a]),
            _ => (VERTEX, vec![0]),
        };
        let [cx, cy, cz] = [nx, ny, nz].map(|len| (len - 1).max(1));
        let mut builder = Self::new(points);
        builder.mesh.connectivity.reserve(cx * cy * cz * corners.len());
        for row in (0..cz).flat_map(|z| (0..cy).map(move |y| (z * ny + y) * nx)) {
            for first in row..row + cx {
                builder.add_cell(kind, corners.iter().map(|corner| (first + corner) as i64));
            }
        }
        Ok(builder.mesh)
    }

    pub fn add_cell(&mut self, kind: u8, points: impl IntoIterator<Item = i64>) {
        self.mesh.connectivity.extend(points);
        self.mesh.offsets.push(self.mesh.connectivity.len() as i64);
        self.mesh.types.push(kind);
    }

    /// A cell with these faces, whose normals point outwards.
    pub fn add_polyhedron<F: IntoIterator<Item = i64>>(
        &mut self,
        faces: impl IntoIterator<Item = F>,
    ) {
        let (head, mut points) = (self.faces.len(), Vec::new());
        self.faces.push(0);
        for face in faces {
            let start = points.len();
            points.extend(face);
            self.faces[head] += 1;
            self.faces.push((points.len() - start) as i64);
            self.faces.extend(&points[start..]);
        }
        points.sort_unstable();
        points.dedup();
        self.face_ends.resize(self.mesh.types.len(), -1);
        self.face_ends.push(self.faces.len() as i64);
        self.add_cell(POLYHEDRON, points);
    }

    /// Adds the cells of `other` that `keep` accepts, with each point at its `place`.
    pub fn add_cells_of(
        &mut self,
        other: &Mesh,
        keep: impl Fn(usize) -> bool,
        place: impl Fn(i64) -> i64,
    ) {
        let mut start = 0;
        for (cell, (kind, points)) in other.cells().enumerate() {
            if let (POLYHEDRON, [(_, faces), (_, ends)]) = (kind, &other.polyhedra[..]) {
                let faces =
                    split_counted(&faces[start + 1..ends[cell] as usize]).unwrap_or_default();
                start = ends[cell] as usize;
                if keep(cell) {
                    self.add_polyhedron(
                        faces.iter().map(|face| face.iter().map(|&point| place(point))),
                    );
                }
            } else if keep(cell) {
                self.add_cell(kind, points.iter().map(|&point| place(point)));
            }
        }
        self.mesh.version = other.version.as_str().max(&self.mesh.version).into();
    }

    pub fn append(&mut self, other: &Mesh) {
        let first = self.mesh.points.len() as i64;
        self.mesh.points.extend(&other.points);
        self.add_cells_of(other, |_| true, |point| first + point);
    }

    pub fn finish(mut self) -> io::Result<Mesh> {
        let mesh = &mut self.mesh;
        let count = mesh.points.len() as u64;
        let are_points =
            mesh.connectivity.iter().fold(true, |all, &point| all & ((point as u64) < count));
        let is_whole = |(kind, points): (u8, &[i64])| {
            points_of(kind).is_none_or(|count| count == points.len())
        };
        require!(
            are_points && mesh.cells().all(is_whole),
            "it is damaged: its cells do not fit its points"
        );
        if !self.faces.is_empty() {
            self.face_ends.resize(mesh.types.len(), -1);
            mesh.polyhedra = vec![("faces", self.faces), ("faceoffsets", self.face_ends)];
        }
        Ok(self.mesh)
    }
}
