//! One model's verification, a batch of runs at a time.

use nirom_runtime::Model;
use nirom_study::Study;

use super::{ComparedRuns, Verification, VerifyError, totals::Totals};
use crate::{Outside, Predictor, fingerprint, predict::read_row};

pub struct Verifier<'b> {
    model: Model<'b>,
    outside: Outside,
    /// The sorted hashes of the training runs that the blob remembers.
    known: &'b [[u8; 4]],
    /// The compared runs that have one of those hashes.
    matches: usize,
    out_of_range: usize,
    pub totals: Totals,
}

impl<'b> Verifier<'b> {
    pub fn new(model: &'b Model<'b>, outside: Outside) -> Self {
        let known = model.notes().map_or(&[][..], |notes| notes.fingerprints.as_chunks().0);
        Self {
            model: *model,
            outside,
            known,
            matches: 0,
            out_of_range: 0,
            totals: Totals::default(),
        }
    }

    /// Adds the `compared` runs of a `batch` that starts at run `first` of the whole study.
    pub fn add(
        &mut self,
        batch: &Study,
        first: usize,
        compared: &[usize],
        quota: usize,
    ) -> Result<(), VerifyError> {
        self.out_of_range +=
            (0..batch.runs()).filter(|&run| !accepts(&self.model, batch, run)).count();
        if compared.is_empty() {
            return Ok(());
        }
        let predictor = Predictor::new(self.model, self.outside);
        let runs = compared.iter().map(|run| first + run).collect();
        let rows = ComparedRuns { study: batch.select(compared), runs, predictor };
        for run in rows.study.inputs().row_iter() {
            let hash = fingerprint(run.iter().map(|&x| x as f32));
            let found = self.known.binary_search_by_key(&hash, |&bytes| u32::from_le_bytes(bytes));
            self.matches += usize::from(found.is_ok());
        }
        self.totals.add(&rows, quota)
    }

    pub fn verification(self, all_runs: usize) -> Verification {
        // Among very many runs, a few 32-bit hashes match by chance.
        let by_chance = self.totals.runs as f64 * self.known.len() as f64 / 2_f64.powi(32);
        let training_runs = if self.matches as f64 > 100.0 * by_chance { self.matches } else { 0 };
        let measured = Verification::of(self.totals, all_runs, self.out_of_range);
        Verification { training_runs, outside: self.outside, ..measured }
    }
}

/// Whether the model accepts a run's inputs.
pub fn accepts(model: &Model, study: &Study, run: usize) -> bool {
    let mut inputs = Vec::new();
    read_row(study.inputs(), run, &mut inputs);
    model.check(&inputs).is_ok()
}
