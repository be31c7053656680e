//! Reference runs, and the model that predicts them.

use std::{
    hint::black_box,
    ops::Range,
    time::{Duration, Instant},
};

use nirom_runtime::{Model, PredictError};
use nirom_study::Study;

use crate::{Outside, Predictor, predict::Workspace};

/// Rows to compare.
pub struct ComparedRuns<'b> {
    /// A run for each row, with the inputs and fields in the model's order.
    pub study: Study,
    /// The whole study's index of each row.
    pub runs: Vec<usize>,
    pub predictor: Predictor<'b>,
}

/// One row's results at some consecutive points, and the memory to make them in.
pub struct Predicted {
    pub field: Vec<f32>,
    /// `None` for a model with no error bars.
    pub std_dev: Option<Vec<f32>>,
    workspace: Workspace,
}

impl<'b> ComparedRuns<'b> {
    /// Runs that the model accepts.
    pub fn new(study: Study, runs: Vec<usize>, model: Model<'b>) -> Self {
        Self { study, runs, predictor: Predictor::new(model, Outside::Refuse) }
    }

    pub fn has_std_dev(&self) -> bool {
        self.predictor.model().has_std_dev()
    }

    /// The places of the missing points among some `points`.
    pub fn missing_in(&self, points: Range<usize>) -> impl ExactSizeIterator<Item = usize> {
        let all = self.study.missing_points();
        let [first, end] =
            [points.start, points.end].map(|at| all.partition_point(|&own| own < at));
        all[first..end].iter().map(move |point| point - points.start)
    }

    /// Room for the results at so many points.
    pub fn room(&self, points: usize) -> Predicted {
        let std_dev = self.has_std_dev().then(|| vec![0.0; points]);
        Predicted { field: vec![0.0; points], std_dev, workspace: self.predictor.workspace() }
    }

    /// Fills `out` with a row's results, from point `first` on.
    pub fn predict(
        &self,
        row: usize,
        first: usize,
        out: &mut Predicted,
    ) -> Result<(), PredictError> {
        let Predicted { field, std_dev, workspace } = out;
        let inputs = (self.study.inputs(), row);
        self.predictor.predict_row(inputs, first, field, std_dev.as_deref_mut(), workspace)
    }

    /// The median of up to 255 whole fields, or of as many as 20 ms allow.
    pub fn seconds_per_prediction(&self) -> Result<f64, PredictError> {
        let (field, workspace) = (vec![0.0; self.study.points()], self.predictor.workspace());
        let mut out = Predicted { field, std_dev: None, workspace };
        let (start, mut times) = (Instant::now(), Vec::new());
        for row in (0..self.runs.len()).cycle().take(255) {
            let before = Instant::now();
            self.predict(row, 0, black_box(&mut out))?;
            times.push(before.elapsed());
            if times.len() >= 3 && start.elapsed() > Duration::from_millis(20) {
                break;
            }
        }
        times.sort_unstable();
        Ok(times[times.len() / 2].as_secs_f64())
    }
}
