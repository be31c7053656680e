//! The table of inputs, sorted into inputs, run names and remarks.

use std::{io, path::PathBuf};

use nalgebra::DMatrix;

use super::run_paths;
use crate::{
    StudyError,
    error::{InFile, invalid, listed},
    limits::{self, BATCH_ROWS, MAX_INPUTS},
    names::is_one_of,
    source::{batches, unusable_rows},
    table::{Content, Table},
};

/// The inputs of each run.
pub struct Design {
    pub table: Table,
    /// The name of the array that the table came from.
    pub array: Option<String>,
    /// The table's columns that are inputs.
    pub columns: Vec<usize>,
    pub names: Vec<String>,
    /// The table's columns that may name the runs.
    pub labels: Vec<usize>,
    pub notices: Vec<String>,
}

impl Design {
    /// The inputs are the columns in `picks`, or else each column of numbers that is no index.
    /// A column that one of the `patterns` for file names uses is expected to be an index or text.
    pub fn new(table: Table, picks: &[String], patterns: &[PathBuf]) -> Result<Self, StudyError> {
        let path = &table.path;
        let mut columns: Vec<usize> =
            picks.iter().map(|name| table.find(name)).collect::<Result<_, _>>().in_file(path)?;
        if picks.is_empty() {
            let numeric = (0..table.width()).filter(|&at| table.content(at) == Content::Numbers);
            // Some of them may turn out to be indices.
            let count = numeric.count();
            if count > 2 * MAX_INPUTS {
                limits::check(count, MAX_INPUTS, "inputs").in_file(path)?;
            }
        }
        let names_files =
            |column| patterns.iter().any(|pattern| run_paths::uses(pattern, &table, column));
        let choose = format!("choose the inputs with {}:NAME,NAME", path.display());
        let (mut labels, mut left_out) = (Vec::new(), Vec::new());
        for column in table.filled_columns() {
            let title = || table.column_title(column);
            let is_text = table.content(column) == Content::Text;
            let is_index = if is_text { Some(false) } else { table.is_index(column)? };
            if is_text || is_index == Some(true) || (is_index.is_none() && names_files(column)) {
                if picks.is_empty() && is_text && is_category(&table, column).in_file(path)? {
                    let problem = "holds categories, but an input must be a number";
                    return Err(invalid!("{} {problem}; number them, or {choose}", title()))
                        .in_file(path);
                }
                labels.push(column);
                left_out.extend((!table.names_runs(column)).then(title));
            } else if picks.is_empty() && is_index.is_none() {
                return Err(invalid!("{} may be an input or the runs' numbers; {choose}", title()))
                    .in_file(path);
            } else if picks.is_empty() {
                columns.push(column);
            }
        }
        if columns.is_empty() || table.rows() == 0 {
            return Err(invalid!("it holds no inputs; {}", table.columns())).in_file(path);
        }
        limits::check(columns.len(), MAX_INPUTS, "inputs").in_file(path)?;
        let mut notices = table.notices();
        if picks.is_empty() && !left_out.is_empty() {
            notices.push(format!("{}: not taken as inputs: {}", path.display(), listed(left_out)));
        }
        let names = table.input_names(&columns);
        Ok(Self { table, array: None, columns, names, labels, notices })
    }

    pub fn runs(&self) -> usize {
        self.table.rows()
    }

    /// The inputs of some `runs`, with NaN where a run has no value.
    pub fn read(&self, runs: &[usize]) -> Result<DMatrix<f64>, StudyError> {
        let (mut values, mut row) = (DMatrix::zeros(runs.len(), self.columns.len()), 0);
        for stretch in runs.chunk_by(|run, next| run + 1 == *next) {
            let read = self.table.read(stretch[0]..stretch[0] + stretch.len(), &self.columns)?;
            values.rows_mut(row, stretch.len()).copy_from(&read);
            row += stretch.len();
        }
        Ok(values)
    }

    /// The runs that have an input that is not usable.
    pub fn failed_runs(&self) -> Result<Vec<usize>, StudyError> {
        let mut failed = Vec::new();
        for runs in batches(0..self.runs(), BATCH_ROWS) {
            let values = self.table.read(runs.clone(), &self.columns)?;
            failed.extend(unusable_rows(&values).map(|row| runs.start + row));
        }
        Ok(failed)
    }
}

/// Whether a column of text takes a few values over and over, as a material would. Leaving such a
/// column out would mix runs that differ in it.
fn is_category(table: &Table, column: usize) -> io::Result<bool> {
    const RECORD_KEEPING: &str = "status state result converged note notes remark remarks comment \
        comments description date time timestamp user author host machine batch split";
    Ok(!is_one_of(table.name(column), RECORD_KEEPING) && table.repeats_a_few_values(column)?)
}
