//! One field as its files hold it, and what to say of a value in it that is not usable.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Field, FieldSource, StudyError, error::invalid, source::Selection, table::Flaw};

/// The error for a run, a point and the value there.
pub type Describe = dyn Fn(usize, usize, f64) -> StudyError + Send + Sync;

/// One field as its files hold it, failed runs included.
pub struct Part {
    pub path: PathBuf,
    pub field: Field,
    pub values: Arc<dyn FieldSource>,
    /// For each run of the inputs, its run in `values`, unless they pair in order.
    pub order: Option<Vec<usize>>,
    /// The runs of the inputs that have no values at all, with the file and the reason.
    pub missing: Vec<(usize, PathBuf, String)>,
    /// The file of each run of the inputs, or none if one file holds them all.
    pub files: Vec<PathBuf>,
    /// Whether it holds the coordinates or the axis of the fields that the user chose.
    pub is_added: bool,
    pub describe: Arc<Describe>,
    pub notices: Vec<String>,
}

impl Part {
    pub fn new(
        path: &Path,
        field: Field,
        values: Arc<dyn FieldSource>,
        describe: Arc<Describe>,
    ) -> Self {
        let (order, missing, files, is_added, notices) = Default::default();
        Self {
            path: path.into(),
            field,
            values,
            order,
            missing,
            files,
            is_added,
            describe,
            notices,
        }
    }

    /// The run in `values` that belongs to a `row` of the inputs.
    pub fn run_of(&self, row: usize) -> usize {
        self.order.as_ref().map_or(row, |order| order[row])
    }

    /// The values for some `rows` of the inputs, unchecked.
    pub fn select(&self, rows: &[usize]) -> Arc<dyn FieldSource> {
        Selection::of(
            self.values.clone(),
            &Vec::from_iter(rows.iter().map(|&row| self.run_of(row))),
        )
    }
}

/// The error for a run that `flaw` shows to have failed.
pub fn failed_run(path: &Path, flaw: &str) -> StudyError {
    let problem = invalid!("{flaw}; correct it, or leave out failed runs with --drop-failed");
    StudyError::File { path: path.into(), problem }
}

/// The error for a field's `value` that is not usable. Only a missing one can be filled in.
pub fn bad_value(path: &Path, flaw: &str, value: f64) -> StudyError {
    if !value.is_nan() {
        return failed_run(path, flaw);
    }
    let remedy = "leave out failed runs with --drop-failed, or fill it in with --fill-missing";
    StudyError::File { path: path.into(), problem: invalid!("{flaw}; correct it, {remedy}") }
}

/// The error for a cell of a table: its flaw alone if it holds text, or else as `refuse` has it.
pub fn bad_cell(
    path: &Path,
    flaw: &Flaw,
    refuse: impl Fn(&Path, &str) -> StudyError,
) -> StudyError {
    match flaw.is_text {
        true => StudyError::File { path: path.into(), problem: invalid!("{}", flaw.message) },
        false => refuse(path, &flaw.message),
    }
}
