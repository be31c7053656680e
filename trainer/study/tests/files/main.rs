//! Reading and writing files, through the public interface.

mod categories;
mod columns;
mod curves;
mod damage;
mod foreign;
mod formats;
mod grids;
mod hdf5;
mod in_memory;
mod layouts;
mod missing;
mod netcdf;
mod onto;
mod openfoam;
mod results;
mod run_files;
mod same_points;
mod streaming;
mod text;
mod vtk;
mod writing;
mod xdmf;

use std::{
    fs,
    path::{Path, PathBuf},
};

use nalgebra::DMatrix;
use nirom_study::{Purpose, Study, StudyFiles};
use tempfile::TempDir;

/// A file that `fixtures/make.py` wrote. `name` may end in `:picks`.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// The fixtures' inputs.
fn inputs() -> DMatrix<f64> {
    DMatrix::from_row_slice(3, 2, &[1.5, 10.0, 2.5, 30.0, 3.25, 20.0])
}

/// The fixtures' field, which is 2 x 4.
fn field() -> DMatrix<f64> {
    DMatrix::from_fn(3, 8, |run, point| (40 * run + 10 * (point / 4) + point % 4) as f64)
}

/// A folder for one test.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    /// The study in two text files.
    fn study(&self, inputs: impl AsRef<[u8]>, fields: &str) -> StudyFiles {
        StudyFiles::pair(self.save("x.csv", inputs), self.save("y.csv", fields))
    }

    /// The study of one run, whose fields are the `picks` in `run`.
    fn one_run(&self, run: &Path, picks: &[&str]) -> StudyFiles {
        let table = self.save("one.csv", format!("a,file\n1.5,\"{}\"\n", run.display()));
        let picks = picks.iter().map(|&pick| pick.into()).collect();
        StudyFiles { picks, purpose: Purpose::Reference, ..StudyFiles::new(table) }
    }
}

/// A .npy file with any header.
fn npy(descr: &str, fortran_order: bool, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let shape: String = shape.iter().map(|axis| format!("{axis},")).collect();
    let order = if fortran_order { "True" } else { "False" };
    let text = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape})}}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), data].concat()
}

#[track_caller]
fn open(files: &StudyFiles) -> Study {
    files.open(&mut Vec::new()).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn notices(files: &StudyFiles) -> String {
    let mut notices = Vec::new();
    files.open(&mut notices).unwrap_or_else(|error| panic!("{error}"));
    notices.join("\n")
}

fn values(study: &Study) -> DMatrix<f64> {
    study.values().read(0..study.runs(), 0..study.points()).unwrap()
}

#[track_caller]
fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

#[track_caller]
fn assert_refused(files: &StudyFiles, parts: &[&str]) {
    let Err(error) = files.open(&mut Vec::new()) else { panic!("accepted, not {parts:?}") };
    assert_mentions(error, parts);
}
