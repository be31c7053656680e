//! Field values, read in pieces so that a study need not fit in memory.

use std::{ops::Range, sync::Arc};

use nalgebra::DMatrix;

use crate::StudyError;

/// A runs × points matrix of values, in memory or on disk.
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

/// `range` in consecutive pieces of `size`, or of one if `size` is zero.
pub(crate) fn batches(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let (size, end) = (size.max(1), range.end);
    range.step_by(size).map(move |start| start..end.min(start.saturating_add(size)))
}

/// Some runs of another source.
pub(crate) struct Selection {
    source: Arc<dyn FieldSource>,
    runs: Vec<usize>,
}

impl Selection {
    /// The given `runs` of `source`, in that order.
    pub fn of(source: Arc<dyn FieldSource>, runs: &[usize]) -> Arc<dyn FieldSource> {
        if runs.iter().copied().eq(0..source.runs()) {
            return source;
        }
        if let Some(&first) = runs.first()
            && runs.iter().copied().eq(first..first + runs.len())
        {
            return Arc::new(Stretch { source, runs: first..first + runs.len() });
        }
        Arc::new(Self { source, runs: runs.to_vec() })
    }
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
        if end - first <= 2 * runs.len() {
            let rows: Vec<usize> = runs.iter().map(|run| run - first).collect();
            return Ok(self.source.read(first..end, points)?.select_rows(&rows));
        }
        // Scattered runs: reading all between them would take memory without bound.
        let mut values = DMatrix::zeros(runs.len(), points.len());
        let mut row = 0;
        for stretch in runs.chunk_by(|run, next| run + 1 == *next) {
            let read = self.source.read(stretch[0]..stretch[0] + stretch.len(), points.clone())?;
            values.rows_mut(row, stretch.len()).copy_from(&read);
            row += stretch.len();
        }
        Ok(values)
    }
}

/// Consecutive runs of another source.
struct Stretch {
    source: Arc<dyn FieldSource>,
    runs: Range<usize>,
}

impl FieldSource for Stretch {
    fn runs(&self) -> usize {
        self.runs.len()
    }

    fn points(&self) -> usize {
        self.source.points()
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        self.source.read(self.runs.start + runs.start..self.runs.start + runs.end, points)
    }
}

/// Ranges of points from sources with the same runs, side by side.
pub(crate) struct Joined(pub Vec<(Arc<dyn FieldSource>, Range<usize>)>);

impl FieldSource for Joined {
    fn runs(&self) -> usize {
        self.0.first().map_or(0, |(source, _)| source.runs())
    }

    fn points(&self) -> usize {
        self.0.iter().map(|(_, points)| points.len()).sum()
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        let mut values = Vec::new();
        let mut start = 0;
        for (source, part) in &self.0 {
            let within = |point: usize| part.start + point.saturating_sub(start).min(part.len());
            let wanted = within(points.start)..within(points.end);
            if wanted.len() == points.len() {
                return source.read(runs, wanted);
            }
            if !wanted.is_empty() {
                values.reserve_exact(runs.len() * points.len() - values.len());
                values.extend_from_slice(source.read(runs.clone(), wanted)?.as_slice());
            }
            start += part.len();
        }
        Ok(DMatrix::from_vec(runs.len(), points.len(), values))
    }
}

/// Checks values as they are read, which saves a pass over a large file.
pub(crate) struct Checked<F> {
    values: Arc<dyn FieldSource>,
    refuse: F,
}

impl<F: Fn(usize, usize, f64) -> StudyError> Checked<F> {
    /// `refuse` gives the error for a run, a point and the unusable value there.
    pub fn new(values: Arc<dyn FieldSource>, refuse: F) -> Self {
        Self { values, refuse }
    }
}

impl<F: Fn(usize, usize, f64) -> StudyError + Send + Sync> FieldSource for Checked<F> {
    fn runs(&self) -> usize {
        self.values.runs()
    }

    fn points(&self) -> usize {
        self.values.points()
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        let values = self.values.read(runs.clone(), points.clone())?;
        if values.shape() != (runs.len(), points.len()) {
            let ((rows, columns), runs, points) = (values.shape(), runs.len(), points.len());
            return Err(StudyError::Mismatch(format!(
                "the source of the fields gave {rows} x {columns} values for {runs} x {points}"
            )));
        }
        match first_unusable(&values) {
            Some(at) => Err((self.refuse)(runs.start + at.0, points.start + at.1, values[at])),
            None => Ok(values),
        }
    }
}

/// What is wrong with a value that is not usable.
pub(crate) fn unusable(value: f64) -> String {
    if value.is_finite() {
        format!("{value:e}, beyond the largest 32-bit float ({:e})", f32::MAX)
    } else {
        value.to_string()
    }
}

/// Whether a model can hold `value`: it is finite as an `f32`.
pub(crate) fn is_usable(value: f64) -> bool {
    value.abs() <= f64::from(f32::MAX)
}

/// The row and column of the first value that is not usable, reading row by row.
pub(crate) fn first_unusable(values: &DMatrix<f64>) -> Option<(usize, usize)> {
    let row = unusable_rows(values).next()?;
    Some((row, values.row(row).iter().position(|&value| !is_usable(value))?))
}

/// The rows that have a value that is not usable, in order.
pub(crate) fn unusable_rows(values: &DMatrix<f64>) -> impl Iterator<Item = usize> {
    // Magnitudes, NaN included, order as their bits do. Gathering the borrows vectorises well.
    let limit = f64::from(f32::MAX).to_bits();
    let borrow = |value: &f64| limit.wrapping_sub(value.abs().to_bits());
    let has_any = values.as_slice().iter().fold(0, |any, value| any | borrow(value)) >> 63 == 1;
    let rows = if has_any { values.nrows() } else { 0 };
    (0..rows).filter(|&row| !values.row(row).iter().all(|&value| is_usable(value)))
}
