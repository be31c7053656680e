//! What the bytes of a nirom blob mean.
//!
//! ```text
//! header | postcard payload | list of sections | padding | arena of 32-bit words | CRC-32
//! ```
//!
//! The [`Header`] has a fixed width, so that `const` code can read a model's [`Shape`]. The
//! [`Payload`] describes the model, and each [`Section`] adds an optional part. Weights lie in the
//! [`Arena`], to be used in place. A blob of version 1 has no list of sections.
#![cfg_attr(not(test), no_std)]

#[cfg(target_endian = "big")]
compile_error!("nirom blobs are little-endian and are read in place");

mod arena;
mod blob;
mod category;
mod header;
pub mod layer;
mod list;
mod schema;
mod sections;
mod word;

pub use arena::{Arena, ExactVariance, MISSING, Product, Span, Tile, Warp};
pub use blob::{Blob, checksum};
pub use category::category_code;
pub use header::{FIRST_VERSION, FORMAT_VERSION, Header, LoadError, MAGIC, Shape};
pub use list::List;
pub use schema::{Field, Input, KernelShape, MAX_AXES, Notes, Payload, Program, Stage};
pub use sections::{Categories, Claim, Limit, Section, Sections, SupportSpans, WorstRun};

/// This crate's `src` folder.
#[cfg(feature = "source")]
#[doc(hidden)]
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
