//! `nirom predict`: fields for new inputs, streamed to a file or standard output.

mod outputs;
mod rows;

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use nirom::{
    BatchError, Outside, Predictor,
    study::{FoamWriter, StudyFiles, same_file},
};

use super::{mesh_files::MeshFiles, model_file::ModelFile, note, outside_args::OutsideArgs};
use outputs::Outputs;
use rows::Rows;

/// Results are made and written this many values at a time (1 MB), so they stay in cache.
const BATCH_VALUES: usize = 1 << 18;
/// The most rows of inputs that are read at a time.
const BATCH_ROWS: usize = 1 << 14;

/// Predict fields for new inputs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nirom predict model.nirom --at M=10,D=0.07,L=1.5,tau=30.1
  nirom predict model.nirom --inputs cases.csv -o fields.npy --std-dev errors.npy
  nirom predict model.nirom --at speed=12 -o field.vtu --mesh runs/case_1.vtu
  nirom predict model.nirom --at speed=12 -o cavity/1000 --mesh cavity")]
pub struct Args {
    /// The model
    model: PathBuf,

    /// A table with a row for each prediction. Columns are matched to the model's inputs by name
    #[arg(long, value_name = "FILE", required_unless_present = "at", conflicts_with = "at")]
    inputs: Option<PathBuf>,

    /// The inputs of one prediction, by name or in the model's order. A category's value is its name
    #[arg(long, value_name = "NAME=VALUE,...", allow_hyphen_values = true)]
    at: Option<String>,

    /// A .npy, .csv, .tsv or .vtu file for the fields, or a new time's folder in an OpenFOAM case
    /// [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,

    /// A file for the standard deviations. A .vtu or OpenFOAM output can hold them too: give its
    /// name again
    #[arg(long, value_name = "FILE")]
    std_dev: Option<PathBuf>,

    #[command(flatten)]
    outside: OutsideArgs,

    /// The axes of a row in .npy and .vtu output, such as 32x32 [default: as in the study]
    #[arg(long, value_name = "AxB", value_delimiter = 'x')]
    shape: Vec<usize>,

    #[command(flatten, next_help_heading = "Mesh, for .vtu and OpenFOAM output")]
    mesh: MeshFiles,
}

pub fn run(args: &Args, _out: &mut dyn Write) -> Result<ExitCode> {
    let file = ModelFile::read(&args.model)?;
    let model = file.load()?;
    ensure!(
        args.std_dev.is_none() || model.has_std_dev(),
        "{} has no error bars; train it again without --no-std-dev",
        args.model.display()
    );
    let predictor = Predictor::new(model, args.outside.choice());
    args.check_paths()?;
    let rows = Rows::open(args, &predictor.input_names(), &predictor.categories())?;

    // Every row is checked first, so that a bad one cannot leave half a table in a pipe.
    let mut outside = 0;
    for batch in rows.batches(BATCH_ROWS) {
        outside += predictor
            .check(&rows.read(batch.clone())?)
            .map_err(|error| rows.explain(batch, error))?;
    }
    let share = format!("{outside} of {} rows", rows.len());
    match args.outside.choice() {
        Outside::Clamp if outside > 0 => note(format_args!("clamped {share} to the valid range")),
        Outside::Extrapolate if outside > 0 => note(format_args!("extrapolated {share}")),
        _ => {}
    }

    let mut outputs = Outputs::create(args, &predictor, rows.len())?;
    let (mut fields, mut std_devs) = (Vec::new(), args.std_dev.as_ref().map(|_| Vec::new()));
    let batch_rows = (BATCH_VALUES / predictor.points().max(1)).clamp(1, BATCH_ROWS);
    for batch in rows.batches(batch_rows) {
        fields.resize(batch.len() * predictor.points(), 0.0);
        let inputs = rows.read(batch.clone())?;
        let predicted = match &mut std_devs {
            Some(std_devs) => {
                std_devs.resize(fields.len(), 0.0);
                predictor.predict(&inputs, &mut fields, std_devs)
            }
            None => predictor.predict_fields(&inputs, &mut fields),
        };
        predicted.map_err(|error| match error {
            BatchError::Row(error) => rows.explain(batch.clone(), error),
            other => other.into(),
        })?;
        outputs.write(batch, &fields, std_devs.as_deref())?;
    }
    outputs.commit()?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.output].into_iter().chain(&self.std_dev)
    }

    fn shares_one_file(&self) -> bool {
        self.std_dev
            .as_ref()
            .is_some_and(|path| *path == self.output || same_file(path, &self.output))
    }

    /// The OpenFOAM case in `--mesh`, if `output` is named as the folder of a time.
    fn case_of(&self, output: &Path) -> Option<&PathBuf> {
        self.mesh.paths().find(|case| FoamWriter::suits(case, output))
    }

    fn is_on_mesh(&self, output: &Path) -> bool {
        is_vtu(output) || self.case_of(output).is_some()
    }

    fn check_paths(&self) -> Result<()> {
        self.outputs().try_for_each(|output| self.refuse_overwrite(output))?;
        ensure!(
            !self.shares_one_file() || self.is_on_mesh(&self.output),
            "the fields and --std-dev would both go to {}; give each its own file",
            self.output.display()
        );
        let has_mesh = self.mesh.paths().next().is_some();
        match (self.outputs().any(|output| self.is_on_mesh(output)), has_mesh) {
            (true, false) => {
                bail!(".vtu output needs a mesh: give --mesh, or --coords and --triangles")
            }
            (false, true) => bail!(
                "a mesh is only for output that ends in .vtu, or for a time such as CASE/1000 in an OpenFOAM case"
            ),
            _ => Ok(()),
        }
    }

    fn refuse_overwrite(&self, output: &Path) -> Result<()> {
        let mut sources = self.inputs.iter().chain(self.mesh.paths());
        let is_source = sources.any(|file| StudyFiles::new(file).includes(output));
        ensure!(
            !is_source && !same_file(output, &self.model),
            "{} is an input of this command; choose another output",
            output.display()
        );
        Ok(())
    }
}

fn is_vtu(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("vtu"))
}
