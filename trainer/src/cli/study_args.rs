//! Studies named on the command line.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use nalgebra::DMatrix;
use nirom::{
    Outside, Predictor,
    runtime::Model,
    study::{Expected, Purpose, RunsIn, StreamedStudy, Study, StudyError, StudyFiles, find_name},
};

use super::{model_file::ModelFile, note};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Study")]
pub struct StudyArgs {
    /// A .npz, .mat or HDF5 file with x (runs x inputs) and y (runs x points), a table that names
    /// each run's file, or a Twin Builder folder
    #[arg(required_unless_present = "inputs", conflicts_with = "inputs")]
    study: Option<PathBuf>,

    /// The table of inputs, with a row for each run. FILE:NAME,NAME picks an array, sheet or columns
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,

    /// A matrix of fields, or one file per run, as in 'runs/case_{run}.vtu'. FILE:NAME,NAME picks
    /// arrays or columns, and NAME=FILE names the field. Repeat it for several fields
    #[arg(long, value_name = "FILE")]
    fields: Vec<PathBuf>,

    /// The arrays or columns to take as fields
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',', aliases = ["field", "column", "array"])]
    pick: Vec<String>,

    /// Take the inputs and fields that this model has, where none are picked
    #[arg(long, value_name = "MODEL")]
    like: Option<PathBuf>,

    /// Names for inputs that have none in their file
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    input_names: Vec<String>,

    /// How the runs lie in a matrix of fields [default: as the number of runs shows]
    #[arg(long, value_name = "AXIS")]
    runs_in: Option<Axis>,

    /// Leave out runs that have NaN, an empty cell, or a missing or unreadable file
    #[arg(long)]
    drop_failed: bool,

    /// Fill in values that some runs lack, from the modes of the other runs
    #[arg(long)]
    fill_missing: bool,

    /// Interpolate each run's file onto the mesh or the points in this file
    #[arg(long, value_name = "FILE")]
    onto: Option<PathBuf>,

    /// Resample the curves in the runs' files at the same values of this column
    #[arg(long, value_name = "NAME", conflicts_with = "coord_names")]
    along: Option<String>,

    /// The columns or arrays with each run's coordinates [default: its mesh, or columns x, y and z]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    coord_names: Vec<String>,

    /// The files that the command is going to write.
    #[arg(skip)]
    outputs: RefCell<Vec<PathBuf>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Axis {
    Rows,
    Columns,
}

impl StudyArgs {
    /// Takes the study from the end of `files`, unless the options have given it.
    pub fn or_last_of(mut self, files: &mut Vec<PathBuf>) -> Self {
        if self.study.is_none() && self.inputs.is_none() {
            self.study = files.pop();
        }
        self
    }

    /// The file that the user knows the study by.
    pub fn title(&self) -> String {
        self.files().inputs.display().to_string()
    }

    /// What training does with runs that are grossly out of line, unless it is to `keep` them.
    pub fn outliers(&self, keep: bool) -> nirom::Outliers {
        match (keep, self.drop_failed) {
            (true, _) => nirom::Outliers::Keep,
            (false, true) => nirom::Outliers::Drop,
            (false, false) => nirom::Outliers::Refuse,
        }
    }

    /// Opens runs to check `models` against. Their names pick what the user has not.
    pub fn open(&self, models: &[Model]) -> Result<StreamedStudy> {
        let files = StudyFiles { purpose: Purpose::Reference, ..self.files_like(models)? };
        with_notices(|notices| files.stream(notices))
    }

    /// Opens runs to fit a model to.
    pub fn open_to_train(&self) -> Result<Study> {
        let files = self.files_like(&[])?;
        with_notices(|notices| files.open(notices))
    }

    /// Fails if writing `output` would destroy one of the study's files. Call it before opening the
    /// study: only then are the files of its runs known, and opening fails for one of those.
    pub fn refuse_overwrite(&self, output: &Path) -> Result<()> {
        let is_input = self.files().includes(output);
        ensure!(!is_input, "{} is part of the study; choose another output", output.display());
        self.outputs.borrow_mut().push(output.into());
        Ok(())
    }

    fn files_like(&self, models: &[Model]) -> Result<StudyFiles> {
        let like = self.like.as_deref().map(ModelFile::read).transpose()?;
        let like = like.as_ref().map(ModelFile::load).transpose()?;
        let mut files = self.files();
        for model in like.iter().chain(models) {
            let (expected, predictor) = (
                files.expected.get_or_insert_with(Expected::default),
                Predictor::new(*model, Outside::Clamp),
            );
            expected.add(&predictor.input_names(), &predictor.fields());
            let axis = self.along.as_ref().map_or(Ok(Vec::new()), |name| axis_of(model, name))?;
            let is_shared = axis.is_empty() || expected.axis.is_empty() || expected.axis == axis;
            ensure!(is_shared, "the models' curves lie at different values; verify each alone");
            if !axis.is_empty() {
                expected.axis = axis;
            }
        }
        Ok(files)
    }

    fn files(&self) -> StudyFiles {
        StudyFiles {
            inputs: self.study.clone().or(self.inputs.clone()).unwrap_or_default(),
            fields: self.fields.clone(),
            picks: self.pick.clone(),
            input_names: self.input_names.clone(),
            runs_in: self.runs_in.map(|axis| match axis {
                Axis::Rows => RunsIn::Rows,
                Axis::Columns => RunsIn::Columns,
            }),
            drop_failed: self.drop_failed,
            fill_missing: self.fill_missing,
            onto: self.onto.clone(),
            along: self.along.clone(),
            coordinate_names: self.coord_names.clone(),
            outputs: self.outputs.borrow().clone(),
            ..StudyFiles::default()
        }
    }
}

/// The values of the model's field `name`, which are the same at any inputs. None if it has none.
fn axis_of(model: &Model, name: &str) -> Result<Vec<f64>> {
    let names = Vec::from_iter(model.fields().map(|(field, _)| field.name));
    let Some((_, points)) = find_name(&names, name).and_then(|at| model.fields().nth(at)) else {
        return Ok(Vec::new());
    };
    let (predictor, ranges) = (Predictor::new(*model, Outside::Clamp), model.ranges());
    let middle = DMatrix::from_fn(1, ranges.len(), |_, input| {
        f64::from(ranges[input][0].midpoint(ranges[input][1]))
    });
    let mut values = vec![0.0; predictor.points()];
    predictor.predict_fields(&middle, &mut values)?;
    Ok(values[points].iter().map(|&value| value.into()).collect())
}

fn with_notices<T>(open: impl FnOnce(&mut Vec<String>) -> Result<T, StudyError>) -> Result<T> {
    let mut notices = Vec::new();
    let opened = open(&mut notices);
    notices.iter().for_each(note);
    Ok(opened?)
}
