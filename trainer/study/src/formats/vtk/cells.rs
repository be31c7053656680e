//! Any VTK grid as an unstructured [`Mesh`].

use std::io;

use super::{Dataset, Piece};
use crate::{
    error::{invalid, require},
    limits::{self, MAX_POINTS},
    mesh::{HEXAHEDRON, LINE, Mesh, POLYHEDRON, QUAD, TRIANGLE, VERTEX},
};

/// The lists that describe polyhedra in XML files, before and from version 2.3.
const POLYHEDRA: [&str; 6] = [
    "faces",
    "faceoffsets",
    "face_connectivity",
    "face_offsets",
    "polyhedron_to_faces",
    "polyhedron_offsets",
];

impl Dataset {
    pub fn mesh(&self) -> io::Result<Mesh> {
        let mut mesh = Mesh { version: self.version.clone(), ..Mesh::default() };
        for piece in &self.pieces {
            limits::check(piece.points.saturating_add(mesh.points.len()), MAX_POINTS, "points")?;
            let (first_point, first_cell) = (mesh.points.len(), mesh.types.len());
            mesh.points.extend(piece.points()?);
            match piece.lattice {
                Some(lattice) => add_lattice(&mut mesh, first_point, lattice),
                None => piece.add_cells(&mut mesh, first_point)?,
            }
            require!(
                (mesh.points.len() - first_point, mesh.types.len() - first_cell)
                    == (piece.points, piece.cells),
                "it is damaged: it does not hold the {} points and {} cells that it claims",
                piece.points,
                piece.cells
            );
        }
        let has_polyhedra = mesh.types.contains(&POLYHEDRON);
        require!(
            !has_polyhedra || self.pieces.len() == 1,
            "it has polyhedra in several pieces; save it as one"
        );
        Ok(mesh)
    }
}

impl Piece {
    fn numbers(&self, place: &str) -> io::Result<Option<Vec<f64>>> {
        self.geometry.get(place).map(|load| load()?.to_vec()).transpose()
    }

    fn indices(&self, place: &str) -> io::Result<Option<Vec<i64>>> {
        Ok(self
            .numbers(place)?
            .map(|numbers| numbers.into_iter().map(|index| index as i64).collect()))
    }

    fn points(&self) -> io::Result<Vec<[f64; 3]>> {
        let listed = self.numbers("Points")?;
        let Some(lattice) = self.lattice else {
            return Ok(listed.unwrap_or_default().as_chunks().0.to_vec());
        };
        let damaged = || invalid!("it is damaged: its coordinates do not fit its dimensions");
        require!(crate::array::count(&lattice) == self.points && self.points > 0, "{}", damaged());
        if let Some(listed) = listed {
            require!(listed.len() == 3 * self.points, "{}", damaged());
            return Ok(listed.as_chunks().0.to_vec());
        }
        let image = &self.image;
        let ticks = |axis: usize| {
            let even = |at| (image.first_index[axis] + at as f64) * image.spacing[axis];
            let ticks = self.numbers(&format!("Coordinates/{axis}"))?;
            let ticks = ticks.unwrap_or_else(|| (0..lattice[axis]).map(even).collect());
            if ticks.len() == lattice[axis] { Ok(ticks) } else { Err(damaged()) }
        };
        let (xs, ys, zs) = (ticks(0)?, ticks(1)?, ticks(2)?);
        let place = |index: usize| {
            let (row, x) = (index / xs.len(), xs[index % xs.len()]);
            let (y, z) = (ys[row % ys.len()], zs[row / ys.len()]);
            let turn = image.direction.as_chunks::<3>().0;
            [0, 1, 2].map(|axis| {
                image.origin[axis] + turn[axis][0] * x + turn[axis][1] * y + turn[axis][2] * z
            })
        };
        Ok((0..self.points).map(place).collect())
    }

    fn add_cells(&self, mesh: &mut Mesh, first_point: usize) -> io::Result<()> {
        let damaged = || invalid!("it is damaged: its cells do not fit its points");
        let types = self.indices("Cells/types")?.unwrap_or_default();
        for name in POLYHEDRA {
            mesh.polyhedra.extend(self.indices(&format!("Cells/{name}"))?.map(|list| (name, list)));
        }
        // A legacy polyhedron lists its faces, each after its size, in place of its points.
        let lists_faces = mesh.polyhedra.is_empty() && types.contains(&POLYHEDRON.into());
        let (mut faces, mut face_ends) = (Vec::new(), Vec::new());
        for section in ["Cells", "Verts", "Lines", "Polys", "Strips"] {
            let list = |name: &str| self.indices(&format!("{section}/{name}"));
            let counted = list("counted")?;
            let connectivity = list("connectivity")?.unwrap_or_default();
            let starts = list("starts")?.map(|starts| starts.into_iter().skip(1).collect());
            let cells = match &counted {
                Some(counted) => split_counted(counted),
                None => {
                    split_at_ends(&connectivity, &starts.or(list("offsets")?).unwrap_or_default())
                }
            };
            for (index, cell) in cells.ok_or_else(damaged)?.into_iter().enumerate() {
                let kind = match (section, cell.len()) {
                    ("Cells", _) => *types.get(index).ok_or_else(damaged)? as u8,
                    ("Verts", 1) => VERTEX,
                    ("Verts", _) => 2,
                    ("Lines", 2) => LINE,
                    ("Lines", _) => 4,
                    ("Polys", 3) => TRIANGLE,
                    ("Polys", 4) => QUAD,
                    ("Polys", _) => 7,
                    _ => 6,
                };
                let mut points = cell.to_vec();
                if lists_faces && kind == POLYHEDRON {
                    points = cell.get(1..).and_then(split_counted).ok_or_else(damaged)?.concat();
                    points.sort_unstable();
                    points.dedup();
                    faces.extend(cell);
                }
                face_ends.push(if kind == POLYHEDRON { faces.len() as i64 } else { -1 });
                require!(
                    points.iter().all(|point| (0..self.points as i64).contains(point)),
                    "{}",
                    damaged()
                );
                mesh.add_cell(kind, points.into_iter().map(|point| first_point + point as usize));
            }
        }
        if lists_faces {
            mesh.polyhedra = vec![("faces", faces), ("faceoffsets", face_ends)];
        }
        Ok(())
    }
}

/// Splits a list in which each cell's points follow their number.
fn split_counted(mut list: &[i64]) -> Option<Vec<&[i64]>> {
    let mut cells = Vec::new();
    while let Some(&count) = list.split_off_first() {
        cells.push(list.split_off(..usize::try_from(count).ok()?)?);
    }
    Some(cells)
}

fn split_at_ends<'a>(list: &'a [i64], ends: &[i64]) -> Option<Vec<&'a [i64]>> {
    let starts = [0].into_iter().chain(ends.iter().copied());
    let cell = |(start, &end)| list.get(usize::try_from(start).ok()?..usize::try_from(end).ok()?);
    starts.zip(ends).map(cell).collect()
}

/// The cells of a structured grid, first axis fastest: hexahedra, or fewer corners if it is flat.
fn add_lattice(mesh: &mut Mesh, first_point: usize, [nx, ny, nz]: [usize; 3]) {
    let axes = [(nx, 1), (ny, nx), (nz, nx * ny)];
    let strides: Vec<usize> =
        axes.iter().filter(|(len, _)| *len > 1).map(|&(_, stride)| stride).collect();
    let (kind, corners) = match strides[..] {
        [a, b, c] => (HEXAHEDRON, vec![0, a, a + b, b, c, c + a, c + a + b, c + b]),
        [a, b] => (QUAD, vec![0, a, a + b, b]),
        [a] => (LINE, vec![0, a]),
        _ => (VERTEX, vec![0]),
    };
    for point in 0..nx * ny * nz {
        if axes.iter().all(|&(len, stride)| len == 1 || point / stride % len + 1 < len) {
            mesh.add_cell(kind, corners.iter().map(|corner| first_point + point + corner));
        }
    }
}
