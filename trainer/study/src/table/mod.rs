//! Rows and columns from any format.

mod categories;
mod coordinates;
mod flaws;
mod roles;

use std::{
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use nalgebra::DMatrix;

use self::categories::Coded;
pub use self::{
    flaws::Flaw,
    roles::{Content, is_run_heading},
};
use crate::{
    FieldSource, StudyError,
    array::{Array, RunAxis},
    error::{InFile, invalid, listed},
    limits::BATCH_VALUES,
    names,
    source::batches,
    storage::{ByRun, Scalar, Spool},
    text::Parsed,
};

/// A matrix whose columns may have names and whose cells may be text, read as NaN.
#[derive(Clone)]
pub struct Table {
    pub path: PathBuf,
    names: Option<Arc<[String]>>,
    values: Arc<dyn FieldSource>,
    text: Option<Arc<Parsed>>,
    /// One if the first row of `values` is a header of `0, 1, 2, …`.
    skipped: usize,
    /// The columns of text that are read as numbers.
    coded: Vec<Arc<Coded>>,
}

impl Table {
    pub fn from_text(path: &Path, mut text: Parsed) -> Self {
        let values = ByRun::packed(path, text.numbers.clone(), text.rows, text.tallies.len());
        let names = text.layout.names.clone();
        text.first_row_counts &= names.is_none();
        // pandas spells each column all as whole numbers or all as fractions, even 1.0.
        let columns = || text.tallies.iter().filter(|tally| tally.numbers > 1);
        let looks_like_pandas = columns().any(|tally| tally.whole_numbers == 1)
            && columns().all(|tally| [1, tally.numbers].contains(&tally.whole_numbers));
        let is_header = text.first_row_counts && (looks_like_pandas || counts_far(&text));
        let (values, text) = (Arc::new(values), Some(Arc::new(text)));
        Self {
            path: path.into(),
            names,
            values,
            text,
            skipped: is_header.into(),
            coded: Vec::new(),
        }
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
        Ok(Self { path: path.into(), names, values, text: None, skipped: 0, coded: Vec::new() })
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

    /// The sheet of a workbook that it came from.
    pub fn sheet(&self) -> Option<&str> {
        self.text.as_ref()?.sheet.as_deref()
    }

    /// The last lines above the rows.
    pub fn preamble(&self) -> &str {
        self.text.as_ref().map_or("", |text| &text.layout.preamble)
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
        let number = name.strip_prefix("column ").unwrap_or(name);
        let by_number =
            || number.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < self.width());
        let found = self.names().and_then(|names| names::find(names, name)).or_else(by_number);
        found.ok_or_else(|| invalid!("it has no one column called {name}; {}", self.columns()))
    }

    /// `picks`, with each name that has commas in one piece.
    pub fn regroup(&self, picks: &[String]) -> Vec<String> {
        names::regroup(picks, self.names().unwrap_or_default())
    }

    /// The columns that `picks` names.
    pub fn find_all(&self, picks: &[String]) -> Result<Vec<usize>, StudyError> {
        self.regroup(picks).iter().map(|name| self.find(name).in_file(&self.path)).collect()
    }

    /// The columns, for a message.
    pub fn columns(&self) -> String {
        let whole =
            |name: &String| if name.contains(',') { format!("{name:?}") } else { name.clone() };
        match self.names() {
            Some(names) => format!("its columns are {}", listed(names.iter().map(whole))),
            None => {
                format!("its columns have no names, and go by the numbers 1 to {}", self.width())
            }
        }
    }

    /// The cells of a column as they are spelled. An array has none.
    pub fn spelled(&self, column: usize) -> io::Result<impl Iterator<Item = io::Result<String>>> {
        let text = self.text.as_ref().ok_or_else(|| invalid!("it is not a table in text"))?;
        Ok(text.spelled(column)?.skip(self.skipped))
    }

    /// For each row of bare delimiters below the header, the number of rows above it.
    pub fn bare_rows(&self) -> Vec<usize> {
        let rows = self.text.iter().flat_map(|text| &text.bare_rows);
        rows.filter_map(|row| row.checked_sub(self.skipped)).collect()
    }

    /// Some `rows` of the given `columns`.
    pub fn read(&self, rows: Range<usize>, columns: &[usize]) -> Result<DMatrix<f64>, StudyError> {
        let mut values = DMatrix::zeros(rows.len(), columns.len());
        for batch in batches(rows.clone(), BATCH_VALUES / 16 / self.width()) {
            let stored = batch.start + self.skipped..batch.end + self.skipped;
            let read = self.values.read(stored, 0..self.width())?.select_columns(columns);
            values.rows_mut(batch.start - rows.start, batch.len()).copy_from(&read);
        }
        for (at, column) in columns.iter().enumerate() {
            if let Some(coded) = self.coded(*column) {
                values.column_mut(at).copy_from_slice(&coded.codes[rows.clone()]);
            }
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
        for rows in batches(0..self.rows(), BATCH_VALUES / 16 / self.width()) {
            let values = self.read(rows, columns)?.transpose();
            spool.push(values.as_slice(), Scalar::F64).in_file(&self.path)?;
        }
        Ok(Array::of(name, shape, spool.into_numbers(Scalar::F64).in_file(&self.path)?))
    }
}

/// No run is `0, 1, 2, …` over this many columns.
fn counts_far(text: &Parsed) -> bool {
    text.tallies.iter().filter(|tally| tally.numbers > 0).count() >= 8
}
