//! The values of all fields, with what is put in the place of missing ones.

use std::{ops::Range, sync::Arc};

use nalgebra::DMatrix;

use crate::{
    Field, FieldSource, StudyError,
    error::invalid,
    limits::BATCH_ROWS,
    open::part::Part,
    point_name,
    source::{Checked, Joined, batches},
};

/// A point, a row of the inputs, and the value that was filled in there.
pub type Filled = ((u32, u32), f64);

/// The fields of a study, by the rows of its inputs.
pub struct Values {
    pub parts: Vec<Part>,
    pub fields: Vec<Field>,
    /// The points that are missing in every run and are read as 0, sorted.
    pub missing_points: Arc<[usize]>,
    /// Sorted.
    pub filled: Arc<[Filled]>,
}

impl Values {
    pub fn new(parts: Vec<Part>, fields: Vec<Field>) -> Self {
        Self { parts, fields, missing_points: Arc::default(), filled: Arc::default() }
    }

    pub fn points(&self) -> usize {
        self.fields.iter().map(Field::points).sum()
    }

    /// The values of some `rows`, which may be anything.
    pub fn unchecked(&self, rows: &[usize]) -> Arc<dyn FieldSource> {
        let parts = self.parts.iter().map(|part| (part.select(rows), 0..part.field.points()));
        let values = Arc::new(Joined(parts.collect()));
        if self.missing_points.is_empty() && self.filled.is_empty() {
            return values;
        }
        let (zeros, filled) = (self.missing_points.clone(), self.filled.clone());
        Arc::new(Patched { values, rows: rows.into(), zeros, filled })
    }

    /// The values of some `rows`. Reading fails for one that is not usable.
    pub fn checked(self: &Arc<Self>, rows: &[usize]) -> Arc<dyn FieldSource> {
        let (all, rows) = (self.clone(), rows.to_vec());
        let values = self.unchecked(&rows);
        Arc::new(Checked::new(values, move |run, point, value| {
            all.refusal(rows[run], point, value)
        }))
    }

    /// The field that holds `point`, and the point within it.
    pub fn part_of(&self, mut point: usize) -> (usize, usize) {
        for (index, field) in self.fields.iter().enumerate() {
            match point.checked_sub(field.points()) {
                Some(beyond) => point = beyond,
                None => return (index, point),
            }
        }
        unreachable!("every point belongs to a field")
    }

    /// The error for a `value` that is not usable.
    pub fn refusal(&self, row: usize, point: usize, value: f64) -> StudyError {
        let (index, within) = self.part_of(point);
        let part = &self.parts[index];
        let runs = part.values.runs();
        let (mut lacking, mut holder) = (0, None);
        for batch in batches(0..runs, BATCH_ROWS).filter(|_| value.is_nan()) {
            let Ok(read) = part.values.read(batch.clone(), within..within + 1) else { continue };
            lacking += read.iter().filter(|x| x.is_nan()).count();
            holder = holder.or(batch.zip(&read).find(|(_, x)| !x.is_nan()).map(|(run, _)| run + 1));
        }
        // Where nearly all runs lack a point, the odd one is the run that has it.
        if let Some(holder) = holder.filter(|_| 4 * lacking > 3 * runs) {
            let problem = invalid!(
                "{} is missing in {lacking} of {runs} runs, but run {holder} has a value there; \
                 a point is left out only if every run lacks it",
                point_name(&self.fields, point)
            );
            return StudyError::File { path: part.path.clone(), problem };
        }
        (part.describe)(part.run_of(row), within, value)
    }
}

struct Patched {
    values: Arc<dyn FieldSource>,
    rows: Vec<usize>,
    zeros: Arc<[usize]>,
    filled: Arc<[Filled]>,
}

impl FieldSource for Patched {
    fn runs(&self) -> usize {
        self.values.runs()
    }

    fn points(&self) -> usize {
        self.values.points()
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        let mut values = self.values.read(runs.clone(), points.clone())?;
        let zeros = &self.zeros[self.zeros.partition_point(|&point| point < points.start)..];
        for point in zeros.iter().take_while(|&&point| point < points.end) {
            values.column_mut(point - points.start).fill(0.0);
        }
        for (index, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
            let (point, run) = (points.start + index / runs.len(), runs.start + index % runs.len());
            let place = (point as u32, self.rows[run] as u32);
            if let Ok(at) = self.filled.binary_search_by_key(&place, |&(place, _)| place) {
                *value = self.filled[at].1;
            }
        }
        Ok(values)
    }
}
