//! One module per file format. A file's first bytes decide its format, whatever its extension.

pub mod guard;
mod hdf5;
mod mat;
mod npy;
mod npz;
pub mod twin_builder;
pub mod vtk;
mod xlsx;

use std::io;

use crate::{
    StudyError,
    array::{self, Array},
    error::{InFile, invalid, listed, require},
    location::Location,
    names::is_one_of,
    storage::Bytes,
    table::Table,
    text,
};

/// What a file holds.
pub enum Contents {
    Table(Table),
    Arrays(ArrayFile),
}

/// The arrays in a file.
#[derive(Default)]
pub struct ArrayFile {
    pub arrays: Vec<Array>,
    /// The inputs' names, from an array of strings.
    pub names: Option<Vec<String>>,
}

/// What an array of strings is called if it holds the inputs' names.
const NAMES: &str = "inputnames names xnames parameternames paramnames";

impl ArrayFile {
    fn of(arrays: Vec<Array>) -> Self {
        Self { arrays, names: None }
    }

    /// The only array whose name, without its group, is one of `words`.
    fn called(&self, words: &str) -> Option<&Array> {
        let is_called = |array: &&Array| {
            array.is_numeric() && is_one_of(array.name.rsplit('/').next().unwrap_or(""), words)
        };
        let mut found = self.arrays.iter().filter(is_called);
        found.next().filter(|_| found.next().is_none())
    }

    /// The array of inputs: the first of `picks`, which is removed, or the obvious one.
    pub fn inputs(&self, picks: &mut Vec<String>) -> io::Result<Array> {
        let is_npy = matches!(&self.arrays[..], [array] if array.name.is_empty());
        if !picks.is_empty() && !is_npy {
            return array::pick(&self.arrays, &picks.remove(0)).cloned();
        }
        let remedy = "choose the inputs with --inputs FILE:NAME";
        let called = self.called("x inputs input parameters params mu design doe theta");
        called.map_or_else(|| array::only(&self.arrays, remedy), Ok).cloned()
    }

    /// The arrays of fields: those in `picks`, or the obvious ones beside the array of `inputs`.
    pub fn fields(
        &self,
        picks: &[String],
        inputs: Option<&str>,
        runs: usize,
    ) -> io::Result<Vec<&Array>> {
        if !picks.is_empty() {
            return picks.iter().map(|name| array::pick(&self.arrays, name)).collect();
        }
        let is_other = |array: &&Array| Some(array.name.as_str()) != inputs;
        let called = self.called("y fields field outputs output targets snapshots");
        if let Some(array) = called.filter(is_other) {
            return Ok(vec![array]);
        }
        let is_candidate = |array: &&Array| array.is_numeric() && array.len() > 1;
        let others: Vec<&Array> =
            self.arrays.iter().filter(is_other).filter(is_candidate).collect();
        // A vector beside matrices is more often the runs' numbers or costs than a field.
        let is_field = |array: &&Array| array.shape[0] == runs && array.len() > runs;
        match (&self.arrays[..], &others[..]) {
            ([array], _) if inputs.is_none() => Ok(vec![array]),
            (_, [_]) => Ok(others),
            (_, [_, ..]) if inputs.is_some() && others.iter().all(is_field) => Ok(others),
            _ => Err(invalid!(
                "it holds {}; choose the fields with --fields FILE:NAME",
                listed(&self.arrays)
            )),
        }
    }
}

/// Reads the file at `location`. If its first pick names a sheet, that pick is removed.
pub fn read(location: &mut Location) -> Result<Contents, StudyError> {
    let path = location.path.clone();
    Bytes::open(&path).and_then(|bytes| decode(&bytes, location)).in_file(&path)
}

fn decode(bytes: &Bytes, location: &mut Location) -> io::Result<Contents> {
    let head = bytes.head(4096)?;
    let table = |text, location: &Location| Contents::Table(Table::from_text(&location.path, text));
    require!(!head.is_empty(), "it is empty");
    let file = if head.starts_with(npy::MAGIC) {
        ArrayFile::of(vec![npy::read(bytes)?])
    } else if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        let archive = npz::Archive::open(bytes)?;
        if archive.has("xl/workbook.xml") {
            return Ok(table(xlsx::read(bytes, &mut location.picks)?, location));
        }
        archive.arrays()?
    } else if hdf5::is_hdf5(&head) {
        hdf5::read(bytes, head.starts_with(b"MATLAB"))?
    } else if mat::is_mat(&head) {
        ArrayFile::of(mat::read(bytes)?)
    } else if vtk::is_vtk(&head) {
        ArrayFile::of(vtk::Dataset::read(bytes)?.arrays())
    } else if location.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("bin")) {
        ArrayFile::of(vec![twin_builder::read_bin(bytes, &location.path)?])
    } else {
        require!(
            encoding_rs::Encoding::for_bom(&head).is_some() || !head.contains(&0),
            "it is damaged, or in a format other than .npy, .npz, .mat (version 5 and later), \
             HDF5, VTK, .xlsx and text in UTF-8"
        );
        return Ok(table(text::parse(bytes, None)?, location));
    };
    Ok(Contents::Arrays(file))
}
