//! Rectangles of a runs × points matrix, stored one run or one point after another.

use std::{
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use nalgebra::DMatrix;

use super::{Numbers, Spool};
use crate::{FieldSource, StudyError, error::InFile, limits::BATCH_VALUES, source::batches};

enum Runs {
    /// One after another.
    Packed(Numbers, usize),
    /// Each in its own place.
    Apart(Vec<Numbers>),
}

/// A matrix whose runs are each contiguous.
pub struct ByRun {
    path: PathBuf,
    runs: Runs,
    points: usize,
}

impl ByRun {
    pub fn packed(path: &Path, numbers: Numbers, runs: usize, points: usize) -> Self {
        Self { path: path.into(), runs: Runs::Packed(numbers, runs), points }
    }

    pub fn apart(path: &Path, runs: Vec<Numbers>, points: usize) -> Self {
        Self { path: path.into(), runs: Runs::Apart(runs), points }
    }

    /// Fills `out` with `points` of each of `runs`, one run after another.
    fn read_rows(
        &self,
        runs: Range<usize>,
        points: Range<usize>,
        out: &mut [f64],
    ) -> io::Result<()> {
        match &self.runs {
            Runs::Packed(numbers, _) if points.len() == self.points => {
                numbers.read(runs.start * self.points, out)
            }
            Runs::Packed(numbers, _) => runs
                .zip(out.chunks_mut(points.len()))
                .try_for_each(|(run, out)| numbers.read(run * self.points + points.start, out)),
            Runs::Apart(all) => all[runs]
                .iter()
                .zip(out.chunks_mut(points.len()))
                .try_for_each(|(run, out)| run.read(points.start, out)),
        }
    }
}

impl FieldSource for ByRun {
    fn runs(&self) -> usize {
        match &self.runs {
            Runs::Packed(_, runs) => *runs,
            Runs::Apart(runs) => runs.len(),
        }
    }

    fn points(&self) -> usize {
        self.points
    }

    /// The result is column-major, so this transposes. A tile is wide enough for few system calls,
    /// and tall enough to write several cache lines of each column.
    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        const TILE_RUNS: usize = 64;
        const TILE_POINTS: usize = 1 << 12;
        let height = runs.len();
        let mut values = vec![0.0; height * points.len()];
        if height == 1 && !points.is_empty() {
            self.read_rows(runs, points.clone(), &mut values).in_file(&self.path)?;
            return Ok(DMatrix::from_vec(1, points.len(), values));
        }
        let mut tile = vec![0.0; height.min(TILE_RUNS) * points.len().min(TILE_POINTS)];
        for columns in batches(points.clone(), TILE_POINTS) {
            let (out, width) =
                (&mut values[(columns.start - points.start) * height..], columns.len());
            for rows in batches(runs.clone(), tile.len() / width) {
                let tile = &mut tile[..rows.len() * width];
                self.read_rows(rows.clone(), columns.clone(), tile).in_file(&self.path)?;
                transpose(tile, width, &mut out[rows.start - runs.start..], height);
            }
        }
        Ok(DMatrix::from_vec(height, points.len(), values))
    }
}

/// Writes `rows`, each `width` long, into the tops of columns that start `stride` apart.
fn transpose(rows: &[f64], width: usize, columns: &mut [f64], stride: usize) {
    /// A fixed number of columns makes the inner loop straight-line code.
    fn band<const N: usize>(rows: &[f64], width: usize, columns: &mut [f64], stride: usize) {
        let (count, mut columns) = (rows.len().div_ceil(width), columns.chunks_mut(stride));
        let mut columns: [&mut [f64]; N] =
            std::array::from_fn(|_| &mut columns.next().expect("a column for each")[..count]);
        for (row, values) in (0..count).zip(rows.chunks(width)) {
            columns.iter_mut().zip(&values[..N]).for_each(|(column, &value)| column[row] = value);
        }
    }
    const BAND: usize = 4;
    for first in (0..width / BAND).map(|band| band * BAND) {
        band::<BAND>(&rows[first..], width, &mut columns[first * stride..], stride);
    }
    for first in width / BAND * BAND..width {
        band::<1>(&rows[first..], width, &mut columns[first * stride..], stride);
    }
}

/// A matrix whose points are each contiguous.
pub struct ByPoint {
    path: PathBuf,
    numbers: Numbers,
    runs: usize,
    points: usize,
    /// Reading a few runs scans the whole file, so the first such read makes a transposed copy.
    by_run: Mutex<Option<Arc<ByRun>>>,
}

impl ByPoint {
    pub fn new(path: &Path, numbers: Numbers, runs: usize, points: usize) -> Self {
        Self { path: path.into(), numbers, runs, points, by_run: Mutex::default() }
    }

    fn read_in_place(&self, runs: Range<usize>, points: Range<usize>) -> io::Result<DMatrix<f64>> {
        let all_runs = |points: Range<usize>| {
            let values = self.numbers.get(points.start * self.runs..points.end * self.runs)?;
            io::Result::Ok(DMatrix::from_vec(self.runs, points.len(), values))
        };
        if runs.len() == self.runs {
            return all_runs(points);
        }
        let mut values = DMatrix::zeros(runs.len(), points.len());
        for batch in batches(points.clone(), BATCH_VALUES / self.runs) {
            let mut out = values.columns_mut(batch.start - points.start, batch.len());
            out.copy_from(&all_runs(batch)?.rows_range(runs.clone()));
        }
        Ok(values)
    }

    fn by_run(&self) -> io::Result<Arc<ByRun>> {
        let mut by_run = self.by_run.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(copy) = &*by_run {
            return Ok(copy.clone());
        }
        let scalar = self.numbers.scalar().as_float();
        let mut spool = Spool::new();
        for points in batches(0..self.points, 2 * BATCH_VALUES / self.runs) {
            let block = self.read_in_place(0..self.runs, points.clone())?;
            let mut rows = vec![0.0; block.len()];
            transpose(block.as_slice(), self.runs, &mut rows, points.len());
            for (run, row) in rows.chunks(points.len()).enumerate() {
                spool.move_to(((run * self.points + points.start) * scalar.size()) as u64)?;
                spool.push(row, scalar)?;
            }
        }
        let copy = ByRun::packed(&self.path, spool.into_numbers(scalar)?, self.runs, self.points);
        Ok(by_run.insert(Arc::new(copy)).clone())
    }
}

impl FieldSource for ByPoint {
    fn runs(&self) -> usize {
        self.runs
    }

    fn points(&self) -> usize {
        self.points
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        if 4 * runs.len() <= self.runs && self.numbers.len() > BATCH_VALUES {
            return self.by_run().in_file(&self.path)?.read(runs, points);
        }
        self.read_in_place(runs, points).in_file(&self.path)
    }
}
