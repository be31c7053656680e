//! What a user says about the files of a study.

use std::path::{Path, PathBuf};

use crate::{
    Field, StudyError,
    error::{InFile, invalid},
    formats::{self, Contents},
    location::Location,
    names, same_file,
};

/// How the runs lie in a matrix of fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunsIn {
    /// Along the first axis.
    Rows,
    /// Along the last axis.
    Columns,
}

/// What a study is opened for, which sets how many runs it may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// From two runs to [`MAX_RUNS`](crate::MAX_RUNS).
    #[default]
    Training,
    /// From one run to [`MAX_REFERENCE_RUNS`](crate::MAX_REFERENCE_RUNS).
    Reference,
}

/// The files of a study, and how to read them.
#[derive(Clone, Debug, Default)]
pub struct StudyFiles {
    /// `file` or `file:names`: the inputs or, if `fields` is empty, the whole study.
    pub inputs: PathBuf,
    /// Each a matrix, a pattern such as `case_{run}.vtu`, or the folder of the run files that the
    /// inputs name. Each may start with `name=` and end with `:names`.
    pub fields: Vec<PathBuf>,
    /// The arrays or columns to take as fields where `fields` gives none after a colon.
    pub picks: Vec<String>,
    /// Names for inputs that have none in their file.
    pub input_names: Vec<String>,
    /// By default, the number of runs in the inputs decides.
    pub runs_in: Option<RunsIn>,
    /// Leave out the runs that have a missing file or value, instead of failing.
    pub drop_failed: bool,
    /// What the study is for.
    pub purpose: Purpose,
    /// Fill in values that some runs lack from the modes of the others, instead of failing.
    pub fill_missing: bool,
    /// The mesh or the points to interpolate each run's file onto. With `along`, it gives the axis.
    pub onto: Option<PathBuf>,
    /// The column or array along which the curves in the runs' files are resampled. The values of
    /// that axis become a further field of this name.
    pub along: Option<String>,
    /// The columns or arrays that hold the coordinates, where the files do not show which do.
    pub coordinate_names: Vec<String>,
    /// The model whose names pick the inputs and fields where none are picked.
    pub expected: Option<Expected>,
    /// The files that the caller is going to write. Opening fails if one is part of the study.
    pub outputs: Vec<PathBuf>,
}

/// The inputs and fields of one model or several.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// The names of the inputs.
    pub inputs: Vec<String>,
    /// The fields.
    pub fields: Vec<Field>,
    /// The values of the field that [`StudyFiles::along`] names, or none.
    pub axis: Vec<f64>,
}

impl Expected {
    /// Adds those of a model's `inputs` and `fields` whose names are new.
    pub fn add(&mut self, inputs: &[String], fields: &[Field]) {
        let new = Vec::from_iter(inputs.iter().filter(|name| !self.inputs.contains(name)).cloned());
        self.inputs.extend(new);
        let new = Vec::from_iter(fields.iter().filter(|field| !self.has(&field.name)).cloned());
        self.fields.extend(new);
    }

    pub(super) fn has(&self, field: &str) -> bool {
        self.fields.iter().any(|own| own.name == field)
    }
}

impl StudyFiles {
    /// The study that one file or folder holds.
    pub fn new(study: impl Into<PathBuf>) -> Self {
        Self { inputs: study.into(), ..Self::default() }
    }

    /// The study with these `inputs` and `fields`.
    pub fn pair(inputs: impl Into<PathBuf>, fields: impl Into<PathBuf>) -> Self {
        Self { fields: vec![fields.into()], ..Self::new(inputs) }
    }

    /// Whether `path` is one of the files named here. The runs' own files are known only once the
    /// inputs are read: [`Self::outputs`] guards those too.
    pub fn includes(&self, path: &Path) -> bool {
        let fields = self.fields.iter().map(|field| Location::parse_named(field).1);
        let others = [&self.inputs].into_iter().chain(&self.onto).map(|file| Location::parse(file));
        fields.chain(others).any(|file| same_file(&file.path, path))
    }

    /// Fails if one of the outputs is among `files`, or is a file inside one that is a folder.
    pub(super) fn refuse_outputs(&self, files: &[PathBuf]) -> Result<(), StudyError> {
        for output in &self.outputs {
            let Ok(place) = output.canonicalize() else { continue };
            let holds = |file: &PathBuf| {
                formats::is_run(file)
                    && file.canonicalize().is_ok_and(|file| place.starts_with(file))
            };
            if place.is_file() && (self.includes(output) || files.iter().any(holds)) {
                return Err(invalid!("it is part of the study; choose another output"))
                    .in_file(output);
            }
        }
        Ok(())
    }

    /// Fails if one of the outputs holds named arrays. A run's file may name others that hold its
    /// pieces or its values, and nothing that is made from a study has such a format.
    pub(super) fn refuse_results_as_outputs(&self) -> Result<(), StudyError> {
        for path in self.outputs.iter().filter(|path| path.is_file()) {
            let contents = formats::read(&mut Location { path: path.clone(), picks: Vec::new() });
            if let Ok(Contents::Arrays(file)) = contents
                && !matches!(&file.arrays[..], [array] if array.name.is_empty())
            {
                let problem =
                    "it holds results that may be part of the study; choose another output";
                return Err(invalid!("{problem}")).in_file(path);
            }
        }
        Ok(())
    }

    pub(super) fn resamples(&self) -> bool {
        self.onto.is_some() || self.along.is_some()
    }

    /// The names of the model's fields that a file `has`, of those called `name` if there is one.
    pub(super) fn expected_picks(
        &self,
        name: Option<&str>,
        has: impl Fn(&Field) -> bool,
    ) -> Vec<String> {
        let is_axis = |field: &Field| names::find(self.along.as_slice(), &field.name).is_some();
        let is_wanted = |field: &&Field| {
            name.is_none_or(|name| name == field.name) && !is_axis(field) && has(field)
        };
        let fields = self.expected.iter().flat_map(|expected| &expected.fields);
        fields.filter(is_wanted).map(|field| field.name.clone()).collect()
    }
}
