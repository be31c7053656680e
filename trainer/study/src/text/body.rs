//! The rows of a text table: numbers go to a spool, and notes on them stay for messages.

use std::{io, sync::Arc};

use super::{
    cells::Delimiter,
    layout::Layout,
    lines::Line,
    no_numbers,
    number::{Cell, Mark, is_quantity},
    rows::{Kind, Rows},
};
use crate::{
    error::{invalid, quoted, require},
    storage::{Bytes, Numbers, Scalar, Spool},
};

/// The most notes of one kind, so that they do not grow with a table of any length.
const MAX_NOTES: usize = 1 << 16;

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
}

/// A table as it was read.
pub struct Parsed {
    pub layout: Arc<Layout>,
    pub rows: usize,
    /// Rows × columns, with NaN for each cell that is not a number.
    pub numbers: Numbers,
    pub tallies: Vec<Tally>,
    /// Whether the first row is spelled `0, 1, 2, …`, as pandas heads unnamed columns.
    pub first_row_counts: bool,
    /// For each row of bare delimiters, the number of rows above it.
    pub bare_rows: Vec<usize>,
    pub notices: Vec<String>,
    /// The sheet of a workbook that it came from.
    pub sheet: Option<String>,
    /// Row and line wherever lines were skipped.
    jumps: Vec<(usize, usize)>,
    bytes: Bytes,
}

impl Parsed {
    pub(super) fn read(bytes: &Bytes, layout: Layout) -> io::Result<Self> {
        let layout = Arc::new(layout);
        let (mut rows, mut body) = (Rows::new(bytes, &layout)?, Body::new(bytes, layout.clone()));
        while let Some((kind, line)) = rows.next()? {
            body.push(kind, line)?;
        }
        body.finish()
    }

    /// The line that holds `row`.
    pub fn line(&self, row: usize) -> Option<usize> {
        let jumps = self.jumps.partition_point(|&(start, _)| start <= row);
        let (start, line) = self.jumps.get(jumps.checked_sub(1)?).filter(|_| jumps < MAX_NOTES)?;
        Some(line + row - start)
    }

    /// The cells of a column as they are spelled. They are read again, so that none is held.
    pub fn spelled(&self, column: usize) -> io::Result<impl Iterator<Item = io::Result<String>>> {
        let mut rows = Rows::new(&self.bytes, &self.layout)?;
        Ok((0..self.rows).map(move |_| {
            rows.next_cell(column)?.ok_or_else(|| invalid!("it changed while it was read"))
        }))
    }
}

/// A table in the making.
struct Body {
    table: Parsed,
    spool: Spool,
    row: Vec<f64>,
    /// The line and text of the first number with each [`Mark`].
    marks: [Option<(usize, String)>; 6],
    last_line: usize,
}

impl Body {
    fn new(bytes: &Bytes, layout: Arc<Layout>) -> Self {
        let table = Parsed {
            rows: 0,
            numbers: Numbers::from(&[][..]),
            tallies: vec![Tally::default(); layout.width],
            first_row_counts: false,
            bare_rows: Vec::new(),
            notices: layout.notices.clone(),
            sheet: None,
            jumps: Vec::new(),
            bytes: bytes.clone(),
            layout,
        };
        Self {
            table,
            spool: Spool::new(),
            row: Vec::new(),
            marks: Default::default(),
            last_line: 0,
        }
    }

    fn push(&mut self, kind: Kind, line: &Line) -> io::Result<()> {
        let table = &mut self.table;
        match kind {
            Kind::Values => self.push_row(line)?,
            Kind::Bare if table.bare_rows.len() < MAX_NOTES => table.bare_rows.push(table.rows),
            Kind::Bare => {}
            Kind::Total => {
                let label = table.layout.delimiter.split(&line.text).find(|cell| !cell.is_empty());
                let label = quoted(label.unwrap_or_default());
                table.notices.push(format!("line {} ({label}) is not a run", line.number));
            }
        }
        Ok(())
    }

    fn push_row(&mut self, line: &Line) -> io::Result<()> {
        let Layout { delimiter, width, least_width, .. } = *self.table.layout;
        let mut cells = delimiter.split(&line.text);
        let mut count = 0;
        self.row.clear();
        for column in 0..width {
            let next = cells.next_parsed().inspect(|_| count += 1);
            let value = self.tally(line, column, next.unwrap_or(("", Cell::Blank)));
            self.row.push(value);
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
    fn tally(&mut self, line: &Line, column: usize, (text, cell): (&str, Cell)) -> f64 {
        let tally = &mut self.table.tallies[column];
        match cell {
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
        f64::NAN
    }

    /// `1.234` and `1,234` were read as fractions. That is wrong if the mark separates thousands.
    fn check_marks(&self) -> io::Result<()> {
        let first = |mark: Mark| self.marks[mark as usize].as_ref();
        let has_commas = first(Mark::Comma).is_some();
        let commas_are_decimal = first(Mark::Point).or(first(Mark::PointOrThousands)).is_none()
            && (has_commas || self.table.layout.delimiter == Delimiter::SEMICOLON);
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

    fn finish(self) -> io::Result<Parsed> {
        if self.table.rows == 0 {
            return Err(no_numbers(String::new()));
        }
        self.check_marks()?;
        Ok(Parsed { numbers: self.spool.into_numbers(Scalar::F64)?, ..self.table })
    }
}
