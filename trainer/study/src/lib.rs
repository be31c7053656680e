//! Simulation studies: runs that map a few inputs to a large field, and the files that hold them.
//!
//! [`StudyFiles`] opens a [`Study`] or a [`StreamedStudy`], [`InputTable`] reads the rows to
//! predict, and [`RowWriter`] and [`OutputFile`] write results.
//! `docs/data.md` describes the formats and layouts.

mod array;
mod error;
mod formats;
mod input_table;
mod limits;
mod location;
mod mapping;
mod mesh;
mod names;
mod open;
mod origin;
mod placed;
mod reorder;
mod source;
mod storage;
mod study;
mod table;
mod text;
mod write;

pub use error::StudyError;
pub use formats::{ResultFile, guard::panic_is_caught};
pub use input_table::{InputTable, read_matrix};
pub use limits::{
    MAX_CATEGORIES, MAX_FIELDS, MAX_FILLED, MAX_INPUTS, MAX_POINTS, MAX_REFERENCE_RUNS, MAX_RUNS,
};
pub use mesh::Mesh;
pub use names::find as find_name;
pub use open::{Expected, Purpose, RunsIn, StreamedStudy, StudyFiles};
pub use origin::{RunOrigin, point_name, split_unit};
pub use placed::Placed;
pub use source::FieldSource;
pub use study::{COORDINATES, Field, RunSource, Study};
pub use write::{
    Float, FoamWriter, OutputFile, RowWriter, VtuWriter, same_file, write_file, write_table,
    write_table_with_categories,
};
