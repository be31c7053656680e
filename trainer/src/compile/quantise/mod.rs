//! Rounding a matrix to a layer: [`choose`] picks each column's type, [`gains`] shares the bits
//! of an integer product between weight and value, and [`round`] makes the layer.

mod choose;
mod gains;
mod precision;
mod round;

pub use self::precision::{LayerSpec, Precision, RowScaling, ValueStats, Width};
