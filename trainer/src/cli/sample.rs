//! `nirom sample`.

use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::Result;
use nirom::{Bounds, plan, study::write_table_with_categories};

/// Plan the first runs of a study: a maximin Latin hypercube
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nirom sample --bounds M=7:13,D=0.02:0.12 -n 200 -o design.csv
  nirom sample --bounds speed=1:20,viscosity=1e-6:1e-2:log -n 40
  nirom sample --bounds 'load=1:5,material=steel|copper|brass' -n 30")]
pub struct Args {
    /// Each input's range. Add :log to spread its values evenly over the decades. NAME=A|B|C
    /// gives it categories
    #[arg(long, value_name = "NAME=LOW:HIGH[:log],...", value_delimiter = ',', required = true)]
    bounds: Vec<Bounds>,

    /// The number of runs
    #[arg(short = 'n', long, value_name = "N")]
    runs: usize,

    /// A .csv, .tsv or .npy file for the runs [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,

    /// The same seed gives the same runs
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn run(args: &Args, _out: &mut dyn Write) -> Result<ExitCode> {
    let design = plan::sample(&args.bounds, args.runs, args.seed)?;
    let names: Vec<String> = args.bounds.iter().map(|bounds| bounds.name().into()).collect();
    let categories = Vec::from_iter(args.bounds.iter().map(|bounds| bounds.categories().to_vec()));
    write_table_with_categories(&args.output, &names, &categories, &design)?;
    Ok(ExitCode::SUCCESS)
}
