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
mod rows;

use std::io;

pub use body::Parsed;
pub use cells::Delimiter;

use crate::storage::Bytes;
use layout::Layout;
use lines::Lines;

/// How the error for text with no table in it starts.
pub const NO_NUMBERS: &str = "it holds no rows of numbers";

/// Reads a table. With no `delimiter`, the text shows which it uses.
pub fn parse(bytes: &Bytes, delimiter: Option<Delimiter>) -> io::Result<Parsed> {
    Parsed::read(bytes, Layout::of(&Lines::new(bytes).sample()?, delimiter)?)
}
