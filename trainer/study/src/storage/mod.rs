//! Numbers that stay on disk until a rectangle of them is asked for.
//!
//! Every format ends up as [`Numbers`]: in place where the file holds them raw, and otherwise
//! decoded once into a [`Spool`].

mod bytes;
mod matrix;
mod numbers;
mod packing;
mod spool;

pub use bytes::{Bytes, Reader};
pub use matrix::{ByPoint, ByRun};
pub use numbers::{Kind, Numbers, Scalar};
pub use packing::Packing;
pub use spool::Spool;

/// A hash of stored bytes, which is several times faster than decoding them.
pub type Digest = xxhash_rust::xxh3::Xxh3Default;
