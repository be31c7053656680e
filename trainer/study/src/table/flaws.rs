//! Naming a cell, and saying what is wrong with it.

use super::Table;
use crate::{
    StudyError,
    error::{InFile, invalid, listed, quoted},
    source::unusable,
    text::{Cell, is_quantity},
};

/// Where a cell is, and what it holds instead of a usable number.
pub struct Flaw {
    pub message: String,
    /// Whether it holds text, which is a fault of the file and not of a run.
    pub is_text: bool,
}

impl Table {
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

    /// The flaw of a cell that was read as `value`.
    pub fn flaw(&self, noun: &str, row: usize, column: usize, value: f64) -> Flaw {
        let cell = self.spelled(column).ok().and_then(|mut cells| cells.nth(row)?.ok());
        let cell = cell.filter(|_| value.is_nan());
        let is_text = cell.as_ref().is_some_and(|cell| Cell::parse(cell) == Cell::Text);
        let holds = match (cell, self.coded(column)) {
            (None, _) => unusable(value),
            (Some(cell), _) if cell.is_empty() => "empty".to_owned(),
            (Some(cell), Some(coded)) => {
                format!("{}, not one of {}", quoted(&cell), listed(&coded.categories))
            }
            (Some(cell), _)
                if is_quantity(&cell)
                    && cell.ends_with(|c: char| c.is_alphabetic() || c == '%') =>
            {
                format!("{}, not a plain real number; a unit belongs in the header", quoted(&cell))
            }
            (Some(cell), _) if is_text => format!("{}, not a number", quoted(&cell)),
            (Some(cell), _) => format!("{}, not a finite number", quoted(&cell)),
        };
        let (row, column) = (self.row_title(noun, row), self.column_title(column));
        Flaw { message: format!("{row}, {column} is {holds}"), is_text }
    }

    /// Fails for the first cell of text in a column of `columns`.
    pub fn refuse_text(&self, columns: &[usize]) -> Result<(), StudyError> {
        let Some(text) = &self.text else { return Ok(()) };
        for &column in columns.iter().filter(|&&column| text.tallies[column].texts > 0) {
            for (row, cell) in self.spelled(column).in_file(&self.path)?.enumerate() {
                if Cell::parse(&cell.in_file(&self.path)?) == Cell::Text {
                    let flaw = self.flaw("row", row, column, f64::NAN);
                    return Err(invalid!("{}", flaw.message)).in_file(&self.path);
                }
            }
        }
        Ok(())
    }
}
