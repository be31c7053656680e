//! Tests of nirom as a whole, in one program so that they link once.

mod blobs;
mod boards;
mod c_export;
mod link;
mod runtime;
