//! Numbers as people and programs spell them.

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// A finite number.
    Number(f64, Mark),
    Blank,
    /// A failed result: `NaN`, `inf`, `#DIV/0!`, `******`.
    Failed,
    Text,
}

/// What a number's spelling says about its file's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Digits alone.
    Whole,
    /// An exponent and no mark.
    Neither,
    Point,
    Comma,
    /// `1.234`, read as a fraction, though the point may separate thousands.
    PointOrThousands,
    /// `1,234`, read as a fraction, though the comma may separate thousands.
    CommaOrThousands,
}

impl Cell {
    pub fn parse(text: &str) -> Self {
        match fast_float2::parse(text) {
            Ok(value) => Self::plain(value, text),
            Err(_) if text.is_empty() => Self::Blank,
            Err(_) if is_failure(text) => Self::Failed,
            Err(_) => respelled(text).map_or(Self::Text, |(value, mark)| Self::Number(value, mark)),
        }
    }

    /// The cell whose `text` is `value` in Rust's own spelling.
    #[inline]
    pub fn plain(value: f64, text: &str) -> Self {
        if value.is_finite() { Self::Number(value, mark_of(text)) } else { Self::Failed }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(..))
    }
}

/// The mark of a number in Rust's own spelling.
#[inline]
fn mark_of(text: &str) -> Mark {
    match text.bytes().position(|byte| matches!(byte, b'.' | b'e' | b'E')) {
        None => Mark::Whole,
        Some(at) if text.as_bytes()[at] != b'.' => Mark::Neither,
        Some(at) if text.len() == at + 4 && is_grouped(text, '.') => Mark::PointOrThousands,
        Some(_) => Mark::Point,
    }
}

/// Whether `text` is a whole number with `separator` between its thousands.
fn is_grouped(text: &str, separator: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = text.trim_start_matches(['+', '-']).split(separator);
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && is_digits(first)
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// Reads decimal commas, separated thousands, Fortran's exponents and typographic minus signs.
fn respelled(text: &str) -> Option<(f64, Mark)> {
    /// Longer than any 64-bit float written out, unlike a wide row under the wrong delimiter.
    const MAX_BYTES: usize = 1 << 10;
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    let text = text.split_once(" #").map_or(text, |(number, _)| number.trim_end());
    if text.len() + 4 > MAX_BYTES
        || !text.starts_with(|c: char| c.is_ascii_digit() || "+-.,\u{2212}".contains(c))
    {
        return None;
    }
    let mut text: String = text
        .chars()
        .map(|c| match c {
            'D' | 'd' => 'e',
            '\u{2212}' => '-',
            '\u{a0}' | '\u{202f}' | '\u{2009}' | '\u{2019}' => '\'',
            other => other,
        })
        .collect();
    // Fortran drops the letter to fit an exponent of three digits: 1.5-101.
    if let [.., b'0'..=b'9', b'+' | b'-', b'1'..=b'3', b'0'..=b'9', b'0'..=b'9'] = text.as_bytes()
        && text.contains('.')
    {
        text.insert(text.len() - 4, 'e');
    }
    let mut grouping = None;
    for (separator, others) in [('\'', ".,"), ('.', ","), (',', ".")] {
        let whole = text.find(|c| others.contains(c)).unwrap_or(text.len());
        let separators = text[..whole].matches(separator).count();
        let is_certain = separators > 1 || whole < text.len() || separator == '\'';
        if separators > 0 && is_certain && is_grouped(&text[..whole], separator) {
            text = text[..whole].replace(separator, "") + &text[whole..];
            grouping = Some(separator);
            break;
        }
    }
    let has_comma = text.contains(',');
    let text = text.replace(',', ".");
    let value = text.parse().ok().filter(|value: &f64| value.is_finite())?;
    let mark = match (grouping, has_comma, mark_of(&text)) {
        (Some('.'), ..) | (Some(_), true, _) => Mark::Comma,
        (Some(','), ..) | (Some(_), _, Mark::PointOrThousands) => Mark::Point,
        (_, true, Mark::PointOrThousands) => Mark::CommaOrThousands,
        (_, true, _) => Mark::Comma,
        (_, false, mark) => mark,
    };
    Some((value, mark))
}

/// Whether `text` starts with one of Excel's error values, which are not comments.
pub fn is_spreadsheet_error(text: &str) -> bool {
    const ERRORS: [&str; 7] = ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"];
    ERRORS.iter().any(|error| text.starts_with(error))
}

fn is_failure(text: &str) -> bool {
    const WORDS: [&str; 9] =
        ["na", "n/a", "null", "none", "nan(ind)", "-nan(ind)", "failed", "diverged", "crashed"];
    WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
        || is_spreadsheet_error(text)
        || text.trim_start_matches('-').starts_with("1.#")
        || text.bytes().all(|byte| byte == b'*')
}

/// Whether `text` is a number with something attached, such as `5 mm`, `12%` or `(3.5)`, as
/// opposed to a name, a date or a file.
pub fn is_quantity(text: &str) -> bool {
    let text = text.trim_start_matches(['(', '$', '€', '£', '~', '<', '>', '\'', ' ']);
    let end = text.find(|c: char| !c.is_ascii_digit() && !"+-.,eE".contains(c));
    let (number, unit) = text.split_at(end.unwrap_or(text.len()));
    let is_unit = !number.ends_with('.') && !unit.starts_with([':', '/', '_', '\\']);
    let number = number.trim_end_matches(['-', 'e', 'E']);
    (is_unit && Cell::parse(number).is_number())
        || text.starts_with(|c: char| c.is_numeric() && !c.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::{Mark::*, *};

    #[test]
    fn reads_each_spelling() {
        for (text, value, mark) in [
            ("12", 12.0, Whole),
            ("-.5", -0.5, Point),
            ("1e3", 1e3, Neither),
            ("0.125", 0.125, Point),
            ("1.125", 1.125, PointOrThousands),
            ("1.5D+02", 150.0, Point),
            ("1.5-101", 1.5e-101, Point),
            ("\u{2212}2,5", -2.5, Comma),
            ("1,5E-03", 1.5e-3, Comma),
            ("1,125", 1.125, CommaOrThousands),
            ("1.234,567", 1234.567, Comma),
            ("1,234.5", 1234.5, Point),
            ("1,234,567", 1234567.0, Point),
            ("1\u{a0}234,5", 1234.5, Comma),
            ("1'234.5", 1234.5, Point),
            ("2.5 # checked", 2.5, Point),
        ] {
            assert_eq!(Cell::parse(text), Cell::Number(value, mark), "{text}");
        }
    }

    #[test]
    fn tells_failures_from_text() {
        for text in ["nan", "-inf", "1e999", "#DIV/0!", "N/A", "-1.#IND", "*****"] {
            assert_eq!(Cell::parse(text), Cell::Failed, "{text}");
        }
        for text in ["1.2.3", "12,34.5", "2024-101", "2024-01-02", "1 2", "d5", "-", "5 mm"] {
            assert_eq!(Cell::parse(text), Cell::Text, "{text}");
        }
    }

    #[test]
    fn tells_quantities_from_names() {
        assert!(["5 mm", "12%", "(3.5)", "$4", "2.5-"].into_iter().all(is_quantity));
        assert!(!["case1", "001.vtu", "2024-01-02", "1/2/24", "3_a"].into_iter().any(is_quantity));
    }
}
