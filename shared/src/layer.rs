//! The one matrix layout: mixed-precision columns, stored in panels of eight rows.
//!
//! A layer is a [`LayerHeader`], a [`Scaled`] word for each column, and its panels. Column j reads
//! `xⱼ = gain · register`; an integer column rounds that to an `i16`. A row's sum is
//! `Σ w₁₆ x + Σ w₈ x` in wrapping 32-bit arithmetic, to which the `w₃₂ x` are added, last to first,
//! in partial sums of [`FLOAT_BLOCK`] terms.
//!
//! A panel of `h` rows (eight, or an even remainder) is a series of strips:
//!
//! | Strip | Words | Holds |
//! |---|---|---|
//! | targets | `h`, or `h / 2` if rows share a scale | a [`Scaled`] word, or a `u16`, per row |
//! | offsets, unless rows share a scale | `h` | an `f32` per row |
//! | each float column | `h` | an `f32` per row |
//! | each wide pair of columns | `h` | two `i16` per row |
//! | each narrow pair of columns | `h / 2` | `i8`: rows 0 and 1 of one column, then of the other, … |
//!
//! A strip is read as if its panel were full, so [`PANEL`] words must follow the last one.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::{Arena, Span};

/// Rows in a full panel.
pub const PANEL: usize = 8;

/// Float columns in a partial sum.
pub const FLOAT_BLOCK: usize = 16;

/// How a row's `sum`, `scale` and `offset` give its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u16)]
pub enum Activation {
    /// `t = offset + scale · sum`.
    Identity,
    /// `t²`.
    Square,
    /// `t / (1 + e⁻ᵗ)`.
    Silu,
    /// `offset · 2^(scale · sum)`.
    Exp2,
    /// `offset · √max(0, scale · sum)`.
    Sqrt,
    /// `2^(v / 2²³ − 127)` to 2e-5, for the integer `v = offset + scale · sum`, with a [`FixedScale`].
    ///
    /// It takes no float arithmetic. Rows share a scale, and there are no float columns.
    FixedExp2,
}

impl Activation {
    /// The activation whose discriminant is `code`.
    #[inline]
    pub fn from_code(code: u16) -> Option<Self> {
        use Activation::*;
        [Identity, Square, Silu, Exp2, Sqrt, FixedExp2].get(usize::from(code)).copied()
    }
}

/// The scale of [`Activation::FixedExp2`]: `(sum · factor) >> shift`, with only one of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedScale {
    /// The low half of the word.
    pub factor: u16,
    /// The high half.
    pub shift: u16,
}

impl FixedScale {
    /// The shifts other than 0 that may be used.
    pub const SHIFTS: core::ops::RangeInclusive<u16> = 2..=16;

    /// Reads [`LayerHeader::scale`].
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        Self { factor: bits as u16, shift: (bits >> 16) as u16 }
    }

    /// The word for [`LayerHeader::scale`].
    pub fn to_bits(self) -> u32 {
        u32::from(self.shift) << 16 | u32::from(self.factor)
    }

    /// Whether it is a factor alone, or an allowed shift alone.
    #[inline]
    pub fn is_valid(self) -> bool {
        if self.shift == 0 {
            self.factor > 0
        } else {
            self.factor == 1 && Self::SHIFTS.contains(&self.shift)
        }
    }
}

/// An `f32` whose low 16 bits are also an index. The trainer rounds weights to suit the result.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Scaled(pub u32);

impl Scaled {
    /// The largest scale that carries `index` and does not exceed the positive, normal `scale`.
    pub fn at_most(scale: f32, index: u16) -> Self {
        let bits = scale.to_bits().saturating_sub(index.into());
        Self(bits & 0xFFFF_0000 | u32::from(index))
    }

    /// The scale.
    #[inline(always)]
    pub fn scale(self) -> f32 {
        f32::from_bits(self.0)
    }

    /// A column's register, or a row's target.
    #[inline(always)]
    pub fn index(self) -> u16 {
        self.0 as u16
    }
}

/// A layer's dimensions.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct LayerHeader {
    /// Pairs of rows. Targets ascend; an odd count is made even by repeating the last row.
    pub row_pairs: u16,
    /// Columns with `f32` weights.
    pub float_columns: u16,
    /// Pairs of columns with `i16` weights.
    pub wide_pairs: u16,
    /// Pairs of columns with `i8` weights.
    pub narrow_pairs: u16,
    /// The scale of every row, or 0 if each has its own scale and offset.
    ///
    /// This and `offset` are `f32` bits, or integers under [`Activation::FixedExp2`].
    pub scale: u32,
    /// The offset of every row, if they share a scale.
    pub offset: u32,
}

impl LayerHeader {
    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        2 * usize::from(self.row_pairs)
    }

    /// Pairs of integer columns.
    #[inline(always)]
    pub fn integer_pairs(&self) -> usize {
        usize::from(self.wide_pairs) + usize::from(self.narrow_pairs)
    }

    /// The number of columns.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        usize::from(self.float_columns) + 2 * self.integer_pairs()
    }

    /// Whether all rows have one scale and offset.
    #[inline(always)]
    pub fn shares_scale(&self) -> bool {
        self.scale != 0
    }

    /// Words of the target and offset strips, per pair of rows.
    #[inline(always)]
    pub fn table_words(&self) -> usize {
        if self.shares_scale() { 1 } else { 4 }
    }

    /// Words of all strips, per pair of rows.
    #[inline(always)]
    pub fn pair_words(&self) -> usize {
        self.table_words()
            + 2 * (usize::from(self.float_columns) + usize::from(self.wide_pairs))
            + usize::from(self.narrow_pairs)
    }

    /// Words of work area that the column values take.
    #[inline(always)]
    pub fn work_words(&self) -> usize {
        usize::from(self.float_columns) + self.integer_pairs()
    }
}

/// A layer in the arena.
#[derive(Clone, Copy, Debug)]
pub struct Layer<'b> {
    /// Its dimensions.
    pub header: &'b LayerHeader,
    /// Gain and register of each column: float, then wide, then narrow.
    pub columns: &'b [Scaled],
    /// The panels, and [`PANEL`] words more.
    pub panels: &'b [u32],
}

impl<'b> Layer<'b> {
    /// Views the layer at `at`; `None` if it leaves the arena.
    #[inline(never)]
    pub fn view(arena: Arena<'b>, at: u32) -> Option<Self> {
        Self::view_inlined(arena, at)
    }

    /// [`Self::view`], for the one caller whose time is worth more than its size.
    #[inline(always)]
    pub fn view_inlined(arena: Arena<'b>, at: u32) -> Option<Self> {
        let header: &LayerHeader = arena.records(Span { at, count: 1 })?.first()?;
        let rest = arena.0.get(at as usize + size_of::<LayerHeader>() / 4..)?;
        let (columns, rest) = rest.split_at_checked(header.columns())?;
        let words = header.pair_words().checked_mul(header.row_pairs.into())?;
        let panels = rest.get(..words.checked_add(PANEL)?)?;
        Some(Self { header, columns: bytemuck::try_cast_slice(columns).ok()?, panels })
    }

    /// The height of a panel, and the words from its first strip on.
    #[inline(always)]
    pub fn panel(&self, panel: usize) -> Option<(usize, &'b [u32])> {
        let height = self.header.rows().checked_sub(panel * PANEL)?.min(PANEL);
        Some((height, self.panels.get(panel * (PANEL / 2) * self.header.pair_words()..)?))
    }

    /// Where a row's value goes.
    #[inline(always)]
    pub fn target(&self, row: usize) -> Option<u16> {
        let (_, strips) = self.panel(row / PANEL)?;
        let halves: &[u16] = bytemuck::try_cast_slice(strips).ok()?;
        halves.get(if self.header.shares_scale() { row % PANEL } else { row % PANEL * 2 }).copied()
    }

    /// The layer's size in the arena.
    pub fn bytes(&self) -> usize {
        size_of::<LayerHeader>() + 4 * (self.columns.len() + self.panels.len() - PANEL)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scaled_word_keeps_its_index_and_stays_just_under_the_scale() {
        for scale in [1.0, 0.3, 7e-20, 1.999] {
            for index in [0, 1, 777, u16::MAX] {
                let word = Scaled::at_most(scale, index);
                assert_eq!(word.index(), index);
                assert!(word.scale() <= scale && word.scale() > 0.99 * scale);
            }
        }
    }
}
