//! The points and cells that a field lies on.

use std::path::Path;

use crate::{
    StudyError,
    error::{InFile, invalid},
    formats, read_matrix,
};

// VTK's numbers for the types of cell.
pub(crate) const VERTEX: u8 = 1;
pub(crate) const LINE: u8 = 3;
pub(crate) const TRIANGLE: u8 = 5;
pub(crate) const QUAD: u8 = 9;
pub(crate) const HEXAHEDRON: u8 = 12;
pub(crate) const POLYHEDRON: u8 = 42;

/// An unstructured mesh, as VTK describes one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    pub(crate) points: Vec<[f64; 3]>,
    /// The points of each cell, one cell after another.
    pub(crate) connectivity: Vec<i64>,
    /// Where each cell ends in `connectivity`.
    pub(crate) offsets: Vec<i64>,
    pub(crate) types: Vec<u8>,
    /// Lists of faces, by their names in the XML format of `version`.
    pub(crate) polyhedra: Vec<(&'static str, Vec<i64>)>,
    pub(crate) version: String,
    /// The names of the arrays that the mesh's file has on its cells alone.
    pub(crate) cell_arrays: Vec<String>,
}

impl Mesh {
    /// The mesh in a file or an OpenFOAM case, or the one under the array `FILE:NAME`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StudyError> {
        let path = path.as_ref();
        let none = || invalid!("it holds no mesh; give a matrix of points with --coords");
        formats::mesh(path)?.ok_or_else(none).in_file(path)
    }

    /// A mesh from a matrix of up to three coordinates per point, and one of three points per
    /// triangle, counted from 0 or from 1. With no triangles, it is a cloud of points.
    pub fn from_matrices(coords: &Path, triangles: Option<&Path>) -> Result<Self, StudyError> {
        let mut points = read_matrix(coords)?;
        if points.ncols() > 3 {
            points = points.transpose();
        }
        if points.ncols() > 3 {
            return Err(invalid!("it must have one to three coordinates for each point"))
                .in_file(coords);
        }
        let count = points.nrows();
        let point =
            |at: usize| [0, 1, 2].map(|axis: usize| *points.get((at, axis)).unwrap_or(&0.0));
        let mut mesh = Self {
            points: (0..count).map(point).collect(),
            version: "1.0".into(),
            ..Self::default()
        };
        let Some(path) = triangles else {
            (0..count).for_each(|point| mesh.add_cell(VERTEX, [point]));
            return Ok(mesh);
        };
        let mut corners = read_matrix(path)?;
        if corners.ncols() != 3 {
            corners = corners.transpose();
        }
        let first = if corners.max() == count as f64 { 1.0 } else { 0.0 };
        let is_point =
            |corner: &f64| corner.fract() == 0.0 && (0.0..count as f64).contains(&(corner - first));
        if corners.ncols() != 3 || !corners.iter().all(is_point) {
            return Err(invalid!("it must have three of the {count} points for each triangle"))
                .in_file(path);
        }
        for triangle in corners.row_iter() {
            mesh.add_cell(TRIANGLE, triangle.iter().map(|corner| (corner - first) as usize));
        }
        Ok(mesh)
    }

    /// The position of each point.
    pub fn points(&self) -> &[[f64; 3]] {
        &self.points
    }

    /// Each cell's VTK type and points.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = (u8, &[i64])> {
        (0..self.types.len()).map(|cell| {
            let start = cell.checked_sub(1).map_or(0, |before| self.offsets[before]);
            (self.types[cell], &self.connectivity[start as usize..self.offsets[cell] as usize])
        })
    }

    pub(crate) fn add_cell(&mut self, kind: u8, points: impl IntoIterator<Item = usize>) {
        self.connectivity.extend(points.into_iter().map(|point| point as i64));
        self.offsets.push(self.connectivity.len() as i64);
        self.types.push(kind);
    }
}
