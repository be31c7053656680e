//! Reference runs, each paired with the model that predicts it.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use nirom_runtime::{Model, PredictError};
use nirom_study::Study;

/// Rows to compare. One model predicts them all, except in cross-validation.
pub struct Trial<'b> {
    /// A run for each row.
    pub study: Study,
    /// The whole study's index of each row.
    pub runs: Vec<usize>,
    /// Each model, and the row at which its share ends.
    models: Vec<(Model<'b>, usize)>,
}

impl<'b> Trial<'b> {
    /// Each model takes the runs beside it. The study's inputs and fields are in the models' order.
    pub fn new(study: &Study, shares: &[(Model<'b>, &[usize])]) -> Self {
        let (mut runs, mut models) = (Vec::new(), Vec::new());
        for (model, share) in shares {
            runs.extend_from_slice(share);
            models.push((*model, runs.len()));
        }
        Self { study: study.select(&runs), runs, models }
    }

    pub fn has_std_dev(&self) -> bool {
        self.models.iter().all(|(model, _)| model.has_std_dev())
    }

    /// Room for the inputs and for any of the models' work.
    pub fn scratch(&self) -> Vec<f32> {
        let room = self.models.iter().map(|(model, _)| model.shape().scratch).max();
        vec![0.0; self.study.inputs().ncols() + room.unwrap_or(0)]
    }

    /// Fills `field`, and `std_dev` unless it is empty, from point `first` of a row on.
    pub fn predict(
        &self,
        row: usize,
        first: usize,
        [field, std_dev]: [&mut [f32]; 2],
        scratch: &mut [f32],
    ) -> Result<(), PredictError> {
        let (model, _) = &self.models[self.models.partition_point(|&(_, end)| end <= row)];
        let given = self.study.inputs().row(row);
        let (inputs, scratch) = scratch.split_at_mut(given.len());
        for ((input, &value), &[low, high]) in inputs.iter_mut().zip(&given).zip(model.ranges()) {
            *input = (value as f32).max(low).min(high);
        }
        let mut prediction = model.predict(inputs, scratch)?;
        prediction.field_chunk(first, field)?;
        if std_dev.is_empty() { Ok(()) } else { prediction.std_dev_chunk(first, std_dev) }
    }

    /// The median of up to 255 whole fields, or of as many as 20 ms allow.
    pub fn seconds_per_prediction(&self) -> Result<f64, PredictError> {
        let (mut field, mut scratch) = (vec![0.0; self.study.points()], self.scratch());
        let (start, mut times) = (Instant::now(), Vec::new());
        for row in (0..self.runs.len()).cycle().take(255) {
            let before = Instant::now();
            self.predict(row, 0, [black_box(&mut field), &mut []], &mut scratch)?;
            times.push(before.elapsed());
            if times.len() >= 3 && start.elapsed() > Duration::from_millis(20) {
                break;
            }
        }
        times.sort_unstable();
        Ok(times[times.len() / 2].as_secs_f64())
    }
}
