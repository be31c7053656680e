//! Fields that come as one file for each run.

mod columns;
mod compare;
mod file;
mod pass;
mod resample;

use std::{path::PathBuf, slice, sync::Arc};

use super::{
    StudyFiles,
    part::{Part, bad_value},
    run_paths::RunPaths,
};
use crate::{
    COORDINATES, StudyError,
    array::Array,
    error::{InFile, invalid},
    formats,
    source::unusable,
    storage::ByRun,
};
use file::{RunFile, share_mesh};
use pass::{Pass, Stored};

/// Reads the run files of one study.
pub struct RunFiles<'a> {
    files: &'a StudyFiles,
    /// Whether the files outlive the study.
    in_place: bool,
    /// The values that all curves are resampled at, once they are known.
    axis: Vec<f64>,
}

impl<'a> RunFiles<'a> {
    pub fn new(files: &'a StudyFiles, in_place: bool) -> Self {
        let axis = files.expected.as_ref().map_or(Vec::new(), |expected| expected.axis.clone());
        Self { files, in_place, axis }
    }

    /// A field for each of `picks`; if there are none, those of the model that are called `name`,
    /// or else the only one in the files.
    pub fn parts(
        &mut self,
        paths: RunPaths,
        picks: &[String],
        name: Option<&str>,
    ) -> Result<Vec<Part>, StudyError> {
        let (files, RunPaths { origin, paths, mut notices }) = (self.files, paths);
        let coordinates = files.along.as_ref().map_or(&files.coordinate_names[..], slice::from_ref);
        let (first, picks) = self.first_readable(&paths, picks, name, &mut notices)?;
        let is_placed = |array: &Array| array.mesh.is_some();
        let has_meshes = coordinates.is_empty() && first.iter().any(is_placed);
        let mut wants_coordinates =
            files.expected.as_ref().map(|expected| expected.has(COORDINATES));
        if first.iter().any(|array| array.name == COORDINATES) {
            wants_coordinates = Some(false);
        }
        let (mut parts, mut rest) = (Vec::new(), &picks[..]);
        for arrays in first.chunk_by(|a, b| !has_meshes || share_mesh(a, b)) {
            let (picks, drop_failed) =
                (rest.split_off(..arrays.len()).unwrap_or_default(), files.drop_failed);
            let pass = Pass {
                origin: &origin,
                paths: &paths,
                picks,
                coordinates,
                drop_failed,
                in_place: self.in_place,
                decodes_mesh: true,
            };
            let runs = match (&files.along, &files.onto) {
                (Some(_), onto) => {
                    if let Some(onto) = onto {
                        self.axis = resample::target(onto, coordinates)?
                            .points
                            .iter()
                            .map(|[x, ..]| *x)
                            .collect();
                    }
                    resample::along(&pass, &mut self.axis, &mut notices)?
                }
                // Beside fields on a mesh, those on none are left as they are.
                (None, Some(onto)) if !has_meshes || is_placed(&arrays[0]) => {
                    resample::onto(&pass, resample::target(onto, coordinates)?, &mut notices)?
                }
                _ => compare::read(&pass, wants_coordinates, &mut notices)?,
            };
            notices.extend(last_times(&pass, &runs));
            parts.extend((0..runs[0].fields.len()).map(|index| part(&pass, &runs, index)));
        }
        parts[0].notices = notices;
        Ok(parts)
    }

    /// The arrays of the first run that has them, and the picks that give them.
    fn first_readable(
        &self,
        paths: &[PathBuf],
        picks: &[String],
        name: Option<&str>,
        notices: &mut Vec<String>,
    ) -> Result<(Vec<Array>, Vec<String>), StudyError> {
        let mut read = |path: &PathBuf| {
            let file = RunFile::open(path)?;
            let mut picks = file.regroup(picks);
            if picks.is_empty() {
                // A column is not the field of a model that has a whole row under that name.
                let fits = |field: &crate::Field| {
                    file.array(&field.name)
                        .is_ok_and(|array| array.len() > 1 || field.points() == 1)
                };
                picks = self.files.expected_picks(name, fits);
            }
            if picks.is_empty() {
                picks.push(String::new());
            }
            let arrays = picks.iter().map(|pick| file.array(pick)).collect::<Result<_, _>>()?;
            notices.extend(file.notices());
            Ok((arrays, picks))
        };
        let mut first_error = None;
        for path in paths.iter().filter(|path| formats::is_run(path)) {
            match read(path) {
                Err(error) if self.files.drop_failed => first_error = first_error.or(Some(error)),
                result => return result,
            }
        }
        first_error.map_or_else(|| Err(invalid!("it is missing")).in_file(&paths[0]), Err)
    }
}

/// A note if the runs' last steps were taken, and lie at different times.
fn last_times(pass: &Pass, runs: &[Stored<()>]) -> Option<String> {
    let timed = || runs.iter().filter_map(|run| Some((run.time?, pass.name(run))));
    let (early, early_file) = timed().min_by(|a, b| a.0.total_cmp(&b.0))?;
    let (late, late_file) = timed().max_by(|a, b| a.0.total_cmp(&b.0))?;
    (late - early > 1e-6 * late.abs()).then(|| {
        format!(
            "each run's last step is taken, from time {early} in {early_file} to {late} in \
             {late_file}; pick one time with NAME@TIME"
        )
    })
}

/// The field at `index` of all `runs`. One after the picked ones holds coordinates or the axis.
fn part(pass: &Pass, runs: &[Stored<()>], index: usize) -> Part {
    let field = runs[0].fields[index].0.clone();
    let numbers = runs.iter().map(|run| run.fields[index].1.clone()).collect();
    let values = Arc::new(ByRun::apart(pass.origin, numbers, field.points()));
    let mut order = vec![None; pass.paths.len()];
    runs.iter().enumerate().for_each(|(place, run)| order[run.row] = Some(place));
    let missing = (0..order.len()).filter(|&row| order[row].is_none());
    let missing = missing.map(|row| {
        (row, pass.paths[row].clone(), format!("the file of run {} is missing", row + 1))
    });
    let files = Vec::from_iter(runs.iter().map(|run| (run.row + 1, pass.paths[run.row].clone())));
    let name = field.name.clone();
    let describe = move |place: usize, point: usize, value| {
        let ((run, path), point) = (&files[place], point + 1);
        // An empty cell, a fill value and a masked point are all read as NaN.
        let holds =
            if f64::is_nan(value) { "NaN or marked as missing".into() } else { unusable(value) };
        bad_value(
            path,
            &format!("run {run}, value {point} of {name} (counted from 1) is {holds}"),
            value,
        )
    };
    Part {
        missing: missing.collect(),
        order: Some(order.iter().map(|place| place.unwrap_or(0)).collect()),
        files: pass.paths.to_vec(),
        is_added: index >= pass.picks.len(),
        ..Part::new(pass.origin, field, values, Arc::new(describe))
    }
}
