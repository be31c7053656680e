//! `nirom verify`.

use std::{collections::HashMap, io::Write, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use clap::builder::Resettable;
use nirom::{
    Miss, Verification, VerifyConfig,
    runtime::Model,
    study::{RowWriter, StudyFiles, find_name, same_file},
};
use serde::Serialize;

use super::{
    error_table,
    model_file::ModelFile,
    notice,
    outside_args::OutsideArgs,
    print_json,
    report_args::{ReportArgs, write_report},
    study_args::StudyArgs,
};

/// Measure the error of models against reference runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nirom verify model.nirom test.npz --report report.html
  nirom verify model.nirom --inputs design.csv --fields fields.npy --max-nrmse 0.01 --json
  nirom verify model.nirom test.npz --max-error temperature=0.5 --max-error pressure=200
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

    /// The same for the largest error, in the field's unit. Repeat NAME=E to give each field its own
    #[arg(long, value_name = "[NAME=]E", value_parser = parse_named_limit)]
    max_error: Vec<(Option<String>, f64)>,

    #[command(flatten)]
    outside: OutsideArgs,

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
    let limits = models.iter().zip(&names).map(|(model, name)| args.error_limits(model, name));
    let limits = limits.collect::<Result<Vec<_>>>()?;
    let study = study_args.open(&models)?;
    let results = VerifyConfig { outside: args.outside.choice() }.verify(&models, &study);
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
    for ((model, verification), limits) in names.iter().zip(&results).zip(&limits) {
        let warnings = verification.warnings();
        warnings.iter().for_each(|text| notice(format_args!("warning: {model}: {text}")));
        let verdict = args.verdict(verification, limits);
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
    /// The limit on the largest error of each field that has one. A named limit overrides a bare one.
    fn error_limits(&self, model: &Model, model_name: &str) -> Result<HashMap<String, f64>> {
        let fields = Vec::from_iter(model.fields().map(|(field, _)| field.name.to_owned()));
        let (mut named, mut others) = (HashMap::new(), None);
        for (name, limit) in &self.max_error {
            let Some(name) = name else {
                ensure!(
                    others.replace(*limit).is_none(),
                    "--max-error has two limits with no name"
                );
                continue;
            };
            let field = find_name(&fields, name).with_context(|| {
                let all = fields.join(", ");
                format!("--max-error: {model_name} has no field called {name}; it has {all}")
            })?;
            ensure!(named.insert(field, *limit).is_none(), "--max-error has two limits for {name}");
        }
        let limit_of = |(index, name)| Some((name, named.get(&index).copied().or(others)?));
        Ok(fields.into_iter().enumerate().filter_map(limit_of).collect())
    }

    /// `None` if no limit was given.
    fn verdict(
        &self,
        verification: &Verification,
        error_limits: &HashMap<String, f64>,
    ) -> Option<Result<(), Miss>> {
        let by_nrmse = self.max_nrmse.map(|limit| verification.check(limit));
        let by_error = (!error_limits.is_empty())
            .then(|| verification.check_largest_error(|field| error_limits.get(field).copied()));
        by_nrmse.into_iter().chain(by_error).reduce(Result::and)
    }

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

fn parse_named_limit(text: &str) -> Result<(Option<String>, f64), &'static str> {
    match text.rsplit_once('=') {
        Some((name, limit)) => Ok((Some(name.into()), parse_limit(limit)?)),
        None => Ok((None, parse_limit(text)?)),
    }
}
