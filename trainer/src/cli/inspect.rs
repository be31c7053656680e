//! `nirom inspect`.

use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::Result;
use nirom::{FieldSummary, Summary, study::RunOrigin, with_unit};

use super::{model_file::ModelFile, print_json};

/// Show a model's inputs, fields, expected error and cost.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nirom inspect model.nirom --json")]
pub struct Args {
    /// The model.
    model: PathBuf,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<ExitCode> {
    let file = ModelFile::read(&args.model)?;
    let summary = Summary::of(&file.load()?);
    if args.json {
        print_json(out, &summary)?;
    } else {
        print_interface(out, &summary)?;
        print_cost(out, &summary)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_interface(out: &mut dyn Write, summary: &Summary) -> Result<()> {
    let Summary { family, runs, format_version, .. } = summary;
    writeln!(out, "Model           {family}, from {runs} runs (format version {format_version})")?;
    for input in &summary.inputs {
        let ([low, high], [min, max]) = (input.valid, input.trained);
        let name = input.name.escape_debug();
        if !input.categories.is_empty() {
            let coded =
                |(code, name): (usize, &String)| format!("{} ({code})", name.escape_debug());
            let categories = Vec::from_iter(input.categories.iter().enumerate().map(coded));
            writeln!(out, "Input           {name}: one of {}", categories.join(", "))?;
            continue;
        }
        writeln!(
            out,
            "Input           {name}: valid {low:?} to {high:?}, trained {min:?} to {max:?}"
        )?;
    }
    for field in &summary.fields {
        let shape: Vec<String> = field.shape.iter().map(u32::to_string).collect();
        let (name, first) = (field.name.escape_debug(), field.first_point);
        write!(out, "Field           {name}: {} values, from point {first}", shape.join(" x "))?;
        match field.missing_points {
            0 => writeln!(out)?,
            count => writeln!(out, "; {count} are missing")?,
        }
    }
    Ok(())
}

/// Prints the expected error, and the bytes and work of each stage.
pub fn print_cost(out: &mut dyn Write, summary: &Summary) -> Result<()> {
    let (fitted, expected) = (summary.fitted_nrmse, summary.expected_nrmse);
    write!(out, "Expected NRMSE  {expected:.2e} ({fitted:.2e} in f64")?;
    if expected > 10.0 * fitted {
        write!(out, "; compression adds the rest")?;
    } else if fitted > 0.0 {
        write!(out, "; compression adds {:.1}%", 100.0 * (expected / fitted - 1.0))?;
    }
    writeln!(out, ")")?;
    summary.fields.iter().try_for_each(|field| print_claim(out, field))?;
    if summary.has_support {
        writeln!(
            out,
            "Support         the runs fill only part of the ranges; inputs away from them are refused"
        )?;
    }
    writeln!(out, "Blob            {} bytes", summary.blob_bytes)?;
    for stage in &summary.stages {
        write!(out, "  {:<22}{:>9} bytes", stage.name, stage.bytes)?;
        if stage.multiply_adds > 0 {
            write!(out, "{:>10} multiply-adds", stage.multiply_adds)?;
        }
        writeln!(out)?;
    }
    writeln!(out, "Scratch RAM     {} bytes", summary.scratch_bytes)?;
    Ok(writeln!(out, "One field       {} multiply-adds", summary.multiply_adds)?)
}

/// Prints what to expect of one field, in its own unit.
fn print_claim(out: &mut dyn Write, field: &FieldSummary) -> Result<()> {
    let (Some(nrmse), Some(largest)) = (field.expected_nrmse, field.largest_error) else {
        return Ok(());
    };
    let size = |error: f32| with_unit(error.into(), &field.name).escape_debug().to_string();
    let largest = size(largest);
    write!(out, "  {}: NRMSE {nrmse:.2e}, largest error {largest}", field.name.escape_debug())?;
    for (end, side) in field.limits.iter().zip(["below", "above"]) {
        if let Some(end) = end {
            write!(out, ", never {side} {end:?}")?;
        }
    }
    writeln!(out)?;
    for (place, worst) in field.worst_runs.iter().enumerate() {
        let file = Some(worst.file.escape_debug().to_string()).filter(|file| !file.is_empty());
        let (run, label) = (
            RunOrigin { number: worst.run as usize, file },
            if place == 0 { "worst held out:" } else { "" },
        );
        writeln!(out, "    {label:15} {run}, off by {}", size(worst.largest_error))?;
    }
    Ok(())
}
