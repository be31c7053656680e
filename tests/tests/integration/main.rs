//! Tests of nirom as a whole, in one program so that they link once.

mod blobs;
mod boards;
mod c_export;
mod graph;
mod hard_studies;
mod link;
mod networks;
mod pinned;
mod runtime;
mod studies;
mod training;
