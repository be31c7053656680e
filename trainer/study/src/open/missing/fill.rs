//! Filling in the values that some runs lack.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::{Values, modes::Modes};
use crate::{
    StudyError,
    limits::{BATCH_VALUES, MAX_FILLED},
    point_name,
    source::batches,
};

/// About this many values are sampled to find the modes.
const SAMPLE_VALUES: usize = 1 << 18;

/// The most error, as a part of the variation between runs, with which values are filled in.
const MAX_ERROR: f64 = 0.5;

const REMEDY: &str = "leave out the runs that lack values with --drop-failed alone";

/// Fills in the `count` values that `holed` of the `rows` lack, and gives a note for the user.
pub fn fill(
    values: &mut Values,
    rows: &[usize],
    (count, holed): (usize, usize),
) -> Result<String, StudyError> {
    let refuse = |problem: String| Err(StudyError::Mismatch(format!("{problem}; {REMEDY}")));
    if count > MAX_FILLED {
        return refuse(format!(
            "{count} values are missing, and at most {MAX_FILLED} are filled in"
        ));
    }
    let modes = Modes::of(&sample(values, rows)?);
    if modes.error > MAX_ERROR {
        let error = 100.0 * modes.error;
        return refuse(format!(
            "the other runs give missing values only to {error:.0}% of their variation"
        ));
    }
    let source = values.unchecked(rows);
    let fill_block = |points: std::ops::Range<usize>| {
        let (read, mut filled) = (source.read(0..rows.len(), points.clone())?, Vec::new());
        for (point, column) in points.zip(read.as_slice().chunks(rows.len())) {
            filled.extend(
                modes
                    .missing(column)
                    .into_iter()
                    .map(|(run, value)| ((point as u32, rows[run] as u32), value)),
            );
        }
        Ok(filled)
    };
    let blocks = Vec::from_iter(batches(0..values.points(), BATCH_VALUES / rows.len()));
    let filled: Vec<_> =
        blocks.into_par_iter().map(fill_block).collect::<Result<_, StudyError>>()?;
    values.filled = filled.into_iter().flatten().collect();
    Ok(format!(
        "filled in {count} missing values in {holed} runs from {} modes; values that were hidden as \
         a test came back to {:.1e} of their variation between runs",
        modes.rank(),
        modes.error
    ))
}

/// Runs × evenly spaced points that vary, each less its mean, and each field on the same scale.
/// It fails for a point that too few runs have.
fn sample(values: &Values, rows: &[usize]) -> Result<DMatrix<f64>, StudyError> {
    let (source, runs) = (values.unchecked(rows), rows.len());
    let most = 2 * (SAMPLE_VALUES / runs).clamp(32, 512);
    let (mut kept, mut seen, mut stride) = (Vec::new(), 0_usize, 1);
    for points in batches(0..values.points(), BATCH_VALUES / runs) {
        let read = source.read(0..runs, points.clone())?;
        for (point, column) in points.zip(read.as_slice().chunks(runs)) {
            let present = || column.iter().filter(|value| !value.is_nan());
            let count = present().count();
            if count == 0 {
                return Err(values.refusal(rows[0], point, f64::NAN));
            }
            if count < runs && count < (runs / 4).max(3) {
                let point = point_name(&values.fields, point);
                let problem = format!(
                    "only {count} of {runs} runs have {point} (counted from 0), too few to fill it in"
                );
                return Err(StudyError::Mismatch(problem));
            }
            if present().all(|value| Some(value) == present().next()) {
                continue;
            }
            if seen.is_multiple_of(stride) {
                let mean = present().sum::<f64>() / count as f64;
                kept.push((
                    values.part_of(point).0,
                    DVector::from_column_slice(column).add_scalar(-mean),
                ));
            }
            seen += 1;
            if kept.len() == most {
                (kept, stride) = (kept.into_iter().step_by(2).collect(), 2 * stride);
            }
        }
    }
    for field in kept.chunk_by_mut(|a, b| a.0 == b.0) {
        let present =
            || field.iter().flat_map(|(_, column)| column).filter(|value| !value.is_nan());
        let scale =
            (present().map(|value| value * value).sum::<f64>() / present().count() as f64).sqrt();
        field.iter_mut().for_each(|(_, column)| *column /= scale.max(f64::MIN_POSITIVE));
    }
    Ok(DMatrix::from_fn(runs, kept.len(), |run, point| kept[point].1[run]))
}
