//! Telling a header from a title, a comment or a row of units.

use super::{cells::Delimiter, columns::Columns, lines::Line, number::Cell};
use crate::{
    names::{is_one_of, needs_apostrophe},
    table::is_run_heading,
};

/// Words that may come before the names in a header.
const INTRODUCTIONS: &str = "parameter parameters columns variables names inputs fields header";

/// Words that show a line to be a sentence, even if it has a word for each column.
const PROSE: &str = "the of by for from with and my this is are data generated created exported \
    written saved version design table results inputs outputs parameters study runs comment";

impl Columns {
    /// Whether `line` is a header such as `,0,1,2` or `run,0.1,0.2`.
    pub fn has_numbers_as_names(&self, line: &Line) -> bool {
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
    pub fn names(&self, line: &Line) -> Option<Vec<String>> {
        let width = self.numeric.len();
        let text = introduced(line).or(line.comment()).unwrap_or(&line.text);
        // Fluent writes its names as a list in brackets: ("Time Step" "lift").
        let listed = text.trim().strip_prefix('(').and_then(|list| list.strip_suffix(')'));
        let text = listed.filter(|list| list.starts_with('"')).unwrap_or(text);
        let is_comment = line.comment().is_some();
        let cells = |delimiter: Delimiter| delimiter.split(text).map(name).collect::<Vec<_>>();
        let mut ways = Vec::new();
        if self.delimiter != Delimiter::Blanks {
            ways.push(cells(self.delimiter));
        }
        // Commas after an `@` separate settings.
        let has_commas = text.split(" @ ").next().is_some_and(|start| start.contains(','));
        if (self.delimiter == Delimiter::Blanks || is_comment) && has_commas {
            ways.push(cells(Delimiter::COMMA));
        }
        if self.delimiter == Delimiter::Blanks || (is_comment && self.delimiter == Delimiter::TAB) {
            let mut words = words(text);

            if words.len() == width + 1 && is_one_of(&words[0], INTRODUCTIONS) {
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
            let is_label = |name: &String| {
                (name.contains(": ") && !name.contains(" @ ")) || name.ends_with([':', '='])
            };
            let rest = || names.iter().skip(1);
            let counts = width > 2 && rest().enumerate().all(|(at, name)| *name == at.to_string());
            let is_data = || !counts && rest().any(|name| Cell::parse(name).is_number());
            let is_sentence =
                || 2 * names.iter().filter(|name| is_one_of(name, PROSE)).count() > width;
            let is_remark = (is_exact && is_sentence())
                || (is_comment && (names.iter().any(is_label) || is_data()));
            (covers && fits && !is_remark).then_some(names)
        })
    }
}

/// A header's cell as a name. An apostrophe that only keeps it text is dropped.
pub fn name(cell: &str) -> String {
    let guarded = cell.strip_prefix('\'').filter(|rest| needs_apostrophe(rest));
    let name = guarded.unwrap_or(cell).replace("\"\"", "\"");
    name.replace(|c: char| c.is_control() || c == '\u{a0}', " ").trim().to_owned()
}

/// What follows `VARIABLES =` or `columns:` in `line`.
pub fn introduced(line: &Line) -> Option<&str> {
    let (word, names) = line.comment().unwrap_or(&line.text).split_once([':', '='])?;
    is_one_of(word, INTRODUCTIONS).then_some(names)
}

/// The words of `text`, each with the bracketed unit and the `@ t=0, p=2` that follow it.
pub fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut in_unit = false;
    for word in Delimiter::Blanks.split(&text.replace('\u{a0}', " ")) {
        in_unit |= word.starts_with(['[', '(']);
        let awaits_setting = |last: &str| last.contains(" @") && last.ends_with(['@', ',', ':']);
        match words.last_mut() {
            Some(last) if in_unit || word == "@" || awaits_setting(last) => {
                *last += &format!(" {word}");
            }
            _ => words.push(name(word)),
        }
        in_unit &= !word.contains([']', ')']);
    }
    words
}

/// Whether a header row is one of units, or a rule under the names.
pub fn are_units(names: &[String]) -> bool {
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
