//! Fields on a mesh, as a .vtu file for ParaView.

use std::{
    io::{self, Write},
    path::Path,
};

use base64::{engine::general_purpose::STANDARD, write::EncoderWriter};

use super::OutputFile;
use crate::{Field, Mesh, Placed, StudyError, error::InFile};

/// Writes runs of the same fields on the same mesh. Where a run has its own coordinates, they move the
/// mesh's points.
pub struct VtuWriter {
    mesh: Mesh,
    arrays: Vec<Placed>,
    coordinates: Option<Placed>,
}

impl VtuWriter {
    /// Fits each field to the mesh's points or cells. A run is the fields, one after another.
    pub fn new(mesh: Mesh, fields: &[Field]) -> Result<Self, StudyError> {
        let mut start = 0;
        let place = |field: &Field| {
            start += field.points();
            Placed::new(&mesh, field, start - field.points())
        };
        let mut arrays: Vec<Placed> = fields.iter().map(place).collect::<Result<_, _>>()?;
        let moves = |field: &Field| field.is_coordinates() && field.shape[0] == mesh.points.len();
        let coordinates = fields.iter().position(moves).map(|at| arrays.remove(at));
        Ok(Self { arrays, coordinates, mesh })
    }

    /// Writes one run to a file that is yet to be committed.
    pub fn write(&self, path: &Path, values: &[f32]) -> Result<OutputFile, StudyError> {
        let mut file = OutputFile::create(path)?;
        self.write_to(&mut file, values).in_file(path)?;
        Ok(file)
    }

    fn write_to(&self, file: &mut OutputFile, values: &[f32]) -> io::Result<()> {
        let mesh = &self.mesh;
        let order = if cfg!(target_endian = "big") { "BigEndian" } else { "LittleEndian" };
        writeln!(file, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        write!(file, r#"<VTKFile type="UnstructuredGrid" version="{}""#, mesh.version)?;
        writeln!(file, r#" byte_order="{order}" header_type="UInt64">"#)?;
        let (points, cells) = (mesh.points.len(), mesh.types.len());
        writeln!(
            file,
            r#"<UnstructuredGrid><Piece NumberOfPoints="{points}" NumberOfCells="{cells}">"#
        )?;
        for (section, on_cells) in [("PointData", false), ("CellData", true)] {
            writeln!(file, "<{section}>")?;
            for array in self.arrays.iter().filter(|array| array.on_cells == on_cells) {
                write_array(file, "Float32", &array.name, array.components, &array.tuples(values))?;
            }
            writeln!(file, "</{section}>")?;
        }
        writeln!(file, "<Points>")?;
        match &self.coordinates {
            Some(own) => write_array(file, "Float32", "Points", 3, &own.tuples(values))?,
            None => write_array(file, "Float64", "Points", 3, mesh.points.as_flattened())?,
        }
        writeln!(file, "</Points>\n<Cells>")?;
        write_array(file, "Int64", "connectivity", 1, &mesh.connectivity)?;
        write_array(file, "Int64", "offsets", 1, &mesh.offsets)?;
        write_array(file, "UInt8", "types", 1, &mesh.types)?;
        for (name, list) in &mesh.polyhedra {
            write_array(file, "Int64", name, 1, list)?;
        }
        writeln!(file, "</Cells>\n</Piece></UnstructuredGrid>\n</VTKFile>")
    }
}

/// Inline base64 keeps the file valid XML, which every reader of .vtu accepts.
fn write_array<T: bytemuck::Pod>(
    file: &mut OutputFile,
    kind: &str,
    name: &str,
    components: usize,
    values: &[T],
) -> io::Result<()> {
    let name = quick_xml::escape::escape(name);
    write!(file, r#"<DataArray type="{kind}" Name="{name}" format="binary""#)?;
    if components > 1 {
        write!(file, r#" NumberOfComponents="{components}""#)?;
    }
    write!(file, ">")?;
    let mut encoder = EncoderWriter::new(file, &STANDARD);
    encoder.write_all(&(size_of_val(values) as u64).to_ne_bytes())?;
    encoder.write_all(bytemuck::cast_slice(values))?;
    writeln!(encoder.finish()?, "</DataArray>")
}
