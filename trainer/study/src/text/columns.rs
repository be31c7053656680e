//! The shape of a table's usual row: its delimiter, and which columns hold numbers.

use std::collections::BTreeMap;

use super::{
    cells::Delimiter,
    lines::Line,
    number::{Cell, is_quantity},
};

/// The delimiter that puts the most digits into numbers; of equals, the least common in text.
pub fn delimiter_of(rows: &[&Line]) -> Option<Delimiter> {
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
    // Blanks would find the numbers in "5 mm,3 K" and "1,5 mm", and misplace them.
    let has_separators = |line: &&&Line| {
        let cells: Vec<&str> = Delimiter::Blanks.split(&line.text).take(CELLS).collect();
        let is_word = |cell: &str| Cell::parse(cell) == Cell::Text;
        cells.iter().any(|cell| cell.contains([',', ';', '|']) && is_word(cell))
            || cells
                .windows(2)
                .any(|pair| pair[0].contains(',') && is_word(pair[1]) && !pair[1].contains('.'))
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
pub struct Columns {
    pub delimiter: Delimiter,
    pub numeric: Vec<bool>,
    /// The first column that is not blank throughout.
    pub first: usize,
}

impl Columns {
    pub fn of(rows: &[&Line], delimiter: Delimiter) -> Option<Self> {
        let cells = |line: &&Line| delimiter.split(&line.text).map(Cell::parse).collect();
        let numbers = |row: &[Cell]| row.iter().filter(|cell| cell.is_number()).count();
        let mut rows: Vec<Vec<Cell>> = rows.iter().map(cells).collect();
        rows.retain(|row| numbers(row) > 0);
        let mut numbers_by_width = BTreeMap::new();
        for row in &rows {
            *numbers_by_width.entry(row.len()).or_insert(0) += numbers(row);
        }
        let last_width = rows.last()?.len();
        let usual = numbers_by_width
            .into_iter()
            .max_by_key(|&(width, numbers)| (numbers, width == last_width));
        let (width, _) = usual?;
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
    pub fn least_width(&self) -> usize {
        let is_needed = |&numeric: &bool| numeric || self.delimiter == Delimiter::Blanks;
        self.numeric.iter().rposition(is_needed).map_or(0, |last| last + 1)
    }

    /// The cells of `line` that lie in numeric columns.
    fn numeric_cells<'a>(&'a self, line: &'a Line) -> impl Iterator<Item = &'a str> {
        let cells = self.delimiter.split(&line.text).zip(&self.numeric);
        cells.filter_map(|(cell, numeric)| numeric.then_some(cell))
    }

    /// The first sound row, or the faulty rows just above it: these must be reported, not taken
    /// for a title.
    pub fn first_row(&self, lines: &[Line]) -> Option<usize> {
        let least_width = self.least_width();
        let is_full = |line: &Line| match self.delimiter.split(&line.text).count() {
            count if self.delimiter == Delimiter::Blanks => count == least_width,
            count => count >= least_width,
        };
        let rows = || lines.iter().enumerate().filter(|(_, line)| line.comment().is_none());
        let is_clean = |line| {
            self.numeric_cells(line).all(|cell| Cell::parse(cell) != Cell::Text)
                && self.numeric_cells(line).any(|cell| !cell.is_empty())
        };
        let is_sound = |line| is_clean(line) && is_full(line);
        let is_mostly_values = |line| {
            let vote = |cell| match Cell::parse(cell) {
                Cell::Number(..) => (1, 0),
                // 100Hz and 0.5s are common headings.
                Cell::Text if is_quantity(cell) && !cell.ends_with(char::is_alphabetic) => (1, 0),
                Cell::Text => (0, 1),
                Cell::Blank | Cell::Failed => (0, 0),
            };
            let votes = self.numeric_cells(line).map(vote);
            let (values, text) = votes.fold((0, 0), |sum, vote| (sum.0 + vote.0, sum.1 + vote.1));
            values >= text.max(1)
        };
        let is_faulty = |line| is_clean(line) || (is_full(line) && is_mostly_values(line));
        let sound = rows().find(|(_, line)| is_sound(line));
        let (sound, _) = sound.or_else(|| rows().find(|(_, line)| is_faulty(line)))?;
        let above = rows().rev().skip_while(|(index, _)| *index >= sound);
        Some(above.take_while(|(_, line)| is_faulty(line)).last().map_or(sound, |(index, _)| index))
    }
}
