//! `nirom verify`.

use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use clap::builder::Resettable;
use nirom::{
    Verification, VerifyConfig,
    study::{RowWriter, StudyFiles, same_file},
};
use serde::Serialize;

use super::{
    error_table,
    model_file::ModelFile,
    notice, print_json,
    report_args::{ReportArgs, write_report},
    study_args::StudyArgs,
};

/// Measure the error of models against reference runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nirom verify model.nirom test.npz --report report.html
  nirom verify model.nirom --inputs design.csv --fields fields.npy --max-nrmse 0.01 --json
  nirom verify full.nirom small.nirom test.npz")]
#[command(override_usage = "nirom verify <MODEL>... <STUDY> [OPTIONS]
       nirom verify <MODEL>... --inputs <FILE> --fields <FILE> [OPTIONS]")]
// The study comes last among any number of files, so `run` takes it from those.
#[command(mut_arg("study", |study| {
    study.long("study").hide(true).required_unless_present(Resettable::Reset)
}))]
pub struct Args {
    /// One or more models, and then the study unless --inputs gives it
    #[arg(required = true, value_name = "FILES")]
    files: Vec<PathBuf>,

    /// Exit with code 1 if a field's NRMSE is higher, or if a run could not be checked
    #[arg(long, value_name = "E", value_parser = parse_limit)]
    max_nrmse: Option<f64>,

    /// Check runs that are out of range at the nearest valid inputs, instead of leaving them out
    #[arg(long)]
    clamp: bool,

    /// A .npy or .csv file for each point's NRMSE: a row per model, NaN at constant points
    #[arg(long, value_name = "FILE")]
    point_nrmse: Option<PathBuf>,

    /// Print JSON: an object for one model, a list for several
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    study: StudyArgs,

    #[command(flatten)]
    report: ReportArgs,
}

#[derive(Serialize)]
struct Outcome<'a> {
    model: &'a str,
    #[serde(flatten)]
    verification: &'a Verification,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    passed: Option<bool>,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<ExitCode> {
    let mut paths = args.files.clone();
    let study_args = args.study.clone().or_last_of(&mut paths);
    ensure!(!paths.is_empty(), "give a model and then a study, or --inputs and --fields");
    args.check_outputs(&paths, &study_args)?;
    let files = paths.iter().map(|path| ModelFile::read(path)).collect::<Result<Vec<_>>>()?;
    let models = files.iter().map(ModelFile::load).collect::<Result<Vec<_>>>()?;
    let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    let drawing = args.report.config(study_args.title())?;
    let study = study_args.open()?;
    let results = VerifyConfig { clamp: args.clamp }.verify(&models, &study);
    let results = results.with_context(|| format!("cannot verify {}", names.join(" and ")))?;

    if let Some(path) = &args.point_nrmse {
        let points = results[0].point_nrmse.len();
        let same = results.iter().all(|result| result.point_nrmse.len() == points);
        ensure!(same, "--point-nrmse needs models with the same number of points");
        let columns = (0..points).map(|point| format!("point_{point}"));
        let mut writer = RowWriter::create(path, results.len(), &[points], columns)?;
        results.iter().try_for_each(|result| writer.write(&result.point_nrmse))?;
        writer.commit()?;
    }

    if let Some(path) = &args.report.report {
        write_report(path, &drawing, &study, (&names, &models, &results))?;
    }

    let mut outcomes = Vec::new();
    for (model, verification) in names.iter().zip(&results) {
        let warnings = verification.warnings();
        warnings.iter().for_each(|text| notice(format_args!("warning: {model}: {text}")));
        let verdict = args.max_nrmse.map(|limit| verification.check(limit));
        if let Some(Err(cause)) = &verdict {
            notice(format_args!("failed: {model}: {cause}"));
        }
        let passed = verdict.map(|verdict| verdict.is_ok());
        outcomes.push(Outcome { model, verification, warnings, passed });
    }
    let printed = match &outcomes[..] {
        [one] if args.json => print_json(out, one),
        several if args.json => print_json(out, &several),
        _ => error_table::print(out, &names, &results),
    };
    // A reader that has left, such as `head`, must not turn a miss into success.
    if outcomes.iter().any(|outcome| outcome.passed == Some(false)) {
        return Ok(ExitCode::FAILURE);
    }
    printed.map(|()| ExitCode::SUCCESS)
}

impl Args {
    fn check_outputs(&self, models: &[PathBuf], study: &StudyArgs) -> Result<()> {
        let outputs: Vec<_> =
            [&self.point_nrmse, &self.report.report].into_iter().flatten().collect();
        for (index, output) in outputs.iter().enumerate() {
            study.refuse_overwrite(output)?;
            let is_taken = models
                .iter()
                .chain(outputs[..index].iter().copied())
                .any(|file| same_file(file, output))
                || self.report.mesh.paths().any(|file| StudyFiles::new(file).includes(output));
            ensure!(
                !is_taken,
                "this command also uses {}; choose another output",
                output.display()
            );
        }
        Ok(())
    }
}

fn parse_limit(text: &str) -> Result<f64, &'static str> {
    let limit = text.parse().ok().filter(|limit| (0.0..f64::INFINITY).contains(limit));
    limit.ok_or("give a number that is not negative, such as 0.01")
}
