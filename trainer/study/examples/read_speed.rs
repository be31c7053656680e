//! `read_speed INPUTS FIELDS [ONTO]` opens a study and reads it as training does, in blocks of points.

use std::{env, error::Error, hint::black_box};

use nirom_study::StudyFiles;

/// Values in one read.
const BLOCK: usize = 1 << 19;

fn main() -> Result<(), Box<dyn Error>> {
    let [inputs, fields, onto @ ..] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: read_speed INPUTS FIELDS [ONTO]".into());
    };
    let files =
        StudyFiles { onto: onto.first().map(Into::into), ..StudyFiles::pair(inputs, fields) };
    let study = files.open(&mut Vec::new())?;
    let (runs, points) = (study.runs(), study.points());
    let width = BLOCK.div_ceil(runs);
    for first in (0..points).step_by(width) {
        black_box(study.values().read(0..runs, first..points.min(first + width))?);
    }
    Ok(())
}
