//! The rows to predict, and plain matrices such as a mesh's coordinates.

use std::{ops::Range, path::Path};

use nalgebra::DMatrix;

use crate::{
    StudyError,
    array::{self, RunAxis},
    error::{InFile, invalid, listed},
    formats::{self, Contents},
    location::Location,
    names::{self, match_inputs},
    table::{Content, Table},
};

/// A table of inputs whose columns are matched to a model's. It stays on disk if it is long.
pub struct InputTable {
    table: Table,
    columns: Vec<usize>,
    notices: Vec<String>,
}

impl InputTable {
    /// Opens `file` or `file:names`. Columns are matched to `input_names` by name, or taken in
    /// order if they have none.
    pub fn open(file: impl AsRef<Path>, input_names: &[String]) -> Result<Self, StudyError> {
        Self::open_with_categories(file, input_names, &[])
    }

    /// [`Self::open`] for a model with `categories`: a list for each input, empty for a number.
    /// A cell of such an input names a category, and is read as its place in the list.
    pub fn open_with_categories(
        file: impl AsRef<Path>,
        input_names: &[String],
        categories: &[Vec<String>],
    ) -> Result<Self, StudyError> {
        let mut location = Location::parse(file.as_ref());
        let mut table = match formats::read(&mut location)? {
            Contents::Table(table) => table,
            Contents::Arrays(file) => {
                let mut array = file.inputs(&mut location.picks).in_file(&location.path)?;
                if array.shape == [input_names.len()] {
                    array.shape.insert(0, 1);
                }
                Table::from_array(&location.path, &array, RunAxis::First, file.names.as_deref())?
            }
        };
        let path = &location.path;
        if table.width() == 1 && table.has_doubtful_header() && table.skips_first_row() {
            let remedy = format!("put the name {} above it or in its place", input_names[0]);
            return Err(invalid!("its first row, 0, may be a header or a value; {remedy}"))
                .in_file(path);
        }
        if table.names().is_none() && lists_out_of_order(table.preamble(), input_names) {
            let problem = "the text above its rows has the inputs in another order than the model, \
                but is not a header with one name for each column";
            return Err(invalid!("{problem}")).in_file(path);
        }
        let mut columns = picked(&table, &location.picks)?;
        let by_name = table
            .names()
            .is_some_and(|names| input_names.iter().all(|name| names::find(names, name).is_some()));
        if location.picks.is_empty() && by_name {
            columns.retain(|&column| !table.name(column).is_empty());
        } else if location.picks.is_empty() && columns.len() > input_names.len() {
            columns.retain(|&column| table.content(column) == Content::Numbers);
            if columns.len() > input_names.len() && table.is_index(columns[0])? == Some(true) {
                columns.remove(0);
            }
        }
        let has = table.input_names(&columns);
        let order = match_inputs(&has, input_names).in_file(path)?;
        let mut notices = table.notices();
        if !by_name && has != names::numbered(has.len()) && location.picks.is_empty() {
            notices.push(format!(
                "the model's inputs have no names, so they are taken in order: {}",
                listed(&has)
            ));
        }
        let columns: Vec<usize> = order.into_iter().map(|at| columns[at]).collect();
        for (&column, names) in
            columns.iter().zip(categories).filter(|(_, names)| !names.is_empty())
        {
            table.encode(column, names).in_file(path)?;
        }
        Ok(Self { columns, table, notices })
    }

    /// What the user should know of how the file was read.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.table.rows()
    }

    /// The file and `row`, counted from 1, for a message.
    pub fn place(&self, row: usize) -> String {
        format!("{}: {}", self.table.path.display(), self.table.row_title("row", row))
    }

    /// Rows × inputs, all finite and in the model's order.
    pub fn read(&self, rows: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        read_finite(&self.table, rows, &self.columns)
    }
}

/// Reads the matrix of finite numbers in `file` or `file:names`.
pub fn read_matrix(file: impl AsRef<Path>) -> Result<DMatrix<f64>, StudyError> {
    let mut location = Location::parse(file.as_ref());
    let contents = formats::read(&mut location)?;
    let Location { path, mut picks } = location;
    let table = match contents {
        Contents::Table(table) => table,
        Contents::Arrays(file) => {
            let array = match picks.is_empty() {
                true => array::only(&file.arrays, "choose one with FILE:NAME"),
                false => array::pick(&file.arrays, &picks.remove(0)),
            };
            Table::from_array(&path, array.in_file(&path)?, RunAxis::First, None)?
        }
    };
    let mut columns = picked(&table, &picks)?;
    if picks.is_empty() && columns.len() > 1 && table.is_index(columns[0])? == Some(true) {
        columns.remove(0);
    }
    read_finite(&table, 0..table.rows(), &columns)
}

/// Whether `text` mentions all of `names`, and in another order.
fn lists_out_of_order(text: &str, names: &[String]) -> bool {
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || "#%,;:|\"".contains(c)).collect();
    let places: Option<Vec<usize>> =
        names.iter().map(|name| words.iter().position(|word| word == name)).collect();
    places.is_some_and(|places| !places.is_sorted())
}

/// The columns that `picks` names, or all if there are none.
fn picked(table: &Table, picks: &[String]) -> Result<Vec<usize>, StudyError> {
    if picks.is_empty() {
        return Ok(table.filled_columns().collect());
    }
    table.find_all(picks)
}

fn read_finite(
    table: &Table,
    rows: Range<usize>,
    columns: &[usize],
) -> Result<DMatrix<f64>, StudyError> {
    let values = table.read(rows.clone(), columns)?;
    match crate::source::first_unusable(&values) {
        Some((row, at)) => {
            let flaw = table.flaw("row", rows.start + row, columns[at], values[(row, at)]);
            Err(invalid!("{}", flaw.message)).in_file(&table.path)
        }
        None => Ok(values),
    }
}
