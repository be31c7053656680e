//! One field as its files hold it, and the check of its values.

use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;

use crate::{
    Field, FieldSource, StudyError,
    error::invalid,
    limits::{BATCH_ROWS, BATCH_VALUES},
    source::{Checked, Selection, batches, unusable_rows},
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
    /// The file of each run of the inputs, or none if one file holds them all.
    pub files: Vec<PathBuf>,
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
        let (missing, files, notices) = Default::default();
        Self { path: path.into(), field, values, order: None, missing, files, describe, notices }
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
        let refuse = move |run: usize, point, value| {
            let (path, flaw) = describe(runs[run], point, value);
            failed_run(&path, &flaw)
        };
        (Arc::new(Checked::new(values, refuse)), 0..self.field.points())
    }
}

pub fn failed_run(path: &Path, flaw: &str) -> StudyError {
    let problem = invalid!("{flaw}; correct it, or leave out failed runs with --drop-failed");
    StudyError::File { path: path.into(), problem }
}
