//! Fields on a mesh, as a .vtu file for ParaView.

use std::{
    borrow::Cow,
    io::{self, Write},
    path::Path,
};

use base64::{engine::general_purpose::STANDARD, write::EncoderWriter};

use super::OutputFile;
use crate::{Field, Mesh, StudyError, error::InFile};

/// Writes runs of the same fields on the same mesh.
pub struct VtuWriter {
    mesh: Mesh,
    arrays: Vec<Placed>,
}

/// How a field lies on the mesh.
pub struct Placed {
    name: String,
    /// Where its values start in a run.
    start: usize,
    /// Whether its values belong to cells, instead of points.
    pub on_cells: bool,
    /// The number of those cells or points.
    pub tuples: usize,
    /// The number of values at each.
    pub components: usize,
    /// Whether each component's values come together, instead of each point's.
    pub by_component: bool,
}

impl VtuWriter {
    /// Fits each field to the mesh's points or cells. A run is the fields, one after another.
    pub fn new(mesh: Mesh, fields: &[Field]) -> Result<Self, StudyError> {
        let mut start = 0;
        let place = |field: &Field| {
            start += field.points();
            Placed::new(&mesh, field, start - field.points())
        };
        Ok(Self { arrays: fields.iter().map(place).collect::<Result<_, _>>()?, mesh })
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
        write_array(file, "Float64", "Points", 3, mesh.points.as_flattened())?;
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

impl Placed {
    /// Fits a field, whose values begin at `start` in a run, to the mesh's points or cells.
    pub fn new(mesh: &Mesh, field: &Field, start: usize) -> Result<Self, StudyError> {
        let cell_name = field.name.strip_prefix("cell/");
        let name = cell_name.unwrap_or(&field.name);
        let (points, cells, len) = (mesh.points.len(), mesh.types.len(), field.points());
        let mut sites = [(false, points), (true, cells)];
        if cell_name.is_some() || mesh.cell_arrays.iter().any(|array| name.starts_with(array)) {
            sites.reverse();
        }
        let leads = |count: usize| {
            (1..=field.shape.len()).any(|end| field.shape[..end].iter().product::<usize>() == count)
        };
        let trails = |count: usize| {
            (0..field.shape.len())
                .any(|start| field.shape[start..].iter().product::<usize>() == count)
        };
        let site = sites.iter().find(|(_, count)| *count == len);
        let site = site.or_else(|| sites.iter().find(|&&(_, count)| leads(count) || trails(count)));
        if let Some(&(on_cells, tuples)) = site {
            let (name, components) = (name.replace(char::is_control, " "), len / tuples);
            return Ok(Self {
                name,
                start,
                on_cells,
                tuples,
                components,
                by_component: !leads(tuples),
            });
        }
        let mut problem =
            format!("{name} has {len} values, but the mesh has {points} points and {cells} cells");
        if let Some((_, count)) = sites.iter().find(|(_, count)| len.is_multiple_of(*count)) {
            let components = len / count;
            problem += &format!(
                "; add --shape {components}x{count} if each component's values come together, or \
                 --shape {count}x{components} if each point's do"
            );
        }
        Err(StudyError::Mismatch(problem))
    }

    /// The field's values in a `run`, with each point's components together.
    fn tuples<'a>(&self, run: &'a [f32]) -> Cow<'a, [f32]> {
        let values = &run[self.start..][..self.tuples * self.components];
        if !self.by_component {
            return values.into();
        }
        let value = |at: usize| values[at % self.components * self.tuples + at / self.components];
        (0..values.len()).map(value).collect()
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
