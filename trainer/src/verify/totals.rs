//! What is kept of the runs compared so far. It does not grow with their number.

use nirom_study::{Field, MAX_RUNS};

use super::{ComparedRuns, PeakError, VerifyError, tally::Tally};
use crate::subsample::subsample;

/// Up to this many runs, each one's errors are kept. Of more, it is a sample of about this size.
pub const MOST_KEPT: usize = MAX_RUNS;

#[derive(Default)]
pub struct Totals {
    /// The number of runs.
    pub runs: usize,
    /// The study's index of each run that is kept.
    pub kept: Vec<usize>,
    pub fields: Vec<FieldTotals>,
    pub has_std_dev: bool,
    pub seconds_per_prediction: f64,
}

pub struct FieldTotals {
    pub field: Field,
    /// The number of its missing points, which the tally counts as constant.
    pub missing: usize,
    pub tally: Tally,
    pub peaks: PeakSums,
}

/// The errors of the runs' peaks so far.
#[derive(Clone, Copy)]
pub struct PeakSums {
    squares: f64,
    /// The run whose peak was missed by most, with the true and the predicted peak.
    worst: (usize, [f64; 2]),
}

impl PeakSums {
    fn of_run(run: usize, [truth, predicted]: [f64; 2]) -> Self {
        Self { squares: (predicted - truth).powi(2), worst: (run, [truth, predicted]) }
    }

    fn largest(&self) -> f64 {
        let (_, [truth, predicted]) = self.worst;
        (predicted - truth).abs()
    }

    fn and(self, later: Self) -> Self {
        let worst = if later.largest() > self.largest() { later.worst } else { self.worst };
        Self { squares: self.squares + later.squares, worst }
    }

    pub fn errors(&self, runs: usize) -> PeakError {
        let ((run_index, [truth, predicted]), rmse) =
            (self.worst, (self.squares / runs as f64).sqrt());
        PeakError { rmse, largest: self.largest(), run_index, truth, predicted: predicted as f32 }
    }
}

impl Totals {
    /// Adds some rows, at least one. It keeps at most `quota` of them, and each field's worst yet.
    pub fn add(&mut self, compared: &ComparedRuns, quota: usize) -> Result<(), VerifyError> {
        let (mut fields, mut first) = (Vec::new(), 0);
        let mut kept = subsample(compared.runs.len(), quota);
        for field in compared.study.fields() {
            let mut tally = Tally::of(compared, first..first + field.points())?;
            let by_error = |&a: &usize, &b: &usize| tally.rows[a][0].total_cmp(&tally.rows[b][0]);
            // Keeping the worst of every batch would bias the sample.
            let mut earlier =
                self.fields.get(fields.len()).into_iter().flat_map(|so_far| &so_far.tally.rows);
            let is_record = |&worst: &usize| earlier.all(|row| row[0] < tally.rows[worst][0]);
            kept.extend((0..tally.count).max_by(by_error).filter(is_record));
            let missing = compared.missing_in(first..first + field.points()).len();
            first += field.points();
            let peaks = compared.runs.iter().zip(std::mem::take(&mut tally.peaks));
            let peaks = peaks.map(|(&run, peak)| PeakSums::of_run(run, peak)).reduce(PeakSums::and);
            let peaks = peaks.expect("there is a row");
            fields.push(FieldTotals { field: field.clone(), missing, tally, peaks });
        }
        kept.sort_unstable();
        kept.dedup();
        for FieldTotals { tally, .. } in &mut fields {
            tally.rows = kept.iter().map(|&row| tally.rows[row]).collect();
        }
        self.kept.extend(kept.iter().map(|&row| compared.runs[row]));

        if self.runs == 0 {
            self.fields = fields;
            self.seconds_per_prediction = compared.seconds_per_prediction()?;
        } else {
            let pairs = self.fields.drain(..).zip(fields);
            let join = |(earlier, later): (FieldTotals, FieldTotals)| FieldTotals {
                tally: earlier.tally.above(later.tally),
                peaks: earlier.peaks.and(later.peaks),
                ..later
            };
            self.fields = pairs.map(join).collect();
        }
        self.has_std_dev = compared.has_std_dev() && (self.has_std_dev || self.runs == 0);
        self.runs += compared.runs.len();
        Ok(())
    }
}
