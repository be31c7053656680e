//! The lines of a table's body, told apart from comments, repeated headers and other sections.

use std::io;

use super::{
    layout::Layout,
    lines::{Line, Lines},
};
use crate::{names::is_one_of, storage::Bytes};

/// The most lines that are taken for totals. Any more are runs that are called so.
const MAX_TOTALS: usize = 8;

/// What a line of the body is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Values,
    /// Delimiters alone.
    Bare,
    /// A sum of the rows above.
    Total,
}

/// One pass over the body.
pub struct Rows<'a> {
    layout: &'a Layout,
    lines: Lines,
    line: Line,
    in_data: bool,
    has_values: bool,
    totals: usize,
}

impl<'a> Rows<'a> {
    pub fn new(bytes: &Bytes, layout: &'a Layout) -> io::Result<Self> {
        let (mut lines, mut line) = (Lines::new(bytes), Line::default());
        for _ in 0..layout.first_row {
            lines.read(&mut line)?;
        }
        Ok(Self { layout, lines, line, in_data: true, has_values: false, totals: 0 })
    }

    pub fn next(&mut self) -> io::Result<Option<(Kind, &Line)>> {
        while self.lines.read(&mut self.line)? {
            if let Some(kind) = self.kind() {
                return Ok(Some((kind, &self.line)));
            }
        }
        Ok(None)
    }

    /// The cell in `column` of the next row of values.
    pub fn next_cell(&mut self, column: usize) -> io::Result<Option<String>> {
        let delimiter = self.layout.delimiter;
        while let Some((kind, line)) = self.next()? {
            if kind == Kind::Values {
                return Ok(Some(delimiter.split(&line.text).nth(column).unwrap_or("").into()));
            }
        }
        Ok(None)
    }

    fn kind(&mut self) -> Option<Kind> {
        let line = &self.line;
        if let Some(section) = line.section() {
            self.in_data = section == "Data";
            return None;
        }
        let is_header = self.layout.header.as_ref() == Some(&line.text);
        if !self.in_data || is_header || line.comment().is_some() {
            return None;
        }
        if line.starts_with_number() {
            self.has_values = true;
            return Some(Kind::Values);
        }
        let Some(label) = self.layout.delimiter.split(&line.text).find(|cell| !cell.is_empty())
        else {
            return Some(Kind::Bare);
        };
        let is_total = self.has_values
            && self.totals < MAX_TOTALS
            && label.starts_with(['T', 't', 'S', 's'])
            && is_one_of(label, "total totals sum");
        self.has_values = true;
        self.totals += usize::from(is_total);
        Some(if is_total { Kind::Total } else { Kind::Values })
    }
}
