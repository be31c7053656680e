//! Field transforms and per-point standardisation.

use nalgebra::DMatrix;
use nirom_linalg::{kernel, slices};
use serde::Serialize;

use crate::data::{Block, Point};

/// A function of the field that is modelled in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Transform {
    /// The field itself.
    None,
    /// Its square root.
    Sqrt,
    /// Its natural logarithm.
    Log,
}

impl Transform {
    pub(crate) fn suits(self, point: &Point) -> bool {
        match self {
            Self::None => true,
            Self::Sqrt => point.low >= 0.0,
            // The runtime's exponential spans 2^±125 around the point's geometric mean.
            Self::Log => point.low > 1e-25 * point.range && point.low > 1e-35,
        }
    }

    pub(crate) fn apply(self, values: &mut [f64]) {
        match self {
            Self::None => {}
            Self::Sqrt => slices::map(values, |y| y.abs().sqrt()),
            Self::Log => slices::ln(values),
        }
    }

    pub(crate) fn undo(self, values: &mut [f64]) {
        match self {
            Self::None => {}
            Self::Sqrt => values.iter_mut().for_each(|t| *t *= *t),
            Self::Log => kernel::exp(values),
        }
    }

    /// Root mean square of dy/dt over the values `y`.
    pub(crate) fn slope(self, values: &[f64]) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Sqrt => 2.0 * slices::mean(values, f64::abs).sqrt(),
            Self::Log => slices::mean(values, |y| y * y).sqrt(),
        }
    }
}

/// A block as `(transform(y) − mean) / scale`.
#[derive(Clone, Debug)]
pub struct Standardised {
    pub transform: Transform,
    /// Runs × points.
    pub values: DMatrix<f64>,
    pub means: Vec<f64>,
    pub scales: Vec<f64>,
}

impl Standardised {
    /// Points that the transform does not suit become zeros.
    pub fn new(block: &Block, transform: Transform) -> Self {
        Self::in_place(block.clone(), transform)
    }

    /// [`Self::new`] without a copy.
    pub fn in_place(Block { points, mut values }: Block, transform: Transform) -> Self {
        let runs = values.nrows();
        let standardise = |(column, point): (&mut [f64], &Point)| {
            if !point.varies() || !transform.suits(point) {
                column.fill(0.0);
                return (0.0, 0.0);
            }
            transform.apply(column);
            let mean = slices::mean(column, |t| t);
            let variance = slices::mean(column, move |t| (t - mean) * (t - mean));
            let scale = variance.sqrt().max(1e-300) / point.standardised_std();
            let shrink = scale.recip();
            slices::map(column, move |t| (t - mean) * shrink);
            (mean, scale)
        };
        let columns = values.as_mut_slice().chunks_mut(runs).zip(&points);
        let (means, scales) = columns.map(standardise).unzip();
        Self { transform, values, means, scales }
    }

    /// Turns standardised values (any rows × points) back into field values.
    pub fn restore(&self, mut values: DMatrix<f64>) -> DMatrix<f64> {
        for (point, mut column) in values.column_iter_mut().enumerate() {
            column.apply(|value| *value = self.means[point] + self.scales[point] * *value);
        }
        self.transform.undo(values.as_mut_slice());
        values
    }
}
