//! Rows and columns from any format, and what each column is for.

use std::{
    collections::HashSet,
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use nalgebra::DMatrix;

use crate::{
    FieldSource, StudyError,
    array::{Array, RunAxis},
    error::{InFile, invalid, listed, quoted},
    limits::BATCH_VALUES,
    names::{self, is_one_of},
    source::batches,
    storage::{ByRun, Scalar, Spool},
    text::Parsed,
};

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

/// A matrix whose columns may have names and whose cells may be text, read as NaN.
#[derive(Clone)]
pub struct Table {
    pub path: PathBuf,
    names: Option<Arc<[String]>>,
    values: Arc<dyn FieldSource>,
    text: Option<Arc<Parsed>>,
    /// One if the first row of `values` is a header of `0, 1, 2, …`.
    skipped: usize,
}

impl Table {
    pub fn from_text(path: &Path, mut text: Parsed) -> Self {
        let values = ByRun::packed(path, text.numbers.clone(), text.rows, text.tallies.len());
        let names = text.names.take().map(Arc::from);
        text.first_row_counts &= names.is_none();
        // pandas spells each column all as whole numbers or all as fractions, even 1.0.
        let columns = || text.tallies.iter().filter(|tally| tally.numbers > 1);
        let looks_like_pandas = columns().any(|tally| tally.whole_numbers == 1)
            && columns().all(|tally| [1, tally.numbers].contains(&tally.whole_numbers));
        let is_header = text.first_row_counts && (looks_like_pandas || counts_far(&text));
        let (values, text) = (Arc::new(values), Some(Arc::new(text)));
        Self { path: path.into(), names, values, text, skipped: is_header.into() }
    }

    /// The array with a row for each index along `axis`.
    pub fn from_array(
        path: &Path,
        array: &Array,
        axis: RunAxis,
        names: Option<&[String]>,
    ) -> Result<Self, StudyError> {
        let rows = if axis == RunAxis::First { array.shape.first() } else { array.shape.last() };
        let values = array.by_runs(path, rows.copied().unwrap_or(1), axis)?;
        let names = names.filter(|names| names.len() == values.points()).map(Arc::from);
        Ok(Self { path: path.into(), names, values, text: None, skipped: 0 })
    }

    /// Whether the first row is `0, 1, 2` and too short to be certain that it is a header.
    pub fn has_doubtful_header(&self) -> bool {
        self.text.as_ref().is_some_and(|text| text.first_row_counts && !counts_far(text))
    }

    /// The table with the other reading of a doubtful header.
    pub fn other_reading(&self) -> Option<Self> {
        self.has_doubtful_header().then(|| Self { skipped: 1 - self.skipped, ..self.clone() })
    }

    /// Whether the first row is `0, 1, 2, …`, read as a header or not.
    pub fn first_row_counts(&self) -> bool {
        self.text.as_ref().is_some_and(|text| text.first_row_counts)
    }

    pub fn skips_first_row(&self) -> bool {
        self.skipped == 1
    }

    /// What the user should know of how the table was read.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = self.text.as_ref().map_or(Vec::new(), |text| text.notices.clone());
        if self.has_doubtful_header() && self.skips_first_row() {
            notices.push("its first row counts the columns from 0, so it is a header".into());
        }
        notices.iter().map(|notice| format!("{}: {notice}", self.path.display())).collect()
    }

    /// The last lines above the rows.
    pub fn preamble(&self) -> &str {
        self.text.as_ref().map_or("", |text| &text.preamble)
    }

    pub fn rows(&self) -> usize {
        self.values.runs() - self.skipped
    }

    pub fn width(&self) -> usize {
        self.values.points()
    }

    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// A column's name, which is empty if it has none.
    pub fn name(&self, column: usize) -> &str {
        self.names().map_or("", |names| &names[column])
    }

    /// Whether a column's heading says that it names or numbers the runs.
    pub fn names_runs(&self, column: usize) -> bool {
        !self.name(column).is_empty() && is_run_heading(self.name(column))
    }

    /// The names of `columns` as inputs: numbered, unless the header has more than numbers.
    pub fn input_names(&self, columns: &[usize]) -> Vec<String> {
        let mut names = names::numbered(columns.len());
        for (name, &column) in names.iter_mut().zip(columns) {
            match self.name(column) {
                "" => {}
                own if own.bytes().all(|byte| byte.is_ascii_digit()) => *name = format!("x{own}"),
                own => *name = own.to_owned(),
            }
        }
        names
    }

    /// The column called `name`, or with that number, counted from 1.
    pub fn find(&self, name: &str) -> io::Result<usize> {
        let by_number =
            || name.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < self.width());
        let found = self.names().and_then(|names| names::find(names, name)).or_else(by_number);
        found.ok_or_else(|| invalid!("it has no one column called {name}; {}", self.columns()))
    }

    /// The columns, for a message.
    pub fn columns(&self) -> String {
        match self.names() {
            Some(names) => format!("its columns are {}", listed(names)),
            None => {
                format!("its columns have no names, and go by the numbers 1 to {}", self.width())
            }
        }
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
        } else if (self.names_runs(column) && tally.texts > 0)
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
        let mut values: Vec<f64> = self.read(0..self.rows(), &[column])?.data.into();
        if values.iter().any(|value| value.fract() != 0.0) {
            return Ok(Some(false));
        }
        if self.names.is_none() {
            // With no heading, only 0, 1, 2, … beside columns of fractions is beyond doubt.
            let is_whole = |at: usize| text.tallies[at].whole_numbers == text.tallies[at].numbers;
            let counts = values.len() >= 4
                && [0.0, 1.0].contains(&values[0])
                && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
            return Ok(Some(counts && is_whole(column) && !(0..self.width()).all(is_whole)));
        }
        values.sort_by(f64::total_cmp);
        let steps = |step: f64| values.windows(2).filter(|pair| pair[1] - pair[0] == step).count();
        Ok(match (is_certain, steps(0.0)) {
            (true, 0) => Some(true),
            // pandas repeats its index in joined tables, but a repeated "case" may be a load case.
            (true, _) => is_one_of(name, " unnamed0").then_some(true),
            (false, 0) => (2 * steps(1.0) + 1 >= values.len()).then_some(true),
            (false, _) => Some(false),
        })
    }

    /// The cells of a column as they are spelled, if they were kept.
    pub fn spelled(&self, column: usize) -> Option<Vec<&str>> {
        let text = self.text.as_ref()?;
        (self.skipped..text.rows).map(|row| text.spelled(row, column)).collect()
    }

    /// The number of different cells in a column, if none is blank.
    pub fn distinct(&self, column: usize) -> Option<usize> {
        let cells: HashSet<&str> = self.spelled(column)?.into_iter().collect();
        (!cells.contains("")).then_some(cells.len())
    }

    /// For each row of bare delimiters below the header, the number of rows above it.
    pub fn bare_rows(&self) -> Vec<usize> {
        let rows = self.text.iter().flat_map(|text| &text.bare_rows);
        rows.filter_map(|row| row.checked_sub(self.skipped)).collect()
    }

    /// Some `rows` of the given `columns`.
    pub fn read(&self, rows: Range<usize>, columns: &[usize]) -> Result<DMatrix<f64>, StudyError> {
        let mut values = DMatrix::zeros(rows.len(), columns.len());
        for batch in batches(rows.clone(), BATCH_VALUES / 8 / self.width()) {
            let stored = batch.start + self.skipped..batch.end + self.skipped;
            let read = self.values.read(stored, 0..self.width())?.select_columns(columns);
            values.rows_mut(batch.start - rows.start, batch.len()).copy_from(&read);
        }
        Ok(values)
    }

    /// All rows of the given `columns`.
    pub fn to_array(&self, name: &str, columns: &[usize]) -> Result<Array, StudyError> {
        let shape = vec![self.rows(), columns.len()];
        if let Some(text) = &self.text
            && columns.iter().copied().eq(0..self.width())
        {
            let numbers = text.numbers.after(self.skipped * self.width()).in_file(&self.path)?;
            return Ok(Array::of(name, shape, numbers));
        }
        let mut spool = Spool::new();
        for rows in batches(0..self.rows(), BATCH_VALUES / self.width()) {
            let values = self.read(rows, columns)?.transpose();
            spool.push(values.as_slice(), Scalar::F64).in_file(&self.path)?;
        }
        Ok(Array::of(name, shape, spool.into_numbers(Scalar::F64).in_file(&self.path)?))
    }

    /// `column 3 (name)`, counted from 1.
    pub fn column_title(&self, column: usize) -> String {
        match self.name(column) {
            "" => format!("column {}", column + 1),
            name => format!("column {} ({name})", column + 1),
        }
    }

    /// `run 7 (line 9)`, counted from 1, where `noun` is `run`.
    pub fn row_title(&self, noun: &str, row: usize) -> String {
        match self.text.as_ref().and_then(|text| text.line(row + self.skipped)) {
            Some(line) => format!("{noun} {} (line {line})", row + 1),
            None => format!("{noun} {}", row + 1),
        }
    }

    /// Says where a cell is and what it holds instead of a usable number.
    pub fn flaw(&self, noun: &str, row: usize, column: usize, value: f64) -> String {
        let first = self.text.as_ref().and_then(|text| text.tallies[column].first_flaw.as_deref());
        let holds = match first.filter(|(first, _)| *first == row + self.skipped) {
            Some((_, text)) if text.is_empty() => "empty".to_owned(),
            Some((_, text)) => format!("{}, not a finite number", quoted(text)),
            None => unusable(value),
        };
        format!("{}, {} is {holds}", self.row_title(noun, row), self.column_title(column))
    }
}

/// No run is `0, 1, 2, …` over this many columns.
fn counts_far(text: &Parsed) -> bool {
    text.tallies.iter().filter(|tally| tally.numbers > 0).count() >= 8
}

/// What is wrong with a value.
pub fn unusable(value: f64) -> String {
    if value.is_finite() {
        format!("{value:e}, beyond the largest 32-bit float ({:e})", f32::MAX)
    } else {
        value.to_string()
    }
}
