//! Writing results.

mod openfoam;
mod output;
mod rows;
mod vtu;

pub use openfoam::FoamWriter;
pub use output::{OutputFile, same_file, write_file};
pub use rows::{Float, RowWriter, write_table, write_table_with_categories};
pub use vtu::VtuWriter;
