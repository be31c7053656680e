//! `nirom devices`

use std::{io::Write, process::ExitCode};

use nirom_linalg::{
    Device, DeviceChoice,
    benchmark::{self, Comparison},
    devices,
};
use serde_json::json;

use super::{notice, print_json};

/// List the OpenCL devices, or check one against the CPU.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  nirom devices\n  nirom devices --benchmark")]
pub struct Args {
    /// Check device N, or the first, against the CPU for parity and speed.
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "0")]
    benchmark: Option<usize>,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, out: &mut dyn Write) -> anyhow::Result<ExitCode> {
    match args.benchmark {
        Some(number) => compare(number, args.json, out),
        None => list(args.json, out).map(|()| ExitCode::SUCCESS),
    }
}

fn list(as_json: bool, out: &mut dyn Write) -> anyhow::Result<()> {
    let devices = devices();
    if let Err(absence) = Device::new(DeviceChoice::OpenCl) {
        notice(absence);
    }
    if as_json {
        let entries = devices.iter().enumerate().map(|(number, info)| {
            json!({
                "device": format!("opencl:{number}"),
                "name": info.name,
                "kind": info.kind.to_string(),
                "driver": info.driver,
                "compute_units": info.compute_units,
                "memory_bytes": info.memory,
                "f64": info.has_f64,
            })
        });
        return print_json(out, &entries.collect::<Vec<_>>());
    }
    writeln!(out, "cpu       {} threads", rayon::current_num_threads())?;
    for (number, info) in devices.iter().enumerate() {
        let precision = if info.has_f64 { "f32 and f64" } else { "f32 only" };
        let gigabytes = info.memory as f64 / 1e9;
        writeln!(out, "opencl:{number}  {}", info.name)?;
        writeln!(
            out,
            "          {}, {} compute units, {gigabytes:.1} GB, {precision}; {}",
            info.kind, info.compute_units, info.driver
        )?;
    }
    Ok(())
}

/// Exits with code 1 if a result differs by more than rounding.
fn compare(number: usize, as_json: bool, out: &mut dyn Write) -> anyhow::Result<ExitCode> {
    let device = Device::new(DeviceChoice::Numbered(number))?;
    let threads = rayon::current_num_threads();
    notice(format_args!("{} against {threads} CPU threads", devices()[number].name));
    let mut comparisons = Vec::new();
    benchmark::compare(&device, |comparison| {
        notice(format_args!("done: {}", comparison.name));
        comparisons.push(comparison);
    })?;
    device.take_notices().into_iter().for_each(notice);

    if as_json {
        let entries = comparisons.iter().map(|comparison| {
            json!({
                "job": comparison.name,
                "cpu_seconds": comparison.seconds.map(|[cpu, _]| cpu),
                "device_seconds": comparison.seconds.map(|[_, device]| device),
                "difference": comparison.difference,
                "agrees": comparison.agrees(),
            })
        });
        print_json(out, &entries.collect::<Vec<_>>())?;
    } else {
        writeln!(
            out,
            "{:42} {:>8} {:>8} {:>8}  difference",
            "job", "CPU s", "device s", "speed-up"
        )?;
        for comparison in &comparisons {
            let times = comparison.seconds.map_or(String::new(), |[cpu, device]| {
                format!("{cpu:8.3} {device:8.3} {:7.2}x", cpu / device)
            });
            let verdict = if comparison.agrees() { "ok" } else { "TOO LARGE" };
            writeln!(
                out,
                "{:42} {times:26}  {:.1e} {verdict}",
                comparison.name, comparison.difference
            )?;
        }
    }
    Ok(ExitCode::from(u8::from(!comparisons.iter().all(Comparison::agrees))))
}
