//! Many predictions at once, through the runtime and on all cores.

use nalgebra::DMatrix;
use nirom_runtime::{Model, PredictError};
use nirom_study::Field;
use rayon::prelude::*;

/// Below this many values, starting or waking threads takes longer than the work.
pub(crate) const PARALLEL_VALUES: usize = 1 << 16;
/// What a row costs before its points, in the time of as many values.
pub(crate) const ROW_VALUES: usize = 256;

/// Why one row cannot be predicted. The message leaves the row to the caller, who knows its file.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct RowError {
    /// The row's index in the inputs.
    pub row: usize,
    /// The runtime's error.
    pub cause: PredictError,
    problem: String,
}

/// A model, with the names and buffers that the host needs around it.
pub struct Predictor<'b> {
    model: Model<'b>,
    clamps: bool,
}

impl<'b> Predictor<'b> {
    /// If it `clamps`, inputs outside their valid range are moved into it instead of refused.
    pub fn new(model: Model<'b>, clamps: bool) -> Self {
        Self { model, clamps }
    }

    /// The model's inputs, in the order of the columns that it takes.
    pub fn input_names(&self) -> Vec<String> {
        self.model.inputs().map(|input| input.name.to_owned()).collect()
    }

    /// The fields that make up a row of results.
    pub fn fields(&self) -> Vec<Field> {
        let fields = self.model.fields().map(|(field, _)| Field {
            name: field.name.to_owned(),
            shape: field.shape.iter().map(|&axis| axis as usize).collect(),
        });
        fields.collect()
    }

    /// The values in a row of results.
    pub fn points(&self) -> usize {
        self.model.shape().outputs
    }

    /// Counts the rows of `inputs` (rows × inputs) that are clamped, or gives the first refusal.
    pub fn check(&self, inputs: &DMatrix<f64>) -> Result<usize, RowError> {
        let mut clamped = 0;
        for (row, values) in inputs.row_iter().enumerate() {
            let mut is_clamped = false;
            for (input, (&value, &range)) in values.iter().zip(self.model.ranges()).enumerate() {
                let value = value as f32;
                let is_outside = !(range[0]..=range[1]).contains(&value);
                if is_outside && !(self.clamps && value.is_finite()) {
                    return Err(self.error(row, PredictError::OutOfRange { input, value, range }));
                }
                is_clamped |= is_outside;
            }
            clamped += usize::from(is_clamped);
        }
        Ok(clamped)
    }

    /// Fills `fields`, and `std_devs` unless it is empty, with one row of results after another.
    pub fn predict(
        &self,
        inputs: &DMatrix<f64>,
        fields: &mut [f32],
        std_devs: &mut [f32],
    ) -> Result<(), RowError> {
        let points = self.points().max(1);
        assert!(
            fields.len() == inputs.nrows() * self.points()
                && [0, fields.len()].contains(&std_devs.len())
        );
        let row_values = points + ROW_VALUES;
        if inputs.nrows() * row_values <= PARALLEL_VALUES || inputs.nrows() == 1 {
            return self.predict_from(0, inputs, fields, std_devs);
        }
        let rows = (PARALLEL_VALUES / 2 / row_values).max(1);
        let mut std_devs = std_devs.chunks_mut(rows * points);
        let jobs = fields
            .chunks_mut(rows * points)
            .map(|fields| (fields, std_devs.next().unwrap_or_default()));
        let jobs = jobs.collect::<Vec<_>>().into_par_iter().enumerate();
        let results = jobs.map(|(job, (fields, std_devs))| {
            self.predict_from(job * rows, inputs, fields, std_devs)
        });
        results.find_first(Result::is_err).unwrap_or(Ok(()))
    }

    fn predict_from(
        &self,
        first_row: usize,
        inputs: &DMatrix<f64>,
        fields: &mut [f32],
        std_devs: &mut [f32],
    ) -> Result<(), RowError> {
        let points = self.points().max(1);
        let mut scratch = vec![0.0; self.model.shape().scratch];
        let mut values = Vec::new();
        let mut std_devs = std_devs.chunks_mut(points);
        for (row, field) in (first_row..).zip(fields.chunks_mut(points)) {
            values.clear();
            values.extend(inputs.row(row).iter().map(|&value| value as f32));
            if self.clamps {
                self.model.clamp(&mut values);
            }
            let result = self.model.predict(&values, &mut scratch).and_then(|mut prediction| {
                prediction.field(field)?;
                std_devs.next().map_or(Ok(()), |std_dev| prediction.std_dev(std_dev))
            });
            result.map_err(|cause| self.error(row, cause))?;
        }
        Ok(())
    }

    fn error(&self, row: usize, cause: PredictError) -> RowError {
        let problem = match cause {
            PredictError::OutOfRange { input, value, range: [low, high] } => {
                let name = self.model.inputs().nth(input).map_or("", |input| input.name);
                format!(
                    "{name} is {value:?}, outside the model's valid range of {low:?} to {high:?}"
                )
            }
            other => other.to_string(),
        };
        RowError { row, cause, problem }
    }
}
