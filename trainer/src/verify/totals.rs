//! What is kept of the runs compared so far. It does not grow with their number.

use nirom_study::MAX_RUNS;

use super::{Trial, VerifyError, tally::Tally};
use crate::subsample::subsample;

/// Up to this many runs, each one's errors are kept. Of more, it is a sample of about this size.
pub const MOST_KEPT: usize = MAX_RUNS;

#[derive(Default)]
pub struct Totals {
    /// The number of runs.
    pub runs: usize,
    /// The study's index of each run that is kept.
    pub kept: Vec<usize>,
    /// Each field's name and sums.
    pub fields: Vec<(String, Tally)>,
    pub has_std_dev: bool,
    pub seconds_per_prediction: f64,
}

impl Totals {
    /// Adds the rows of a trial. It keeps at most `quota` of them, and each field's worst yet.
    pub fn add(&mut self, trial: &Trial, quota: usize) -> Result<(), VerifyError> {
        let (mut fields, mut first) = (Vec::new(), 0);
        let mut kept = subsample(trial.runs.len(), quota);
        for field in trial.study.fields() {
            let tally = Tally::of(trial, first..first + field.points())?;
            let by_error = |&a: &usize, &b: &usize| tally.rows[a][0].total_cmp(&tally.rows[b][0]);
            // Keeping the worst of every trial would bias the sample.
            let mut earlier =
                self.fields.get(fields.len()).into_iter().flat_map(|(_, so_far)| &so_far.rows);
            let is_record = |&worst: &usize| earlier.all(|row| row[0] < tally.rows[worst][0]);
            kept.extend((0..tally.count).max_by(by_error).filter(is_record));
            first += field.points();
            fields.push((field.name.clone(), tally));
        }
        kept.sort_unstable();
        kept.dedup();
        for (_, tally) in &mut fields {
            tally.rows = kept.iter().map(|&row| tally.rows[row]).collect();
        }
        self.kept.extend(kept.iter().map(|&row| trial.runs[row]));

        if self.runs == 0 {
            self.fields = fields;
            self.seconds_per_prediction = trial.seconds_per_prediction()?;
        } else {
            let pairs = self.fields.drain(..).zip(fields);
            self.fields =
                pairs.map(|((name, above), (_, below))| (name, above.above(below))).collect();
        }
        self.has_std_dev = trial.has_std_dev() && (self.has_std_dev || self.runs == 0);
        self.runs += trial.runs.len();
        Ok(())
    }
}
