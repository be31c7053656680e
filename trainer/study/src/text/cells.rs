//! Splitting a line into cells.

use super::number::is_spreadsheet_error;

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
    pub fn split(self, line: &str) -> impl Iterator<Item = &str> {
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let text = self.trim_start(rest?);
            if self == Self::Blanks && (text.is_empty() || is_comment(text)) {
                return None;
            }
            let quotes = quoted_len(text);
            let after_quotes = &text.as_bytes()[quotes..];
            let end = match self {
                Self::Byte(byte) => after_quotes.iter().position(|&other| other == byte),
                Self::Blanks => after_quotes.iter().position(|byte| matches!(byte, b' ' | b'\t')),
            };
            let end = end.map_or(text.len(), |end| quotes + end);
            rest = text.get(end + 1..);
            let cell = text[..end].trim();
            Some(if quotes == cell.len() && quotes > 0 { cell[1..quotes - 1].trim() } else { cell })
        })
    }

    fn trim_start(self, text: &str) -> &str {
        let is_blank = |byte: &u8| *byte == b' ' || (*byte == b'\t' && self != Self::TAB);
        &text[text.bytes().take_while(is_blank).count()..]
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
