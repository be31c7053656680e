//! The rows of a text table: numbers go to a spool, and notes on them stay for messages.

use std::io;

use csv::StringRecord;

use super::{
    NO_NUMBERS,
    cells::Delimiter,
    layout::Layout,
    lines::Line,
    number::{Cell, Mark, is_quantity},
};
use crate::{
    error::{invalid, quoted, require},
    limits::MAX_REFERENCE_RUNS,
    names::is_one_of,
    storage::{Numbers, Scalar, Spool},
};

/// The most notes of one kind, so that they do not grow with a table of any length.
const MAX_NOTES: usize = 1 << 16;

/// Which cells to keep as they are spelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    None,
    /// The outer columns, where a matrix has its runs' names.
    Ends,
    /// Every column of a design table.
    All,
}

/// A tally of one column's cells.
#[derive(Clone, Default)]
pub struct Tally {
    pub numbers: usize,
    /// Numbers spelled with digits alone.
    pub whole_numbers: usize,
    /// Cells such as `NaN`.
    pub failures: usize,
    pub texts: usize,
    /// Texts such as `5 mm`.
    pub quantities: usize,
    /// The row and text of the first cell that is not a number.
    pub first_flaw: Option<Box<(usize, String)>>,
}

/// A table as it was read.
pub struct Parsed {
    pub names: Option<Vec<String>>,
    pub rows: usize,
    /// Rows × columns, with NaN for each cell that is not a number.
    pub numbers: Numbers,
    pub tallies: Vec<Tally>,
    /// Whether the first row is spelled `0, 1, 2, …`, as pandas heads unnamed columns.
    pub first_row_counts: bool,
    /// For each row of bare delimiters, the number of rows above it.
    pub bare_rows: Vec<usize>,
    /// The last lines above the rows.
    pub preamble: String,
    pub notices: Vec<String>,
    /// Row and line wherever lines were skipped.
    jumps: Vec<(usize, usize)>,
    spelled_columns: Vec<usize>,
    spelled: StringRecord,
}

impl Parsed {
    /// The line that holds `row`.
    pub fn line(&self, row: usize) -> Option<usize> {
        let jumps = self.jumps.partition_point(|&(start, _)| start <= row);
        let (start, line) = self.jumps.get(jumps.checked_sub(1)?).filter(|_| jumps < MAX_NOTES)?;
        Some(line + row - start)
    }

    /// A cell as it was spelled, if that was kept.
    pub fn spelled(&self, row: usize, column: usize) -> Option<&str> {
        let kept = self.spelled_columns.binary_search(&column).ok()?;
        self.spelled.get(row * self.spelled_columns.len() + kept)
    }
}

pub struct Body<'a> {
    layout: &'a Layout,
    table: Parsed,
    spool: Spool,
    row: Vec<f64>,
    /// The line and text of the first number with each [`Mark`].
    marks: [Option<(usize, String)>; 6],
    last_line: usize,
    in_data: bool,
}

impl<'a> Body<'a> {
    pub fn new(layout: &'a Layout, spelling: Spelling) -> Self {
        let (leading, trailing) = match spelling {
            Spelling::None => (0, 0),
            Spelling::Ends => (2, 2),
            Spelling::All => (256, 2),
        };
        let is_kept = |&column: &usize| column < leading || column + trailing >= layout.width;
        let table = Parsed {
            names: layout.names.clone(),
            rows: 0,
            numbers: Numbers::from(&[][..]),
            tallies: vec![Tally::default(); layout.width],
            first_row_counts: false,
            bare_rows: Vec::new(),
            preamble: layout.preamble.clone(),
            notices: layout.notices.clone(),
            jumps: Vec::new(),
            spelled_columns: (0..layout.width).filter(is_kept).collect(),
            spelled: StringRecord::new(),
        };
        let (spool, row, marks) = (Spool::new(), Vec::new(), Default::default());
        Self { layout, table, spool, row, marks, last_line: 0, in_data: true }
    }

    pub fn push(&mut self, line: &Line) -> io::Result<()> {
        if let Some(section) = line.section() {
            self.in_data = section == "Data";
            return Ok(());
        }
        let is_header = self.layout.header.as_ref() == Some(&line.text);
        if !self.in_data || is_header || line.comment().is_some() {
            return Ok(());
        }
        match self.layout.delimiter.split(&line.text).find(|cell| !cell.is_empty()) {
            None if self.table.bare_rows.len() < MAX_NOTES => {
                self.table.bare_rows.push(self.table.rows);
            }
            None => {}
            Some(label) if self.is_summary(label) => {
                let notice = format!("line {} ({}) is not a run", line.number, quoted(label));
                self.table.notices.push(notice);
            }
            Some(_) => self.push_row(line)?,
        }
        Ok(())
    }

    fn is_summary(&self, label: &str) -> bool {
        self.table.rows > 0
            && self.table.notices.len() < 8
            && label.starts_with(['T', 't', 'S', 's'])
            && is_one_of(label, "total totals sum")
    }

    fn push_row(&mut self, line: &Line) -> io::Result<()> {
        let Layout { delimiter, width, least_width, .. } = *self.layout;
        let mut cells = delimiter.split(&line.text);
        let mut count = 0;
        let mut spelled = 0;
        self.row.clear();
        for column in 0..width {
            let text = cells.next().inspect(|_| count += 1).unwrap_or_default();
            let value = self.tally(line, column, text);
            self.row.push(value);
            if self.table.spelled_columns.get(spelled) == Some(&column) {
                spelled += 1;
                if self.table.rows <= MAX_REFERENCE_RUNS {
                    self.table.spelled.push_field(text);
                }
            }
        }
        count +=
            cells.enumerate().filter(|(_, cell)| !cell.is_empty()).last().map_or(0, |c| c.0 + 1);
        // Padding a row that is mostly missing would take time out of all proportion to the file.
        let is_short = count < least_width || count + 64 < width;
        require!(
            count <= width && !is_short,
            "line {} (row {}) has {count} cells where the other rows have {width}: {}",
            line.number,
            self.table.rows + 1,
            quoted(line.text.trim())
        );
        if self.table.rows == 0 {
            let mut cells = delimiter.split(&line.text).filter(|cell| !cell.is_empty()).enumerate();
            self.table.first_row_counts = cells.all(|(at, cell)| cell == at.to_string());
        }
        let jumped = self.table.rows == 0 || line.number != self.last_line + 1;
        if jumped && self.table.jumps.len() < MAX_NOTES {
            self.table.jumps.push((self.table.rows, line.number));
        }
        self.last_line = line.number;
        self.table.rows += 1;
        self.spool.push(&self.row, Scalar::F64)
    }

    /// Counts a cell, and gives its value or NaN.
    fn tally(&mut self, line: &Line, column: usize, text: &str) -> f64 {
        let tally = &mut self.table.tallies[column];
        match Cell::parse(text) {
            Cell::Number(value, mark) => {
                tally.numbers += 1;
                tally.whole_numbers += usize::from(mark == Mark::Whole);
                self.marks[mark as usize].get_or_insert_with(|| (line.number, text.to_owned()));
                return value;
            }
            Cell::Failed => tally.failures += 1,
            Cell::Text => {
                tally.texts += 1;
                tally.quantities += usize::from(is_quantity(text));
            }
            Cell::Blank => {}
        }
        tally.first_flaw.get_or_insert_with(|| Box::new((self.table.rows, text.to_owned())));
        f64::NAN
    }

    /// `1.234` and `1,234` were read as fractions. That is wrong if the mark separates thousands.
    fn check_marks(&self) -> io::Result<()> {
        let first = |mark: Mark| self.marks[mark as usize].as_ref();
        let has_commas = first(Mark::Comma).is_some();
        let commas_are_decimal = first(Mark::Point).or(first(Mark::PointOrThousands)).is_none()
            && (has_commas || self.layout.delimiter == Delimiter::SEMICOLON);
        let doubtful = first(Mark::PointOrThousands)
            .filter(|_| has_commas)
            .or(first(Mark::CommaOrThousands).filter(|_| !commas_are_decimal));
        let Some((line, text)) = doubtful else { return Ok(()) };
        Err(invalid!(
            "line {line}: {text} could be {} or {}; save the file without thousands separators, \
             and with decimal points",
            text.replace(',', "."),
            text.replace([',', '.'], "")
        ))
    }

    pub fn finish(self) -> io::Result<Parsed> {
        require!(self.table.rows > 0, "{NO_NUMBERS}");
        self.check_marks()?;
        Ok(Parsed { numbers: self.spool.into_numbers(Scalar::F64)?, ..self.table })
    }
}
