//! What every family is fitted from.

use nalgebra::DMatrix;

use crate::{
    context::Context,
    data::{Data, levels},
    subsample::subsample,
    validate::gaps,
};

/// Hyperparameters are searched for on at most this many runs.
const SEARCH_RUNS: usize = 400;

/// At most [`SEARCH_RUNS`] of the runs, as a design of their own.
#[derive(Clone)]
pub struct Searched {
    pub runs: Vec<usize>,
    pub unit: DMatrix<f64>,
    pub gaps: Vec<gaps::Gap>,
}

impl Searched {
    fn of(unit: &DMatrix<f64>) -> Self {
        let runs = subsample(unit.nrows(), SEARCH_RUNS);
        let unit = unit.select_rows(&runs);
        Self { gaps: gaps::gaps(&unit), runs, unit }
    }
}

/// The data, the runs to hold out, and where the work is done.
#[derive(Clone)]
pub struct Training {
    pub data: Data,
    /// Empty unless the design is a grid, or has runs in close clusters.
    pub gaps: Vec<gaps::Gap>,
    pub searched: Searched,
    pub context: Context,
}

impl Training {
    pub fn new(data: Data, context: &Context) -> Self {
        Self {
            gaps: gaps::gaps(&data.unit),
            searched: Searched::of(&data.unit),
            data,
            context: context.clone(),
        }
    }

    /// Whether whole levels are left out to test a fit.
    pub fn is_grid(&self) -> bool {
        !self.gaps.is_empty() && levels::is_grid(&self.data.unit)
    }
}
