//! Runs that are each on points of their own: `--onto` a mesh, or `--along` an axis.

use std::{io, path::Path};

use super::{
    file::{Run, RunFile},
    pass::{Pass, Stored},
};
use crate::{
    Field, Mesh, StudyError,
    error::{InFile, invalid, require},
    location::Location,
    mapping::{AddedError, Target},
    mesh::LINE,
    storage::Numbers,
};

/// A curve that covers less than this part of the usual range of the axis ended early.
const LEAST_COVER: f64 = 0.75;

const NO_COORDINATES: &str = "it has no mesh, and no columns x and y; name the columns or arrays with --coord-names NAME,NAME";

/// The mesh in the file that `--onto` names. A file with none is a matrix of points.
pub fn target(argument: &Path, coordinates: &[String]) -> Result<Mesh, StudyError> {
    let Location { path, picks } = Location::parse(argument);
    if picks.is_empty() && !coordinates.is_empty() {
        let file = RunFile::open(&path)?;
        if file.regroup(coordinates).iter().all(|name| file.array(name).is_ok()) {
            return file.cloud(coordinates);
        }
    }
    let mesh = Mesh::find(argument)?.map_or_else(|| Mesh::from_matrices(argument, None), Ok)?;
    mesh.checked().in_file(&path)
}

/// The runs, interpolated onto `mesh`.
pub fn onto(
    pass: &Pass,
    mesh: Mesh,
    notices: &mut Vec<String>,
) -> Result<Vec<Stored<()>>, StudyError> {
    let target = Target::new(mesh);
    let runs = pass.read(|run| map(run, &target).map(Some))?;
    report(pass, runs, notices)
}

fn map(run: &mut Run, target: &Target) -> io::Result<Vec<AddedError>> {
    run.change(|run, fields| {
        target.map(run.mesh.as_ref().ok_or_else(|| invalid!("{NO_COORDINATES}"))?, fields)
    })
}

/// The runs, interpolated at the values of `axis`, which is their last field. If it is empty, it
/// becomes the rows of the longest curve, as far as all curves reach.
pub fn along(
    pass: &Pass,
    axis: &mut Vec<f64>,
    notices: &mut Vec<String>,
) -> Result<Vec<Stored<()>>, StudyError> {
    let name = &pass.coordinates[0];
    if axis.is_empty() {
        *axis = common_axis(pass)?;
        let ([low, high], count) = (ends(axis), axis.len());
        notices.push(format!("the curves are resampled at {count} values of {name} from {low} to {high}, which are a further field"));
    }
    let (target, [low, high]) =
        (Target::new(Mesh::cloud(axis.iter().map(|&x| [x, 0.0, 0.0]).collect())), ends(axis));
    // A model holds its axis in 32 bits.
    let slack = 2.0 * f64::from(f32::EPSILON) * low.abs().max(high.abs());
    let runs = pass.read(|run| {
        let own = curve(run, name)?;
        let [first, last] = ends(&own);
        let covers = first <= low + slack && high - slack <= last;
        if !covers && pass.drop_failed {
            return Ok(None);
        }
        require!(
            covers,
            "its {name} goes from {first} to {last}, but the other curves or the model need {low} \
             to {high}; leave it out with --drop-failed, or give a shorter axis with --onto FILE"
        );
        let mut mesh = Mesh::without_cells(own.iter().map(|&x| [x, 0.0, 0.0]).collect());
        (1..own.len()).for_each(|row| mesh.add_cell(LINE, [row - 1, row]));
        run.mesh = Some(mesh);
        let errors = map(run, &target)?;
        run.fields.push((
            Field { name: name.clone(), shape: vec![axis.len()] },
            Numbers::from(&axis[..]),
        ));
        Ok(Some(errors))
    })?;
    report(pass, runs, notices)
}

/// A run's values of the axis, which must rise or fall throughout.
fn curve(run: &Run, name: &str) -> io::Result<Vec<f64>> {
    let points = run.mesh.as_ref().map_or(&[][..], Mesh::points);
    require!(points.iter().all(|[_, y, z]| [*y, *z] == [0.0; 2]), "its {name} is not one column");
    let values = Vec::from_iter(points.iter().map(|[x, ..]| *x));
    let direction = values.last().zip(values.first()).map_or(0.0, |(last, first)| last - first);
    require!(direction != 0.0, "its {name} ends where it starts, so it is no axis");
    match values.windows(2).position(|pair| (pair[1] - pair[0]) * direction < 0.0) {
        Some(row) => Err(invalid!("its {name} turns back at row {}, so it is no axis", row + 2)),
        None => Ok(values),
    }
}

/// The lower and the higher end of an axis.
fn ends(axis: &[f64]) -> [f64; 2] {
    [
        axis.iter().copied().fold(f64::INFINITY, f64::min),
        axis.iter().copied().fold(f64::NEG_INFINITY, f64::max),
    ]
}

fn common_axis(pass: &Pass) -> Result<Vec<f64>, StudyError> {
    let name = &pass.coordinates[0];
    let mut runs = pass.read(|run| {
        run.fields.clear();
        curve(run, name).map(|axis| Some((ends(&axis), axis.len())))
    })?;
    let median = |end: usize| {
        let mut ends = Vec::from_iter(runs.iter().map(|run| run.finding.0[end]));
        ends.sort_by(f64::total_cmp);
        ends[(ends.len() - 1 + end) / 2]
    };
    // One run that ended early must not cut all others short.
    let (start, end) = (median(0), median(1));
    runs.retain(|Stored { finding: ([low, high], _), .. }| {
        high.min(end) - low.max(start) >= LEAST_COVER * (end - start)
    });
    let low = runs.iter().map(|run| run.finding.0[0]).fold(f64::NEG_INFINITY, f64::max);
    let high = runs.iter().map(|run| run.finding.0[1]).fold(f64::INFINITY, f64::min);
    let longest = runs.iter().rev().max_by_key(|run| run.finding.1).filter(|_| low < high);
    let longest =
        longest.ok_or_else(|| invalid!("the curves share too little of their ranges of {name}"));
    let row = longest.in_file(pass.origin)?.row;
    let mut axis = curve(&pass.run(row)?, name).in_file(&pass.paths[row])?;
    axis.iter_mut().for_each(|x| *x = x.clamp(low, high));
    axis.dedup();
    Ok(axis)
}

/// Notes the error that was added to each field.
fn report(
    pass: &Pass,
    runs: Vec<Stored<Vec<AddedError>>>,
    notices: &mut Vec<String>,
) -> Result<Vec<Stored<()>>, StudyError> {
    pass.check_shapes(&runs)?;
    for index in 0..runs[0].finding.len() {
        let square = |run: &Stored<Vec<AddedError>>| run.finding[index].mean_square;
        let error = (runs.iter().map(square).sum::<f64>() / runs.len() as f64).sqrt();
        let range =
            runs.iter().map(|run| run.finding[index].range).fold(f64::MIN_POSITIVE, f64::max);
        let worst = runs.iter().max_by(|a, b| square(a).total_cmp(&square(b))).unwrap_or(&runs[0]);
        notices.push(format!(
            "interpolation adds an error of about {error:.1e} RMS to {} ({:.1e} of its range), and \
             at most {:.1e} in a run ({})",
            worst.fields[index].0.name,
            error / range,
            square(worst).sqrt(),
            pass.name(worst)
        ));
    }
    Ok(runs.into_iter().map(Stored::plain).collect())
}
