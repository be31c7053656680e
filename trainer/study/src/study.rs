//! Validated runs.

use std::sync::Arc;

use nalgebra::DMatrix;

use crate::{FieldSource, Selection};

/// Why a study cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    /// Inputs and fields disagree about the number of runs.
    #[error("the inputs have {inputs} runs but the fields have {fields}")]
    RunCounts {
        /// Runs in the inputs.
        inputs: usize,
        /// Runs in the fields.
        fields: usize,
    },
}

/// One named quantity. A run's points are its fields' values, one field after another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name, such as `pressure`.
    pub name: String,
    /// Its axes, slowest first.
    pub shape: Vec<usize>,
}

impl Field {
    /// The number of values in one run.
    pub fn points(&self) -> usize {
        self.shape.iter().product()
    }
}

/// Simulation runs: inputs, and the field values that they gave.
#[derive(Clone)]
pub struct Study {
    input_names: Vec<String>,
    inputs: DMatrix<f64>,
    fields: Vec<Field>,
    values: Arc<dyn FieldSource>,
}

impl Study {
    /// A study from named `inputs` (runs × inputs) and the `values` of its `fields`.
    pub fn new(
        input_names: Vec<String>,
        inputs: DMatrix<f64>,
        fields: Vec<Field>,
        values: Arc<dyn FieldSource>,
    ) -> Result<Self, StudyError> {
        if inputs.nrows() != values.runs() {
            return Err(StudyError::RunCounts { inputs: inputs.nrows(), fields: values.runs() });
        }
        Ok(Self { input_names, inputs, fields, values })
    }

    /// A study from two matrices with a row per run. Inputs are named `x0`, `x1`, …
    pub fn from_matrices(inputs: DMatrix<f64>, values: DMatrix<f64>) -> Result<Self, StudyError> {
        let names = (0..inputs.ncols()).map(|input| format!("x{input}")).collect();
        let field = Field { name: "y".into(), shape: vec![values.ncols()] };
        Self::new(names, inputs, vec![field], Arc::new(values))
    }

    /// The same study with only the given runs, in that order.
    pub fn select(&self, runs: &[usize]) -> Self {
        Self {
            inputs: self.inputs.select_rows(runs),
            values: Arc::new(Selection { source: self.values.clone(), runs: runs.to_vec() }),
            ..self.clone()
        }
    }

    /// The number of runs.
    pub fn runs(&self) -> usize {
        self.inputs.nrows()
    }

    /// The number of values in each run, over all fields.
    pub fn points(&self) -> usize {
        self.values.points()
    }

    /// A name for each column of [`Self::inputs`].
    pub fn input_names(&self) -> &[String] {
        &self.input_names
    }

    /// Runs × inputs.
    pub fn inputs(&self) -> &DMatrix<f64> {
        &self.inputs
    }

    /// The named fields that make up a run.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Runs × points.
    pub fn values(&self) -> &dyn FieldSource {
        &*self.values
    }
}
