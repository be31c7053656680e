//! Finds a table in its first lines: the delimiter, where the rows start, and the header.

use std::{io, sync::Arc};

use super::{
    cells::Delimiter,
    columns::{Columns, delimiter_of},
    header::{are_units, introduced, name, words},
    lines::Line,
    no_numbers,
    number::Cell,
};
use crate::error::{quoted, require};

/// How a text file is laid out.
pub struct Layout {
    pub delimiter: Delimiter,
    /// The cells in a row.
    pub width: usize,
    /// The cells up to the last that holds numbers.
    pub least_width: usize,
    /// The index in the sample of the first row of data.
    pub first_row: usize,
    /// A name for each column, which is empty where the header has none.
    pub names: Option<Arc<[String]>>,
    /// The text of the header, which joined files repeat.
    pub header: Option<String>,
    /// The last lines above the rows.
    pub preamble: String,
    pub notices: Vec<String>,
}

impl Layout {
    pub fn of(sample: &[Line], delimiter: Option<Delimiter>) -> io::Result<Self> {
        // In a CFX export, only the [Data] section is the table.
        let start = sample.iter().position(|line| line.section() == Some("Data"));
        let start = start.map_or(0, |section| section + 1);
        let is_end = |line: &&Line| start > 0 && line.section().is_some();
        let rows = sample[start..].iter().take_while(|line| !is_end(line));
        let rows: Vec<&Line> = rows.filter(|line| line.comment().is_none()).collect();
        let last = rows.last().ok_or_else(|| no_numbers(String::new()))?;
        let tail = &rows[rows.len().saturating_sub(32)..];
        let columns = delimiter.or_else(|| delimiter_of(tail)).and_then(|by| Columns::of(tail, by));
        let no_numbers = || no_numbers(format!("; line {} is {}", last.number, quoted(&last.text)));
        let columns = columns.ok_or_else(no_numbers)?;
        let first_row = start + columns.first_row(&sample[start..]).ok_or_else(no_numbers)?;
        let mut layout = Self {
            delimiter: columns.delimiter,
            width: columns.numeric.len(),
            least_width: columns.least_width(),
            first_row,
            names: None,
            header: None,
            preamble: sample[first_row.saturating_sub(3)..first_row]
                .iter()
                .map(|line| line.text.clone() + "\n")
                .collect(),
            notices: Vec::new(),
        };
        layout.find_header(&sample[start..first_row], &sample[first_row], &columns)?;
        if layout.delimiter == Delimiter::COMMA && layout.width == 2 && layout.names.is_none() {
            layout.check_decimal_commas(&sample[start..first_row], &sample[first_row..]);
        }
        Ok(layout)
    }

    fn find_header(&mut self, above: &[Line], first: &Line, columns: &Columns) -> io::Result<()> {
        if columns.has_numbers_as_names(first) {
            self.first_row += 1;
            self.set_header(first, columns.delimiter.split(&first.text).map(name).collect());
            return Ok(());
        }
        let is_blank = |line: &&Line| {
            line.comment().is_none() && columns.delimiter.split(&line.text).all(str::is_empty)
        };
        let above: Vec<&Line> = above.iter().rev().filter(|line| !is_blank(line)).collect();
        let (comments, text): (Vec<&Line>, Vec<&Line>) =
            above.iter().partition(|line| line.comment().is_some());
        let headers = |lines: &[&Line]| -> Vec<(Line, Vec<String>)> {
            let named = |line: &&Line| Some(((*line).clone(), columns.names(line)?));
            lines.iter().take(3).filter_map(named).collect()
        };
        let mut found = headers(&text);
        if found.is_empty() {
            found = headers(&comments);
        }
        // A line that says that it lists the names beats one that only has as many words.
        let named = found.iter().position(|(line, _)| introduced(line).is_some());
        let named = named.or_else(|| found.iter().position(|(_, names)| !are_units(names)));
        if !found.is_empty() {
            let (line, names) = found.swap_remove(named.unwrap_or(found.len() - 1));
            self.set_header(&line, names);
        } else if let Some(line) = text.first() {
            let count = columns.delimiter.split(&line.text).filter(|cell| !cell.is_empty()).count();
            let problem = format!(
                "line {} has {count} names for {} columns: {}",
                line.number,
                self.width,
                quoted(&line.text)
            );
            require!(
                count < 2 || self.delimiter == Delimiter::Blanks,
                "{problem}; give each column a name, or start the line with # if it is a title"
            );
            if count >= 2 {
                self.notices.push(format!("{problem}, so it is read as a title"));
            }
        }
        Ok(())
    }

    fn set_header(&mut self, line: &Line, mut names: Vec<String>) {
        self.width = self.width.max(names.len());
        names.resize(self.width, String::new());
        self.names = Some(names.into());
        self.header = Some(line.text.clone());
    }

    /// `1,5` is two whole numbers or one with a decimal comma. A lone name above the rows, a
    /// row with no comma, `1,05` or `-0,5` show that it is one.
    fn check_decimal_commas(&mut self, above: &[Line], rows: &[Line]) {
        let rows: Vec<&Line> = rows.iter().filter(|line| line.comment().is_none()).collect();
        if !rows.iter().all(|line| Cell::parse(line.text.trim()).is_number()) {
            return;
        }
        let is_one_number = |line: &&Line| match line.text.trim().split_once(',') {
            Some((whole, fraction)) => {
                whole == "-0" || (fraction.len() > 1 && fraction.starts_with('0'))
            }
            None => true,
        };
        let title = above.last().filter(|line| line.comment().is_none());
        let heading = title.filter(|line| !line.text.contains(','));
        let is_one_word = heading.is_some_and(|line| words(&line.text).len() == 1);
        if is_one_word || rows.iter().any(is_one_number) {
            (self.delimiter, self.width, self.least_width) = (Delimiter::SEMICOLON, 1, 1);
            if let Some(line) = heading {
                self.set_header(line, vec![name(line.text.trim().trim_matches('"'))]);
            }
        } else {
            self.notices.push(format!(
                "{} is read as two whole numbers; if it is one with a decimal comma, put the \
                 column's name on the line above",
                quoted(&rows[0].text)
            ));
        }
    }
}
