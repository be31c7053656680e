//! `pod-bench X Y RANK`: POD alone, for `benchmarks/scale.py` to time. Prints the singular values.

use anyhow::{Context, Result};
use nirom::{Decomposition, Device, study::StudyFiles};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [inputs, fields, rank] = arguments.as_array().context("usage: pod-bench X Y RANK")?;
    let study = StudyFiles::pair(inputs, fields).open(&mut Vec::new())?;
    let pod = Decomposition::of(&study, rank.parse()?, &Device::cpu())?;
    pod.singular_values.iter().for_each(|value| println!("{value:e}"));
    Ok(())
}
