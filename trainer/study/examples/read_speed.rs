//! Times both ways of reading a study: `read_speed INPUTS FIELDS`.
//!
//! Training reads all runs of a few points at a time, and `verify` a few runs of all points.

use std::{env, error::Error, time::Instant};

use nirom_study::StudyFiles;

/// Values in one read, unless a run has more.
const BLOCK: usize = 1 << 19;

fn main() -> Result<(), Box<dyn Error>> {
    let [inputs, fields] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: read_speed INPUTS FIELDS".into());
    };
    let mut start = Instant::now();
    let mut lap = |task: &str| {
        println!("{task:10} {:.2} s", start.elapsed().as_secs_f64());
        start = Instant::now();
    };
    let study = StudyFiles::pair(inputs, fields).open(&mut Vec::new())?;
    let (runs, points) = (study.runs(), study.points());
    lap("open");
    let (height, width) = (BLOCK.div_ceil(points), BLOCK.div_ceil(runs));
    for first in (0..points).step_by(width) {
        study.values().read(0..runs, first..points.min(first + width))?;
    }
    lap("by points");
    for first in (0..runs).step_by(height) {
        study.values().read(first..runs.min(first + height), 0..points)?;
    }
    lap("by runs");
    Ok(())
}
