//! One module per file format. A file's first bytes decide its format, whatever its extension.

mod array_file;
pub mod guard;
mod hdf5;
mod mat;
mod npy;
mod npz;
mod result_file;
mod steps;
pub mod twin_builder;
mod vtk;
mod xlsx;

use std::{io, path::Path};

use crate::{
    Mesh, StudyError,
    error::{InFile, require},
    location::Location,
    storage::Bytes,
    table::Table,
    text,
};
pub use array_file::ArrayFile;
pub use result_file::ResultFile;

/// What a file holds.
pub enum Contents {
    Table(Table),
    Arrays(ArrayFile),
}

/// What an array of strings is called if it holds the inputs' names.
const NAMES: &str = "inputnames names xnames parameternames paramnames";

/// Whether `path` can hold the results of one run.
pub fn is_run(path: &Path) -> bool {
    path.is_file()
}

/// The mesh in `FILE`, or the one under the array `FILE:NAME`, if there is one.
pub fn mesh(argument: &Path) -> Result<Option<Mesh>, StudyError> {
    let mut location = Location::parse(argument);
    let Contents::Arrays(file) = read(&mut location)? else { return Ok(None) };
    let under = |pick: &String| {
        let array = file.of_run(pick)?;
        ArrayFile { mesh: array.mesh.clone(), ..ArrayFile::of(vec![array]) }.mesh()
    };
    location.picks.first().map_or_else(|| file.mesh(), under).in_file(&location.path)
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
        vtk::Dataset::read(bytes)?.into_file()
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
