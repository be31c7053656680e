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
pub use header::name;
pub use number::{Cell, is_quantity};

use crate::storage::Bytes;
use layout::Layout;
use lines::Lines;

/// The error for text with no table in it, and what the text holds instead.
#[derive(Debug, thiserror::Error)]
#[error("it holds no rows of numbers{0}")]
pub struct NoNumbers(String);

fn no_numbers(instead: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, NoNumbers(instead))
}

/// Reads a table. With no `delimiter`, the text shows which it uses.
pub fn parse(bytes: &Bytes, delimiter: Option<Delimiter>) -> io::Result<Parsed> {
    Parsed::read(bytes, Layout::of(&Lines::new(bytes).sample()?, delimiter)?)
}
