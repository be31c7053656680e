//! What every family is fitted from.

use crate::{
    context::Context,
    data::Data,
    validate::{Comparison, Splits},
};

/// The data, the runs to hold out, and where the work is done.
pub struct Training {
    pub data: Data,
    pub splits: Splits,
    /// The part of the splits on which families are compared.
    pub comparison: Comparison,
    pub context: Context,
}

impl Training {
    pub fn new(data: Data, context: Context) -> Self {
        let splits = Splits::new(&data.unit, &data.fresh);
        Self { comparison: Comparison::new(&data, &splits), splits, data, context }
    }
}
