//! Numbered lines of text, whatever ends them.

use std::io::{self, BufRead, BufReader};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::number::is_spreadsheet_error;
use crate::{
    error::{invalid, require},
    storage::{Bytes, Reader},
};

/// A line that is not blank. It spans several if a quoted cell does.
#[derive(Clone, Default)]
pub struct Line {
    /// Counted from 1, as an editor shows it.
    pub number: usize,
    pub text: String,
}

impl Line {
    /// A quick sign that the line is neither blank nor a row of bare delimiters or totals.
    pub fn starts_with_number(&self) -> bool {
        matches!(self.text.as_bytes(), [b'0'..=b'9' | b'-', ..])
    }

    /// What follows `#` or `%`, if the line is a comment.
    pub fn comment(&self) -> Option<&str> {
        let text = self.text.trim_start_matches(' ');
        (text.starts_with(['#', '%']) && !is_spreadsheet_error(text))
            .then(|| text.trim_start_matches(['#', '%']))
    }

    /// The name in a `[Section]` line of a CFX export.
    pub fn section(&self) -> Option<&str> {
        let name = self.text.strip_prefix('[')?.trim_end_matches([' ', '\t', ',', ';']);
        name.strip_suffix(']').filter(|name| name.chars().all(|c| c.is_alphabetic() || c == ' '))
    }
}

pub struct Lines {
    reader: BufReader<DecodeReaderBytes<BufReader<Reader>, Vec<u8>>>,
    count: usize,
    after_return: bool,
}

impl Lines {
    pub fn new(bytes: &Bytes) -> Self {
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(bytes.reader());
        Self { reader: BufReader::new(decoded), count: 0, after_return: false }
    }

    /// Enough lines from the start to get past a preamble and see several rows.
    pub fn sample(&mut self) -> io::Result<Vec<Line>> {
        let (mut sample, mut line) = (Vec::new(), Line::default());
        let (mut rows, mut bytes) = (0, 0);
        while rows < 256 && (rows < 4 || bytes < 1 << 17) && self.read(&mut line)? {
            if line.comment().is_none() {
                rows += 1;
                bytes += line.text.len();
            }
            sample.push(std::mem::take(&mut line));
        }
        Ok(sample)
    }

    /// Reads the next line into `line`; false at the end.
    pub fn read(&mut self, line: &mut Line) -> io::Result<bool> {
        loop {
            line.text.clear();
            if !self.append(&mut line.text)? {
                return Ok(false);
            }
            line.number = self.count;
            if line.starts_with_number()
                || !line.text.trim_matches([' ', '\u{a0}', '\u{c}', '\u{1a}']).is_empty()
            {
                break;
            }
        }
        let mut open = line.comment().is_none() && ends_in_quotes(&line.text, false);
        while open {
            line.text.push(' ');
            let start = line.text.len();
            let closes = self.count - line.number < 1000 && self.append(&mut line.text)?;
            require!(closes, "line {} opens a quote that is never closed", line.number);
            open = ends_in_quotes(&line.text[start..], true);
        }
        Ok(true)
    }

    fn append(&mut self, text: &mut String) -> io::Result<bool> {
        let mut bytes = std::mem::take(text).into_bytes();
        let start = bytes.len();
        let mut ended = false;
        while !ended {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            if std::mem::take(&mut self.after_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            bytes.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            ended = end.is_some();
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
        }
        self.count += 1;
        *text = String::from_utf8(bytes).map_err(|error| invalid!("{error}"))?;
        Ok(ended || text.len() > start)
    }
}

/// Whether a quoted cell is open at the end of `text`. Only a quote that starts a cell opens one,
/// so the inches in `5" pipe` do not.
fn ends_in_quotes(text: &str, mut open: bool) -> bool {
    let bytes = text.as_bytes();
    let mut closed_at = None;
    for at in memchr::memchr_iter(b'"', bytes) {
        if open {
            (open, closed_at) = (false, Some(at));
        } else {
            open = at == 0 || b",;\t |".contains(&bytes[at - 1]) || closed_at == Some(at - 1);
        }
    }
    open
}
