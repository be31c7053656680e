//! `nirom suggest`.

use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::Result;
use nirom::{Bounds, DataConfig, TrainConfig, study::write_table_with_categories};

use super::{progress::with_bar, study_args::StudyArgs, threads::Threads};

/// Plan the next runs of a study, where they should cut the error most
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nirom suggest study.npz -n 10 -o next.csv
  nirom suggest --inputs design.csv --fields fields.npy --bounds M=7:14 -n 10")]
pub struct Args {
    /// The number of runs
    #[arg(short = 'n', long, value_name = "N")]
    runs: usize,

    /// A .csv, .tsv or .npy file for the runs [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,

    /// The ranges that the model should serve, or its categories as NAME=A|B [default: as in the study]
    #[arg(long, value_name = "NAME=LOW:HIGH[:log],...", value_delimiter = ',')]
    bounds: Vec<Bounds>,

    /// Learn from runs that are grossly out of line with the others, instead of refusing them
    #[arg(long)]
    keep_outliers: bool,

    /// The same study and seed give the same runs
    #[arg(long, default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    study: StudyArgs,
}

pub fn run(args: &Args, _out: &mut dyn Write) -> Result<ExitCode> {
    args.threads.start()?;
    args.study.refuse_overwrite(&args.output)?;
    let study = args.study.open_to_train()?;
    let data =
        DataConfig { outliers: args.study.outliers(args.keep_outliers), ..DataConfig::default() };
    let config = TrainConfig { data, seed: args.seed, ..TrainConfig::default() };
    let next = with_bar(&config, |config| config.suggest(&study, &args.bounds, args.runs))?;
    write_table_with_categories(&args.output, study.input_names(), study.all_categories(), &next)?;
    Ok(ExitCode::SUCCESS)
}
