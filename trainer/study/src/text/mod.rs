//! Tables of numbers in text, as spreadsheets, solvers and scripts save them.
//!
//! The first lines decide the [`layout`]; the rest stream through into a spool.

mod body;
mod cells;
mod columns;
mod header;
mod layout;
mod lines;
mod number;

use std::io::{self, Read};

pub use body::{Parsed, Spelling};
pub use cells::Delimiter;

use body::Body;
use layout::Layout;
use lines::Lines;

/// How the error for text with no table in it starts.
pub const NO_NUMBERS: &str = "it holds no rows of numbers";

/// Reads a table. With no `delimiter`, the text shows which it uses.
pub fn parse(
    reader: impl Read,
    delimiter: Option<Delimiter>,
    spelling: Spelling,
) -> io::Result<Parsed> {
    let mut lines = Lines::new(reader);
    let sample = lines.sample()?;
    let layout = Layout::of(&sample, delimiter)?;
    let mut body = Body::new(&layout, spelling);
    for line in &sample[layout.first_row..] {
        body.push(line)?;
    }
    let mut line = lines::Line::default();
    while lines.read(&mut line)? {
        body.push(&line)?;
    }
    body.finish()
}
