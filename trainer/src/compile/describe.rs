//! Names, ranges and notes for a blob.

use nirom_shared::{Field, Input, MAX_AXES, Notes};

use super::builder::Description;
use crate::{fingerprint, regress::Surrogate, summary::SPECTRUM_STEPS};

const MOST_SPECTRUM: usize = 48;
const MOST_FINGERPRINTS: usize = 1024;

/// The notes' bytes, which a [`Description`] borrows.
pub struct Describer<'f> {
    surrogate: &'f Surrogate,
    spectrum: Vec<u8>,
    fingerprints: Vec<u8>,
}

impl<'f> Describer<'f> {
    /// Fingerprints take at most 1% of a budget.
    pub fn new(surrogate: &'f Surrogate, budget: Option<usize>) -> Self {
        let mut singular: Vec<f64> =
            surrogate.regions.iter().flat_map(|region| region.spectrum.clone()).collect();
        singular.sort_by(|a, b| b.total_cmp(a));
        let step =
            |value: &f64| (f64::from(SPECTRUM_STEPS) * (singular[0] / value).log10()).round() as u8;
        let spectrum = singular.iter().take(MOST_SPECTRUM).map(step).collect();

        let inputs = surrogate.data.study.inputs();
        let mut hashes: Vec<u32> =
            inputs.row_iter().map(|run| fingerprint(run.iter().map(|&x| x as f32))).collect();
        hashes.sort_unstable();
        hashes
            .truncate(budget.map_or(MOST_FINGERPRINTS, |bytes| MOST_FINGERPRINTS.min(bytes / 400)));
        Self {
            surrogate,
            spectrum,
            fingerprints: hashes.into_iter().flat_map(u32::to_le_bytes).collect(),
        }
    }

    pub fn whole(&self, fitted_nrmse: f64, expected_nrmse: f64) -> Description<'_> {
        let (domain, study) = (&self.surrogate.data.domain, &self.surrogate.data.study);
        let inputs = study.input_names().iter().zip(&domain.ranges);
        let fields = study.fields().iter().map(|field| {
            let shape =
                if field.shape.len() <= MAX_AXES { &field.shape[..] } else { &[field.points()] };
            Field { name: &field.name, shape: shape.iter().map(|&axis| axis as u32).collect() }
        });
        Description {
            ranges: domain.valid.clone(),
            inputs: inputs.map(|(name, &trained)| Input { name, trained }).collect(),
            fields: fields.collect(),
            notes: Some(Notes {
                family: self.surrogate.family,
                runs: study.runs() as u32,
                fitted_nrmse: fitted_nrmse as f32,
                expected_nrmse: expected_nrmse as f32,
                spectrum: &self.spectrum,
                fingerprints: &self.fingerprints,
            }),
        }
    }

    /// For a trial blob that holds only some points.
    pub fn trial(&self, points: usize) -> Description<'_> {
        let field = Field { name: "", shape: [points as u32].into_iter().collect() };
        Description { fields: vec![field], ..self.whole(0.0, 0.0) }
    }
}
