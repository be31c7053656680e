//! Prints what `spill` costs on the emulated boards, beside the targets and plain C, as Markdown.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use nirom::{Blob, BlobConfig, Summary, TrainConfig, VerifyConfig, spill};
use nirom_harness::{Board, Firmware, Measurement, OptLevel, baseline, synthetic};

const K: f64 = 1024.0;

fn measure(board: &'static Board, level: OptLevel, blob: &Blob) -> Result<Measurement> {
    let measured = Firmware::build(board, level)?.measure(blob, &synthetic::inputs(blob, 12))?;
    ensure!(measured.bit_identical, "{} differs from the desktop", board.name);
    Ok(measured)
}

fn shown(value: f64) -> String {
    match value {
        100.0.. => format!("{value:.0}"),
        0.01.. => format!("{value:.3}"),
        _ => format!("{value:.1e}"),
    }
}

fn main() -> Result<()> {
    let (study, test) = (spill::study(200, 0), spill::study(500, 1));
    let train = |blob| TrainConfig { blob, ..TrainConfig::default() }.train(&study);
    let default = train(BlobConfig::default())?.blob;
    let small = train(BlobConfig { flash: Some(16 * 1024), std_dev: false })?.blob;
    let errors = VerifyConfig::default().verify(&[default.load()?, small.load()?], &test)?;
    let stages = Summary::of(&default.load()?).stages;
    let bars = stages.iter().find(|stage| stage.name == "error bars").context("no error bars")?;

    let (m4, m0) = (&Board::CORTEX_M4F, &Board::CORTEX_M0);
    let both = |board, level| -> Result<_> {
        Ok([measure(board, level, &default)?, measure(board, level, &small)?])
    };
    let (fast, compact) = (both(m4, OptLevel::Speed)?, both(m4, OptLevel::Size)?);
    let soft = both(m0, OptLevel::Speed)?;
    let (c_on_m4, c_on_m0) = (baseline::instructions(m4)?, baseline::instructions(m0)?);

    let ratio = |a: u64, b: u64| a as f64 / b as f64;
    let (field, ram) = (fast[0].instructions, fast[0].stack_bytes + fast[0].scratch_bytes);
    let std_dev = fast[0].std_dev_instructions.context("no error bars")?;
    let for_size = |model: usize| ratio(compact[model].instructions, fast[model].instructions);
    let rows = [
        ("Default model: NRMSE", errors[0].errors.nrmse, 1.2e-3),
        ("Default model: bytes", default.bytes().len() as f64, 64.0 * K),
        ("Default model: instructions a field", field as f64, 100_000.0),
        ("Eight points, over a field", ratio(fast[0].eight_point_instructions, field), 1.0 / 3.0),
        ("Error bars: bytes", bars.bytes as f64, 24.0 * K),
        ("Error bars: instructions, over a field", ratio(std_dev, field), 1.0),
        ("Stack and scratch: bytes", ram as f64, 4.0 * K),
        ("Runtime code: bytes", fast[0].code_bytes as f64, 24.0 * K),
        ("16K model: NRMSE", errors[1].errors.nrmse, 8.5e-3),
        ("16K model: bytes", small.bytes().len() as f64, 16.0 * K),
        ("16K model: instructions a field", fast[1].instructions as f64, 25_000.0),
        (
            "16K model on Cortex-M0: instructions, over plain C's",
            ratio(soft[1].instructions, c_on_m0),
            0.05,
        ),
        ("Default model at opt-level s: instructions, over level 3", for_size(0), 1.5),
        ("16K model at opt-level s: instructions, over level 3", for_size(1), 1.5),
    ];
    let out = &mut io::stdout().lock();
    writeln!(out, "| `spill` on Cortex-M4F | Measured | At most | |\n|---|--:|--:|---|")?;
    for (name, measured, target) in rows {
        let verdict = if measured <= target { "met" } else { "**missed**" };
        writeln!(out, "| {name} | {} | {} | {verdict} |", shown(measured), shown(target))?;
    }

    writeln!(
        out,
        "\n| Instructions a field | Bytes | Cortex-M4F | Cortex-M0 |\n|---|--:|--:|--:|"
    )?;
    writeln!(out, "| Classic model in plain C | {} | {c_on_m4} | {c_on_m0} |", baseline::BYTES)?;
    for (model, (name, blob)) in [("Default", &default), ("16K", &small)].into_iter().enumerate() {
        let cell = |ours: u64, plain| format!("{ours} ({:.1}x fewer)", ratio(plain, ours));
        let cells =
            [cell(fast[model].instructions, c_on_m4), cell(soft[model].instructions, c_on_m0)];
        writeln!(out, "| {name} model | {} | {} |", blob.bytes().len(), cells.join(" | "))?;
    }
    Ok(())
}
