//! VTK's legacy and XML files: arrays on the points or cells of a mesh.

mod cells;
mod encoding;
mod legacy;
mod xml;

use std::{collections::BTreeMap, io, sync::Arc};

use super::ArrayFile;
use crate::{
    array::{self, Array, LazyMesh},
    error::require,
    limits::MAX_DEFLATE_RATIO,
    storage::{Bytes, Numbers, Scalar, Spool},
};

/// Decodes an array when it is needed.
type Lazy = Arc<dyn Fn() -> io::Result<Numbers> + Send + Sync>;

pub fn is_vtk(head: &[u8]) -> bool {
    is_legacy(head) || (head.contains(&b'<') && memchr::memmem::find(head, b"<VTKFile").is_some())
}

fn is_legacy(head: &[u8]) -> bool {
    head.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"# vtk DataFile"))
}

/// The contents of one file.
pub struct Dataset {
    pieces: Vec<Piece>,
    /// The version of the XML format, which sets how polyhedra are stored.
    version: String,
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
    geometry: BTreeMap<String, Lazy>,
    data: Vec<Data>,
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
    load: Lazy,
}

impl Piece {
    fn set_lattice(&mut self, lattice: [usize; 3]) {
        self.lattice = Some(lattice);
        self.points = array::count(&lattice);
        self.cells =
            array::count(&lattice.map(|points| if points > 1 { points - 1 } else { points }));
    }
}

impl Dataset {
    pub fn read(bytes: &Bytes) -> io::Result<Self> {
        let file = Arc::new(bytes.head(u64::MAX)?);
        let dataset = if is_legacy(&file) { legacy::read(&file)? } else { xml::read(&file)? };
        require!(!dataset.pieces.is_empty(), "it is a VTK file with no mesh");
        // An evenly spaced grid stores no points, but an array on it could not be smaller than this.
        let points = dataset.pieces.iter().map(|piece| piece.points).fold(0, usize::saturating_add);
        require!(
            points as u64 / MAX_DEFLATE_RATIO <= bytes.len(),
            "it claims {points} points, more than its {} bytes can describe",
            bytes.len()
        );
        Ok(dataset)
    }

    /// The point and cell arrays. A cell array is `cell/name` if a point array has its name.
    pub fn into_file(self) -> ArrayFile {
        let pieces = Arc::new(self.pieces.clone());
        let mesh: LazyMesh = Arc::new(move || self.mesh());
        let all = &pieces[0].data;
        let on_points: Vec<&String> =
            all.iter().filter(|data| !data.on_cells).map(|data| &data.name).collect();
        let array = |data: &Data| {
            let tuples = |piece: &Piece| if data.on_cells { piece.cells } else { piece.points };
            let tuples = pieces.iter().map(tuples).fold(0, usize::saturating_add);
            let clashes = data.on_cells && on_points.contains(&&data.name);
            let name = if clashes { format!("cell/{}", data.name) } else { data.name.clone() };
            let (pieces, own) = (pieces.clone(), data.clone());
            Array::of_tuples(&name, tuples, data.components, move || joined(&pieces, &own))
                .on(&mesh, data.on_cells)
        };
        ArrayFile { mesh: Some(mesh.clone()), ..ArrayFile::of(all.iter().map(array).collect()) }
    }
}

/// The values of an array in every piece.
fn joined(pieces: &[Piece], data: &Data) -> io::Result<Numbers> {
    if pieces.len() == 1 {
        return (data.load)();
    }
    let mut spool = Spool::new();
    let is_same = |other: &&Data| other.name == data.name && other.on_cells == data.on_cells;
    for part in pieces.iter().filter_map(|piece| piece.data.iter().find(is_same)) {
        spool.push(&(part.load)()?.to_vec()?, Scalar::F64)?;
    }
    spool.into_numbers(Scalar::F64)
}
