//! Names, ranges, notes and sections for a blob.

use nirom_shared::MAX_AXES;

use crate::{
    data::Limit,
    fingerprint,
    graph::{self, Claim, Description, Field, Input, Notes, Sections, Support, Warp, WorstRun},
    reduce::Transform,
    regress::Surrogate,
    uncertainty::{Claims, FieldClaim},
};

const MOST_SPECTRUM: usize = 48;
const MOST_FINGERPRINTS: usize = 1024;

/// The description of a fitted model, but for its expected error.
pub fn describe(surrogate: &Surrogate, budget: Option<usize>) -> Description {
    let (domain, study) = (&surrogate.data.domain, &surrogate.data.study);
    let inputs = study.input_names().iter().zip(domain.ranges.iter().zip(&domain.valid));
    let inputs =
        inputs.map(|(name, (&trained, &valid))| Input { name: name.clone(), trained, valid });
    let fields = study.fields().iter().map(|field| {
        let shape =
            if field.shape.len() <= MAX_AXES { &field.shape[..] } else { &[field.points()] };
        Field { name: field.name.clone(), shape: shape.iter().map(|&axis| axis as u32).collect() }
    });
    let notes = Notes {
        family: surrogate.family.into(),
        runs: study.runs() as u32,
        fitted_nrmse: 0.0,
        expected_nrmse: 0.0,
        spectrum: spectrum(surrogate),
        fingerprints: fingerprints(surrogate, budget),
    };
    Description { inputs: inputs.collect(), fields: fields.collect(), notes: Some(notes) }
}

pub fn sections(surrogate: &Surrogate, claims: &Claims, budget: Option<usize>) -> Sections {
    let data = &surrogate.data;
    let support = data.domain.support.as_ref().map(|support| {
        let view = support.view();
        let warps = view.warps().iter().map(Warp::from).collect();
        Support {
            warps,
            quadratic: view.is_quadratic(),
            weights: view.weights().into(),
            centre: view.centre().into(),
        }
    });
    let limits = data.limits.iter().filter(|limit| can_be_passed(limit, surrogate));
    let limits = limits.map(|Limit { points, ends: [low, high], .. }| graph::Limit {
        first: points.start as u32,
        end: points.end as u32,
        low: *low,
        high: *high,
    });

    // The worst runs take at most 2% of a budget, at about eight bytes and a file's name each.
    let claim = |claim: &FieldClaim| {
        let mut room = budget.map_or(usize::MAX, |bytes| bytes / 50 / claims.0.len());
        let worst_runs = claim.worst_runs().into_iter().map_while(|(run, error)| {
            let origin = data.study.origin(run);
            let file = origin.file.unwrap_or_default();
            room = room.checked_sub(8 + file.len())?;
            Some(WorstRun { run: origin.number as u32, file, largest_error: error as f32 })
        });
        Claim {
            expected_nrmse: claim.nrmse() as f32,
            largest_error: claim.largest_error as f32,
            worst_runs: worst_runs.collect(),
        }
    };
    let lists = (0..=u8::MAX).zip(data.study.all_categories().iter().cloned());
    let categories = lists.filter(|(_, names)| !names.is_empty()).collect();
    Sections {
        support,
        limits: limits.collect(),
        claims: claims.0.iter().map(claim).collect(),
        categories,
    }
}

/// A limit costs time at every point, and neither a square nor an exponential can fall below zero.
fn can_be_passed(Limit { points, ends, .. }: &Limit, surrogate: &Surrogate) -> bool {
    let region = |&region: &u8| surrogate.regions.get(usize::from(region));
    let mut regions = surrogate.membership[points.clone()].iter().filter_map(region);
    let is_positive = regions.all(|region| region.transform != Transform::None);
    ends[1] < Limit::OPEN[1] || ends[0] > if is_positive { 0.0 } else { Limit::OPEN[0] }
}

/// The largest singular values of all regions.
fn spectrum(surrogate: &Surrogate) -> Vec<u8> {
    let mut singular = Vec::from_iter(surrogate.regions.iter().flat_map(|region| &region.spectrum));
    singular.sort_by(|a, b| b.total_cmp(a));
    let steps = |&value| f64::from(Notes::SPECTRUM_STEPS) * f64::log10(singular[0] / value);
    singular.iter().take(MOST_SPECTRUM).map(|value| steps(value).round() as u8).collect()
}

/// They take at most 1% of a budget.
fn fingerprints(surrogate: &Surrogate, budget: Option<usize>) -> Vec<u32> {
    let runs = surrogate.data.study.inputs().row_iter();
    let mut hashes = Vec::from_iter(runs.map(|run| fingerprint(run.iter().map(|&x| x as f32))));
    hashes.sort_unstable();
    let room = budget.map_or(usize::MAX, |bytes| bytes / 100 / size_of::<u32>());
    hashes.truncate(room.min(MOST_FINGERPRINTS));
    hashes
}
