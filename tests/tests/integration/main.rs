//! Tests of nirom as a whole, in one program so that they link once.

mod blobs;
mod boards;
mod c_export;
mod categories;
mod claims;
mod graph;
mod hard_studies;
mod link;
mod missing;
mod networks;
mod outside;
mod pinned;
mod runtime;
mod sections;
mod studies;
mod training;
