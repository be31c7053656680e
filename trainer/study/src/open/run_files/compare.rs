//! Runs that should be on the same points: are they, and in the same order?

use std::io;

use super::{
    file::Run,
    pass::{Pass, Stored, most_common},
};
use crate::{
    COORDINATES, Field, Mesh, Placed, StudyError,
    error::{InFile, invalid, listed},
    mapping::{
        Change, MeshField, Reference,
        keys::{self, Rows, hashes},
    },
};

/// Hashes of where a run's points are. Only where these differ are the files read again.
struct Signature {
    mesh: Option<[u64; 2]>,
    /// See [`hashes`].
    keys: Vec<[u64; 2]>,
    /// The same for the headings of the fields' columns.
    headings: [u64; 2],
}

impl Signature {
    fn of(run: &Run) -> Self {
        let of_mesh = |mesh: &Mesh| {
            let cells = mesh.connectivity.iter().map(|&node| node as f64);
            [hashes(mesh.points.as_flattened().iter().copied())[0], hashes(cells)[0]]
        };
        let keys = run.keys.iter().map(|column| hashes(column.iter().copied())).collect();
        let of_heading =
            |heading: &String| f64::from(hashes(heading.bytes().map(f64::from))[0] as u32);
        Self {
            mesh: run.mesh.as_ref().map(of_mesh).or(run.stored_mesh.map(|hash| [hash, 0])),
            keys,
            headings: hashes(run.headings.iter().map(of_heading)),
        }
    }
}

/// The runs, each in the order of points that most of them have. Their coordinates are a last
/// field if `wants_coordinates` says so or, if that is `None`, if they differ.
pub fn read(
    pass: &Pass,
    wants_coordinates: Option<bool>,
    notices: &mut Vec<String>,
) -> Result<Vec<Stored<()>>, StudyError> {
    let runs = Pass { decodes_mesh: false, ..*pass }.read(|run| Ok(Some(Signature::of(run))))?;
    pass.check_shapes(&runs)?;
    let [order, all] = runs[0].finding.headings;
    if let Some(odd) =
        runs.iter().find(|run| run.finding.headings[0] != order && run.finding.headings[1] == all)
    {
        let first = pass.name(&runs[0]);
        return Err(invalid!(
            "its columns are in another order than in {first}; pick them by name"
        ))
        .in_file(&pass.paths[odd.row]);
    }
    let has_mesh = runs.iter().all(|run| run.finding.mesh.is_some());
    let values =
        |run: &Stored<Signature>, key: usize| run.finding.keys.get(key).map(|[_, all]| *all);
    let is_key = |&key: &usize| runs.iter().all(|run| values(run, key) == values(&runs[0], key));
    let keys = Vec::from_iter((0..runs[0].finding.keys.len()).filter(is_key));
    let order = |run: &Stored<Signature>| {
        let Signature { mesh, keys: all, .. } = &run.finding;
        (mesh.filter(|_| has_mesh), Vec::from_iter(keys.iter().map(|&key| all[key][0])))
    };
    let usual = &runs[most_common(runs.iter().map(order))];
    let are_alike = runs.iter().all(|run| order(run) == order(usual));
    if are_alike && !(has_mesh && wants_coordinates == Some(true)) {
        return Ok(runs.into_iter().map(Stored::plain).collect());
    }

    let (name, Run { mesh, keys: columns, .. }) = (pass.name(usual), pass.run(usual.row)?);
    let comparison =
        Comparison { reference: mesh.filter(|_| has_mesh).map(Reference::new), columns, keys };
    drop(runs);
    let remedy = "map the runs onto one mesh with --onto FILE";
    let mut runs = pass.read(|run| {
        let change = run.change(|run, fields| comparison.apply(run, fields));
        change.map(Some).map_err(|error| invalid!("compared with {name}, {error}; {remedy}"))
    })?;
    let with = |change| {
        Vec::from_iter(runs.iter().filter(|run| run.finding == change).map(|run| pass.name(run)))
    };
    let (reordered, has_moved) = (with(Change::Order), !with(Change::Moved).is_empty());
    if !reordered.is_empty() {
        notices.push(format!(
            "the points of these runs are put in the order of {name}: {}",
            listed(reordered)
        ));
    }
    if has_moved && wants_coordinates.is_none() {
        notices.push(format!(
            "the nodes move from run to run, so they are a further field, {COORDINATES}"
        ));
    }
    if has_mesh && !wants_coordinates.unwrap_or(has_moved) {
        runs.iter_mut().for_each(|run| drop(run.fields.pop()));
    }
    Ok(runs.into_iter().map(Stored::plain).collect())
}

/// The run that the others are compared with.
struct Comparison {
    reference: Option<Reference>,
    columns: keys::Columns,
    keys: Vec<usize>,
}

impl Comparison {
    /// Puts the `fields` of `run` in order, and adds its coordinates if it has any.
    fn apply(&self, run: &Run, fields: &mut Vec<MeshField>) -> io::Result<Change> {
        let rows = || Rows::of(&self.columns, &run.keys, &self.keys);
        let (Some(reference), Some(mesh)) = (&self.reference, &run.mesh) else {
            let rows = rows();
            rows.apply(fields);
            return Ok(if matches!(rows, Rows::Order(_)) { Change::Order } else { Change::None });
        };
        if let Some(change) = reference.reorder(mesh, fields)? {
            fields.push(coordinates(&reference.mesh));
            return Ok(change);
        }
        fields.push(coordinates(mesh));
        match rows() {
            Rows::Unknown => reference.check_moved(mesh)?,
            rows => rows.apply(fields),
        }
        Ok(Change::Moved)
    }
}

fn coordinates(mesh: &Mesh) -> MeshField {
    let tuples = mesh.points.len();
    let field = Field { name: COORDINATES.into(), shape: vec![tuples, 3] };
    let placed = Placed::on(&field, (false, tuples)).expect("its first axis counts the points");
    MeshField { field, placed, values: mesh.points.as_flattened().to_vec() }
}
