//! The room that integer arithmetic leaves for values that planning did not see.
//!
//! More room costs bits. With too little, a column saturates or a sum wraps.

/// A feature's or coordinate's peak, over its largest size on the design.
pub const PEAK: f64 = 1.3;
/// The same for a neuron, which keeps growing where the design does not reach, as in the corners.
pub const NEURON_PEAK: f64 = 2.0;

/// The share of its type's range that a column's weights are planned to use.
pub const WEIGHT: f64 = 0.97;
/// The same for wide columns where each row has its own scale, so that the narrow ones set it.
pub const WIDE_WEIGHT: f64 = 0.4;

/// The largest integer sum of a row, with every column at its peak at once.
pub const SUM_LIMIT: f64 = 0.9 * i32::MAX as f64;

/// A row's scale is raised by this, since [tagging](crate::graph::tagged) takes up to 2⁻⁷ off it.
pub const TAGGED_SCALE: f32 = 1.008;

/// The integer exponential wraps near ±127. So it is used only where `|offset| + EXPONENT · reach`
/// is under `EXPONENT_LIMIT`, for the reach `Σ |weight| · peak` of every row.
pub const EXPONENT: f64 = 2.0;
pub const EXPONENT_LIMIT: f64 = 120.0;
