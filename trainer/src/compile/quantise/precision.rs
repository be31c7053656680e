//! A matrix to be stored, and the ways to store it.

use nalgebra::DMatrix;

use crate::compile::cost_model::{self, Cost, Price};

/// The type of a column's weights: `f32`, `i16` or `i8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Float,
    Wide,
    Narrow,
}

impl Width {
    pub fn cost(self) -> Cost {
        match self {
            Self::Float => cost_model::FLOAT_WEIGHT,
            Self::Wide => cost_model::WIDE_WEIGHT,
            Self::Narrow => cost_model::NARROW_WEIGHT,
        }
    }

    /// The largest weight.
    pub fn limit(self) -> f64 {
        match self {
            Self::Float => f64::INFINITY,
            Self::Wide => i16::MAX.into(),
            Self::Narrow => i8::MAX.into(),
        }
    }

    /// The share of a column's energy that rounding typically turns into error.
    pub fn loss(self) -> f64 {
        match self {
            Self::Float => 0.0,
            Self::Wide => 2e-8,
            Self::Narrow => 6e-5,
        }
    }
}

/// Which kind of [`RowScales`](crate::graph::RowScales) a layer has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowScaling {
    /// Each row has its own scale and offset.
    PerRow,
    /// One scale for all. The offsets are a column, on the register that holds 1.
    Shared,
    /// The same in integers, with no float columns.
    Fixed,
}

/// What a register holds, over the valid inputs.
#[derive(Clone, Copy, Debug)]
pub struct ValueStats {
    pub mean: f64,
    pub std: f64,
    /// No value's size exceeds this.
    pub peak: f64,
}

impl ValueStats {
    /// For the register that holds 1. No offset takes up an error in its weight, so that counts in
    /// full, as it would for a value of mean 0 and deviation 1.
    pub const ONE: Self = Self { mean: 0.0, std: 1.0, peak: 1.0 };
}

/// A matrix to store, and what its errors cost.
pub struct LayerSpec<'a> {
    /// Rows × columns.
    pub weights: &'a DMatrix<f64>,
    /// Of each column's register.
    pub stats: &'a [ValueStats],
    /// Each row's distortion for a squared error of 1.
    pub importance: &'a [f64],
    pub scaling: RowScaling,
    /// How many stored rows each of these stands for.
    pub multiplicity: f64,
    /// What else dropping a column saves; `None` if the columns are correlated and must stay.
    pub drop_saves: Option<Cost>,
}

/// How one column is stored.
#[derive(Clone, Copy, Debug)]
pub struct ColumnFormat {
    /// Its place in the matrix; `None` for zeros that complete a pair.
    pub source: Option<usize>,
    pub width: Width,
    pub gain: f64,
    pub stats: ValueStats,
}

/// How a matrix is stored.
#[derive(Clone, Debug)]
pub struct Precision {
    /// Float, then wide, then narrow.
    pub columns: Vec<ColumnFormat>,
    pub scaling: RowScaling,
    pub distortion: f64,
    pub cost: Cost,
}

impl Precision {
    /// Every column as `f32`.
    pub fn float(columns: usize) -> Self {
        let stats = ValueStats::ONE;
        let column = |j| ColumnFormat { source: Some(j), width: Width::Float, gain: 1.0, stats };
        let columns = (0..columns).map(column).collect();
        Self { columns, scaling: RowScaling::PerRow, distortion: 0.0, cost: Cost::zeros() }
    }

    pub fn objective(&self, price: Price) -> f64 {
        self.distortion + price * self.cost
    }

    /// The matrix's columns that are stored as integers, each after its place in the matrix.
    pub fn integers(&self) -> impl Iterator<Item = (usize, &ColumnFormat)> {
        let integers = self.columns.iter().filter(|column| column.width != Width::Float);
        integers.filter_map(|column| Some((column.source?, column)))
    }
}
