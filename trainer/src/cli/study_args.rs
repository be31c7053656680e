//! Studies named on the command line.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use nirom::study::{Purpose, RunsIn, StreamedStudy, Study, StudyError, StudyFiles};

use super::note;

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

    /// Names for inputs that have none in their file
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    input_names: Vec<String>,

    /// How the runs lie in a matrix of fields [default: as the number of runs shows]
    #[arg(long, value_name = "AXIS")]
    runs_in: Option<Axis>,

    /// Leave out runs that have NaN, an empty cell, or a missing or unreadable file
    #[arg(long)]
    drop_failed: bool,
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

    /// Whether failed runs are to be left out, instead of refused.
    #[allow(dead_code)]
    pub fn drops_failed(&self) -> bool {
        self.drop_failed
    }

    /// Opens runs to check a model against.
    pub fn open(&self) -> Result<StreamedStudy> {
        let files = StudyFiles { purpose: Purpose::Reference, ..self.files() };
        with_notices(|notices| files.stream(notices))
    }

    /// Opens runs to fit a model to.
    pub fn open_to_train(&self) -> Result<Study> {
        with_notices(|notices| self.files().open(notices))
    }

    /// Fails if writing `output` would destroy one of the study's files.
    pub fn refuse_overwrite(&self, output: &Path) -> Result<()> {
        let is_input = self.files().includes(output);
        ensure!(!is_input, "{} is part of the study; choose another output", output.display());
        Ok(())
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
            ..StudyFiles::default()
        }
    }
}

fn with_notices<T>(open: impl FnOnce(&mut Vec<String>) -> Result<T, StudyError>) -> Result<T> {
    let mut notices = Vec::new();
    let opened = open(&mut notices);
    notices.iter().for_each(note);
    Ok(opened?)
}
