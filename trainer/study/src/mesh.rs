//! The points and cells that a field lies on.

use std::{io, path::Path};

use crate::{
    StudyError,
    error::{InFile, invalid, require},
    formats::{self, Contents},
    location::Location,
    read_matrix,
    source::is_usable,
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
    /// The mesh in a file or an OpenFOAM case, the one under the array `FILE:NAME`, or the
    /// points in the columns `x`, `y` and `z` of a table.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StudyError> {
        let path = path.as_ref();
        let none = || invalid!("it holds no mesh; give a matrix of points with --coords");
        Self::find(path)?.ok_or_else(none).in_file(path)
    }

    /// [`Self::open`], or `None` if the file holds no mesh.
    pub(crate) fn find(argument: &Path) -> Result<Option<Self>, StudyError> {
        if let Some(mesh) = formats::mesh(argument)? {
            return Ok(Some(mesh));
        }
        let mut location = Location::parse(argument);
        match formats::read(&mut location)? {
            Contents::Table(table) if location.picks.is_empty() => {
                Ok(table.points(&[])?.map(Self::cloud))
            }
            _ => Ok(None),
        }
    }

    /// The mesh, if it has points and each has a place.
    pub(crate) fn checked(self) -> io::Result<Self> {
        require!(!self.points.is_empty(), "it has no points");
        match self.points.iter().position(|point| !point.iter().all(|&x| is_usable(x))) {
            Some(at) => {
                Err(invalid!("its point {} (counted from 1) is at {:?}", at + 1, self.points[at]))
            }
            None => Ok(self),
        }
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
        let points = (0..count).map(point).collect();
        let Some(path) = triangles else { return Ok(Self::cloud(points)) };
        let mut mesh = Self::without_cells(points);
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

    /// The same cells on other points, of which `coordinates` has three values each.
    ///
    /// # Panics
    /// If that is another number of points.
    pub fn moved<T: Copy + Into<f64>>(&self, coordinates: &[T]) -> Self {
        assert_eq!(coordinates.len(), 3 * self.points.len(), "three coordinates for each point");
        Self { points: Self::points_at(coordinates), ..self.clone() }
    }

    /// Bare points, of which `coordinates` has three values each.
    pub fn of_coordinates<T: Copy + Into<f64>>(coordinates: &[T]) -> Self {
        Self::cloud(Self::points_at(coordinates))
    }

    fn points_at<T: Copy + Into<f64>>(coordinates: &[T]) -> Vec<[f64; 3]> {
        coordinates.as_chunks().0.iter().map(|point| point.map(Into::into)).collect()
    }

    /// Each cell's VTK type and points.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = (u8, &[i64])> {
        (0..self.types.len()).map(|cell| self.cell(cell))
    }

    pub(crate) fn without_cells(points: Vec<[f64; 3]>) -> Self {
        Self { points, version: "1.0".into(), ..Self::default() }
    }

    /// Bare points, each with a cell of its own so that viewers draw it.
    pub(crate) fn cloud(points: Vec<[f64; 3]>) -> Self {
        let mut mesh = Self::without_cells(points);
        (0..mesh.points.len()).for_each(|point| mesh.add_cell(VERTEX, [point]));
        mesh
    }

    pub(crate) fn cell(&self, cell: usize) -> (u8, &[i64]) {
        let start = cell.checked_sub(1).map_or(0, |before| self.offsets[before]);
        (self.types[cell], &self.connectivity[start as usize..self.offsets[cell] as usize])
    }

    /// Whether a kind of cell is more than empty, a vertex or a set of vertices.
    pub(crate) fn has_extent(kind: u8) -> bool {
        kind >= LINE
    }

    /// Whether it is more than bare points.
    pub(crate) fn has_cells(&self) -> bool {
        self.types.iter().any(|&kind| Self::has_extent(kind))
    }

    /// The mean of some nodes, or the origin if there are none.
    pub(crate) fn centre(&self, nodes: &[i64]) -> [f64; 3] {
        let sum =
            |axis: usize| nodes.iter().map(|&node| self.points[node as usize][axis]).sum::<f64>();
        [0, 1, 2].map(|axis| sum(axis) / nodes.len().max(1) as f64)
    }

    /// Where the values on its points, or those on its cells, lie.
    pub(crate) fn sites(&self, on_cells: bool) -> Vec<[f64; 3]> {
        match on_cells {
            true => self.cells().map(|(_, nodes)| self.centre(nodes)).collect(),
            false => self.points.clone(),
        }
    }

    pub(crate) fn add_cell(&mut self, kind: u8, points: impl IntoIterator<Item = usize>) {
        self.connectivity.extend(points.into_iter().map(|point| point as i64));
        self.offsets.push(self.connectivity.len() as i64);
        self.types.push(kind);
    }
}
