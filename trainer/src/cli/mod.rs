//! Arguments and printing, one file per command.

mod completions;
mod demo;
mod devices;
mod error_table;
mod export;
mod inspect;
mod mesh_files;
mod model_file;
mod outside_args;
mod predict;
mod progress;
mod report_args;
mod sample;
mod study_args;
mod suggest;
mod threads;
mod train;
mod train_args;
mod verify;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand};

/// Fit a reduced-order model to simulation runs, and run it on a microcontroller.
#[derive(Parser)]
#[command(name = "nirom", version, after_help = "Example:\n  nirom demo")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Train(Box<train::Args>),
    Predict(predict::Args),
    Verify(verify::Args),
    Inspect(inspect::Args),
    Export(export::Args),
    Sample(sample::Args),
    Suggest(suggest::Args),
    Devices(devices::Args),
    Completions(completions::Args),
}

/// Bad usage or bad input. Code 1 is kept for a missed `verify` threshold.
const BAD_INPUT: u8 = 2;

pub fn main() -> ExitCode {
    let out = &mut io::stdout().lock();
    let outcome = match Cli::parse().command {
        Command::Predict(args) => predict::run(&args, out),
        Command::Train(args) => train::run(&args, out),
        Command::Verify(args) => verify::run(&args, out),
        Command::Inspect(args) => inspect::run(&args, out),
        Command::Export(args) => export::run(&args, out),
        Command::Demo(args) => demo::run(&args, out),
        Command::Sample(args) => sample::run(&args, out),
        Command::Suggest(args) => suggest::run(&args, out),
        Command::Completions(args) => completions::run(&args, out),
        Command::Devices(args) => devices::run(&args, out),
    };
    match outcome {
        Ok(code) => code,
        Err(error) if reader_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            notice(format_args!("error: {error:#}"));
            ExitCode::from(BAD_INPUT)
        }
    }
}

/// Whether output stopped because its reader, such as `head`, has had enough.
fn reader_left(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
        || error.downcast_ref().is_some_and(nirom::study::StudyError::is_closed_pipe)
}

/// Prints a line to standard error. A closed stream loses the line, not the work.
fn notice(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

fn note(text: impl std::fmt::Display) {
    notice(format_args!("note: {text}"));
}

/// Prints the result of `--json`.
fn print_json(out: &mut dyn Write, value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(writeln!(out, "{}", serde_json::to_string_pretty(value)?)?)
}
