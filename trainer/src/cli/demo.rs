//! `nirom demo`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::{Context, Result};
use clap::ValueEnum;
use nirom::{
    Family, ReportConfig, TrainConfig, VerifyConfig, spill,
    study::{RowWriter, Study, write_file, write_table},
};

use super::{progress::with_bar, report_args::write_report};

const TRAINING_RUNS: usize = 200;
const TEST_RUNS: usize = 50;

/// Train, verify and report on a built-in study: two spills of a pollutant in a channel
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  nirom demo\n  nirom demo --out demo")]
pub struct Args {
    /// A folder for the report, and for the study and models to try the other commands on
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Draws other runs
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<ExitCode> {
    let folder = args.out.clone().unwrap_or_default();
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let training = spill::study(TRAINING_RUNS, args.seed);
    let test = spill::study(TEST_RUNS, !args.seed);

    let (mut names, mut blobs, mut seconds) = (Vec::new(), Vec::new(), Vec::new());
    for &family in Family::value_variants().iter().filter(|&&family| family != Family::Auto) {
        let (config, start) = (TrainConfig { family, ..TrainConfig::default() }, Instant::now());
        blobs.push(with_bar(&config, |config| config.train(&training))?.blob);
        seconds.push(start.elapsed().as_secs_f64());
        names.extend(family.to_possible_value().map(|value| value.get_name().to_owned()));
    }
    let models = blobs.iter().map(|blob| blob.load()).collect::<Result<Vec<_>, _>>()?;
    let results = VerifyConfig::default().verify(&models, &test)?;

    let report = folder.join("spill-report.html");
    let config = ReportConfig { title: "the spill study".into(), ..ReportConfig::default() };
    write_report(&report, &config, &test, (&names, &models, &results))?;
    if args.out.is_some() {
        write_study(&folder, "train", &training)?;
        write_study(&folder, "test", &test)?;
        for (name, blob) in names.iter().zip(&blobs) {
            write_file(folder.join(format!("spill-{name}.nirom")), blob.bytes())?;
        }
    }

    writeln!(
        out,
        "The spill study: 4 inputs, a 32 x 32 field, {TRAINING_RUNS} runs to train on and \
         {TEST_RUNS} to test on.\n\n\
         Model     Test NRMSE   Within 1.96 std dev   Blob          Prediction   Training"
    )?;
    for (model, result) in results.iter().enumerate() {
        let (name, nrmse, time) = (&names[model], result.nrmse_text(), result.time_text());
        let coverage = result.errors.coverage_text().unwrap_or_default();
        let (bytes, seconds) = (format!("{} bytes", blobs[model].bytes().len()), seconds[model]);
        writeln!(out, "{name:<10}{nrmse:<13}{coverage:<22}{bytes:<14}{time:<13}{seconds:.1} s")?;
    }
    writeln!(out, "\nOpen {} to see the fields.", report.display())?;
    match &args.out {
        Some(folder) => writeln!(out, "In {}, try:\n{NEXT_STEPS}", folder.display())?,
        None => writeln!(out, "Add --out DIR to keep the study and the models too.")?,
    }
    Ok(ExitCode::SUCCESS)
}

const NEXT_STEPS: &str = "  nirom predict spill-pod-gp.nirom --at M=10,D=0.07,L=1.5,tau=30.1
  nirom train --inputs spill-train.csv --fields spill-train.npy --flash 16K -o small.nirom
  nirom verify spill-pod-gp.nirom small.nirom --inputs spill-test.csv --fields spill-test.npy
  nirom suggest --inputs spill-train.csv --fields spill-train.npy -n 10
  nirom inspect small.nirom";

fn write_study(folder: &Path, part: &str, study: &Study) -> Result<()> {
    write_table(folder.join(format!("spill-{part}.csv")), study.input_names(), study.inputs())?;
    let (path, shape) = (folder.join(format!("spill-{part}.npy")), &study.fields()[0].shape);
    let mut fields = RowWriter::create(path, study.runs(), shape, [""; 0])?;
    let values = study.values().read(0..study.runs(), 0..study.points())?;
    fields.write(values.transpose().as_slice())?;
    Ok(fields.commit()?)
}
