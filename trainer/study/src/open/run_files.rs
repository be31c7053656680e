//! Fields that come as one file for each run.

use std::{collections::HashMap, io, path::Path, sync::Arc};

use rayon::prelude::*;

use super::{part::Part, run_paths::RunPaths};
use crate::{
    Field, StudyError,
    array::{self, Array},
    error::{InFile, invalid},
    formats::{self, Contents},
    limits::{self, MAX_POINTS},
    location::Location,
    source::{batches, unusable},
    storage::{ByRun, Numbers, Scalar, Spool},
    table::{Content, Table},
};

/// From this many points, reopening a file for each rectangle costs little beside reading it.
const IN_PLACE_POINTS: usize = 1 << 14;

/// Where one run's values of one field are.
enum Stored {
    InPlace(Numbers),
    Spooled(u64, Scalar),
}

/// A field for each of `picks`, or the only one in the files. Raw arrays stay `in_place` if that
/// is allowed; everything else is decoded once, in parallel, into a spool.
pub fn parts(
    files: RunPaths,
    picks: &[String],
    drop_failed: bool,
    in_place: bool,
) -> Result<Vec<Part>, StudyError> {
    let RunPaths { origin, paths, mut notices } = files;
    let mut spool = Spool::new();
    let (mut runs, mut missing, mut first_error) = (Vec::new(), Vec::new(), None);
    for batch in batches(0..paths.len(), 4 * rayon::current_num_threads()) {
        let read: Vec<_> =
            paths[batch.clone()].par_iter().map(|path| read_run(path, picks)).collect();
        for (run, fields) in batch.zip(read) {
            match fields {
                Ok(fields) => {
                    let store =
                        |(field, numbers)| Ok((field, store(numbers, in_place, &mut spool)?));
                    let fields: io::Result<Vec<_>> = fields.into_iter().map(store).collect();
                    runs.push((run, fields.in_file(&paths[run])?));
                }
                Err(error) if drop_failed || !formats::is_run(&paths[run]) => {
                    missing.push((
                        run,
                        paths[run].clone(),
                        format!("the file of run {} is missing", run + 1),
                    ));
                    first_error = first_error.or(Some(error));
                }
                Err(error) => return Err(error),
            }
        }
    }
    if let Some(error) = first_error.filter(|_| runs.is_empty()) {
        return Err(error);
    }
    let spooled = spool.finish().in_file(&origin)?;
    let mut order = vec![0; paths.len()];
    runs.iter().enumerate().for_each(|(place, (run, _))| order[*run] = place);
    let files: Arc<Vec<_>> =
        Arc::new(runs.iter().map(|(run, _)| (*run, paths[*run].clone())).collect());

    let part = |index: usize| {
        let fields: Vec<(&Path, &Field)> =
            runs.iter().map(|(run, fields)| (paths[*run].as_path(), &fields[index].0)).collect();
        let field = common_field(&fields)?;
        let numbers = runs.iter().map(|(_, fields)| match &fields[index].1 {
            Stored::InPlace(numbers) => Ok(numbers.clone()),
            Stored::Spooled(start, scalar) => {
                Numbers::new(&spooled.after(*start)?, *scalar, field.points())
            }
        });
        let numbers = numbers.collect::<io::Result<_>>().in_file(&origin)?;
        let values = Arc::new(ByRun::apart(&origin, numbers, field.points()));
        let (files, name) = (files.clone(), field.name.clone());
        let describe = move |place: usize, point: usize, value| {
            let (run, path) = &files[place];
            let value = unusable(value);
            (
                path.clone(),
                format!(
                    "run {}, value {} of {name} (counted from 1) is {value}",
                    run + 1,
                    point + 1
                ),
            )
        };
        let part = Part::new(&origin, field, values, Arc::new(describe));
        Ok(Part {
            order: Some(order.clone()),
            missing: missing.clone(),
            files: paths.clone(),
            notices: std::mem::take(&mut notices),
            ..part
        })
    };
    (0..picks.len().max(1)).map(part).collect()
}

fn store(numbers: Numbers, in_place: bool, spool: &mut Spool) -> io::Result<Stored> {
    if let Some(numbers) = numbers.closed().filter(|_| in_place && numbers.len() >= IN_PLACE_POINTS)
    {
        return Ok(Stored::InPlace(numbers));
    }
    let (start, scalar) = (spool.position(), numbers.scalar().as_float());
    for batch in batches(0..numbers.len(), limits::BATCH_VALUES) {
        spool.push(&numbers.get(batch)?, scalar)?;
    }
    Ok(Stored::Spooled(start, scalar))
}

/// The field that all files share. Otherwise the error names a file that differs from most.
fn common_field(fields: &[(&Path, &Field)]) -> Result<Field, StudyError> {
    let mut counts: HashMap<&Field, usize> = HashMap::new();
    fields.iter().for_each(|(_, field)| *counts.entry(field).or_default() += 1);
    let &(usual_path, usual) =
        fields.iter().rev().max_by_key(|(_, field)| counts[field]).unwrap_or(&fields[0]);
    let Some((path, field)) = fields.iter().find(|(_, field)| *field != usual) else {
        return Ok(usual.clone());
    };
    let size = |field: &Field| {
        let axes: Vec<String> = field.shape.iter().map(usize::to_string).collect();
        format!("{} values of {}", axes.join(" x "), field.name)
    };
    let (size, other, usual) = (size(field), usual_path.display(), size(usual));
    Err(invalid!("it has {size}, but {other} has {usual}; every run must be on the same points"))
        .in_file(path)
}

fn read_run(path: &Path, picks: &[String]) -> Result<Vec<(Field, Numbers)>, StudyError> {
    let mut location = Location { path: path.into(), picks: Vec::new() };
    let remedy = "choose the fields with --pick NAME,NAME";
    let arrays: Vec<Array> = match (formats::read(&mut location)?, picks) {
        (Contents::Table(table), []) => vec![whole_table(&table, remedy)?],
        (Contents::Table(table), _) => {
            picks.iter().map(|name| column(&table, name)).collect::<Result<_, _>>()?
        }
        (Contents::Arrays(file), []) => {
            vec![file.only_of_run(remedy).in_file(path)?]
        }
        (Contents::Arrays(file), _) => {
            let pick = |name: &String| file.of_run(name).in_file(path);
            picks.iter().map(pick).collect::<Result<_, _>>()?
        }
    };
    let load = |array: &Array| {
        limits::check(array.len(), MAX_POINTS, "points")?;
        let name = if array.name.is_empty() { "y" } else { &array.name };
        let shape = array.field_shape(1, array::RunAxis::First);
        Ok((Field { name: name.into(), shape }, array.c_order()?))
    };
    arrays.iter().map(|array| load(array).in_file(path)).collect()
}

/// The only column, the only row, or a grid with no header.
fn whole_table(table: &Table, remedy: &str) -> Result<Array, StudyError> {
    let mut columns: Vec<usize> =
        table.filled_columns().filter(|&at| table.content(at) != Content::Text).collect();
    if columns.len() > 1 && table.is_index(columns[0])? == Some(true) {
        columns.remove(0);
    }
    match (table.names(), &columns[..]) {
        (_, &[column]) => table.to_array(table.name(column), &columns),
        (None, [_, ..]) => table.to_array("", &columns),
        (Some(_), [_, ..]) if table.rows() == 1 => table.to_array("", &columns),
        _ => Err(invalid!("{}; {remedy}", table.columns())).in_file(&table.path),
    }
}

/// The column called `name`, or the vector that ParaView writes as `name:0`, `name:1`, …
fn column(table: &Table, name: &str) -> Result<Array, StudyError> {
    let component = |index: usize| {
        let headings = [format!("{name}:{index}"), format!("{name}_{index}")];
        table.names()?.iter().position(|heading| headings.contains(heading))
    };
    let components: Vec<usize> = (0..).map_while(component).collect();
    match table.find(name) {
        Ok(column) if table.name(column).is_empty() => {
            table.to_array(&format!("column {name}"), &[column])
        }
        Ok(column) => table.to_array(table.name(column), &[column]),
        Err(_) if !components.is_empty() => table.to_array(name, &components),
        Err(error) => Err(error).in_file(&table.path),
    }
}
