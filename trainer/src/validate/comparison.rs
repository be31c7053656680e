//! The folds and points on which families are compared: few enough to train a network for each fold.

use nalgebra::DMatrix;

use super::{Loss, Row, Score, Splits, residuals};
use crate::{
    data::{Block, Data, Point, parts},
    work_limits::{COMPARED_FOLDS, COMPARED_POINTS},
};

/// Folds of single runs are taken until they hold this many.
const ENOUGH_RUNS: usize = 22;

/// The first folds of a design, and a sample of its points.
pub struct Comparison {
    pub splits: Splits,
    /// The first of the design's rows.
    pub rows: Vec<Row>,
    /// The run of each row.
    pub runs: Vec<usize>,
    /// Sampled points that NRMSE counts, over all runs.
    pub block: Block,
}

impl Comparison {
    pub fn new(data: &Data, splits: &Splits) -> Self {
        let needed = if splits.has_groups() {
            COMPARED_FOLDS
        } else {
            ENOUGH_RUNS.div_ceil(splits.folds[0].held.len())
        };
        let folds = splits.folds.iter().take(needed.min(COMPARED_FOLDS)).cloned().collect();
        let splits = Splits { folds, ..*splits };
        let rows = splits.rows();
        let runs = rows.iter().map(|row| row.run).collect();
        Self { splits, rows, runs, block: data.sample.thin(COMPARED_POINTS, Point::counts) }
    }

    /// Of `predicted` field values: rows × points.
    pub fn residuals(&self, predicted: &DMatrix<f64>) -> DMatrix<f64> {
        residuals(predicted.clone(), &self.runs, &self.block)
    }

    /// The NRMSE of `predicted` field values; of several parts, the geometric mean.
    pub fn loss(&self, predicted: &DMatrix<f64>) -> Loss {
        let decides = |row: &usize| self.splits.folds[self.rows[*row].fold].decides;
        let mut places: Vec<usize> = (0..self.rows.len()).filter(decides).collect();
        if places.is_empty() {
            places.extend(0..self.rows.len());
        }
        let rows: Vec<Row> = places.iter().map(|&place| self.rows[place]).collect();
        let score =
            Score::new(&self.residuals(predicted).select_rows(&places), &rows, &self.splits);
        let weights = parts::geometric_weights(&self.block.points, &score.errors);
        Score::weighted_loss(
            weights.into_iter().enumerate().map(|(point, weight)| (&score, point, weight)),
        )
    }

    /// The number of runs that are held out.
    pub fn distinct_runs(&self) -> usize {
        self.runs.iter().collect::<std::collections::BTreeSet<_>>().len()
    }
}
