//! One module per file format. A file's first bytes decide its format, whatever its extension.
//!
//! A reader lists a file's arrays and decodes none until it is picked. It gives NaN for a missing
//! value, and the mesh under each array where the file has one.

mod array_file;
mod blocks;
mod foreign;
pub mod guard;
mod hdf5;
pub mod linked;
mod markup;
mod mat;
mod mesh_builder;
mod netcdf;
mod npy;
mod npz;
pub mod openfoam;
mod result_file;
mod steps;
pub mod twin_builder;
mod variable;
mod vtk;
mod xdmf;
mod xlsx;

use std::{io, path::Path};

use crate::{
    Mesh, StudyError,
    error::{InFile, invalid, require},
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
    path.is_file() || openfoam::case_at(path).is_some()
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
    match openfoam::case_at(&path) {
        Some(case) => openfoam::read(case).map(Contents::Arrays),
        None => Bytes::open(&path).and_then(|bytes| decode(&bytes, location)),
    }
    .in_file(&path)
}

fn decode(bytes: &Bytes, location: &mut Location) -> io::Result<Contents> {
    let (head, path) = (bytes.head(4096)?, &location.path);
    let table = |text| Contents::Table(Table::from_text(path, text));
    let explain =
        |error: io::Error| foreign::explain(foreign::by_extension(path).as_deref(), error);
    require!(!head.is_empty(), "it is empty");
    let file = if head.starts_with(npy::MAGIC) {
        ArrayFile::of(vec![npy::read(bytes)?])
    } else if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        let archive = npz::Archive::open(bytes)?;
        if archive.has("xl/workbook.xml") {
            return Ok(table(xlsx::read(bytes, &mut location.picks)?));
        }
        archive.arrays().map_err(explain)?
    } else if let Some(format) = netcdf::classic::format(&head) {
        netcdf::read(netcdf::classic::variables(bytes, format)?)?
    } else if hdf5::is_hdf5(&head) {
        let file = hdf5::read(bytes, path, head.starts_with(b"MATLAB"))?;
        ArrayFile { foreign: foreign::by_extension(path), ..file }
    } else if mat::is_mat(&head) {
        ArrayFile::of(mat::read(bytes)?)
    } else if vtk::is_vtk(&head) {
        vtk::lists::read(bytes, path)?
    } else if vtk::lists::is_json_series(&head) {
        vtk::lists::read_json_series(bytes, path)?
    } else if xdmf::is_xdmf(&head) {
        xdmf::read(bytes, path)?
    } else if openfoam::probes::is_probes(&head) {
        openfoam::probes::read(bytes, path)?
    } else if let Some(file) = openfoam::read_field(&head, bytes, path)? {
        file
    } else if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("bin")) {
        ArrayFile::of(vec![twin_builder::read_bin(bytes, path)?])
    } else {
        foreign::check(&head)?;
        if encoding_rs::Encoding::for_bom(&head).is_none() && head.contains(&0) {
            let unknown = "it is damaged, or in a format other than .npy, .npz, .mat (version 5 \
                and later), HDF5, NetCDF, Exodus II, VTK, XDMF, OpenFOAM, .xlsx and text in UTF-8";
            return Err(invalid!("{}", foreign::by_extension(path).as_deref().unwrap_or(unknown)));
        }
        return Ok(table(text::parse(bytes, None).map_err(explain)?));
    };
    Ok(Contents::Arrays(file))
}
