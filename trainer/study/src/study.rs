//! Validated runs.

use std::{io, sync::Arc};

use nalgebra::DMatrix;

use crate::{
    FieldSource, RunOrigin, StudyError,
    error::{invalid, listed, require},
    limits::{self, MAX_FIELDS, MAX_INPUTS, MAX_POINTS, MAX_REFERENCE_RUNS},
    names, point_name,
    source::{Checked, Joined, Selection, first_unusable, unusable},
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
        self.shape.iter().fold(1, |points, &axis| points.saturating_mul(axis))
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
    /// `None` if the runs are numbered in order and have no files.
    origins: Option<Arc<[RunOrigin]>>,
}

impl Study {
    /// A study from named `inputs` (runs × inputs) and the `values` of its `fields`.
    ///
    /// Names, shapes, limits and inputs are checked here. The values are checked as they are read,
    /// so reading fails for one that is not finite as an `f32`.
    pub fn new(
        input_names: Vec<String>,
        inputs: DMatrix<f64>,
        fields: Vec<Field>,
        values: Arc<dyn FieldSource>,
    ) -> Result<Self, StudyError> {
        if inputs.nrows() == 0 {
            return Err(StudyError::Mismatch("the study has no runs".into()));
        }
        let named = fields.clone();
        let refuse = move |run: usize, point, value| {
            let (point, value) = (point_name(&named, point), unusable(value));
            StudyError::Mismatch(format!("run {}: {point} is {value}", run + 1))
        };
        Self::of_checked(input_names, inputs, fields, Arc::new(Checked::new(values, refuse)))
    }

    /// [`Self::new`] for `values` that are checked already, and for any number of runs from zero.
    pub(crate) fn of_checked(
        input_names: Vec<String>,
        inputs: DMatrix<f64>,
        fields: Vec<Field>,
        values: Arc<dyn FieldSource>,
    ) -> Result<Self, StudyError> {
        if inputs.nrows() != values.runs() {
            return Err(StudyError::RunCounts { inputs: inputs.nrows(), fields: values.runs() });
        }
        check_inputs(&input_names, &inputs)
            .and_then(|()| check_fields(&fields, values.points()))
            .map_err(|problem| StudyError::Mismatch(format!("the study is unusable: {problem}")))?;
        Ok(Self { input_names, inputs, fields, values, origins: None })
    }

    /// The same study, with what the user calls each run.
    pub fn with_origins(self, origins: Vec<RunOrigin>) -> Result<Self, StudyError> {
        if origins.len() != self.runs() {
            let (origins, runs) = (origins.len(), self.runs());
            return Err(StudyError::Mismatch(format!("{origins} origins for {runs} runs")));
        }
        Ok(Self { origins: Some(origins.into()), ..self })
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
            origins: Some(runs.iter().map(|&run| self.origin(run)).collect()),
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
            origins: self.origins.clone(),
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

    /// What the user calls `run`, which counts from 0 in this study.
    pub fn origin(&self, run: usize) -> RunOrigin {
        let in_order = RunOrigin { number: run + 1, file: None };
        self.origins.as_ref().map_or(in_order, |origins| origins[run].clone())
    }

    /// See [`point_name`].
    pub fn point_name(&self, index: usize) -> String {
        point_name(&self.fields, index)
    }
}

fn check_inputs(names: &[String], inputs: &DMatrix<f64>) -> io::Result<()> {
    let (runs, count) = inputs.shape();
    limits::check(runs, MAX_REFERENCE_RUNS, "runs")?;
    require!(names.len() == count, "it has {} names for {count} inputs", names.len());
    check_names(names, MAX_INPUTS, "inputs")?;
    first_unusable(inputs).map_or(Ok(()), |(run, input)| {
        let value = unusable(inputs[(run, input)]);
        Err(invalid!("in run {}, the input {} is {value}", run + 1, names[input]))
    })
}

fn check_fields(fields: &[Field], points: usize) -> io::Result<()> {
    check_names(&Vec::from_iter(fields.iter().map(|field| &field.name)), MAX_FIELDS, "fields")?;
    for field in fields {
        require!(field.points() > 0 && !field.shape.is_empty(), "{} has no points", field.name);
        limits::check(field.points(), MAX_POINTS, "points in a run")?;
    }
    let sum: usize = fields.iter().map(Field::points).sum();
    require!(
        sum == points,
        "its fields have {sum} points in all, but each run has {points} values"
    );
    limits::check(points, MAX_POINTS, "points in a run")
}

fn check_names(names: &[impl AsRef<str>], limit: usize, things: &str) -> io::Result<()> {
    require!(!names.is_empty(), "it has no {things}");
    limits::check(names.len(), limit, things)?;
    require!(names.iter().all(|name| !name.as_ref().is_empty()), "one of its {things} has no name");
    names::repeated(names).map_or(Ok(()), |name| Err(invalid!("two {things} are called {name}")))
}
