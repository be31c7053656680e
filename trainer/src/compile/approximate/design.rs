//! The inputs on which a fitted model is refitted by least squares.

use nalgebra::DMatrix;

use crate::{
    data::{Draw, domain::MARGIN},
    regress::gp::Kernel,
};

/// Inputs with least-squares weights.
pub struct Design {
    /// The inputs in the unit box: rows × inputs.
    pub unit: DMatrix<f64>,
    /// The square root of each row's weight. The weights sum to 1.
    pub roots: Vec<f64>,
}

impl Design {
    /// Two thirds are typical inputs. The rest have a hundredth of their weight, and crowd towards the
    /// faces of the warped box as Chebyshev nodes do, which keeps a series from oscillating there.
    pub fn new(draw: &mut Draw, count: usize, kernel: &Kernel) -> Self {
        let edges = draw.hypercube(count / 3, |input| {
            let warp = kernel.warp(input);
            let (low, high) = (warp.apply(-MARGIN), warp.apply(1.0 + MARGIN));
            move |share: f64| {
                warp.undo(low + (high - low) * (0.5 - 0.5 * (std::f64::consts::PI * share).cos()))
            }
        });
        let inner = count - edges.nrows();
        let mut unit = draw.typical_or_run(inner).resize_vertically(count, 0.0);
        unit.rows_mut(inner, edges.nrows()).copy_from(&edges);
        let light = 0.01;
        let total = inner as f64 + light * edges.nrows() as f64;
        let roots = (0..count).map(|row| (if row < inner { 1.0 } else { light } / total).sqrt());
        Self { unit, roots: roots.collect() }
    }

    /// Takes each column's weighted mean out and weighs the rows, so that Aᵀ B is a covariance.
    pub fn centre(&self, values: &mut DMatrix<f64>) -> Vec<f64> {
        let centre = |column: &mut [f64]| {
            let mean: f64 =
                column.iter().zip(&self.roots).map(|(value, root)| value * root * root).sum();
            column
                .iter_mut()
                .zip(&self.roots)
                .for_each(|(value, root)| *value = (*value - mean) * root);
            mean
        };
        values.as_mut_slice().chunks_mut(self.roots.len()).map(centre).collect()
    }
}
