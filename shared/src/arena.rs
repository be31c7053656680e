//! Aligned records that are used in place.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::word::word;

/// The bits of the value at a missing point: the quiet NaN that every processor keeps as it is.
///
/// The layer that writes missing points has it as its shared offset.
pub const MISSING: u32 = 0x7FC0_0000;

/// A run of records in the arena.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// The position of the first, in words.
    #[serde(deserialize_with = "word")]
    pub at: u32,
    /// The number of records.
    #[serde(deserialize_with = "word")]
    pub count: u32,
}

/// The 32-bit words that hold a model's weights.
#[derive(Clone, Copy, Debug)]
pub struct Arena<'b>(pub &'b [u32]);

impl<'b> Arena<'b> {
    /// The records of a span; `None` if it leaves the arena.
    #[inline(always)]
    pub fn records<T: Pod>(self, span: Span) -> Option<&'b [T]> {
        let words = (span.count as usize).checked_mul(size_of::<T>() / 4)?;
        bytemuck::try_cast_slice(self.0.get(span.at as usize..)?.get(..words)?).ok()
    }
}

/// Writes T₁(v) … T_degree(v) for `v = offset + gain · ln(1 + max(floor, slope · (x − origin)))`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Warp {
    /// The register of `x`.
    pub source: u16,
    /// The number of registers written.
    pub degree: u16,
    /// `[origin, slope, floor, gain, offset]`.
    pub constants: [f32; 5],
}

/// The two registers to multiply.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Product(pub [u16; 2]);

/// Points that share a small basis. Two layers lead from the registers to them.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tile {
    /// The point that target 0 of `decode` stands for.
    pub first_point: u32,
    /// The arena position of the layer that maps registers to the tile's coordinates.
    pub mix: u32,
    /// The arena position of the layer that maps those to points.
    pub decode: u32,
    /// The register of the first coordinate.
    pub coordinates: u16,
    /// The points' [`Activation`](crate::layer::Activation), as its code.
    pub activation: u16,
}

/// `1 − ‖L⁻¹ k‖²` with `kᵢ = exp(−Σⱼ (sⱼ (xⱼ − xᵢⱼ))²)`. Each f64 is two words, the low one first.
#[derive(Clone, Copy, Debug)]
pub struct ExactVariance<'b> {
    /// `s`.
    pub scales: &'b [[u32; 2]],
    /// For each run i: `xᵢ`, then row i of `L` up to its diagonal, which is stored inverted.
    pub rows: &'b [[u32; 2]],
}

impl<'b> ExactVariance<'b> {
    /// Views the record at `at`.
    pub fn view(arena: Arena<'b>, at: u32, runs: u32, inputs: u32) -> Option<Self> {
        let triangle = runs.checked_mul(runs.checked_add(1)?)? / 2;
        let count = inputs.checked_mul(runs + 1)?.checked_add(triangle)?;
        let (scales, rows) =
            arena.records(Span { at, count })?.split_at_checked(inputs as usize)?;
        Some(Self { scales, rows })
    }
}
