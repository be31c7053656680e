//! Measured errors on the terminal, with a column for each model.

use std::io::Write;

use anyhow::Result;
use nirom::{TableRow, Verification};

pub fn print(out: &mut dyn Write, names: &[String], results: &[Verification]) -> Result<()> {
    let mut lines = vec![(String::new(), names.to_vec())];
    let mut indent = "";
    for row in Verification::table(&results.iter().collect::<Vec<_>>()) {
        lines.push(match row {
            TableRow::Field(name) => {
                indent = "  ";
                (format!("Field {}", name.escape_debug()), Vec::new())
            }
            TableRow::Measure(name, values) => {
                let values = values.iter().map(|value| value.escape_debug().to_string());
                (format!("{indent}{name}"), values.collect())
            }
        });
    }
    let cells = lines.iter().flat_map(|(_, cells)| cells);
    let width = cells.map(|cell| cell.chars().count()).max().unwrap_or(0) + 3;
    for (label, cells) in &lines {
        let cells: String = cells.iter().map(|cell| format!("{cell:<width$}")).collect();
        writeln!(out, "{}", format!("{label:<31}{cells}").trim_end())?;
    }
    Ok(())
}
