//! Validated runs.

use std::sync::Arc;

use nalgebra::DMatrix;

use crate::{
    FieldSource, StudyError,
    error::listed,
    names,
    source::{Joined, Selection},
};

/// One named quantity. A run's points are its fields' values, one field after another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

/// Runs that can be taken a few at a time: a [`Study`], or a
/// [`StreamedStudy`](crate::StreamedStudy).
pub trait RunSource {
    /// The number of runs.
    fn runs(&self) -> usize;

    /// A study of the given runs, in that order.
    fn take(&self, runs: &[usize]) -> Result<Study, StudyError>;
}

impl RunSource for Study {
    fn runs(&self) -> usize {
        self.runs()
    }

    fn take(&self, runs: &[usize]) -> Result<Study, StudyError> {
        Ok(self.select(runs))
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
        let names = names::numbered(inputs.ncols());
        let field = Field { name: "y".into(), shape: vec![values.ncols()] };
        Self::new(names, inputs, vec![field], Arc::new(values))
    }

    /// The same study with only the given runs, in that order.
    pub fn select(&self, runs: &[usize]) -> Self {
        Self {
            input_names: self.input_names.clone(),
            inputs: self.inputs.select_rows(runs),
            fields: self.fields.clone(),
            values: Selection::of(self.values.clone(), runs),
        }
    }

    /// The same study with the inputs and fields of a model, matched by name and in its order.
    pub fn aligned(&self, input_names: &[String], fields: &[Field]) -> Result<Self, StudyError> {
        let columns = names::match_inputs(&self.input_names, input_names).map_err(|problem| {
            StudyError::Mismatch(format!("the study does not fit: {problem}"))
        })?;
        Ok(Self {
            input_names: input_names.to_vec(),
            inputs: self.inputs.select_columns(&columns),
            fields: fields.to_vec(),
            values: self.values_of(fields)?,
        })
    }

    fn values_of(&self, fields: &[Field]) -> Result<Arc<dyn FieldSource>, StudyError> {
        let own_names: Vec<&str> = self.fields.iter().map(|field| field.name.as_str()).collect();
        let by_name = |field: &Field| {
            let index = names::find(&own_names, &field.name)?;
            let start: usize = self.fields[..index].iter().map(Field::points).sum();
            (self.fields[index].points() == field.points())
                .then(|| (self.values.clone(), start..start + field.points()))
        };
        if let Some(parts) = fields.iter().map(by_name).collect() {
            return Ok(Arc::new(Joined(parts)));
        }
        // A lone field's name is often just its file's, and one matrix may hold all the fields.
        let lone = self.fields.len() == 1 || fields.len() == 1;
        if lone && self.points() == fields.iter().map(Field::points).sum::<usize>() {
            return Ok(self.values.clone());
        }
        let sizes = |fields: &[Field]| {
            listed(fields.iter().map(|field| format!("{} ({} points)", field.name, field.points())))
        };
        Err(StudyError::Mismatch(format!(
            "the model predicts {} but the study holds {}",
            sizes(fields),
            sizes(&self.fields)
        )))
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
