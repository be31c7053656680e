//! The largest study that is accepted.

/// The most runs to train on.
pub const MAX_RUNS: usize = 20_000;
/// The most runs to verify against.
pub const MAX_REFERENCE_RUNS: usize = 1_000_000;
/// The most inputs of a run.
pub const MAX_INPUTS: usize = 128;
/// The most values in a run, over all its fields.
pub const MAX_POINTS: usize = 100_000_000;
/// The most named fields in a run.
pub const MAX_FIELDS: usize = 16;
/// The most time steps in a file.
pub(crate) const MAX_STEPS: usize = 10_000_000;
/// The most categories of one input.
pub const MAX_CATEGORIES: usize = 256;
/// The most missing values that are filled in.
pub const MAX_FILLED: usize = 50_000_000;
/// The most files in a step, processors in an OpenFOAM case, or grids in an XDMF file.
pub(crate) const MAX_PARTS: usize = 1_000_000;
/// The most datasets and groups in an HDF5 file, or fields on patches in an OpenFOAM case.
pub(crate) const MAX_ARRAYS: usize = 1_000_000;
/// The most levels of groups, XML elements, collections or listed files.
pub(crate) const MAX_NESTING: usize = 64;
/// The most links or references on the way to an object, as in the HDF5 library.
pub(crate) const MAX_LINKS: usize = 16;
/// The most bytes in a NetCDF header.
pub(crate) const MAX_HEADER_BYTES: u64 = 1 << 26;
/// The most values that a variable may mark as missing.
pub(crate) const MAX_MISSING_MARKS: usize = 64;
/// The most values in a virtual dataset.
pub(crate) const MAX_VIRTUAL_VALUES: usize = MAX_POINTS.saturating_mul(MAX_RUNS);

/// The most values that are read at once where a matrix is scanned or copied.
pub(crate) const BATCH_VALUES: usize = 1 << 20;
/// The same for the rows of a table.
pub(crate) const BATCH_ROWS: usize = 1 << 12;

/// Deflate cannot shrink data by more than this factor.
pub(crate) const MAX_DEFLATE_RATIO: u64 = 1032;

/// Fails if there are more than `limit` of `things`.
pub(crate) fn check(count: usize, limit: usize, things: &str) -> std::io::Result<()> {
    crate::error::require!(count <= limit, "it has {count} {things}; the limit is {limit}");
    Ok(())
}
