//! `cargo harness`: a blob on the emulated boards.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow};
use clap::{
    Parser,
    builder::{PossibleValuesParser, TypedValueParser},
};
use nirom::{Blob, Outside, Predictor, study::InputTable};
use nirom_harness::{Board, DoesNotFit, Firmware, Measurement, OptLevel};
use serde_json::json;

/// Run a model on emulated boards, count what it costs, and compare its bits with the desktop's.
///
/// Exit codes: 0 identical wherever it fits, 1 a board differs, 2 bad input or it fits no board.
#[derive(Parser)]
#[command(
    bin_name = "cargo harness",
    after_help = "Example:\n  cargo harness model.nirom --inputs x.csv --board cortex-m4f"
)]
struct Args {
    /// The model
    model: PathBuf,
    /// The rows to predict at, in any format that `nirom predict` reads
    #[arg(long, value_name = "X")]
    inputs: PathBuf,
    /// A board to run; may be repeated [default: the five microcontrollers]
    #[arg(long, value_delimiter = ',', value_parser = board_by_name())]
    board: Vec<&'static Board>,
    /// How the firmware is optimised
    #[arg(long, default_value = "3")]
    opt_level: OptLevel,
    /// Print a JSON list, with an object for each board
    #[arg(long)]
    json: bool,
}

fn board_by_name() -> impl TypedValueParser<Value = &'static Board> {
    PossibleValuesParser::new(Board::ALL.map(|board| board.name))
        .try_map(|name| Board::ALL.into_iter().find(|board| board.name == name).ok_or("no board"))
}

type Outcome = (&'static Board, Result<Measurement, DoesNotFit>);

fn main() -> ExitCode {
    run(&Args::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run(args: &Args) -> Result<ExitCode> {
    let name = args.model.display();
    let blob = Blob::from_bytes(&fs::read(&args.model).context(format!("cannot read {name}"))?);
    let predictor =
        Predictor::new(blob.load().context(format!("cannot load {name}"))?, Outside::Refuse);
    let table = InputTable::open_with_categories(
        &args.inputs,
        &predictor.input_names(),
        &predictor.categories(),
    )?;
    table.notices().iter().for_each(|notice| eprintln!("note: {notice}"));
    let inputs = table.read(0..table.rows())?;
    predictor.check(&inputs).map_err(|error| anyhow!("{}: {error}", table.place(error.row)))?;
    let rows = inputs.row_iter().map(|row| row.iter().map(|&value| value as f32).collect());
    let rows: Vec<Vec<f32>> = rows.collect();

    let mut outcomes: Vec<Outcome> = Vec::new();
    for &board in if args.board.is_empty() { Board::MICROCONTROLLERS } else { &args.board } {
        eprintln!("building and running {}", board.name);
        match Firmware::build(board, args.opt_level)?.measure(&blob, &rows) {
            Ok(measurement) => outcomes.push((board, Ok(measurement))),
            Err(error) => outcomes.push((board, Err(error.downcast()?))),
        }
    }
    let text = if args.json { as_json(&outcomes) } else { as_table(&outcomes) };
    if let Err(error) = writeln!(io::stdout(), "{text}")
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        return Err(error.into());
    }
    let ran = outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref().ok());
    let identical = ran.map(|measurement| measurement.bit_identical).min();
    Ok(ExitCode::from(u8::from(
        !identical.context(format!("{name} does not fit any board tried"))?,
    )))
}

fn as_json(outcomes: &[Outcome]) -> String {
    let objects = outcomes.iter().map(|(board, outcome)| match outcome {
        Ok(measurement) => json!(measurement),
        Err(misfit) => json!({
            "board": board.name, "error": misfit.to_string(), "instructions": null,
            "stack_bytes": null, "scratch_bytes": null, "code_bytes": null, "bit_identical": null,
        }),
    });
    format!("{:#}", json!(Vec::from_iter(objects)))
}

fn as_table(outcomes: &[Outcome]) -> String {
    let line = |board: &str, cells: [String; 7], verdict: &str| {
        format!("{board:<10}{}  {verdict}\n", cells.map(|cell| format!("{cell:>11}")).concat())
    };
    let titles = ["field", "8 points", "std dev", "load", "stack", "scratch", "code"];
    let mut text = format!("{:17}{:-^37}{:7}{:-^26}\n", "", " instructions ", "", " bytes ");
    text += &line("board", titles.map(String::from), "bits");
    for (board, outcome) in outcomes {
        text += &match outcome {
            Err(misfit) => format!("{:<12}{misfit}\n", board.name),
            Ok(measured) => {
                let cells = [
                    measured.instructions.to_string(),
                    measured.eight_point_instructions.to_string(),
                    measured.std_dev_instructions.map_or("none".into(), |count| count.to_string()),
                    measured.load_instructions.to_string(),
                    measured.stack_bytes.to_string(),
                    measured.scratch_bytes.to_string(),
                    measured.code_bytes.to_string(),
                ];
                let mut verdict =
                    String::from(if measured.bit_identical { "identical" } else { "DIFFERENT" });
                if measured.chunks > 1 {
                    verdict += &format!(", in {} chunks for want of RAM", measured.chunks);
                }
                line(board.name, cells, &verdict)
            }
        };
    }
    text + "These are an emulator's counts of instructions, not a board's cycles."
}
