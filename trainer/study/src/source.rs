//! Field values, read in pieces so that a study need not fit in memory.

use std::{ops::Range, sync::Arc};

use nalgebra::DMatrix;

use crate::StudyError;

/// A runs × points matrix of finite values, in memory or on disk.
pub trait FieldSource: Send + Sync {
    /// The number of runs.
    fn runs(&self) -> usize;

    /// The number of values in each run.
    fn points(&self) -> usize;

    /// Reads a rectangle of the matrix: a row per run, a column per point.
    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError>;
}

impl FieldSource for DMatrix<f64> {
    fn runs(&self) -> usize {
        self.nrows()
    }

    fn points(&self) -> usize {
        self.ncols()
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        Ok(self.view_range(runs, points).into_owned())
    }
}

/// Some runs of another source.
pub struct Selection {
    pub(crate) source: Arc<dyn FieldSource>,
    pub(crate) runs: Vec<usize>,
}

impl FieldSource for Selection {
    fn runs(&self) -> usize {
        self.runs.len()
    }

    fn points(&self) -> usize {
        self.source.points()
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        let runs = &self.runs[runs];
        let first = runs.iter().copied().min().unwrap_or(0);
        let end = runs.iter().max().map_or(0, |last| last + 1);
        let rows: Vec<usize> = runs.iter().map(|run| run - first).collect();
        Ok(self.source.read(first..end, points)?.select_rows(&rows))
    }
}
