//! Excel workbooks.
//!
//! A sheet is read as the text that Excel would save. Its typed cells do not say which rows are a
//! title, a header, units or totals, or what a number stored as text means, and the manual promises
//! the rules of a CSV file for all of these.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
};

use calamine::{DataRef, Reader as _, Xlsx, XlsxError};

use super::guard::guarded;
use crate::{
    error::{invalid, listed, require},
    names,
    storage::{Bytes, Reader, Spool},
    text::{self, Delimiter, NoNumbers, Parsed},
};

type Workbook = Xlsx<BufReader<Reader>>;

const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

/// The sheet that the first of `picks` names, which is removed, or the only one with a table.
pub fn read(bytes: &Bytes, picks: &mut Vec<String>) -> io::Result<Parsed> {
    let mut workbook = guarded(".xlsx", || Xlsx::new(bytes.reader()).map_err(damaged))?;
    let sheets = workbook.sheet_names();
    let may_be_uncalculated = asks_for_calculation(bytes);
    let mut table = |sheet: &str| {
        let text = guarded(".xlsx", || as_text(&mut workbook, sheet, may_be_uncalculated))?;
        let mut table = text::parse(&text, Some(Delimiter::TAB))?;
        table.sheet = Some(sheet.into());
        Ok(table)
    };
    *picks = names::regroup(picks, &sheets);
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
        Err(error) => !error.get_ref().is_some_and(|cause| cause.is::<NoNumbers>()),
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

/// Whether the workbook has `fullCalcOnLoad`. Libraries that cannot calculate set it, and store 0
/// or nothing as the value of each formula.
fn asks_for_calculation(bytes: &Bytes) -> bool {
    let mut xml = String::new();
    if let Ok(mut zip) = zip::ZipArchive::new(bytes.reader())
        && let Ok(member) = zip.by_name("xl/workbook.xml")
    {
        member.take(1 << 24).read_to_string(&mut xml).ok();
    }
    xml.contains("fullCalcOnLoad=\"1\"") || xml.contains("fullCalcOnLoad=\"true\"")
}

/// The sheet with tabs between its cells, and each row on the line of its number.
fn as_text(workbook: &mut Workbook, sheet: &str, may_be_uncalculated: bool) -> io::Result<Bytes> {
    let (mut ragged, mut last, mut width) = (Spool::new(), None, 0);
    let zeros = each_cell(workbook, sheet, |row, column, cell| {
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
    if let Some((row, column)) = zeros.filter(|_| may_be_uncalculated) {
        return Err(invalid!(
            "the formulas in column {} of {sheet}, from row {}, were never calculated; open the \
             file in a spreadsheet program, recalculate it and save it",
            column + 1,
            row + 1
        ));
    }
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

/// Visits the row, column and text of each cell that is not empty. Gives the first formula of a
/// column in which no formula has another value than 0.
fn each_cell(
    workbook: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut(u32, u32, &str) -> io::Result<()>,
) -> io::Result<Option<(u32, u32)>> {
    let mut cells = match workbook.worksheet_cells_reader(sheet) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(None),
        cells => cells.map_err(damaged)?,
    };
    let quote = |text: &str| match text.replace(char::is_control, " ") {
        comment if comment.starts_with("# ") => comment,
        text => format!("\"{}\"", text.replace('"', "\"\"")),
    };
    let mut zeros = BTreeMap::new();
    while let Some(cell) = cells.next_cell_with_formula().map_err(damaged)? {
        let (row, column) = cell.pos;
        require!(row < MAX_ROWS && column < MAX_COLUMNS, "it is a damaged .xlsx file");
        if cell.formula.is_some() {
            let first = zeros.entry(column).or_insert(Some(cell.pos));
            first.take_if(|_| !matches!(cell.value, DataRef::Empty | DataRef::Float(0.0)));
        }
        let text = match &cell.value {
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
        visit(row, column, &text)?;
    }
    Ok(zeros.into_values().flatten().next())
}
