//! Keeping a model from exploding where it has no runs.
//!
//! On the boundary of the accepted inputs, a square or an exponential can turn a poor extrapolation
//! into a value far beyond any run's. A true field may do that too, but then the model follows it with
//! a small relative error.

use nalgebra::DMatrix;

use super::{Calibrated, Calibration};
use crate::{regress::Surrogate, subsample::subsample, work_limits::SEARCH_POINTS};

const BOUNDARY_INPUTS: usize = 1024;
/// A prediction explodes if it leaves its field's range by this many ranges, while its error bar, scaled
/// up with its size, is over this share of its point's range.
const EXPLODED: f64 = 1.0;
const UNCERTAIN: f64 = 0.2;
/// A point whose widest error bar is under this share of its range is not tried.
const CERTAIN: f64 = 0.01;
/// A field that explodes within the margins is limited this many ranges out.
const LIMIT: f64 = 0.5;

/// One exploding prediction.
struct Explosion {
    /// How far out it is, in ranges of its field; negative if below.
    ranges: f64,
    region: usize,
    /// The point's place in the region's sample.
    place: usize,
    unit: DMatrix<f64>,
}

/// Mends the explosions of a `sample`, worst first, and says whether there were any.
///
/// One in a margin ends that margin, which is then the model's limit as well as the runs'. Any other
/// gives its field a limit.
pub fn restrain(
    surrogate: &mut Surrogate,
    calibration: &Calibration,
    sample: &[Calibrated],
    seed: u64,
) -> bool {
    let mut has_changed = false;
    // Each round takes a margin or adds a limit, so they end.
    while let Some(Explosion { ranges, region, place, unit }) =
        worst(surrogate, calibration, sample, seed)
    {
        let value_within = |input: &usize| {
            let moved =
                unit.map_with_location(|_, j, u| if j == *input { u.clamp(0.0, 1.0) } else { u });
            ranges.signum()
                * sample[region]
                    .decode_points(&[place], &surrogate.regions[region].regression.predict(&moved))
                    [0]
        };
        let domain = &surrogate.data.domain;
        let has_margin = |&input: &usize| {
            let mut without = domain.clone();
            without.end_margin(input, unit[input]);
            !(0.0..=1.0).contains(&unit[input]) && without.valid != domain.valid
        };
        let cause = (0..unit.len())
            .filter(has_margin)
            .min_by(|a, b| value_within(a).total_cmp(&value_within(b)));
        let field = surrogate.data.field_of(&sample[region].points[place]);
        let limit = &mut surrogate.data.limits[field];
        let [low, high] = limit.runs;
        match cause {
            Some(input) => surrogate.data.domain.end_margin(input, unit[input]),
            None if ranges < 0.0 => limit.ends[0] = (low - LIMIT * (high - low)) as f32,
            None => limit.ends[1] = (high + LIMIT * (high - low)) as f32,
        }
        has_changed = true;
    }
    has_changed
}

/// The largest explosion that no limit cuts off.
fn worst(
    surrogate: &Surrogate,
    calibration: &Calibration,
    sample: &[Calibrated],
    seed: u64,
) -> Option<Explosion> {
    let (data, mut worst) = (&surrogate.data, None::<Explosion>);
    let boundary =
        std::cell::LazyCell::new(|| data.draw(seed, u64::MAX - 3).boundary(BOUNDARY_INPUTS));
    for (region, (calibration, own)) in calibration.regions.iter().zip(sample).enumerate() {
        let relative_std = &calibration.relative_std;
        let tried = Vec::from_iter(
            (0..own.points.len()).filter(|&at| own.levels[at] * relative_std.ceiling > CERTAIN),
        );
        let tried =
            Vec::from_iter(subsample(tried.len(), SEARCH_POINTS).into_iter().map(|at| tried[at]));
        if tried.is_empty() {
            continue;
        }
        let values =
            own.decode_points(&tried, &surrogate.regions[region].regression.predict(&boundary));
        let variances = std::cell::LazyCell::new(|| relative_std.posterior.variances(&boundary));
        for (&place, values) in tried.iter().zip(values.column_iter()) {
            let (point, limit) =
                (&own.points[place], &data.limits[data.field_of(&own.points[place])]);
            let [low, high] = limit.runs;
            for (row, &value) in values.iter().enumerate() {
                let ranges = (value - value.clamp(low, high)) / (high - low);
                let is_open = limit.ends[usize::from(ranges > 0.0)].abs() == f32::MAX;
                if is_open
                    && ranges.abs() > worst.as_ref().map_or(EXPLODED, |worst| worst.ranges.abs())
                {
                    let bar = own.levels[place] * relative_std.of_variance(variances[row]);
                    if bar * (value - f64::from(point.low)).abs() / point.error_scale() > UNCERTAIN
                    {
                        worst = Some(Explosion {
                            ranges,
                            region,
                            place,
                            unit: boundary.rows(row, 1).into(),
                        });
                    }
                }
            }
        }
    }
    worst
}
