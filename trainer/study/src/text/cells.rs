//! Splitting a line into cells.
//!
//! The `csv` crate cannot do this. It has no delimiter for a run of blanks, and it opens a quote
//! only directly after a delimiter, so it splits `"1,5", "2,5"` inside the second cell.

use super::number::{Cell, is_spreadsheet_error};

/// What separates the cells of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delimiter {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
}

impl Delimiter {
    pub const COMMA: Self = Self::Byte(b',');
    pub const SEMICOLON: Self = Self::Byte(b';');
    pub const TAB: Self = Self::Byte(b'\t');

    /// The cells of `line`, without their quotes and the space around them.
    pub fn split(self, line: &str) -> Cells<'_> {
        Cells { delimiter: self, rest: Some(line) }
    }

    fn ends_cell(self, byte: u8) -> bool {
        match self {
            Self::Byte(own) => byte == own,
            Self::Blanks => matches!(byte, b' ' | b'\t'),
        }
    }

    fn trim_start(self, text: &str) -> &str {
        let is_blank = |byte: &u8| *byte == b' ' || (*byte == b'\t' && self != Self::TAB);
        &text[text.bytes().take_while(is_blank).count()..]
    }
}

/// See [`Delimiter::split`].
pub struct Cells<'a> {
    delimiter: Delimiter,
    rest: Option<&'a str>,
}

impl<'a> Cells<'a> {
    /// The next cell and what it holds. Most are plain numbers, whose parsing finds their end.
    pub fn next_parsed(&mut self) -> Option<(&'a str, Cell)> {
        let text = self.delimiter.trim_start(self.rest?);
        if let Ok((value, end)) = fast_float2::parse_partial(text)
            && text.as_bytes().get(end).is_none_or(|&byte| self.delimiter.ends_cell(byte))
        {
            self.rest = text.get(end + 1..);
            return Some((&text[..end], Cell::plain(value, &text[..end])));
        }
        self.next().map(|text| (text, Cell::parse(text)))
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.delimiter.trim_start(self.rest?);
        if self.delimiter == Delimiter::Blanks && (text.is_empty() || is_comment(text)) {
            return None;
        }
        let quotes = quoted_len(text);
        let after_quotes = &text.as_bytes()[quotes..];
        let end = match self.delimiter {
            Delimiter::Byte(byte) => memchr::memchr(byte, after_quotes),
            Delimiter::Blanks => memchr::memchr2(b' ', b'\t', after_quotes),
        };
        let end = end.map_or(text.len(), |end| quotes + end);
        self.rest = text.get(end + 1..);
        let cell = text[..end].trim();
        Some(if quotes == cell.len() && quotes > 0 { cell[1..quotes - 1].trim() } else { cell })
    }
}

fn is_comment(text: &str) -> bool {
    text.starts_with('#') && !is_spreadsheet_error(text)
}

/// The length of the quoted text that `text` starts with, in which `""` is a quote; else zero.
fn quoted_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut len = 0;
    while bytes.get(len) == Some(&b'"') {
        match memchr::memchr(b'"', &bytes[len + 1..]) {
            Some(inside) => len += inside + 2,
            None => return 0,
        }
    }
    len
}
