//! The inputs on which a fitted model is refitted by least squares.

use std::ops::Range;

use nalgebra::{DMatrix, RowDVector};

use crate::{data::Draw, matrices::stack, regress::gp::Kernel};

/// Inputs with least-squares weights.
pub struct Design {
    /// The inputs in the unit box: rows × inputs.
    pub unit: DMatrix<f64>,
    /// The square root of each row's weight. The weights sum to 1.
    pub roots: Vec<f64>,
    /// The columns of the indicators of each input with categories.
    pub indicators: Vec<Range<usize>>,
}

impl Design {
    /// Two thirds are typical inputs. The rest have `edge_weight` times their weight, and keep a series
    /// from oscillating far from those. A third of them lie on the boundary of the accepted inputs, and
    /// the others crowd towards the faces of the warped box as Chebyshev nodes do.
    ///
    /// Outside a support the model is only ever asked to extrapolate, so nodes there weigh just enough
    /// to keep it finite.
    pub fn new(draw: &mut Draw, count: usize, kernel: &Kernel, edge_weight: f64) -> Self {
        const UNSUPPORTED_WEIGHT: f64 = 1e-8;
        let domain = draw.domain;
        let nodes = draw.hypercube(2 * count / 9, |input| {
            let warp = kernel.warp(input);
            let [low, high] = domain.valid_unit(input).map(|end| warp.apply(end));
            move |share: f64| {
                warp.undo(low + (high - low) * (0.5 - 0.5 * (std::f64::consts::PI * share).cos()))
            }
        });
        let boundary = draw.boundary(count / 9);
        let mut weights = vec![1.0; count - boundary.nrows() - nodes.nrows()];
        let typical = draw.typical_or_run(weights.len());
        weights.resize(count - nodes.nrows(), edge_weight);
        let is_accepted =
            |node: RowDVector<f64>| domain.accepts(&domain.to_inputs(node.iter().copied()));
        let weight = |node| {
            if domain.support.is_none() || is_accepted(node) {
                edge_weight
            } else {
                UNSUPPORTED_WEIGHT
            }
        };
        weights.extend(nodes.row_iter().map(|node| weight(node.into_owned())));
        let total: f64 = weights.iter().sum();
        let roots = weights.iter().map(|weight| (weight / total).sqrt()).collect();
        let indicators = domain.categories.iter().map(|own| own.columns.clone()).collect();
        Self { unit: stack(&[typical, boundary, nodes]), roots, indicators }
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
