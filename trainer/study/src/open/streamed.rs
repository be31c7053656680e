//! An opened study, from which runs are taken as they are needed.

use std::sync::Arc;

use super::{design::Design, missing::Values};
use crate::{
    FieldSource, RunOrigin, RunSource, Study, StudyError,
    limits::{BATCH_ROWS, BATCH_VALUES},
    source::batches,
};

/// Fields of at most this many values (32 MB) are checked at once, and a [`Study`] holds them.
const MEMORY_VALUES: usize = 4 << 20;

/// A study whose inputs stay in their file too, so that it takes the same memory at any length.
pub struct StreamedStudy {
    pub(super) design: Design,
    pub(super) input_names: Vec<String>,
    pub(super) values: Arc<Values>,
    /// For each run that is left out as failed, the number of kept runs before it.
    pub(super) gaps: Vec<usize>,
}

impl StreamedStudy {
    /// The rows of the design that hold the given runs.
    fn rows(&self, runs: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let row = |run| run + self.gaps.partition_point(|&before| before <= run);
        runs.into_iter().map(row).collect()
    }

    fn study(&self, rows: &[usize], values: Arc<dyn FieldSource>) -> Result<Study, StudyError> {
        let origin = |&row: &usize| {
            let file = self.values.parts.iter().find_map(|part| part.files.get(row));
            RunOrigin { number: row + 1, file: file.map(|file| file.display().to_string()) }
        };
        let (names, inputs) = (self.input_names.clone(), self.design.read(rows)?);
        Study::of_checked(names, inputs, self.values.fields.clone(), values)?
            .with_categories(self.design.categories.clone())?
            .with_missing_points(self.values.missing_points.clone())?
            .with_origins(rows.iter().map(origin).collect())
    }

    fn points(&self) -> usize {
        self.values.points()
    }

    fn is_small(&self) -> bool {
        self.runs() * self.points() <= MEMORY_VALUES
    }

    /// All the runs at once.
    pub(super) fn whole(&self) -> Result<Study, StudyError> {
        let rows = self.rows(0..self.runs());
        let values = self.values.checked(&rows);
        match self.is_small() {
            true => self.study(&rows, Arc::new(values.read(0..rows.len(), 0..self.points())?)),
            false => self.study(&rows, values),
        }
    }

    /// Reads a small study through, so that it is refused even for a value that is never used.
    pub(super) fn checked(self) -> Result<Self, StudyError> {
        if self.is_small() {
            let height = (BATCH_VALUES / 16 / self.points()).min(BATCH_ROWS);
            for runs in batches(0..self.runs(), height) {
                self.values
                    .checked(&self.rows(runs.clone()))
                    .read(0..runs.len(), 0..self.points())?;
            }
        }
        Ok(self)
    }
}

impl RunSource for StreamedStudy {
    fn runs(&self) -> usize {
        self.design.runs() - self.gaps.len()
    }

    fn take(&self, runs: &[usize]) -> Result<Study, StudyError> {
        let rows = self.rows(runs.iter().copied());
        self.study(&rows, self.values.checked(&rows))
    }
}
