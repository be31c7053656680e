//! One run's results, step by step.

use std::path::{Path, PathBuf};

use super::{ArrayFile, Contents};
use crate::{
    Field, StudyError,
    array::{self, Array, RunAxis},
    error::{InFile, invalid},
    limits::{self, MAX_POINTS},
    location::Location,
};

/// A file of arrays or an OpenFOAM case, with its time steps. `docs/formats.md` lists the formats.
///
/// ```no_run
/// let file = nirom_study::ResultFile::open("run_1/results.pvd")?;
/// for (step, time) in file.times().iter().enumerate() {
///     let (field, values) = file.read_step("T", step)?;
///     println!("{} starts with {} at time {time}", field.name, values[0]);
/// }
/// # Ok::<(), nirom_study::StudyError>(())
/// ```
pub struct ResultFile {
    path: PathBuf,
    file: ArrayFile,
}

impl ResultFile {
    /// Lists what is at `path`. Values are read only when they are asked for.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StudyError> {
        let path = path.as_ref();
        match super::read(&mut Location { path: path.into(), picks: Vec::new() })? {
            Contents::Arrays(file) => Ok(Self { path: path.into(), file }),
            Contents::Table(_) => {
                Err(invalid!("it is a table, not a file of arrays")).in_file(path)
            }
        }
    }

    /// The time of each step. It is empty if the file has no steps.
    pub fn times(&self) -> &[f64] {
        self.file.steps.as_ref().map_or(&[], |steps| steps.times())
    }

    /// The array that `NAME`, `NAME@TIME` or `NAME@all` picks. A missing value is NaN.
    pub fn read(&self, pick: &str) -> Result<(Field, Vec<f64>), StudyError> {
        self.load(&self.file.of_run(pick).in_file(&self.path)?)
    }

    /// The array called `name` at an index of [`Self::times`].
    pub fn read_step(&self, name: &str, step: usize) -> Result<(Field, Vec<f64>), StudyError> {
        let steps = self.file.steps.as_ref().filter(|_| step < self.times().len());
        let steps = steps.ok_or_else(|| invalid!("it has {} time steps", self.times().len()));
        let file = steps.and_then(|steps| steps.open(step)).in_file(&self.path)?;
        self.load(array::pick(&file.arrays, name).in_file(&self.path)?)
    }

    fn load(&self, array: &Array) -> Result<(Field, Vec<f64>), StudyError> {
        let values = limits::check(array.len(), MAX_POINTS, "points")
            .and_then(|()| array.c_order()?.to_vec());
        let field = Field { name: array.name.clone(), shape: array.field_shape(1, RunAxis::First) };
        Ok((field, values.in_file(&self.path)?))
    }
}
