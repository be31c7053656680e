//! Whether the printed error and the error bars hold on each kind of design, as a Markdown table.

use anyhow::Result;
use clap::Parser;
use nirom::TrainConfig;
use nirom_harness::calibration::{DESIGNS, FIELDS, Totals, measure};

#[derive(Parser)]
struct Args {
    /// The draws of each pairing of a design and a field
    #[arg(long, default_value_t = 4)]
    draws: u64,
    /// Another seed gives other draws
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn main() -> Result<()> {
    let (Args { draws, seed }, config) = (Args::parse(), TrainConfig::default());
    println!(
        "| Design | Within 3x of the printed error | Measured over printed: median | Worst | Largest error over \
         printed: median | Bars cover 85% | Least coverage | Least accepted |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    );
    let mut all = Vec::new();
    for design in &DESIGNS {
        let first = all.len();
        for field in (0..draws).flat_map(|_| FIELDS) {
            all.push(measure(&config, design, field, (seed << 32) + all.len() as u64)?);
        }
        println!("| {} | {} |", design.name, Totals::of(&all[first..]));
    }
    println!("| All {} | {} |", all.len(), Totals::of(&all));
    Ok(())
}
