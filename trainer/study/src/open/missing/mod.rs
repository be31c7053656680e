//! Values that are missing: in every run, in failed runs, or here and there.

mod fill;
mod modes;
mod values;

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::{StudyFiles, part::failed_run};
use crate::{
    StudyError,
    error::{InFile, invalid},
    limits::{BATCH_ROWS, BATCH_VALUES},
    source::{batches, first_unusable, unusable_rows},
};
pub use values::Values;

/// Finds the points that are missing in every run. As far as `files` allows, it also adds to the
/// `failed` ones among `runs` rows and fills in missing values, which reads all the fields.
/// Any other value that is not usable is refused when it is read.
pub fn settle(
    values: &mut Values,
    (runs, failed): (usize, &mut BTreeSet<usize>),
    files: &StudyFiles,
    notices: &mut Vec<String>,
) -> Result<(), StudyError> {
    values.missing_points = missing_points(values, &Rows { runs, failed })?.into();
    let mut start = 0;
    for (field, part) in values.fields.iter().zip(&values.parts) {
        let below = |end: usize| values.missing_points.partition_point(|&point| point < end);
        let (name, count) = (&field.name, below(start + field.points()) - below(start));
        if count == field.points() {
            return Err(invalid!("{name} has no value in any run")).in_file(&part.path);
        }
        if count > 0 {
            notices.push(format!(
                "{count} of the {} points of {name} are missing in every run, and left out",
                field.points()
            ));
        }
        start += field.points();
    }
    if !files.drop_failed && !files.fill_missing {
        return Ok(());
    }
    let flawed = flawed_runs(values, &Rows { runs, failed })?;
    let live = values.points() - values.missing_points.len();
    // A run that lacks most of its values has failed: the modes would make it up.
    let can_be_filled =
        |flaws: &Flaws| files.fill_missing && flaws.bad.is_none() && 2 * flaws.missing <= live;
    let (holed, lost): (Vec<_>, Vec<_>) =
        flawed.into_iter().partition(|(_, flaws)| can_be_filled(flaws));
    let drops = files.drop_failed && failed.len() + lost.len() < runs;
    if let Some(&(row, flaws)) = lost.first().filter(|_| !drops) {
        return Err(refusal(values, row, flaws, files.fill_missing)?);
    }
    failed.extend(lost.iter().map(|(row, _)| row));
    if !holed.is_empty() {
        let rows = Vec::from_iter(Rows { runs, failed }.bands().flatten());
        let count = holed.iter().map(|(_, flaws)| flaws.missing).sum();
        notices.push(fill::fill(values, &rows, (count, holed.len()))?);
    }
    Ok(())
}

/// The rows of the inputs, less those that have failed.
struct Rows<'a> {
    runs: usize,
    failed: &'a BTreeSet<usize>,
}

impl Rows<'_> {
    fn bands(&self) -> impl Iterator<Item = Vec<usize>> {
        let height = if self.runs > BATCH_ROWS { BATCH_ROWS / 4 } else { self.runs };
        let kept = |band: std::ops::Range<usize>| {
            Vec::from_iter(band.filter(|row| !self.failed.contains(row)))
        };
        batches(0..self.runs, height).map(kept).filter(|band| !band.is_empty())
    }
}

/// The points that are NaN in all `rows`. Other runs are read only where the first has any.
fn missing_points(values: &Values, rows: &Rows) -> Result<Vec<usize>, StudyError> {
    let first = Vec::from_iter(rows.bands().flatten().take(1));
    let (first, mut missing) = (values.unchecked(&first), Vec::new());
    for block in batches(0..values.points(), BATCH_VALUES) {
        let read = first.read(0..1, block.clone())?;
        missing.extend(block.clone().filter(|point| read[point - block.start].is_nan()));
    }
    for band in rows.bands() {
        let (source, mut rest) = (values.unchecked(&band), &std::mem::take(&mut missing)[..]);
        while let Some(&start) = rest.first() {
            let near = rest.partition_point(|&point| point <= start + BATCH_VALUES / band.len());
            let read = source.read(0..band.len(), start..rest[near - 1] + 1)?;
            let is_missing =
                |&&point: &&usize| read.column(point - start).iter().all(|x| x.is_nan());
            missing.extend(rest[..near].iter().filter(is_missing));
            rest = &rest[near..];
        }
    }
    Ok(missing)
}

/// The values of a run that are not usable.
#[derive(Clone, Copy, Default)]
struct Flaws {
    /// How many are NaN.
    missing: usize,
    /// A point whose value is infinite or too large.
    bad: Option<usize>,
}

fn flawed_runs(values: &Values, rows: &Rows) -> Result<Vec<(usize, Flaws)>, StudyError> {
    let mut flawed = Vec::new();
    for band in rows.bands() {
        let source = values.unchecked(&band);
        let scan = |points: std::ops::Range<usize>| {
            let read = source.read(0..band.len(), points.clone())?;
            let of_run = |run: usize| {
                let missing = read.row(run).iter().filter(|x| x.is_nan()).count();
                let bad =
                    read.row(run).iter().position(|&x| !x.is_nan() && !crate::source::is_usable(x));
                (run, Flaws { missing, bad: bad.map(|at| points.start + at) })
            };
            Ok(Vec::from_iter(unusable_rows(&read).map(of_run)))
        };
        let blocks = Vec::from_iter(batches(0..values.points(), BATCH_VALUES / band.len()));
        let found: Vec<_> = blocks.into_par_iter().map(scan).collect::<Result<_, StudyError>>()?;
        let mut sums = vec![Flaws::default(); band.len()];
        for (run, flaws) in found.into_iter().flatten() {
            sums[run] = Flaws {
                missing: sums[run].missing + flaws.missing,
                bad: sums[run].bad.or(flaws.bad),
            };
        }
        flawed.extend(
            band.into_iter().zip(sums).filter(|(_, sum)| sum.missing > 0 || sum.bad.is_some()),
        );
    }
    Ok(flawed)
}

/// The error for a failed run.
fn refusal(
    values: &Values,
    row: usize,
    flaws: Flaws,
    fills: bool,
) -> Result<StudyError, StudyError> {
    let run = values.unchecked(&[row]);
    let points = flaws.bad.map_or(0..values.points(), |point| point..point + 1);
    let read = run.read(0..1, points.clone())?;
    let at = first_unusable(&read).map_or(0, |(_, at)| at);
    if flaws.bad.is_some() || !fills {
        return Ok(values.refusal(row, points.start + at, read[at]));
    }
    let part = &values.parts[values.part_of(at).0];
    let flaw = format!(
        "run {} lacks {} of its {} values, too many to fill in",
        row + 1,
        flaws.missing,
        values.points()
    );
    Ok(failed_run(part.files.get(row).unwrap_or(&part.path), &flaw))
}
