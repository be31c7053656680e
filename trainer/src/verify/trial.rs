//! Reference runs, and the model that predicts them.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use nirom_runtime::{Model, PredictError};
use nirom_study::Study;

/// Rows to compare.
pub struct Trial<'b> {
    /// A run for each row, with the inputs and fields in the model's order.
    pub study: Study,
    /// The whole study's index of each row.
    pub runs: Vec<usize>,
    model: Model<'b>,
}

impl<'b> Trial<'b> {
    pub fn new(study: Study, runs: Vec<usize>, model: Model<'b>) -> Self {
        Self { study, runs, model }
    }

    pub fn has_std_dev(&self) -> bool {
        self.model.has_std_dev()
    }

    /// Room for the inputs and for the model's work.
    pub fn scratch(&self) -> Vec<f32> {
        vec![0.0; self.study.inputs().ncols() + self.model.shape().scratch]
    }

    /// Fills `field`, and `std_dev` unless it is empty, from point `first` of a row on.
    pub fn predict(
        &self,
        row: usize,
        first: usize,
        [field, std_dev]: [&mut [f32]; 2],
        scratch: &mut [f32],
    ) -> Result<(), PredictError> {
        let (model, given) = (&self.model, self.study.inputs().row(row));
        let (inputs, scratch) = scratch.split_at_mut(given.len());
        inputs.iter_mut().zip(&given).for_each(|(input, &value)| *input = value as f32);
        model.clamp(inputs);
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
