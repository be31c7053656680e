//! A field transform with a kernel, and how well it predicts each point.

use nalgebra::DMatrix;
use nirom_linalg::{host, slices};

use crate::{
    data::{Block, Point, domain::MARGIN},
    reduce::{Standardised, Transform},
    regress::gp::{Inverted, Kernel},
    subsample::subsample,
    validate::{
        gaps::Gap,
        residuals::{relative_errors, root_mean_squares},
    },
};

/// Places in the margin at which an expert is watched.
const MARGIN_INPUTS: usize = 16;
/// There, a prediction may leave the point's range by this many ranges.
const OVERSHOOT: f64 = 1.5;
/// Each further range counts as this much NRMSE.
const OVERSHOOT_ERROR: f64 = 0.01;
/// A logarithm this many deviations above its mean is a spike. Beside one, the exponential can
/// explode, which a few probes would not show; so such a point goes to another transform.
const SPIKE: f64 = 5.0;

/// One way to model a point.
#[derive(Clone, Debug)]
pub struct Expert {
    pub transform: Transform,
    pub kernel: Kernel,
    /// The part of the output that it was fitted to; `None` if it serves all.
    pub part: Option<u8>,
    /// How much worse than its leave-one-out error it should be expected to do, having been
    /// optimised for that very error.
    pub selection_bias: f64,
}

impl Expert {
    /// An expert for every point.
    pub fn new(transform: Transform, kernel: Kernel) -> Self {
        Self { transform, kernel, part: None, selection_bias: 1.0 }
    }

    pub fn serves(&self, point: &Point) -> bool {
        self.part.is_none_or(|part| part == point.part) && self.transform.suits(point)
    }
}

/// An expert's predictions as linear maps of a point's standardised values. They need no POD, as
/// one kernel treats every mode alike.
pub struct Scorer<'a> {
    probes: &'a [usize],
    /// To each probe's prediction from the other runs.
    left_out: DMatrix<f64>,
    /// The runs in the design's gaps, and the map to their predictions from the runs outside.
    in_gaps: (Vec<usize>, DMatrix<f64>),
    /// To predictions in the margin.
    in_margin: DMatrix<f64>,
}

impl<'a> Scorer<'a> {
    /// `probes` are the runs, of those at the `unit` inputs, that are left out in turn.
    pub fn new(kernel: &Kernel, unit: &DMatrix<f64>, probes: &'a [usize], gaps: &[Gap]) -> Self {
        let inverted = Inverted::new(kernel, unit);
        let precision = inverted.precision();
        let left_out = DMatrix::from_fn(probes.len(), unit.nrows(), |probe, run| {
            let own = probes[probe];
            f64::from(own == run) - precision[(own, run)] / precision[(own, own)]
        });
        // Runs with about two inputs each moved past the nearer end of their range.
        let mut in_margin = unit.select_rows(&subsample(unit.nrows(), MARGIN_INPUTS));
        for row in 0..in_margin.nrows() {
            for input in [row % unit.ncols(), (row / 2 + 1) % unit.ncols()] {
                let u = &mut in_margin[(row, input)];
                *u = if *u < 0.5 { -MARGIN } else { 1.0 + MARGIN };
            }
        }
        let (mut judged, mut rows) = (Vec::new(), Vec::new());
        for gap in gaps {
            let smoother = Inverted::new(kernel, &unit.select_rows(&gap.kept))
                .smoother(&unit.select_rows(&gap.judged));
            for weights in smoother.row_iter() {
                let first = rows.len();
                rows.resize(first + unit.nrows(), 0.0);
                gap.kept.iter().zip(&weights).for_each(|(run, weight)| rows[first + run] = *weight);
            }
            judged.extend(&gap.judged);
        }
        let in_gaps = DMatrix::from_row_slice(judged.len(), unit.nrows(), &rows);
        Self {
            probes,
            left_out,
            in_gaps: (judged, in_gaps),
            in_margin: inverted.smoother(&in_margin),
        }
    }

    /// Each point's NRMSE on left-out runs, or in the gaps if that is more; infinite where the
    /// transform does not suit the point.
    ///
    /// No run tests the margin, where the exponential of an extrapolation can explode. So
    /// straying far there counts as error.
    pub fn errors(&self, block: &Block, standardised: &Standardised) -> Vec<f64> {
        let predict = |map| standardised.restore(host::mul(map, &standardised.values));
        let mut errors =
            root_mean_squares(&relative_errors(predict(&self.left_out), self.probes, block));
        if let (runs, map) = &self.in_gaps
            && !runs.is_empty()
        {
            let across = root_mean_squares(&relative_errors(predict(map), runs, block));
            errors.iter_mut().zip(across).for_each(|(error, across)| *error = error.max(across));
        }
        if standardised.transform == Transform::Log && self.probes.len() < self.left_out.ncols() {
            for (at, point) in block.points.iter().enumerate() {
                let height = f64::from(point.low + point.range).ln() - standardised.means[at];
                errors[at] += f64::from(height > SPIKE * standardised.scales[at]);
            }
        }
        let in_margin = predict(&self.in_margin);
        let points = block.points.iter().zip(in_margin.as_slice().chunks(in_margin.nrows()));
        let judge = |((point, in_margin), error): ((&Point, &[f64]), f64)| {
            let middle = f64::from(point.low) + 0.5 * f64::from(point.range);
            let excess =
                |y: f64| ((y - middle).abs() / point.error_scale() - 0.5 - OVERSHOOT).max(0.0);
            let error = (error + OVERSHOOT_ERROR * slices::mean(in_margin, excess)).min(1e30);
            if standardised.transform.suits(point) { error } else { f64::INFINITY }
        };
        points.zip(errors).map(judge).collect()
    }
}

#[cfg(test)]
mod tests {
    use nirom_linalg::kernel::Shape;

    use super::*;

    #[test]
    fn a_spike_that_the_probes_miss_rules_out_the_logarithm() {
        let unit = DMatrix::from_fn(100, 1, |run, _| run as f64 / 99.0);
        let mut values = DMatrix::from_fn(100, 2, |run, _| unit[run].exp());
        values[(3, 1)] = 300.0;
        let point = |at: usize| {
            let (low, high) = (values.column(at).min() as f32, values.column(at).max() as f32);
            Point { low, range: high - low, part_range: 1.0, ..Point::default() }
        };
        let block = Block { points: vec![point(0), point(1)], values };
        let judge = Scorer::new(&Kernel::plain(Shape::Matern52, 1), &unit, &[60, 80], &[]);
        let [log, root] = [Transform::Log, Transform::Sqrt]
            .map(|transform| judge.errors(&block, &Standardised::new(&block, transform)));
        assert!(log[0] < 0.01 && log[1] > 1.0 && root[1] < 0.1, "{log:?} {root:?}");
    }
}
