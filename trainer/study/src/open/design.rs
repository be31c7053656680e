//! The table of inputs, sorted into inputs, run names and remarks.

use std::path::PathBuf;

use nalgebra::DMatrix;

use super::{labels::Labels, run_paths};
use crate::{
    StudyError,
    error::{InFile, invalid, listed},
    limits::{self, MAX_INPUTS},
    names::is_one_of,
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
    /// Runs × inputs, with NaN where a run has no value.
    pub values: DMatrix<f64>,
    pub labels: Vec<Labels>,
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
            limits::check(count, if count > 2 * MAX_INPUTS { MAX_INPUTS } else { count }, "inputs")
                .in_file(path)?;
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
                if picks.is_empty() && is_text && is_category(&table, column) {
                    let problem = "holds categories, but an input must be a number";
                    return Err(invalid!("{} {problem}; number them, or {choose}", title()))
                        .in_file(path);
                }
                labels.extend(Labels::of_column(&table, column));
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
        let (names, values) = (table.input_names(&columns), table.read(0..table.rows(), &columns)?);
        Ok(Self { table, array: None, columns, names, values, labels, notices })
    }

    pub fn runs(&self) -> usize {
        self.values.nrows()
    }
}

/// Whether a column of text takes a few values over and over, as a material would. Leaving such a
/// column out would mix runs that differ in it.
fn is_category(table: &Table, column: usize) -> bool {
    const RECORD_KEEPING: &str = "status state result converged note notes remark remarks comment \
        comments description date time timestamp user author host machine batch split";
    !is_one_of(table.name(column), RECORD_KEEPING)
        && table.distinct(column).is_some_and(|count| count > 1 && 2 * count <= table.rows())
}
