//! The field's regions as targets for the planner.

use std::f64::consts::LOG2_E;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{
    design::Design,
    features::{Centres, Features, Hidden, Series, Union},
    target::{Target, Teacher, Unseen},
    tree::Points,
};
use crate::{
    TrainError,
    context::Context,
    data::{Draw, Point, parts},
    reduce::Transform,
    regress::{Decoder, Region, Regression, Surrogate},
    subsample::subsample,
};

/// The share of the error that compression may add, unless a budget forces more.
pub const ADDED_ERROR: f64 = 0.049;

/// The most terms of a series, and the most kernel centres of a region.
const MOST_TERMS: usize = 1000;
const MOST_CENTRES: usize = 2048;

/// Turns a point's squared error into the share that it adds to the error, which is taken for
/// each part of the output apart and then averaged. So a rough field cannot swamp a smooth one.
pub struct Weighing {
    /// Each part's NRMSE, or that of rounding to f32 if that is more; and a point's share in it.
    parts: Vec<(f64, f64)>,
}

impl Weighing {
    /// Under a `budget`, no part is held to less than a tenth of the mean error.
    pub fn new(decoders: &[Decoder], budget: bool) -> Self {
        let errors = decoders.iter().flat_map(|decoder| decoder.points.iter().zip(&decoder.errors));
        let means = parts::means(errors.map(|(point, error)| {
            (point, error.hypot(1e-7 + 2e-8 * f64::from(point.low.abs()) / point.error_scale()))
        }));
        let present = means.iter().filter(|part| part.1 > 0).count().max(1) as f64;
        let mean = means.iter().map(|part| part.0).sum::<f64>() / present;
        let least = if budget { 0.1 * mean } else { 0.0 }.max(1e-7);
        let part = |&(error, count): &(f64, usize)| {
            (error.max(least), 1.0 / (present * count.max(1) as f64))
        };
        Self { parts: means.iter().map(part).collect() }
    }

    /// The error of a point's part, and the point's share in the mean.
    pub fn part(&self, point: &Point) -> (f64, f64) {
        self.parts
            .get(usize::from(point.part))
            .or(self.parts.first())
            .copied()
            .unwrap_or((1.0, 1.0))
    }

    /// What this error at one point adds to the mean of the parts' relative errors.
    pub fn relative(&self, point: &Point, error: f64) -> f64 {
        let (nrmse, share) = self.part(point);
        share * error / nrmse
    }

    /// A point's error with a floor. Adding d to an error e adds d² / 2e while d is small;
    /// the floor stands for the d that even a flawless point will get.
    pub fn floored(&self, point: &Point, error: f64) -> f64 {
        error.hypot(0.25 * self.part(point).0)
    }

    /// The distortion of a squared error of 1, in the point's unit.
    fn importance(&self, point: &Point, error: f64) -> f64 {
        self.relative(point, 0.5 / self.floored(point, error))
    }

    pub fn points(&self, decoder: &Decoder) -> Points {
        let scaling = &decoder.scaling;
        let base = if scaling.transform == Transform::Log { LOG2_E } else { 1.0 };
        let mut weights = decoder.weights.clone();
        for mut column in weights.column_iter_mut() {
            column
                .iter_mut()
                .zip(&scaling.scales)
                .for_each(|(weight, scale)| *weight *= base * scale);
        }
        let importance = |point: usize| {
            let slope = decoder.sensitivities[point] / (base * scaling.scales[point]);
            slope * slope * self.importance(&decoder.points[point], decoder.errors[point])
        };
        Points {
            indices: decoder.points.iter().map(|point| point.index).collect(),
            offsets: scaling.means.iter().map(|mean| base * mean).collect(),
            weights,
            importance: (0..decoder.points.len()).map(importance).collect(),
        }
    }
}

/// A target for each region, from the decoders of the sample.
pub fn targets(
    surrogate: &Surrogate,
    decoders: &[Decoder],
    weighing: &Weighing,
    seed: u64,
    context: &Context,
) -> Result<Vec<Target>, TrainError> {
    let (unit, data) = (&surrogate.data.unit, &surrogate.data);
    let varying = data.varying().count();
    let target = |(index, (region, decoder)): (usize, (&Region, &Decoder))| {
        let errors = decoder.points.iter().zip(&decoder.errors);
        let share: f64 = errors
            .map(|(point, &error)| weighing.relative(point, weighing.floored(point, error)))
            .sum();
        let allowance = ADDED_ERROR * share.clamp(0.3 / decoders.len() as f64, 1.0);
        let unseen = (!data.is_in_memory()).then(|| {
            let point = decoder.points.first().copied().unwrap_or_default();
            Unseen {
                multiplicity: varying as f64 / data.sample.points.len() as f64,
                // A point's range is about four deviations.
                importance: weighing.importance(&point, weighing.part(&point).0) / 16.0,
            }
        });
        let most_terms = (4 * unit.nrows()).clamp(256, MOST_TERMS);
        let centres = centre_count(region, unit.nrows());
        let design = Design::new(
            &mut Draw::new(unit, seed, index as u64),
            (3 * most_terms).max(3 * centres),
            &region.kernel,
        );
        let teacher = Teacher {
            transform: region.transform,
            latents: region.regression.predict(&design.unit),
            design,
            sample: weighing.points(decoder),
            unseen,
            allowance,
        };
        let target = Target::new(teacher, |design: &Design, coordinates: &DMatrix<f64>| {
            let tolerance = 0.15 * allowance;
            let (series, left) =
                Series::grow(&region.kernel, design, coordinates, tolerance, most_terms);
            // Round-off in f32 keeps a kernel from doing better than a series that is this close.
            let close = left <= tolerance || left < 1e-7 * coordinates.norm_squared();
            let enough = close && series.count() <= unit.nrows();
            let mut choices: Vec<Box<dyn Features>> = vec![Box::new(series)];
            if !enough || unseen.is_some() {
                choices.push(own_features(region, unit, design, coordinates));
            }
            choices
        });
        context.advance().map(|()| target)
    };
    surrogate.regions.par_iter().zip(decoders).enumerate().map(target).collect()
}

fn centre_count(region: &Region, runs: usize) -> usize {
    match &region.regression {
        Regression::Network(network) => 2 * network.layers[network.hidden().len()].inputs(),
        Regression::Gps(gps) => {
            let each = region.kernel.parts().len() * runs;
            (gps.len() * each).min(MOST_CENTRES.min(2 * each).max(512))
        }
    }
}

/// The features that the regression itself is linear in.
fn own_features(
    region: &Region,
    unit: &DMatrix<f64>,
    design: &Design,
    coordinates: &DMatrix<f64>,
) -> Box<dyn Features> {
    match &region.regression {
        Regression::Network(network) => Box::new(Hidden::new(network, design, coordinates)),
        Regression::Gps(gps) => {
            // One kernel's features can stand in for a similar kernel's, so the widest groups do.
            let parts = region.kernel.parts().len();
            let runs = unit.select_rows(&subsample(unit.nrows(), MOST_CENTRES / parts));
            let mut gps: Vec<_> = gps.iter().collect();
            gps.sort_by_key(|gp| std::cmp::Reverse(gp.modes()));
            gps.truncate((centre_count(region, unit.nrows()) / (parts * runs.nrows())).max(1));
            Box::new(Union(
                gps.iter().flat_map(|gp| Centres::of_parts(&gp.kernel, &runs)).collect(),
            ))
        }
    }
}
