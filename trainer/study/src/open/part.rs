//! One field as its files hold it, and the check of its values.

use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::{
    Field, FieldSource, StudyError,
    error::invalid,
    limits::{BATCH_ROWS, BATCH_VALUES},
    source::{Selection, batches, first_unusable, unusable_rows},
};

/// From a run, a point and the value there: the file, and what is wrong in it.
pub type Describe = dyn Fn(usize, usize, f64) -> (PathBuf, String) + Send + Sync;

/// One field as its files hold it, failed runs included.
pub struct Part {
    pub path: PathBuf,
    pub field: Field,
    pub values: Arc<dyn FieldSource>,
    /// For each run of the inputs, its run in `values`, unless they pair in order.
    pub order: Option<Vec<usize>>,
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
        let (missing, notices) = (Vec::new(), Vec::new());
        Self { path: path.into(), field, values, order: None, missing, describe, notices }
    }

    /// The runs of the inputs that have a value that is not usable.
    pub fn failed_runs(&self) -> Result<Vec<usize>, StudyError> {
        let (runs, mut failed) = (self.values.runs(), Vec::new());
        for band in batches(0..runs, if runs > BATCH_ROWS { BATCH_ROWS / 4 } else { runs }) {
            let blocks =
                Vec::from_iter(batches(0..self.values.points(), BATCH_VALUES / band.len()));
            let scan = |mut rows: BTreeSet<usize>, points| {
                rows.extend(unusable_rows(&self.values.read(band.clone(), points)?));
                Ok::<_, StudyError>(rows)
            };
            let scans = blocks.into_par_iter().try_fold(BTreeSet::new, scan);
            let rows = scans.try_reduce(BTreeSet::new, |a, b| Ok(&a | &b))?;
            failed.extend(rows.into_iter().map(|row| band.start + row));
        }
        let Some(order) = &self.order else { return Ok(failed) };
        Ok((0..order.len()).filter(|&run| failed.binary_search(&order[run]).is_ok()).collect())
    }

    /// The values of the `kept` runs of the inputs.
    pub fn checked(&self, kept: &[usize]) -> (Arc<dyn FieldSource>, Range<usize>) {
        let place = |&run: &usize| self.order.as_ref().map_or(run, |order| order[run]);
        let runs: Vec<usize> = kept.iter().map(place).collect();
        let (values, describe) = (Selection::of(self.values.clone(), &runs), self.describe.clone());
        (Arc::new(Checked { values, runs, describe }), 0..self.field.points())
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

pub fn failed_run(path: &Path, flaw: &str) -> StudyError {
    let problem = invalid!("{flaw}; correct it, or leave out failed runs with --drop-failed");
    StudyError::File { path: path.into(), problem }
}
