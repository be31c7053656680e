//! Excel workbooks. A sheet is read as the text that Excel would save, so that titles, headers
//! and run names follow the same rules as in a CSV file.

use std::io::{self, BufReader, Write};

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
    let mut width = 0;
    each_cell(workbook, sheet, |_, column, _| {
        width = width.max(column);
        Ok(())
    })?;
    let mut text = Spool::new();
    let mut last = None;
    let repeat = |text: &mut Spool, byte, count: u32| text.write_all(&vec![byte; count as usize]);
    each_cell(workbook, sheet, |row, column, cell| {
        require!(
            last < Some((row, column)),
            "it is a damaged .xlsx file: its cells are out of order"
        );
        let (last_row, mut last_column) = last.unwrap_or((0, 0));
        if row > last_row {
            repeat(&mut text, b'\t', if last.is_some() { width - last_column } else { 0 })?;
            repeat(&mut text, b'\n', row - last_row)?;
            last_column = 0;
        }
        repeat(&mut text, b'\t', column - last_column)?;
        last = Some((row, column));
        text.write_all(cell.as_bytes())
    })?;
    repeat(&mut text, b'\t', last.map_or(0, |(_, column)| width - column))?;
    text.finish()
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
