//! What each column of a table is for: values, or the runs' names or numbers.

use super::Table;
use crate::{StudyError, limits::BATCH_ROWS, names::is_one_of, source::batches};

/// Whether a column with this heading always names or numbers the runs.
pub fn is_run_heading(name: &str) -> bool {
    const HEADINGS: &str = " unnamed0 run runs runid runno runnr runnumber runname runindex case \
        caseid caseno casenumber casename name label designpoint sim simid simulation job jobid \
        trial experiment snapshot sampleid file filename";
    is_one_of(name, HEADINGS)
}

/// Headings that number the runs in one study and are an input in another (an inner diameter).
const DOUBTFUL_HEADINGS: &str = "id index idx no nr num number sample row dp";

/// What a column holds, typing errors aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// No cells and no name, as after a trailing delimiter.
    Nothing,
    Numbers,
    Text,
}

impl Table {
    /// Whether a column's heading says that it names or numbers the runs.
    pub fn names_runs(&self, column: usize) -> bool {
        !self.name(column).is_empty() && is_run_heading(self.name(column))
    }

    pub fn content(&self, column: usize) -> Content {
        let Some(text) = &self.text else { return Content::Numbers };
        let tally = &text.tallies[column];
        let values = tally.numbers.saturating_sub(self.skipped) + tally.failures;
        let name = self.name(column);

        let is_remark =
            || is_one_of(name, "note notes remark remarks comment comments status error");
        if tally.numbers + tally.failures + tally.texts == 0 && name.is_empty() {
            Content::Nothing
        } else if (tally.texts > 0 && self.names_runs(column))
            || tally.texts - tally.quantities > values + tally.quantities
            || (tally.numbers == 0 && (is_remark() || self.names_runs(column)))
        {
            Content::Text
        } else {
            Content::Numbers
        }
    }

    /// The columns that are not [`Content::Nothing`].
    pub fn filled_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.width()).filter(|&column| self.content(column) != Content::Nothing)
    }

    /// Whether a column of numbers only numbers the rows; `None` if it may be an input too.
    pub fn is_index(&self, column: usize) -> Result<Option<bool>, StudyError> {
        let Some(text) = &self.text else { return Ok(Some(false)) };
        let name = self.name(column);
        let is_first = || self.filled_columns().next() == Some(column);
        let is_certain =
            self.names.is_some() && is_run_heading(name) && (!name.is_empty() || is_first());
        let is_possible =
            is_one_of(name, DOUBTFUL_HEADINGS) || (self.names.is_none() && is_first());
        if !is_certain && !is_possible {
            return Ok(Some(false));
        }
        let Some(steps) = self.steps(column)? else { return Ok(Some(false)) };
        if self.names.is_none() {
            // With no heading, only 0, 1, 2, … beside columns of fractions is beyond doubt.
            let is_whole = |at: usize| text.tallies[at].whole_numbers == text.tallies[at].numbers;
            let counts = self.rows() >= 4
                && steps.ones + 1 == self.rows()
                && [0.0, 1.0].contains(&self.read(0..1, &[column])?[0]);
            return Ok(Some(counts && is_whole(column) && !(0..self.width()).all(is_whole)));
        }
        let steps = if steps.falls == 0 { steps } else { self.sorted_steps(column)? };
        Ok(match (is_certain, steps.repeats) {
            (true, 0) => Some(true),
            // pandas repeats its index in joined tables, but a repeated "case" may be a load case.
            (true, _) => is_one_of(name, " unnamed0").then_some(true),
            (false, 0) => (2 * steps.ones + 1 >= self.rows()).then_some(true),
            (false, _) => Some(false),
        })
    }

    /// Whether a column of whole numbers counts the rows, whatever its heading. It is `None` for a
    /// first column that would do so if it were sorted, or but for some gaps.
    pub fn counts_rows(&self, column: usize) -> Result<Option<bool>, StudyError> {
        let is_first = self.filled_columns().next() == Some(column);
        let starts_to_count = || self.read(0..2, &[column]).map(|start| start[1] - start[0] == 1.0);
        let is_headed = self.text.is_some() && self.names.is_some();
        let may_count = is_headed && self.rows() >= 4 && (is_first || starts_to_count()?);
        let steps = if may_count { self.steps(column)? } else { None };
        let Some(steps) = steps else { return Ok(Some(false)) };
        if steps.ones + 1 == self.rows() || !is_first {
            return Ok(Some(steps.ones + 1 == self.rows()));
        }
        let steps = if steps.falls == 0 { steps } else { self.sorted_steps(column)? };
        Ok((steps.repeats > 0 || 2 * steps.ones + 1 < self.rows()).then_some(false))
    }

    /// How a column goes from row to row, if it holds whole numbers alone.
    fn steps(&self, column: usize) -> Result<Option<Steps>, StudyError> {
        let mut steps = Steps::default();
        for rows in batches(0..self.rows(), BATCH_ROWS) {
            let values = self.read(rows.start.saturating_sub(1)..rows.end, &[column])?;
            if values.iter().any(|value| value.fract() != 0.0) {
                return Ok(None);
            }
            steps.add(values.as_slice());
        }
        Ok(Some(steps))
    }

    fn sorted_steps(&self, column: usize) -> Result<Steps, StudyError> {
        let (mut values, mut steps) = (self.read(0..self.rows(), &[column])?, Steps::default());
        values.as_mut_slice().sort_unstable_by(f64::total_cmp);
        steps.add(values.as_slice());
        Ok(steps)
    }
}

/// Counts of the differences between neighbours in a column.
#[derive(Default)]
struct Steps {
    falls: usize,
    repeats: usize,
    ones: usize,
}

impl Steps {
    fn add(&mut self, values: &[f64]) {
        for step in values.windows(2).map(|pair| pair[1] - pair[0]) {
            self.falls += usize::from(step < 0.0);
            self.repeats += usize::from(step == 0.0);
            self.ones += usize::from(step == 1.0);
        }
    }
}
