//! Joins inputs and fields into a study in which every value is usable.

use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{Purpose, StudyFiles, design::Design};
use crate::{
    Field, FieldSource, Study, StudyError,
    error::{InFile, invalid, listed},
    limits::{self, BATCH_VALUES, MAX_FIELDS, MAX_POINTS},
    names,
    source::{Joined, Selection, batches, first_unusable, is_usable},
};

/// Fields of at most this many values (32 MB) are held in memory.
const MEMORY_VALUES: usize = 4 << 20;

/// From a run, a point and the value there: the file, and what is wrong in it.
pub type Describe = dyn Fn(usize, usize, f64) -> (PathBuf, String) + Send + Sync;

/// One field as its files hold it, failed runs included.
pub struct Part {
    pub path: PathBuf,
    pub field: Field,
    pub values: Arc<dyn FieldSource>,
    /// For each run of the inputs, its run in `values`.
    pub order: Vec<usize>,
    /// The runs of the inputs that have no values at all, with the file and the reason.
    pub missing: Vec<(usize, PathBuf, String)>,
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
        let (order, missing, notices) = ((0..values.runs()).collect(), Vec::new(), Vec::new());
        Self { path: path.into(), field, values, order, missing, describe, notices }
    }

    /// The runs of the inputs that have a value that is not usable.
    fn failed_runs(&self) -> Result<Vec<usize>, StudyError> {
        let runs = self.values.runs();
        let blocks: Vec<_> = batches(0..self.values.points(), BATCH_VALUES / runs).collect();
        let scan = |mut failed: Vec<bool>, points| {
            for column in self.values.read(0..runs, points)?.as_slice().chunks(runs) {
                failed
                    .iter_mut()
                    .zip(column)
                    .for_each(|(failed, &value)| *failed |= !is_usable(value));
            }
            Ok(failed)
        };
        let either = |a: Vec<bool>, b: Vec<bool>| Ok(a.iter().zip(b).map(|(a, b)| a | b).collect());
        let none = || vec![false; runs];
        let failed = blocks.into_par_iter().try_fold(none, scan).try_reduce(none, either)?;
        Ok((0..self.order.len()).filter(|&run| failed[self.order[run]]).collect())
    }

    /// The values of the `kept` runs of the inputs.
    fn checked(self, kept: &[usize]) -> (Arc<dyn FieldSource>, Range<usize>) {
        let runs: Vec<usize> = kept.iter().map(|&run| self.order[run]).collect();
        let values = Selection::of(self.values, &runs);
        (Arc::new(Checked { values, runs, describe: self.describe }), 0..self.field.points())
    }
}

/// Checks values as they are read, which saves a pass over a large file.
struct Checked {
    values: Arc<dyn FieldSource>,
    /// Each run's place in its file.
    runs: Vec<usize>,
    describe: Arc<Describe>,
}

impl FieldSource for Checked {
    fn runs(&self) -> usize {
        self.values.runs()
    }

    fn points(&self) -> usize {
        self.values.points()
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        let values = self.values.read(runs.clone(), points.clone())?;
        let Some((row, column)) = first_unusable(&values) else { return Ok(values) };
        let (run, point) = (self.runs[runs.start + row], points.start + column);
        let (path, flaw) = (self.describe)(run, point, values[(row, column)]);
        Err(failed_run(&path, &flaw))
    }
}

fn failed_run(path: &Path, flaw: &str) -> StudyError {
    let problem = invalid!("{flaw}; correct it, or leave out failed runs with --drop-failed");
    StudyError::File { path: path.into(), problem }
}

pub fn study(
    mut design: Design,
    mut parts: Vec<Part>,
    files: &StudyFiles,
    notices: &mut Vec<String>,
) -> Result<Study, StudyError> {
    notices.append(&mut design.notices);
    parts.iter_mut().for_each(|part| notices.append(&mut part.notices));
    notices.dedup();
    let fields = fields(&parts)?;
    let names = input_names(&design, &files.input_names)?;
    let kept = if files.drop_failed {
        sound_runs(&design, &parts, notices)?
    } else {
        all_runs(&design, &parts)?
    };
    let least = if files.purpose == Purpose::Training { 2 } else { 1 };
    if kept.len() < least {
        let runs = if kept.is_empty() { "no usable run" } else { "only one usable run" };
        return Err(invalid!("it has {runs}, and needs at least {least}"))
            .in_file(&design.table.path);
    }
    let joined = Joined(parts.into_iter().map(|part| part.checked(&kept)).collect());
    let values: Arc<dyn FieldSource> = match kept.len() * joined.points() {
        ..=MEMORY_VALUES => Arc::new(joined.read(0..kept.len(), 0..joined.points())?),
        _ => Arc::new(joined),
    };
    Study::new(names, design.values.select_rows(&kept), fields, values)
}

fn fields(parts: &[Part]) -> Result<Vec<Field>, StudyError> {
    let path = &parts[parts.len() - 1].path;
    // A file's name only tells several fields apart, so that renaming it changes no model.
    let named = |part: &Part| match (part.field.name.as_str(), part.path.file_stem()) {
        ("", Some(stem)) if parts.len() > 1 => {
            Field { name: stem.to_string_lossy().into(), ..part.field.clone() }
        }
        ("", _) => Field { name: "y".into(), ..part.field.clone() },
        _ => part.field.clone(),
    };
    let fields: Vec<Field> = parts.iter().map(named).collect();
    limits::check(fields.len(), MAX_FIELDS, "fields").in_file(path)?;
    limits::check(fields.iter().map(Field::points).sum(), MAX_POINTS, "points in a run")
        .in_file(path)?;
    match repeated(fields.iter().map(|field| &field.name)) {
        Some(name) => Err(StudyError::Mismatch(format!(
            "two fields are called {name}; name them with --fields NAME=FILE"
        ))),
        None => Ok(fields),
    }
}

fn input_names(design: &Design, given: &[String]) -> Result<Vec<String>, StudyError> {
    let (path, own) = (&design.table.path, &design.names);
    if !given.is_empty() && *own != names::numbered(own.len()) {
        let problem =
            invalid!("--input-names is for inputs with no names; these are {}", listed(own));
        return Err(problem).in_file(path);
    }
    if !given.is_empty() && given.len() != own.len() {
        let problem =
            invalid!("it has {} inputs, but --input-names gives {}", own.len(), given.len());
        return Err(problem).in_file(path);
    }
    let names = if given.is_empty() { own } else { given };
    match repeated(names) {
        Some(name) => Err(invalid!("two inputs are called {name}")).in_file(path),
        None => Ok(names.to_vec()),
    }
}

fn repeated<'a>(names: impl IntoIterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = BTreeSet::new();
    names.into_iter().find(|name| !seen.insert(*name))
}

/// Every run, or an error for the first that is already known to have failed.
fn all_runs(design: &Design, parts: &[Part]) -> Result<Vec<usize>, StudyError> {
    if let Some((run, input)) = first_unusable(&design.values) {
        let flaw =
            design.table.flaw("run", run, design.columns[input], design.values[(run, input)]);
        return Err(failed_run(&design.table.path, &flaw));
    }
    match parts.iter().flat_map(|part| &part.missing).next() {
        Some((_, path, flaw)) => Err(failed_run(path, flaw)),
        None => Ok((0..design.runs()).collect()),
    }
}

/// The runs that have all their values.
fn sound_runs(
    design: &Design,
    parts: &[Part],
    notices: &mut Vec<String>,
) -> Result<Vec<usize>, StudyError> {
    let has_failed = |&run: &usize| !design.values.row(run).iter().all(|&value| is_usable(value));
    let mut failed: BTreeSet<usize> = (0..design.runs()).filter(has_failed).collect();
    for part in parts {
        failed.extend(part.missing.iter().map(|(run, ..)| *run));
        failed.extend(part.failed_runs()?);
    }
    if !failed.is_empty() {
        notices.push(format!(
            "left out {} of {} runs as failed (counted from 1): {}",
            failed.len(),
            design.runs(),
            listed(failed.iter().map(|run| run + 1))
        ));
    }
    Ok((0..design.runs()).filter(|run| !failed.contains(run)).collect())
}
