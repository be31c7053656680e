//! What one run's file holds: its fields, and where their points are.

use std::{io, path::Path, sync::Arc};

use super::columns::{ALL_COLUMNS, REMEDY, named_columns, whole_table};
use crate::{
    Field, Mesh, Placed, StudyError,
    array::{Array, RunAxis},
    error::{InFile, invalid, require},
    formats::{self, Contents},
    limits::{self, MAX_POINTS},
    location::Location,
    mapping::{MeshField, keys},
    storage::{Digest, Numbers},
    table::Content,
};

/// The most columns of a table that are tried as keys.
const MAX_KEYS: usize = 8;

/// One run's file, before any array is decoded.
pub struct RunFile<'a> {
    path: &'a Path,
    contents: Contents,
}

/// The fields of one run that share their points.
pub struct Run {
    pub fields: Vec<(Field, Numbers)>,
    on_cells: Vec<bool>,
    pub mesh: Option<Mesh>,
    /// A hash of the stored bytes of a mesh that was not decoded.
    pub stored_mesh: Option<u64>,
    /// A table's other columns.
    pub keys: keys::Columns,
    /// The headings of the columns that are fields.
    pub headings: Vec<String>,
    /// The time of the last step, if that was taken because no time was picked.
    pub time: Option<f64>,
}

impl<'a> RunFile<'a> {
    pub fn open(path: &'a Path) -> Result<Self, StudyError> {
        let contents = formats::read(&mut Location { path: path.into(), picks: Vec::new() })?;
        Ok(Self { path, contents })
    }

    /// What the user should know of how it was read.
    pub fn notices(&self) -> Vec<String> {
        match &self.contents {
            Contents::Table(table) => table.notices(),
            Contents::Arrays(_) => Vec::new(),
        }
    }

    /// `picks`, with each name that has commas in one piece.
    pub fn regroup(&self, picks: &[String]) -> Vec<String> {
        super::super::regroup(&self.contents, picks)
    }

    /// The array that `pick` names or, if it is empty, the only one.
    pub fn array(&self, pick: &str) -> Result<Array, StudyError> {
        self.array_and_columns(pick).map(|(array, _)| array)
    }

    fn array_and_columns(&self, pick: &str) -> Result<(Array, Vec<usize>), StudyError> {
        match (&self.contents, pick) {
            (Contents::Arrays(file), "") => {
                Ok((file.only_of_run(REMEDY).in_file(self.path)?, Vec::new()))
            }
            (Contents::Arrays(file), _) => Ok((file.of_run(pick).in_file(self.path)?, Vec::new())),
            (Contents::Table(table), _) => {
                let (name, columns) = match pick {
                    "" | ALL_COLUMNS => whole_table(table, pick == ALL_COLUMNS)?,
                    _ => named_columns(table, pick).in_file(self.path)?,
                };
                table.refuse_text(&columns)?;
                Ok((table.to_array(&name, &columns)?, columns))
            }
        }
    }

    /// The fields in `picks`, on the points that `coordinates` names or else on the file's own.
    pub fn run(
        &self,
        picks: &[String],
        coordinates: &[String],
        decodes_mesh: bool,
    ) -> Result<Run, StudyError> {
        let picked = picks.iter().map(|pick| self.array_and_columns(pick));
        let (arrays, columns): (Vec<Array>, Vec<Vec<usize>>) = picked.collect::<Result<_, _>>()?;
        let (taken, mut keys, mut headings) = (columns.concat(), Vec::new(), Vec::new());
        let mut stored_mesh = None;
        let mesh = match &self.contents {
            _ if !coordinates.is_empty() => Some(self.cloud(coordinates)?),
            Contents::Table(table) => table.points(&taken)?.map(Mesh::cloud),
            Contents::Arrays(_) => match &arrays[0].mesh {
                Some(mesh) if decodes_mesh => {
                    Some(mesh.load().and_then(Mesh::checked).in_file(self.path)?)
                }
                Some(mesh) => mesh
                    .digest(stored_mesh.insert(Digest::new()))
                    .map(|()| None)
                    .in_file(self.path)?,
                None => None,
            },
        };
        if let Contents::Table(table) = &self.contents {
            headings.extend(taken.iter().map(|&column| table.name(column).to_owned()));
            let is_key = |column: &usize| {
                !taken.contains(column) && table.content(*column) == Content::Numbers
            };
            let columns = Vec::from_iter((0..table.width()).filter(is_key).take(MAX_KEYS));
            let values = table.read(0..table.rows(), &columns)?;
            let columns = values.column_iter().map(|column| column.as_slice().to_vec());
            keys.extend(columns.filter(|column| column.iter().all(|value| value.is_finite())));
        }
        let fields = arrays.iter().map(load).collect::<io::Result<_>>().in_file(self.path)?;
        let on_cells =
            arrays.iter().map(|array| array.on_cells && coordinates.is_empty()).collect();
        Ok(Run {
            fields,
            on_cells,
            mesh,
            stored_mesh: stored_mesh.map(|digest| digest.digest()),
            keys,
            headings,
            time: arrays.iter().find_map(|array| array.time),
        })
    }

    /// The points whose coordinates are in the columns or arrays that `picks` names.
    pub fn cloud(&self, picks: &[String]) -> Result<Mesh, StudyError> {
        let arrays: Vec<Array> =
            self.regroup(picks).iter().map(|pick| self.array(pick)).collect::<Result<_, _>>()?;
        points_of(&arrays).and_then(|points| Mesh::cloud(points).checked()).in_file(self.path)
    }
}

impl Run {
    /// Lets `change` work on the fields, each fitted to the mesh or to the rows of the table.
    pub fn change<T>(
        &mut self,
        change: impl FnOnce(&Self, &mut Vec<MeshField>) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut fields = Vec::new();
        for ((field, numbers), &on_cells) in self.fields.iter().zip(&self.on_cells) {
            let tuples = match &self.mesh {
                Some(mesh) if on_cells => mesh.types.len(),
                Some(mesh) => mesh.points.len(),
                None => self.keys.first().map_or(0, Vec::len),
            };
            let placed = Placed::on(field, (on_cells, tuples)).ok_or_else(|| {
                invalid!(
                    "{} has {} values, but the file has {tuples} points",
                    field.name,
                    field.points()
                )
            })?;
            fields.push(MeshField { field: field.clone(), placed, values: numbers.to_vec()? });
        }
        let result = change(self, &mut fields)?;
        self.fields = fields
            .into_iter()
            .map(|field| (field.field, Numbers::from(&field.values[..])))
            .collect();
        Ok(result)
    }
}

/// Whether two arrays lie on the same mesh, or both on none.
pub fn share_mesh(a: &Array, b: &Array) -> bool {
    a.mesh.as_ref().map(|mesh| Arc::as_ptr(mesh).addr())
        == b.mesh.as_ref().map(|mesh| Arc::as_ptr(mesh).addr())
}

fn load(array: &Array) -> io::Result<(Field, Numbers)> {
    limits::check(array.len(), MAX_POINTS, "points")?;
    let name = if array.name.is_empty() { "y" } else { &array.name };
    Ok((Field { name: name.into(), shape: array.field_shape(1, RunAxis::First) }, array.c_order()?))
}

/// The points from an array for each axis, or from one with a row for each point.
fn points_of(arrays: &[Array]) -> io::Result<Vec<[f64; 3]>> {
    let values: Vec<Vec<f64>> =
        arrays.iter().map(|array| load(array)?.1.to_vec()).collect::<io::Result<_>>()?;
    let (count, width) = match arrays[0].long_axes()[..] {
        [count, width] if arrays.len() == 1 => (count, width),
        _ => (values[0].len(), 1),
    };
    require!(
        width * values.len() <= 3 && values.iter().all(|axis| axis.len() == count * width),
        "its coordinates must be up to three arrays of the same size, or one of points x axes"
    );
    let coordinate = |point: usize, axis: usize| {
        values.get(axis / width).map_or(0.0, |values| values[point * width + axis % width])
    };
    Ok((0..count).map(|point| [0, 1, 2].map(|axis| coordinate(point, axis))).collect())
}
