//! A piece of any VTK grid as an unstructured [`Mesh`].

use std::io;

use super::Piece;
use crate::{
    error::{invalid, require},
    formats::mesh_builder::{
        MeshBuilder, POLY_LINE, POLY_VERTEX, TRIANGLE_STRIP, grid_points, polygon, split_counted,
    },
    mesh::{LINE, Mesh, POLYHEDRON, VERTEX},
};

/// Lagrange and Bézier hexahedra, whose order of points changed with VTK 9.
const REORDERED: [u8; 2] = [72, 79];

fn damaged() -> io::Error {
    invalid!("it is damaged: its cells do not fit its points")
}

impl Piece {
    pub(super) fn mesh(&self) -> io::Result<Mesh> {
        let mut mesh = match self.lattice {
            Some(lattice) => MeshBuilder::lattice(self.points()?, lattice)?,
            None => self.add_cells(MeshBuilder::new(self.points()?))?,
        };
        let cells = self.cells;
        require!(
            mesh.types.len() == cells,
            "it is damaged: it does not hold the {cells} cells that it claims"
        );
        // VTK reorders them on reading an XML file before version 2.1, which all other readers take.
        if !self.has_vtk_8_order && REORDERED.iter().any(|kind| mesh.types.contains(kind)) {
            mesh.version = "2.2".into();
        }
        Ok(mesh)
    }

    fn numbers(&self, place: &str) -> io::Result<Option<Vec<f64>>> {
        self.geometry.get(place).map(|stored| stored.load()?.to_vec()).transpose()
    }

    /// A list, which is empty if it is absent.
    fn indices(&self, place: &str) -> io::Result<Vec<i64>> {
        Ok(self.numbers(place)?.unwrap_or_default().into_iter().map(|index| index as i64).collect())
    }

    pub(super) fn points(&self) -> io::Result<Vec<[f64; 3]>> {
        let points = match (self.numbers("Points")?, self.lattice) {
            (None, Some(lattice))
                if crate::array::count(&lattice) == self.points && self.points > 0 =>
            {
                self.grid(lattice)?
            }
            (listed, _) => listed.unwrap_or_default().as_chunks().0.to_vec(),
        };
        let count = self.points;
        require!(
            points.len() == count,
            "it is damaged: it does not hold the {count} points that it claims"
        );
        Ok(points)
    }

    fn grid(&self, lattice: [usize; 3]) -> io::Result<Vec<[f64; 3]>> {
        let image = &self.image;
        let ticks = |axis: usize| {
            let even = |at| (image.first_index[axis] + at as f64) * image.spacing[axis];
            let ticks = self.numbers(&format!("Coordinates/{axis}"))?;
            let ticks = ticks.unwrap_or_else(|| (0..lattice[axis]).map(even).collect());
            require!(
                ticks.len() == lattice[axis],
                "it is damaged: its coordinates do not fit its dimensions"
            );
            Ok(ticks)
        };
        let turn = image.direction.as_chunks::<3>().0;
        let place = |[x, y, z]: [f64; 3]| {
            [0, 1, 2].map(|axis| {
                image.origin[axis] + turn[axis][0] * x + turn[axis][1] * y + turn[axis][2] * z
            })
        };
        Ok(grid_points(&[ticks(0)?, ticks(1)?, ticks(2)?])?.into_iter().map(place).collect())
    }

    fn add_cells(&self, mut builder: MeshBuilder) -> io::Result<Mesh> {
        let types = self.indices("Cells/types")?;
        let polyhedra = Polyhedra::of(self)?;
        let (mut faces_start, mut listed) = (0, 0);
        for section in ["Cells", "Verts", "Lines", "Polys", "Strips"] {
            let list = |name: &str| self.indices(&format!("{section}/{name}"));
            let (counted, connectivity) = (list("counted")?, list("connectivity")?);
            let ends = [list("starts")?.get(1..).unwrap_or_default(), &list("offsets")?].concat();
            let cells = if counted.is_empty() {
                split_at_ends(&connectivity, &ends)
            } else {
                split_counted(&counted)
            };
            builder.mesh.connectivity.reserve(connectivity.len() + counted.len());
            for (index, cell) in cells.ok_or_else(damaged)?.into_iter().enumerate() {
                let kind = match (section, cell.len()) {
                    ("Cells", _) => *types.get(index).ok_or_else(damaged)? as u8,
                    ("Verts", 1) => VERTEX,
                    ("Verts", _) => POLY_VERTEX,
                    ("Lines", 2) => LINE,
                    ("Lines", _) => POLY_LINE,
                    ("Polys", corners) => polygon(corners),
                    _ => TRIANGLE_STRIP,
                };
                if kind != POLYHEDRON {
                    builder.add_cell(kind, cell.iter().copied());
                    continue;
                }
                let faces = polyhedra.faces(index, cell, &mut faces_start).ok_or_else(damaged)?;
                // A face belongs to two cells at most.
                listed += faces.iter().map(|face| face.len()).sum::<usize>();
                require!(
                    polyhedra.points.is_empty() || listed <= 2 * polyhedra.points.len(),
                    "{}",
                    damaged()
                );
                builder.add_polyhedron(faces.iter().map(|face| face.iter().copied()));
            }
        }
        builder.finish()
    }
}

/// The lists that give the faces of polyhedra in an XML file.
struct Polyhedra {
    /// Before version 2.3, each cell's faces as a legacy file has them. Later, their indices.
    faces: Vec<i64>,
    /// Where each cell ends in `faces`.
    ends: Vec<i64>,
    /// From version 2.3, the points of all faces, and where each face ends.
    points: Vec<i64>,
    face_ends: Vec<i64>,
}

impl Polyhedra {
    fn of(piece: &Piece) -> io::Result<Self> {
        let list = |name: &str| piece.indices(&format!("Cells/{name}"));
        let (points, face_ends) = (list("face_connectivity")?, list("face_offsets")?);
        let (faces, ends) = match points.is_empty() {
            true => (list("faces")?, list("faceoffsets")?),
            false => (list("polyhedron_to_faces")?, list("polyhedron_offsets")?),
        };
        Ok(Self { faces, ends, points, face_ends })
    }

    /// The faces of the cell at `index`, which begin at `start`. A legacy `cell` lists them in
    /// place of its points: their number, and then each after its size.
    fn faces<'a>(
        &'a self,
        index: usize,
        cell: &'a [i64],
        start: &mut i64,
    ) -> Option<Vec<&'a [i64]>> {
        if self.faces.is_empty() {
            return split_counted(cell.get(1..)?);
        }
        let end = *self.ends.get(index)?;
        let own = between(&self.faces, std::mem::replace(start, end), end)?;
        if self.points.is_empty() {
            return split_counted(own.get(1..)?);
        }
        let end_of = |face: i64| self.face_ends.get(usize::try_from(face).ok()?).copied();
        let face = |&face: &i64| {
            between(&self.points, end_of(face.saturating_sub(1)).unwrap_or(0), end_of(face)?)
        };
        own.iter().map(face).collect()
    }
}

fn between(list: &[i64], start: i64, end: i64) -> Option<&[i64]> {
    list.get(usize::try_from(start).ok()?..usize::try_from(end).ok()?)
}

fn split_at_ends<'a>(list: &'a [i64], ends: &[i64]) -> Option<Vec<&'a [i64]>> {
    let starts = [0].into_iter().chain(ends.iter().copied());
    starts.zip(ends).map(|(start, &end)| between(list, start, end)).collect()
}
