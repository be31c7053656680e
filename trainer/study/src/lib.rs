//! Simulation studies: runs that map a few inputs to a large field.

mod source;
mod study;

pub use source::{FieldSource, Selection};
pub use study::{Field, Study, StudyError};
