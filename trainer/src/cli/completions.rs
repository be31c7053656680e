//! `nirom completions`.

use std::{io::Write, process::ExitCode};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  nirom completions bash > ~/.local/share/bash-completion/completions/nirom
  nirom completions fish > ~/.config/fish/completions/nirom.fish")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<ExitCode> {
    // The generator panics if it cannot write, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "nirom", &mut script);
    out.write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
