//! Joins inputs and fields into a study in which every value is usable.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Purpose, StreamedStudy, StudyFiles,
    design::Design,
    missing::{self, Values},
    part::{Part, bad_cell, failed_run},
};
use crate::{
    Field, StudyError,
    error::{InFile, invalid, listed},
    limits::{self, MAX_FIELDS, MAX_POINTS},
    names,
    source::first_unusable,
};

pub fn study(
    mut design: Design,
    mut parts: Vec<Part>,
    files: &StudyFiles,
    notices: &mut Vec<String>,
) -> Result<StreamedStudy, StudyError> {
    notices.append(&mut design.notices);
    parts.iter_mut().for_each(|part| notices.append(&mut part.notices));
    notices.dedup();
    // Coordinates and an axis come last, and once: those of the first files that have them.
    parts.sort_by_key(|part| part.is_added);
    parts.dedup_by(|a, b| a.is_added && b.is_added && a.field.name == b.field.name);
    let fields = fields(&parts)?;
    let input_names = input_names(&design, &files.input_names)?;

    let mut failed = BTreeSet::from_iter(design.failed_runs()?);
    failed.extend(parts.iter().flat_map(|part| &part.missing).map(|(run, ..)| *run));
    if !files.drop_failed || failed.len() == design.runs() {
        refuse_failed_runs(&design, &parts)?;
    }
    let mut values = Values::new(parts, fields);
    missing::settle(&mut values, (design.runs(), &mut failed), files, notices)?;
    if !failed.is_empty() {
        let (count, runs) = (failed.len(), design.runs());
        let numbers = listed(failed.iter().map(|run| run + 1));
        notices
            .push(format!("left out {count} of {runs} runs as failed (counted from 1): {numbers}"));
    }
    let (kept, least) =
        (design.runs() - failed.len(), if files.purpose == Purpose::Training { 2 } else { 1 });
    if kept < least {
        let runs = if kept == 0 { "no usable run" } else { "only one usable run" };
        return Err(invalid!("it has {runs}, and needs at least {least}"))
            .in_file(&design.table.path);
    }
    let gaps = failed.iter().enumerate().map(|(earlier, run)| run - earlier).collect();
    Ok(StreamedStudy { design, input_names, values: Arc::new(values), gaps })
}

fn fields(parts: &[Part]) -> Result<Vec<Field>, StudyError> {
    let path = &parts[parts.len() - 1].path;
    // A file's name only tells several fields apart, so that renaming it changes no model.
    let named = |part: &Part| match (part.field.name.as_str(), part.path.file_stem()) {
        ("", Some(stem)) if parts.iter().filter(|part| !part.is_added).count() > 1 => {
            Field { name: stem.to_string_lossy().into(), ..part.field.clone() }
        }
        ("", _) => Field { name: "y".into(), ..part.field.clone() },
        _ => part.field.clone(),
    };
    let fields: Vec<Field> = parts.iter().map(named).collect();
    limits::check(fields.len(), MAX_FIELDS, "fields").in_file(path)?;
    limits::check(fields.iter().map(Field::points).sum(), MAX_POINTS, "points in a run")
        .in_file(path)?;
    match names::repeated(&Vec::from_iter(fields.iter().map(|field| &field.name))) {
        Some(name) => Err(StudyError::Mismatch(format!(
            "two fields are called {name}; name them with --fields NAME=FILE"
        ))),
        None => Ok(fields),
    }
}

fn input_names(design: &Design, given: &[String]) -> Result<Vec<String>, StudyError> {
    let (path, own) = (&design.table.path, &design.names);
    if !given.is_empty() && *own != names::numbered(own.len()) {
        let problem =
            invalid!("--input-names is for inputs with no names; these are {}", listed(own));
        return Err(problem).in_file(path);
    }
    if !given.is_empty() && given.len() != own.len() {
        let problem =
            invalid!("it has {} inputs, but --input-names gives {}", own.len(), given.len());
        return Err(problem).in_file(path);
    }
    let names = if given.is_empty() { own } else { given };
    match names::repeated(names) {
        Some(name) => Err(invalid!("two inputs are called {name}")).in_file(path),
        None => Ok(names.to_vec()),
    }
}

/// Fails for the first run that is known to have failed before the fields are read.
fn refuse_failed_runs(design: &Design, parts: &[Part]) -> Result<(), StudyError> {
    if let Some(&run) = design.failed_runs()?.first() {
        let values = design.read(&[run])?;
        let input = first_unusable(&values).map_or(0, |(_, input)| input);
        let flaw = design.table.flaw("run", run, design.columns[input], values[input]);
        return Err(bad_cell(&design.table.path, &flaw, failed_run));
    }
    match parts.iter().flat_map(|part| &part.missing).next() {
        Some((_, path, flaw)) => Err(failed_run(path, flaw)),
        None => Ok(()),
    }
}
