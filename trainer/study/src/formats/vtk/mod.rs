//! VTK's legacy and XML files: arrays on the points or cells of a mesh.

mod cells;
pub mod encoding;
mod legacy;
pub mod lists;
mod pieces;
mod stored;
mod xml;

use std::{collections::BTreeMap, io, sync::Arc};

use crate::{array, error::require, limits::MAX_DEFLATE_RATIO, storage::Bytes};
use stored::Stored;

/// The types of XML file that hold a mesh themselves.
const GRIDS: [&str; 5] =
    ["UnstructuredGrid", "PolyData", "StructuredGrid", "RectilinearGrid", "ImageData"];

pub fn is_vtk(head: &[u8]) -> bool {
    is_legacy(head) || (head.contains(&b'<') && memchr::memmem::find(head, b"<VTKFile").is_some())
}

fn is_legacy(head: &[u8]) -> bool {
    head.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"# vtk DataFile"))
}

/// A part of a mesh, with its arrays.
#[derive(Clone, Default)]
struct Piece {
    points: usize,
    cells: usize,
    /// For a structured grid, the points along each axis.
    lattice: Option<[usize; 3]>,
    image: Image,
    /// By their place in an XML file: `Points`, `Coordinates/0`, `Cells/types`, `Polys/offsets`.
    geometry: BTreeMap<String, Stored>,
    data: Vec<Data>,
    /// Whether the points of higher-order hexahedra are in the order before VTK 9.
    has_vtk_8_order: bool,
}

/// Where the points of an evenly spaced grid are: `origin + direction · (spacing ∘ index)`.
#[derive(Clone)]
struct Image {
    origin: [f64; 3],
    spacing: [f64; 3],
    direction: [f64; 9],
    first_index: [f64; 3],
}

impl Default for Image {
    fn default() -> Self {
        let direction = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
        Self { origin: [0.0; 3], spacing: [1.0; 3], direction, first_index: [0.0; 3] }
    }
}

/// An array with a tuple for each point or cell.
#[derive(Clone)]
struct Data {
    name: String,
    on_cells: bool,
    components: usize,
    stored: Stored,
}

impl Piece {
    fn set_lattice(&mut self, lattice: [usize; 3]) {
        self.lattice = Some(lattice);
        self.points = array::count(&lattice);
        self.cells =
            array::count(&lattice.map(|points| if points > 1 { points - 1 } else { points }));
    }
}

/// The pieces in one legacy or XML file.
fn pieces_in(bytes: &Bytes) -> io::Result<Vec<Piece>> {
    let file = Arc::new(bytes.head(u64::MAX)?);
    require!(is_vtk(&file[..file.len().min(4096)]), "it is not a VTK file");
    let pieces = if is_legacy(&file) { vec![legacy::read(&file)?] } else { xml::read(&file)? };
    // An evenly spaced grid stores no points, but an array on it could not be smaller than this.
    let points = pieces.iter().map(|piece| piece.points).fold(0, usize::saturating_add);
    require!(
        points as u64 / MAX_DEFLATE_RATIO <= bytes.len(),
        "it claims {points} points, more than its {} bytes can describe",
        bytes.len()
    );
    Ok(pieces)
}
