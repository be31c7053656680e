//! Validated runs.

mod aligned;
mod checks;

use std::{io, sync::Arc};

use nalgebra::DMatrix;

use crate::{
    FieldSource, RunOrigin, StudyError, names, point_name,
    source::{Checked, Selection, unusable},
};

/// The name of the field that holds each run's own points (points × 3), where nodes move.
pub const COORDINATES: &str = "coordinates";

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

    /// Whether it holds each run's own points: see [`COORDINATES`].
    pub fn is_coordinates(&self) -> bool {
        self.name == COORDINATES && matches!(self.shape[..], [_, 3])
    }

    /// Whether an error over all the `fields` includes this one. The coordinates are left out, as
    /// they are no result of the simulation, and usually far easier to predict.
    pub fn is_pooled(&self, fields: &[Self]) -> bool {
        !self.is_coordinates() || fields.len() == 1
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
    categories: Vec<Vec<String>>,
    missing_points: Arc<[usize]>,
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
        checks::inputs(&input_names, &inputs).map_err(unfit)?;
        checks::fields(&fields, values.points()).map_err(unfit)?;
        let (categories, missing_points) = (vec![Vec::new(); inputs.ncols()], Arc::default());
        Ok(Self { input_names, inputs, fields, values, origins: None, categories, missing_points })
    }

    /// The same study, with a sorted list of [`Self::categories`] for each input.
    pub fn with_categories(self, categories: Vec<Vec<String>>) -> Result<Self, StudyError> {
        checks::categories(&categories, &self.input_names, &self.inputs).map_err(unfit)?;
        Ok(Self { categories, ..self })
    }

    /// The same study, with these [`Self::missing_points`]. Its values there must be 0 already.
    pub fn with_missing_points(self, points: impl Into<Arc<[usize]>>) -> Result<Self, StudyError> {
        let missing_points: Arc<[usize]> = points.into();
        if !missing_points.is_sorted_by(|a, b| a < b)
            || missing_points.last() >= Some(&self.points())
        {
            let problem = "the missing points must be points of the study, in rising order";
            return Err(StudyError::Mismatch(problem.into()));
        }
        Ok(Self { missing_points, ..self })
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
            categories: self.categories.clone(),
            missing_points: self.missing_points.clone(),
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

    /// The sorted names of the categories of `input`, or none if it is a number. Its column of
    /// [`Self::inputs`] holds places in this list. Once runs are left out, a category may have none.
    pub fn categories(&self, input: usize) -> &[String] {
        &self.categories[input]
    }

    /// [`Self::categories`] of each input.
    pub fn all_categories(&self) -> &[Vec<String>] {
        &self.categories
    }

    /// The points that have no value in any run, in rising order. They are read as 0.
    pub fn missing_points(&self) -> &[usize] {
        &self.missing_points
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

fn unfit(problem: io::Error) -> StudyError {
    StudyError::Mismatch(format!("the study is unusable: {problem}"))
}
