//! Excel workbooks. A sheet is read as the text that Excel would save, so that titles, headers
//! and run names follow the same rules as in a CSV file.

use std::io::{self, BufRead, BufReader, Write};

use calamine::{DataRef, Reader as _, Xlsx, XlsxError};

use super::guard::guarded;
use crate::{
    error::{invalid, listed, require},
    names,
    storage::{Bytes, Reader, Spool},
    text::{self, Delimiter, Parsed},
};

type Workbook = Xlsx<BufReader<Reader>>;

const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

/// The sheet that the first of `picks` names, which is removed, or the only one with a table.
pub fn read(bytes: &Bytes, picks: &mut Vec<String>) -> io::Result<Parsed> {
    let mut workbook = guarded(".xlsx", || Xlsx::new(bytes.reader()).map_err(damaged))?;
    let sheets = workbook.sheet_names();
    let mut table = |sheet: &str| {
        let text = guarded(".xlsx", || as_text(&mut workbook, sheet))?;
        text::parse(&text, Some(Delimiter::TAB))
    };
    if let Some(sheet) = picks.first().and_then(|pick| names::find(&sheets, pick)) {
        picks.remove(0);
        return table(&sheets[sheet]);
    }
    if let [sheet] = &sheets[..] {
        return table(sheet);
    }
    // A faulty table counts, so that another sheet is never taken in its place.
    let is_table = |table: &io::Result<Parsed>| match table {
        Ok(_) => true,
        Err(error) => !error.to_string().starts_with(text::NO_NUMBERS),
    };
    let tables = sheets.iter().map(|sheet| (sheet, table(sheet)));
    let mut tables: Vec<_> = tables.filter(|(_, table)| is_table(table)).collect();
    require!(!tables.is_empty(), "none of its sheets ({}) holds numbers", listed(&sheets));
    require!(
        tables.len() == 1,
        "its sheets {} all hold numbers; choose one with FILE:SHEET",
        listed(tables.iter().map(|(sheet, _)| sheet))
    );
    tables.remove(0).1
}

fn damaged(error: XlsxError) -> io::Error {
    invalid!("it is a damaged .xlsx file: {error}")
}

/// The sheet with tabs between its cells, and each row on the line of its number.
fn as_text(workbook: &mut Workbook, sheet: &str) -> io::Result<Bytes> {
    let (mut ragged, mut last, mut width) = (Spool::new(), None, 0);
    each_cell(workbook, sheet, |row, column, cell| {
        require!(
            last < Some((row, column)),
            "it is a damaged .xlsx file: its cells are out of order"
        );
        let (last_row, last_column) = last.replace((row, column)).unwrap_or((0, 0));
        repeat(&mut ragged, b'\n', row - last_row)?;
        repeat(&mut ragged, b'\t', if row > last_row { column } else { column - last_column })?;
        width = width.max(column);
        ragged.write_all(cell.as_bytes())
    })?;
    let mut text = Spool::new();
    for line in ragged.finish()?.reader().split(b'\n') {
        let line = line?;
        text.write_all(&line)?;
        if !line.is_empty() {
            repeat(&mut text, b'\t', width - memchr::memchr_iter(b'\t', &line).count() as u32)?;
        }
        text.write_all(b"\n")?;
    }
    text.finish()
}

fn repeat(text: &mut Spool, byte: u8, count: u32) -> io::Result<()> {
    (0..count).try_for_each(|_| text.write_all(&[byte]))
}

/// Visits the row, column and text of each cell that is not empty.
fn each_cell(
    workbook: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut(u32, u32, &str) -> io::Result<()>,
) -> io::Result<()> {
    let mut cells = match workbook.worksheet_cells_reader(sheet) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(()),
        cells => cells.map_err(damaged)?,
    };
    let quote = |text: &str| match text.replace(char::is_control, " ") {
        comment if comment.starts_with("# ") => comment,
        text => format!("\"{}\"", text.replace('"', "\"\"")),
    };
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let text = match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::Int(value) => value.to_string(),
            // Nothing in a stored number may be mistaken for a thousands separator.
            DataRef::Float(value) if value.fract() != 0.0 => format!("{value:e}"),
            DataRef::Float(value) => value.to_string(),
            DataRef::Bool(value) => u8::from(*value).to_string(),
            DataRef::DateTime(serial) => format!("date {serial}"),
            DataRef::Error(_) => "#N/A".into(),
            DataRef::SharedString(text) => quote(text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                quote(text)
            }
        };
        let (row, column) = cell.get_position();
        require!(row < MAX_ROWS && column < MAX_COLUMNS, "it is a damaged .xlsx file");
        visit(row, column, &text)?;
    }
    Ok(())
}
