//! The fields in a table that holds one run.

use std::io;

use crate::{
    StudyError,
    error::{InFile, invalid},
    names,
    table::{Content, Table},
};

/// The pick that takes all columns of a table as one field.
pub const ALL_COLUMNS: &str = "*";

pub const REMEDY: &str = "choose the fields with --pick NAME,NAME";

/// The only column, the only row, or a grid with no header; or any table that `is_wanted` whole.
pub fn whole_table(table: &Table, is_wanted: bool) -> Result<(String, Vec<usize>), StudyError> {
    let (mut columns, text): (Vec<usize>, Vec<usize>) =
        table.filled_columns().partition(|&at| table.content(at) != Content::Text);
    if columns.len() > 1 && table.is_index(columns[0])? == Some(true) {
        columns.remove(0);
    }
    // Text to the right of the numbers may be the field itself, in a spelling that is not read.
    let is_last =
        text.iter().all(|&at| columns.iter().all(|&column| at < column)) || table.rows() == 1;
    // Text above the rows may be a header that was not understood, if it has enough words.
    let words = table.preamble().split(|c: char| c.is_whitespace() || "#%,;|".contains(c));
    let may_have_header =
        table.names().is_some() || words.filter(|word| !word.is_empty()).count() >= columns.len();
    match columns[..] {
        [column] if is_last || is_wanted => Ok((table.name(column).into(), columns)),
        [_, ..] if is_wanted || table.rows() == 1 || (is_last && !may_have_header) => {
            Ok((String::new(), columns))
        }
        _ => {
            let all = format!("or --pick '{ALL_COLUMNS}' if all columns are one field");
            Err(invalid!("{}; {REMEDY}, {all}", table.columns())).in_file(&table.path)
        }
    }
}

/// The column called `name`, or the vector that ParaView writes as `name:0`, `name:1`, …
pub fn named_columns(table: &Table, name: &str) -> io::Result<(String, Vec<usize>)> {
    let component = |index: usize| {
        let headings = [format!("{name}:{index}"), format!("{name}_{index}")];
        names::only(table.names()?, |heading| headings.iter().any(|wanted| wanted == heading))
    };
    let components: Vec<usize> = (0..).map_while(component).collect();
    match table.find(name) {
        Ok(column) if table.name(column).is_empty() => {
            Ok((table.column_title(column), vec![column]))
        }
        Ok(column) => Ok((table.name(column).into(), vec![column])),
        Err(_) if !components.is_empty() => Ok((name.into(), components)),
        Err(error) => Err(error),
    }
}
