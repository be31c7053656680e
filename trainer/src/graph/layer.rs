//! A matrix of `f32`, `i16` and `i8` columns, with an activation.

use nirom_shared::layer::{Activation, FixedScale, LayerHeader, Scaled};

use super::Register;

/// Rows of `activation(scale, offset, Σⱼ wⱼ xⱼ)`, where column j reads `xⱼ = gain · register`.
///
/// An integer column rounds `xⱼ` to an `i16`. The default layer has no rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// The number of rows.
    pub rows: usize,
    /// The columns with `f32` weights.
    pub float: Weights<f32>,
    /// The columns with `i16` weights: an even number.
    pub wide: Weights<i16>,
    /// The columns with `i8` weights: an even number.
    pub narrow: Weights<i8>,
    /// The rows' scales and offsets.
    pub scales: RowScales,
    /// How a row's sum, scale and offset give its value.
    pub activation: Activation,
}

/// The columns of a layer that have one type of weight.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Weights<T> {
    /// What each column reads.
    pub columns: Vec<Column>,
    /// The matrix, one row after another.
    pub values: Vec<T>,
}

impl<T> Weights<T> {
    /// A row's weight for each column.
    pub fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.columns.len()..][..self.columns.len()]
    }
}

/// Reads `gain · register`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column {
    /// The register read.
    pub register: Register,
    /// The factor, which is [`tagged`] with the register's index.
    pub gain: f32,
}

impl Column {
    /// A column with the largest gain that it can have, up to this positive one.
    pub fn new(register: Register, gain: f32) -> Self {
        Self { register, gain: tagged(gain, register.index()) }
    }
}

/// The largest `f32` up to the positive `value` whose low 16 bits are those of `index`.
///
/// A blob keeps a gain and its register in one word, and so a row's scale and its target. That
/// takes up to 0.8% off the value, so weights must be rounded for the tagged value.
pub fn tagged(value: f32, index: usize) -> f32 {
    Scaled::at_most(value, index as u16).scale()
}

/// The scale and offset of each row of a layer.
#[derive(Clone, Debug, PartialEq)]
pub enum RowScales {
    /// `[scale, offset]` for each row. The scale is [`tagged`] with the row's number, or in a
    /// tile's `decode` layer with its point less the tile's `origin`.
    PerRow(Vec<[f32; 2]>),
    /// One for all rows.
    Shared {
        /// Not zero.
        scale: f32,
        /// The offset.
        offset: f32,
    },
    /// One for all rows, in integers. It goes with [`Activation::FixedExp2`], and with no other.
    Fixed {
        /// The scale.
        scale: FixedScale,
        /// The offset.
        offset: u32,
    },
}

impl Default for Layer {
    fn default() -> Self {
        Self {
            rows: 0,
            float: Weights::default(),
            wide: Weights::default(),
            narrow: Weights::default(),
            scales: RowScales::PerRow(Vec::new()),
            activation: Activation::Identity,
        }
    }
}

impl Layer {
    /// Every column: float, then wide, then narrow.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.float.columns.iter().chain(&self.wide.columns).chain(&self.narrow.columns)
    }

    /// The bytes that the rows take in a blob.
    pub fn row_bytes(&self) -> usize {
        self.rows * self.header(0).pair_words() * size_of::<u32>() / 2
    }

    /// Whether two layers differ in their rows alone.
    pub(super) fn has_form_of(&self, other: &Self) -> bool {
        self.activation == other.activation
            && bytemuck::bytes_of(&self.header(0)) == bytemuck::bytes_of(&other.header(0))
            && self.columns().eq(other.columns())
    }

    /// Adds the rows of a layer of the same form.
    pub(super) fn append(&mut self, later: Self) {
        assert!(self.has_form_of(&later), "only rows of one layer can be joined");
        self.rows += later.rows;
        self.float.values.extend(later.float.values);
        self.wide.values.extend(later.wide.values);
        self.narrow.values.extend(later.narrow.values);
        if let (RowScales::PerRow(own), RowScales::PerRow(more)) = (&mut self.scales, later.scales)
        {
            own.extend(more);
        }
    }

    /// The header under which a blob holds this many of the rows.
    pub(super) fn header(&self, rows: usize) -> LayerHeader {
        let (scale, offset) = match self.scales {
            RowScales::PerRow(_) => (0, 0),
            RowScales::Shared { scale, offset } => (scale.to_bits(), offset.to_bits()),
            RowScales::Fixed { scale, offset } => (scale.to_bits(), offset),
        };
        LayerHeader {
            row_pairs: rows.div_ceil(2) as u16,
            float_columns: self.float.columns.len() as u16,
            wide_pairs: (self.wide.columns.len() / 2) as u16,
            narrow_pairs: (self.narrow.columns.len() / 2) as u16,
            scale,
            offset,
        }
    }
}
