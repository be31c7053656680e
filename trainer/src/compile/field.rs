//! The field's regions as targets, and what an error at each of their points counts for.

use std::f64::consts::LOG2_E;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{
    approximate::{Centres, Design, Features, HiddenLayers, Series, Union},
    tile::{AffinePoints, Target, TargetSpec, Unseen},
};
use crate::{
    Rom, TrainError,
    context::Context,
    data::{Data, Point, parts},
    reduce::Transform,
    regress::{Region, Regression},
    subsample::subsample,
    uncertainty::Calibrated,
};

/// The share of the error that compression may add, unless a budget forces more.
pub const ADDED_ERROR: f64 = 0.049;

/// The field errs most at the edges anyway, so they weigh little in its design.
const EDGE_WEIGHT: f64 = 0.01;

/// The most terms of a series, and the most kernel centres of a region.
const MOST_TERMS: usize = 1000;
const MOST_CENTRES: usize = 2048;

/// Defines the relative error: the mean, over the [`parts`] of the output, of each part's NRMSE
/// over that of the fit. So a rough field cannot swamp a smooth one. Distortion is a rise in it.
pub struct ErrorWeights {
    parts: Vec<PartWeight>,
}

#[derive(Clone, Copy)]
struct PartWeight {
    /// The fit's NRMSE, with that of rounding to f32 added.
    nrmse: f64,
    /// One point's share in the relative error: 1 / (parts · points of this part).
    share: f64,
}

impl ErrorWeights {
    /// Under a `budget`, no part's NRMSE is taken as less than a tenth of their mean. One that is
    /// fitted almost exactly would take all the bytes.
    pub fn new(decoders: &[Calibrated], budget: bool) -> Self {
        let errors =
            decoders.iter().flat_map(|decoder| decoder.points.iter().zip(&decoder.tolerances));
        let means = parts::means(errors.map(|(point, error)| {
            (point, error.hypot(1e-7 + 2e-8 * f64::from(point.low.abs()) / point.error_scale()))
        }));
        let present = means.iter().filter(|(_, count)| *count > 0).count().max(1) as f64;
        let mean = means.iter().map(|(error, _)| error).sum::<f64>() / present;
        let least = if budget { 0.1 * mean } else { 0.0 }.max(1e-7);
        let part = |&(error, count): &(f64, usize)| PartWeight {
            nrmse: error.max(least),
            share: 1.0 / (present * count.max(1) as f64),
        };
        Self { parts: means.iter().map(part).collect() }
    }

    fn part(&self, point: &Point) -> PartWeight {
        let part = self.parts.get(usize::from(point.part)).or(self.parts.first());
        part.copied().unwrap_or(PartWeight { nrmse: 1.0, share: 1.0 })
    }

    /// The NRMSE of a point's part.
    pub fn part_nrmse(&self, point: &Point) -> f64 {
        self.part(point).nrmse
    }

    /// What this error at one point adds to the relative error.
    pub fn relative(&self, point: &Point, error: f64) -> f64 {
        self.part(point).share * error / self.part(point).nrmse
    }

    /// A point's error, with a quarter of its part's added in quadrature.
    ///
    /// A small difference d raises an error e to `√(e² + d²) ≈ e + d² / 2e`. Without the floor, a
    /// point with e near 0 would have an unbounded weight, though its d is then not small.
    pub fn floored(&self, point: &Point, error: f64) -> f64 {
        error.hypot(0.25 * self.part_nrmse(point))
    }

    /// The distortion of d² = 1, where d is over the point's error scale.
    fn importance(&self, point: &Point, error: f64) -> f64 {
        self.relative(point, 0.5 / self.floored(point, error))
    }

    /// A decoder's points, no longer standardised, and with a logarithm taken to base 2.
    pub fn points(&self, decoder: &Calibrated) -> AffinePoints {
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
            slope * slope * self.importance(&decoder.points[point], decoder.tolerances[point])
        };
        AffinePoints {
            indices: decoder.points.iter().map(|point| point.index).collect(),
            offsets: scaling.means.iter().map(|mean| base * mean).collect(),
            weights,
            importance: (0..decoder.points.len()).map(importance).collect(),
        }
    }

    /// The distortion that one of so many `regions` is likely to be allowed: in proportion to its
    /// share of the relative error, but no less than 0.3 of an even share.
    fn allowance(&self, decoder: &Calibrated, regions: usize) -> f64 {
        let errors = decoder.points.iter().zip(&decoder.tolerances);
        let share = errors.map(|(point, &error)| self.relative(point, self.floored(point, error)));
        ADDED_ERROR * share.sum::<f64>().clamp(0.3 / regions as f64, 1.0)
    }

    /// The points that the sample of a streamed study leaves out.
    fn unseen(&self, decoder: &Calibrated, data: &Data) -> Unseen {
        let point = decoder.points.first().copied().unwrap_or_default();
        Unseen {
            multiplicity: data.varying().count() as f64 / data.sample.points.len() as f64,
            // A point's error scale is its range, which is about four deviations.
            importance: self.importance(&point, self.part_nrmse(&point)) / 16.0,
        }
    }
}

/// A target for each region, from the decoders of the sample.
pub fn targets(
    rom: &Rom,
    weights: &ErrorWeights,
    context: &Context,
) -> Result<Vec<Target>, TrainError> {
    let (data, unit) = (&rom.surrogate.data, &rom.surrogate.data.unit);
    let target = |(index, (region, decoder)): (usize, (&Region, &Calibrated))| {
        let allowance = weights.allowance(decoder, rom.sample.len());
        let unseen = (!data.is_in_memory()).then(|| weights.unseen(decoder, data));
        let most_terms = (4 * unit.nrows()).clamp(256, MOST_TERMS);
        let design_size = 3 * most_terms.max(centre_count(region, unit.nrows()));
        let mut draw = data.draw(rom.seed, index as u64 + 2);
        let design = Design::new(&mut draw, design_size, &region.kernel, EDGE_WEIGHT);
        let spec = TargetSpec {
            transform: region.transform,
            latents: region.regression.predict(&design.unit),
            design,
            sample: weights.points(decoder),
            unseen,
            allowance,
        };
        let target = Target::new(spec, |design: &Design, coordinates: &DMatrix<f64>| {
            let tolerance = 0.15 * allowance;
            let (series, left) =
                Series::grow(&region.kernel, design, coordinates, tolerance, most_terms);
            // Round-off in f32 keeps a kernel from doing better than a series that is this close.
            let close = left <= tolerance || left < 1e-7 * coordinates.norm_squared();
            let suffices = close && series.count() <= unit.nrows() && unseen.is_none();
            let mut choices: Vec<Box<dyn Features>> = vec![Box::new(series)];
            if !suffices {
                choices.push(own_features(region, unit, design, coordinates));
            }
            choices
        });
        context.advance().map(|()| target)
    };
    rom.surrogate.regions.par_iter().zip(&rom.sample).enumerate().map(target).collect()
}

/// About the number of a region's [`own_features`], which sizes its design.
fn centre_count(region: &Region, runs: usize) -> usize {
    match &region.regression {
        Regression::Network(network) => 2 * network.layers[network.hidden().len()].inputs(),
        Regression::Gps(gps) => {
            let each = region.kernel.summands().len() * runs;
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
        Regression::Network(network) => Box::new(HiddenLayers::new(network, design, coordinates)),
        Regression::Gps(gps) => {
            // One kernel's features can stand in for a similar kernel's. So where there are too
            // many, only those of the processes with most modes are offered.
            let parts = region.kernel.summands().len();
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
