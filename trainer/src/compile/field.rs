//! The field's regions as targets for the planner.

use std::f64::consts::LOG2_E;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{
    draw::{Design, Draw},
    features::{Centres, Features, Hidden, Series, Union},
    target::{Target, Teacher, Unseen},
    tree::Points,
};
use crate::fit::{Decoder, Fitted, Region, Regression, Transform, survey::spread};

/// The share of the error that compression may add, unless a budget forces more.
pub const ADDED_ERROR: f64 = 0.049;

/// The most terms of a series, and the most kernel centres of a region.
const MOST_TERMS: usize = 1000;
const MOST_CENTRES: usize = 4096;

/// Turns a point's squared error into the NRMSE that it adds.
#[derive(Clone, Copy)]
pub struct Weighing {
    /// The least error that a point is taken to have.
    floor: f64,
    /// 1 / the sampled points that count.
    share: f64,
    /// The fit's NRMSE, or that of rounding to f32 if that is more.
    pub nrmse: f64,
}

impl Weighing {
    pub fn new(decoders: &[Decoder]) -> Self {
        let counted =
            decoders.iter().flat_map(|decoder| decoder.points.iter().zip(&decoder.errors));
        let rounded = counted.filter(|(point, _)| point.counts()).map(|(point, error)| {
            error.hypot(1e-7 + 2e-8 * f64::from(point.low.abs()) / point.unit())
        });
        let errors: Vec<f64> = rounded.collect();
        let share = 1.0 / errors.len().max(1) as f64;
        let nrmse = (share * errors.iter().sum::<f64>()).max(1e-7);
        Self { floor: 0.25 * nrmse, share, nrmse }
    }

    /// A point's error with the floor. Adding d to an error e adds d² / 2e while d is small;
    /// the floor stands for the d that even a flawless point will get.
    pub fn floored(&self, error: f64) -> f64 {
        error.hypot(self.floor)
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
            self.share * slope * slope / (2.0 * self.floored(decoder.errors[point]))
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
    fitted: &Fitted,
    decoders: &[Decoder],
    weighing: &Weighing,
    seed: u64,
) -> Vec<Target> {
    let (unit, survey) = (&fitted.prepared.unit, &fitted.prepared.survey);
    let varying = survey.points.iter().filter(|point| point.varies()).count();
    let unseen = (!survey.is_in_memory()).then(|| Unseen {
        multiplicity: varying as f64 / survey.sample.points.len() as f64,
        // A point's range is about four deviations.
        importance: weighing.share / (16.0 * 2.0 * weighing.nrmse),
    });
    let target = |(index, (region, decoder)): (usize, (&Region, &Decoder))| {
        let error: f64 = decoder.errors.iter().map(|&error| weighing.floored(error)).sum();
        let share =
            (error * weighing.share / weighing.nrmse).clamp(0.3 / decoders.len() as f64, 1.0);
        let allowance = ADDED_ERROR * weighing.nrmse * share;
        let most_terms = (4 * unit.nrows()).clamp(256, MOST_TERMS);
        let centres = centre_count(region, unit.nrows());
        let design = Draw::new(unit, seed, index as u64)
            .design((3 * most_terms).max(3 * centres), &region.kernel);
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
            let enough = left <= tolerance && series.count() <= unit.nrows();
            let mut choices: Vec<Box<dyn Features>> = vec![Box::new(series)];
            if !enough || unseen.is_some() {
                choices.push(own_features(region, unit, design, coordinates));
            }
            choices
        });
        fitted.prepared.progress.advance();
        target
    };
    fitted.regions.par_iter().zip(decoders).enumerate().map(target).collect()
}

fn centre_count(region: &Region, runs: usize) -> usize {
    match &region.regression {
        Regression::Network(network) => 2 * network.layers[network.hidden().len()].inputs(),
        Regression::Gps(gps) => (gps.len() * runs).min(MOST_CENTRES.min(2 * runs).max(512)),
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
            let runs = unit.select_rows(&spread(unit.nrows(), MOST_CENTRES));
            let mut gps: Vec<_> = gps.iter().collect();
            gps.sort_by_key(|gp| std::cmp::Reverse(gp.modes()));
            gps.truncate((centre_count(region, unit.nrows()) / runs.nrows()).max(1));
            let centres = gps.iter().map(|gp| Centres::new(&gp.kernel, &runs));
            Box::new(Union(centres.map(|set| (set.count(), Box::new(set) as _)).collect()))
        }
    }
}
