//! `nirom train`.

use std::{io::Write, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::Result;
use nirom::{
    ErrorSplit, FamilyScore, RegionChoice, Summary, Trained, Transform, Verification,
    study::OutputFile,
};
use serde::Serialize;

use super::{
    error_table, inspect::print_cost, note, print_json, progress::with_bar, study_args::StudyArgs,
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

    /// Also measure the error by training K more times, each without a Kth of the runs
    #[arg(long, value_name = "K")]
    folds: Option<usize>,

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
    ranking: &'a [FamilyScore],
    error_split: Option<ErrorSplit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cross_validation: Option<&'a Verification>,
    seconds: f64,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<ExitCode> {
    let start = Instant::now();
    let config = args.training.config(&args.study)?;
    args.study.refuse_overwrite(&args.output)?;
    // Opened first, so that a bad path does not cost a training run.
    let mut file = OutputFile::create(&args.output)?;
    let study = args.study.open_to_train()?;
    let validate = |folds| with_bar(&config, |config| config.cross_validate(&study, folds));
    let validation = args.folds.map(validate).transpose()?;
    let trained = with_bar(&config, |config| config.train(&study))?;
    file.write_all(trained.blob.bytes())?;
    file.commit()?;

    let (summary, seconds) = (Summary::of(&trained.blob.load()?), start.elapsed().as_secs_f64());
    if args.json {
        let (Trained { regions, ranking, split, .. }, cross_validation) =
            (&trained, validation.as_ref());
        print_json(
            out,
            &Report {
                summary: &summary,
                regions,
                ranking,
                error_split: *split,
                cross_validation,
                seconds,
            },
        )?;
    } else {
        print_choices(out, &trained, &summary)?;
        print_cost(out, &summary)?;
        if let Some(validation) = validation {
            validation.warnings().iter().for_each(note);
            error_table::print(out, &["Cross-validation".into()], &[validation])?;
        }
        writeln!(out, "Wrote {} in {seconds:.1} s", args.output.display())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_choices(out: &mut dyn Write, trained: &Trained, summary: &Summary) -> Result<()> {
    if let Some(best) = trained.ranking.first() {
        writeln!(out, "Ranking         NRMSE on the same {} held-out runs", best.held_out_runs)?;
    }
    for (place, FamilyScore { family, nrmse, dropped, .. }) in (1..).zip(&trained.ranking) {
        let is_lower = *nrmse < trained.ranking[0].nrmse;
        let remark = if *dropped {
            ", dropped early"
        } else if is_lower {
            ", lower by too little to count"
        } else {
            ""
        };
        writeln!(out, "  {place}. {family:14} {nrmse:.2e}{remark}")?;
    }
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
        let (points, modes) = (counted(*points, "point"), counted(*modes, "mode"));
        writeln!(out, "  {points}: {modes} of {field}; {regression}")?;
    }
    let missing: usize = summary.fields.iter().map(|field| field.missing_points).sum();
    let varying: usize = trained.regions.iter().map(|region| region.points).sum();
    for (count, kind) in [(points - varying - missing, "constant"), (missing, "missing")] {
        if count > 0 {
            writeln!(out, "  {}: {kind}", counted(count, "point"))?;
        }
    }
    if let Some(ErrorSplit { reduction, regression }) = trained.split {
        writeln!(
            out,
            "Reduction       NRMSE {reduction:.2e}; more --modes or --latent values lower it"
        )?;
        writeln!(out, "Regression      NRMSE {regression:.2e}; more runs lower it")?;
    }
    Ok(())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
