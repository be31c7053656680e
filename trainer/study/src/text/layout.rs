//! Finds a table in its first lines: the delimiter, where the rows start, and the header.

use std::{collections::BTreeMap, io};

use super::{NO_NUMBERS, cells::Delimiter, lines::Line, number::Cell};
use crate::{
    error::{invalid, quoted, require},
    names::is_one_of,
    table::is_run_heading,
};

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
    pub names: Option<Vec<String>>,
    /// The text of the header, which joined files repeat.
    pub header: Option<String>,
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
        let last = rows.last().ok_or_else(|| invalid!("{NO_NUMBERS}"))?;
        let tail = &rows[rows.len().saturating_sub(32)..];
        let columns = delimiter.or_else(|| delimiter_of(tail)).and_then(|by| Columns::of(tail, by));
        let no_numbers =
            || invalid!("{NO_NUMBERS}; line {} is {}", last.number, quoted(&last.text));
        let columns = columns.ok_or_else(no_numbers)?;
        let first_row = start + columns.first_row(&sample[start..]).ok_or_else(no_numbers)?;
        let mut layout = Self {
            delimiter: columns.delimiter,
            width: columns.numeric.len(),
            least_width: columns.least_width(),
            first_row,
            names: None,
            header: None,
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
        let is_blank = |line: &&Line| columns.delimiter.split(&line.text).all(str::is_empty);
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
        let named = found.iter().position(|(_, names)| !are_units(names));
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
        self.names = Some(names);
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

/// The delimiter that puts the most digits into numbers; of equals, the least common in text.
fn delimiter_of(rows: &[&Line]) -> Option<Delimiter> {
    /// Enough of a wide row to judge it by.
    const CELLS: usize = 64;
    let share = |delimiter: Delimiter| {
        let (mut in_numbers, mut all, mut splits) = (0, 0, delimiter == Delimiter::Blanks);
        for line in rows {
            let cells: Vec<&str> = delimiter.split(&line.text).take(CELLS).collect();
            let is_number: Vec<bool> = cells.iter().map(|c| Cell::parse(c).is_number()).collect();
            let has_number = is_number.contains(&true);
            splits |= has_number && cells.len() > 1;
            for (cell, is_number) in cells.iter().zip(is_number) {
                let digits = cell.bytes().filter(u8::is_ascii_digit).count();
                all += digits;
                in_numbers += if is_number { digits } else { 0 };
            }
        }
        if splits { in_numbers as f64 / all.max(1) as f64 } else { 0.0 }
    };
    // Blanks would find the numbers in "5 mm,3 K", and misplace them.
    let has_separators = |line: &&&Line| {
        let mut cells = Delimiter::Blanks.split(&line.text).take(CELLS);
        cells.any(|cell| cell.contains([',', ';', '|']) && !Cell::parse(cell).is_number())
    };
    let allows_blanks = 2 * rows.iter().filter(has_separators).count() <= rows.len();
    let mut best = (None, 0.0);
    let by_byte = [Delimiter::SEMICOLON, Delimiter::TAB, Delimiter::Byte(b'|'), Delimiter::COMMA];
    for delimiter in by_byte.into_iter().chain(allows_blanks.then_some(Delimiter::Blanks)) {
        // Blanks also find the numbers inside names, such as "run 12".
        let margin = if delimiter == Delimiter::Blanks && best.1 > 0.5 { 0.25 } else { 0.0 };
        let share = share(delimiter);
        if share > best.1 + margin {
            best = (Some(delimiter), share);
        }
    }
    best.0
}

/// Which columns of the usual row hold numbers.
struct Columns {
    delimiter: Delimiter,
    numeric: Vec<bool>,
    /// The first column that is not blank throughout.
    first: usize,
}

impl Columns {
    fn of(rows: &[&Line], delimiter: Delimiter) -> Option<Self> {
        let cells = |line: &&Line| delimiter.split(&line.text).map(Cell::parse).collect();
        let numbers = |row: &[Cell]| row.iter().filter(|cell| cell.is_number()).count();
        let mut rows: Vec<Vec<Cell>> = rows.iter().map(cells).collect();
        rows.retain(|row| numbers(row) > 0);
        let mut numbers_by_width = BTreeMap::new();
        for row in &rows {
            *numbers_by_width.entry(row.len()).or_insert(0) += numbers(row);
        }
        let (width, _) = numbers_by_width.into_iter().max_by_key(|&(_, numbers)| numbers)?;
        rows.retain(|row| row.len() == width);
        let count = |column: usize, holds: fn(Cell) -> bool| {
            rows.iter().filter(|row| holds(row[column])).count()
        };
        let is_numeric =
            |column| count(column, Cell::is_number) >= count(column, |c| c == Cell::Text).max(1);
        let first = (0..width).find(|&column| count(column, |cell| cell != Cell::Blank) > 0)?;
        Some(Self { delimiter, numeric: (0..width).map(is_numeric).collect(), first })
    }

    /// Blanks hide which cells a short row lacks, so with them a row needs every cell.
    fn least_width(&self) -> usize {
        let is_needed = |&numeric: &bool| numeric || self.delimiter == Delimiter::Blanks;
        self.numeric.iter().rposition(is_needed).map_or(0, |last| last + 1)
    }

    /// How many numeric columns of `line` hold a value, and how many hold text.
    fn values_and_text(&self, line: &Line) -> (usize, usize) {
        let cells = self.delimiter.split(&line.text).zip(&self.numeric);
        cells.filter(|(_, numeric)| **numeric).fold((0, 0), |(values, text), (cell, _)| {
            match Cell::parse(cell) {
                Cell::Number(..) | Cell::Failed => (values + 1, text),
                Cell::Text => (values, text + 1),
                Cell::Blank => (values, text),
            }
        })
    }

    /// The first sound row, or the faulty rows just above it: these must be reported, not taken
    /// for a title.
    fn first_row(&self, lines: &[Line]) -> Option<usize> {
        let least_width = self.least_width();
        let is_full = |line: &Line| match self.delimiter.split(&line.text).count() {
            count if self.delimiter == Delimiter::Blanks => count == least_width,
            count => count >= least_width,
        };
        let rows = || lines.iter().enumerate().filter(|(_, line)| line.comment().is_none());
        let is_sound = |line| matches!(self.values_and_text(line), (1.., 0)) && is_full(line);
        let is_faulty = |line| match self.values_and_text(line) {
            (0, _) => false,
            (values, text) => text == 0 || (values >= text && is_full(line)),
        };
        let sound = rows().find(|(_, line)| is_sound(line));
        let (sound, _) = sound.or_else(|| rows().find(|(_, line)| is_faulty(line)))?;
        let above = rows().rev().skip_while(|(index, _)| *index >= sound);
        Some(above.take_while(|(_, line)| is_faulty(line)).last().map_or(sound, |(index, _)| index))
    }

    /// Whether `line` is a header such as `,0,1,2` or `run,0.1,0.2`.
    fn has_numbers_as_names(&self, line: &Line) -> bool {
        let mut cells = self.delimiter.split(&line.text).skip(self.first).peekable();
        match cells.next() {
            Some("") => {
                cells.peek().is_some() && cells.enumerate().all(|(at, cell)| cell == at.to_string())
            }
            Some(corner) => Cell::parse(corner) == Cell::Text && is_run_heading(corner),
            None => false,
        }
    }

    /// The names in `line`, if it has one for each numeric column but an index.
    fn names(&self, line: &Line) -> Option<Vec<String>> {
        let width = self.numeric.len();
        let text = line.comment().unwrap_or(&line.text);
        let is_comment = line.comment().is_some();
        let cells = |delimiter: Delimiter| delimiter.split(text).map(name).collect::<Vec<_>>();
        let mut ways = Vec::new();
        if self.delimiter != Delimiter::Blanks {
            ways.push(cells(self.delimiter));
        }
        if self.delimiter == Delimiter::Blanks || is_comment {
            ways.push(cells(Delimiter::COMMA));
        }
        if self.delimiter == Delimiter::Blanks || (is_comment && self.delimiter == Delimiter::TAB) {
            let mut words = words(text);
            let introductions = "parameter parameters columns variables names inputs fields";
            if words.len() == width + 1 && is_one_of(&words[0], introductions) {
                words.remove(0);
            }
            ways.push(words);
            let spaced = text.split('\t').flat_map(|text| text.split("  "));
            ways.push(spaced.map(name).filter(|name| !name.is_empty()).collect());
        } else if is_comment {
            // NumPy's `savetxt` leaves the header as it was typed.
            ways.push(words(text));
        }
        ways.into_iter().find_map(|mut names| {
            while names.last().is_some_and(String::is_empty) {
                names.pop();
            }
            // R leaves out the cell above its quoted row names.
            if names.len() + 1 == width && !is_comment && text.starts_with('"') {
                names.insert(0, String::new());
            }
            let is_named = |column: usize| names.get(column).is_some_and(|name| !name.is_empty());
            let covers = (self.first + 1..width).all(|at| !self.numeric[at] || is_named(at));
            let is_exact = self.delimiter == Delimiter::Blanks || is_comment;
            let fits = if is_exact { names.len() == width } else { names.len() > self.first };
            let is_prose = |name: &String| name.contains(": ") || name.ends_with([':', '=']);
            let is_data = || names.iter().skip(1).any(|name| Cell::parse(name).is_number());
            let is_remark = is_comment && (names.iter().any(is_prose) || is_data());
            (covers && fits && !is_remark).then_some(names)
        })
    }
}

/// A header's cell as a name. An apostrophe before a formula's sign only keeps it text.
fn name(cell: &str) -> String {
    let guarded = cell.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@']));
    let name = guarded.unwrap_or(cell).replace("\"\"", "\"");
    name.replace(|c: char| c.is_control() || c == '\u{a0}', " ").trim().to_owned()
}

/// The words of `text`, each with the bracketed unit that follows it.
fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut in_unit = false;
    for word in Delimiter::Blanks.split(text) {
        in_unit |= word.starts_with(['[', '(']);
        match words.last_mut() {
            Some(last) if in_unit => *last += &format!(" {word}"),
            _ => words.push(name(word)),
        }
        in_unit &= !word.contains([']', ')']);
    }
    words
}

/// Whether a header row is one of units, or a rule under the names.
fn are_units(names: &[String]) -> bool {
    const UNITS: &str = "m mm cm um µm km s ms min kg g K C °C degC Pa kPa MPa GPa bar N kN W kW \
        J V Hz rpm deg ° rad % 1";
    let is_marked = |name: &str| {
        name.starts_with(['[', '('])
            || name.contains(['/', '^'])
            || name.bytes().all(|byte| byte == b'-' || byte == b'=')
    };
    let is_unit = |name: &&String| is_marked(name) || UNITS.split(' ').any(|unit| unit == *name);
    2 * names.iter().filter(is_unit).count() > names.len()
}
