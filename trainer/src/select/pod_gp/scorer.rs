//! How well one kernel predicts each point.

use nalgebra::DMatrix;
use nirom_linalg::{host, slices};

use super::search::Subset;
use crate::{
    data::Block,
    matrices::stack,
    reduce::{Standardised, Transform},
    regress::gp::{Inverted, Kernel},
    subsample::subsample,
    validate::{Row, Score, Splits, residuals},
};

/// On the boundary of the accepted inputs, a prediction may leave a point's range by this many ranges.
const OVERSHOOT: f64 = 1.5;
/// Each further range counts as this much NRMSE, but as no more than so many times the held-out error:
/// a true field can overshoot too, and an exact model then follows it.
const OVERSHOOT_ERROR: f64 = 0.01;
const DOUBT: f64 = 10.0;
/// A logarithm this many deviations above its mean is a spike. Beside one, the exponential can
/// explode, which a few held-out runs would not show; so such a point goes to another transform.
const SPIKE: f64 = 5.0;

/// A kernel's predictions as linear maps of a point's standardised values. They need no POD, as one
/// kernel treats every mode alike.
pub struct Scorer<'s> {
    splits: &'s Splits,
    rows: Vec<Row>,
    has_all_rows: bool,
    /// Rows × runs: to each row's held-out prediction.
    held_out: DMatrix<f64>,
    /// To predictions on the boundary.
    boundary: DMatrix<f64>,
}

impl<'s> Scorer<'s> {
    /// On at most `most_rows` of the subset's held-out rows.
    pub fn new(kernel: &Kernel, subset: &'s Subset, most_rows: usize) -> Self {
        let (splits, inverted) = (&subset.splits, Inverted::new(kernel, &subset.unit));
        let folds = splits.folds.iter().filter(|fold| fold.decides);
        let precision = inverted.precision();
        let maps = folds.map(|fold| {
            Inverted::held_out_smoother(&precision, &fold.held, fold.kind.is_grouped())
        });
        let all = splits.deciding_rows();
        let places = subsample(all.len(), most_rows);
        Self {
            splits,
            rows: places.iter().map(|&place| all[place]).collect(),
            has_all_rows: places.len() == all.len(),
            held_out: stack(&maps.collect::<Vec<_>>()).select_rows(&places),
            boundary: inverted.smoother(&subset.boundary),
        }
    }

    /// Each point's held-out NRMSE; infinite where the transform does not suit the point.
    ///
    /// No run tests the boundary, where the exponential of an extrapolation can explode. So leaving
    /// the point's range by far there counts as error.
    pub fn score(&self, block: &Block, standardised: &Standardised) -> Score {
        let predict = |map| standardised.restore(host::mul(map, &standardised.values));
        let runs: Vec<usize> = self.rows.iter().map(|row| row.run).collect();
        let mut score =
            Score::new(&residuals(predict(&self.held_out), &runs, block), &self.rows, self.splits);
        let (boundary, transform) = (predict(&self.boundary), standardised.transform);
        let points = block.points.iter().zip(boundary.as_slice().chunks(boundary.nrows()));
        for (at, ((point, boundary), error)) in points.zip(&mut score.errors).enumerate() {
            let middle = f64::from(point.low) + 0.5 * f64::from(point.range);
            let excess =
                |y: f64| ((y - middle).abs() / point.error_scale() - 0.5 - OVERSHOOT).max(0.0);
            *error = (*error
                + OVERSHOOT_ERROR.min(DOUBT * *error) * slices::mean(boundary, excess))
            .min(1e30);
            if transform == Transform::Log && !self.has_all_rows {
                *error += f64::from(
                    point.high().ln() - standardised.means[at] > SPIKE * standardised.scales[at],
                );
            }
            if !transform.suits(point) {
                *error = f64::INFINITY;
            }
        }
        score
    }
}

#[cfg(test)]
mod tests {
    use nirom_linalg::kernel::Shape;

    use super::*;
    use crate::{
        context::Context,
        data::{Data, DataConfig, Outliers},
    };

    #[test]
    fn a_spike_that_the_held_out_rows_miss_rules_out_the_logarithm() {
        let inputs = DMatrix::from_fn(100, 1, |run, _| run as f64 / 99.0);
        let mut values = DMatrix::from_fn(100, 2, |run, _| inputs[run].exp());
        values[(33, 1)] = 300.0;
        let study = nirom_study::Study::from_matrices(inputs, values).unwrap();
        let config = DataConfig { outliers: Outliers::Keep, ..DataConfig::default() };
        let data = Data::new(&study, &config, &Context::default()).unwrap();
        let (subset, block) = (Subset::of(&data, 100), &data.sample);
        let scorer = Scorer::new(&Kernel::plain(Shape::Matern52, 1), &subset, 2);
        let [log, root] = [Transform::Log, Transform::Sqrt]
            .map(|transform| scorer.score(block, &Standardised::new(block, transform)).errors);
        assert!(log[0] < 0.01 && log[1] > 1.0 && root[1] < 0.1, "{log:?} {root:?}");
    }
}
