//! `nirom train`.

use std::{io::Write, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::Result;
use nirom::{
    RegionChoice, Summary, TrainConfig, Trained, Transform,
    study::{OutputFile, Study},
};
use serde::Serialize;

use super::{
    inspect::print_cost, notice, print_json, progress::Bar, study_args::StudyArgs,
    train_args::TrainArgs,
};

/// Fit a model to simulation runs, and write it as a blob.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  nirom train study.npz -o model.nirom\n  \
    nirom train --inputs design.csv --fields fields.npy --flash 16K -o model.nirom")]
pub struct Args {
    /// Where to write the model
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    study: StudyArgs,

    #[command(flatten)]
    training: TrainArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    regions: &'a [RegionChoice],
    seconds: f64,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<ExitCode> {
    let start = Instant::now();
    let config = args.training.config()?;
    args.study.refuse_overwrite(&args.output)?;
    // Opened first, so that a bad path does not cost a training run.
    let mut file = OutputFile::create(&args.output)?;
    let trained = train(config, &args.study.open_to_train()?)?;
    file.write_all(trained.blob.bytes())?;
    file.commit()?;

    let (summary, seconds) = (Summary::of(&trained.blob.load()?), start.elapsed().as_secs_f64());
    if args.json {
        print_json(out, &Report { summary: &summary, regions: &trained.regions, seconds })?;
    } else {
        print_choices(out, &trained, &summary)?;
        print_cost(out, &summary)?;
        writeln!(out, "Wrote {} in {seconds:.1} s", args.output.display())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Trains with a progress bar, and passes on what the device has to say.
pub fn train(config: TrainConfig, study: &Study) -> Result<Trained> {
    let bar = Bar::new();
    let config = TrainConfig { progress: bar.progress(), ..config };
    let trained = config.train(study);
    drop(bar);
    config.device.take_notices().iter().for_each(|text| notice(format_args!("note: {text}")));
    Ok(trained?)
}

pub fn print_choices(out: &mut dyn Write, trained: &Trained, summary: &Summary) -> Result<()> {
    let Summary { family, runs, points, .. } = summary;
    let inputs = summary.inputs.len();
    writeln!(
        out,
        "Model           {family}, from {runs} runs of {inputs} inputs and {points} points"
    )?;
    for RegionChoice { points, transform, modes, regression } in &trained.regions {
        let field = match transform {
            Transform::None => "the field",
            Transform::Sqrt => "its square root",
            Transform::Log => "its logarithm",
        };
        writeln!(out, "  {points} points: {modes} modes of {field}; {regression}")?;
    }
    match points - trained.regions.iter().map(|region| region.points).sum::<usize>() {
        0 => Ok(()),
        constant => Ok(writeln!(out, "  {constant} points: constant")?),
    }
}
