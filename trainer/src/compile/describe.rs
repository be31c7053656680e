//! Names, ranges and notes for a blob.

use nirom_shared::MAX_AXES;

use crate::{
    fingerprint,
    graph::{Description, Field, Input, Notes},
    regress::Surrogate,
};

const MOST_SPECTRUM: usize = 48;
const MOST_FINGERPRINTS: usize = 1024;

/// The description of a fitted model, whose expected error does not yet hold that of compilation.
pub fn describe(surrogate: &Surrogate, fitted_nrmse: f64, budget: Option<usize>) -> Description {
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
        fitted_nrmse: fitted_nrmse as f32,
        expected_nrmse: fitted_nrmse as f32,
        spectrum: spectrum(surrogate),
        fingerprints: fingerprints(surrogate, budget),
    };
    Description { inputs: inputs.collect(), fields: fields.collect(), notes: Some(notes) }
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
