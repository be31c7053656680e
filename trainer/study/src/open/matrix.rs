//! Fields that come as one matrix for all runs.

use std::{io, path::Path, slice, sync::Arc};

use super::{
    RunsIn, StudyFiles, coordinates,
    design::Design,
    labels::{self, Labels},
    part::{Part, bad_cell, bad_value},
};
use crate::{
    Field, StudyError,
    array::{Array, RunAxis},
    error::{InFile, invalid, listed},
    formats::Contents,
    limits::{self, MAX_FIELDS, MAX_POINTS},
    location::Location,
    names::is_one_of,
    source::unusable,
    table::{Content, Table},
};

/// Headings of the columns that say where each point is, when the other columns are runs.
const COORDINATES: &str = "x y z r s t time times node nodeid point pointid position coordinate";

/// The fields in `contents`, or else those of the model that are called `name`. If it
/// `holds_inputs` too, those are left out.
pub fn parts(
    contents: &Contents,
    (name, location): (Option<&str>, &Location),
    design: &Design,
    holds_inputs: bool,
    files: &StudyFiles,
) -> Result<Vec<Part>, StudyError> {
    let (path, runs_in) = (&location.path, files.runs_in);
    let mut picks = super::regroup(contents, &location.picks);
    match contents {
        Contents::Arrays(file) => {
            let inputs = design.array.as_deref().filter(|_| holds_inputs);
            let pick = |picks: &[String]| file.fields(picks, inputs, design.runs());
            if picks.is_empty() {
                picks =
                    files.expected_picks(name, |field| pick(slice::from_ref(&field.name)).is_ok());
            }
            let mut arrays = pick(&picks).in_file(path)?;
            if let Some(array) = arrays.iter().find(|array| Some(&*array.name) == inputs) {
                return Err(invalid!("{array} is picked both as the inputs and as a field"))
                    .in_file(path);
            }
            let part = |array: &Array| Ok(from_array(path, array, design, runs_in)?.0);
            let mut axes = Vec::new();
            if !files.coordinate_names.is_empty() && !files.resamples() {
                axes = pick(&files.coordinate_names).in_file(path)?;
                arrays.retain(|array| {
                    !picks.is_empty() || axes.iter().all(|axis| axis.name != array.name)
                });
            }
            let axes: Vec<Part> = axes.iter().map(part).collect::<Result<_, StudyError>>()?;
            arrays.iter().map(part).chain(coordinates::part(axes)).collect()
        }
        Contents::Table(table) => {
            if picks.is_empty() && table.rows() == design.runs() {
                let is_column =
                    |field: &Field| field.points() == 1 && table.find(&field.name).is_ok();
                picks = files.expected_picks(name, is_column);
            }
            let read = |picks: &[String]| {
                if holds_inputs {
                    return from_table(
                        &design.table,
                        picks,
                        &design.columns,
                        design,
                        Some(RunsIn::Rows),
                    );
                }
                let read = |table: &Table| from_table(table, picks, &[], design, runs_in);
                let other =
                    |error| table.other_reading().and_then(|table| read(&table).ok()).ok_or(error);
                read(table).or_else(other)
            };
            // A few columns picked by name, such as lift and drag, are each a field.
            let are_fields = (2..=MAX_FIELDS).contains(&picks.len())
                && table.names().is_some()
                && table.rows() == design.runs();
            if are_fields { picks.chunks(1).map(read).collect() } else { Ok(vec![read(&picks)?]) }
        }
    }
}

fn from_array(
    path: &Path,
    array: &Array,
    design: &Design,
    runs_in: Option<RunsIn>,
) -> Result<(Part, RunAxis), StudyError> {
    let runs = design.runs();
    array.check().in_file(path)?;
    let (axis, is_square) = run_axis(array, design, runs_in).in_file(path)?;
    limits::check(array.len() / runs, MAX_POINTS, "points in a run").in_file(path)?;

    let field = Field { name: array.name.clone(), shape: array.field_shape(runs, axis) };
    let (file, of) = (path.to_owned(), array.name.clone());
    let describe = move |run: usize, point: usize, value| {
        let of = if of.is_empty() { String::new() } else { format!(" of {of}") };
        let point =
            format!("{} {}", if axis == RunAxis::First { "column" } else { "row" }, point + 1);
        let flaw = format!("run {}, {point}{of} (counted from 1) is {}", run + 1, unusable(value));
        bad_value(&file, &flaw, value)
    };
    let mut part = Part::new(path, field, array.by_runs(path, runs, axis)?, Arc::new(describe));
    if is_square {
        part.notices.push(format!(
            "{}: {array} could hold its {runs} runs either way, and each row is taken as a run; \
             if each column is one, add --runs-in columns",
            path.display()
        ));
    }
    Ok((part, axis))
}

/// The axis that has as many entries as there are runs, and whether both ends have.
fn run_axis(
    array: &Array,
    design: &Design,
    runs_in: Option<RunsIn>,
) -> io::Result<(RunAxis, bool)> {
    let runs = design.runs();
    let axes = if runs == 1 { array.shape.clone() } else { array.long_axes() };
    let is_one_vector = runs == 1 && axes.len() < 2;
    let in_rows = runs_in != Some(RunsIn::Columns) && axes.first() == Some(&runs);
    let in_columns = runs_in != Some(RunsIn::Rows) && axes.last() == Some(&runs);
    if in_rows || is_one_vector {
        return Ok((RunAxis::First, in_columns && runs > 1 && axes.len() > 1));
    }
    if in_columns {
        return Ok((RunAxis::Last, false));
    }
    let lies = match runs_in {
        None => "rows or columns",
        Some(RunsIn::Rows) => "rows",
        Some(RunsIn::Columns) => "columns",
    };
    let inputs = design.table.path.display();
    let hint = match (axes.first(), array.name.is_empty()) {
        (Some(&rows), true) if rows == runs + 1 => "; in text, start a header of numbers with #",
        _ => "",
    };
    Err(invalid!("{inputs} has {runs} runs, but {array} does not have {runs} {lies}{hint}"))
}

/// The columns in `picks`, or else all but the `inputs` and those that name runs or points.
fn from_table(
    table: &Table,
    picks: &[String],
    inputs: &[usize],
    design: &Design,
    runs_in: Option<RunsIn>,
) -> Result<Part, StudyError> {
    let (path, runs) = (&table.path, design.runs());
    let filled: Vec<usize> = table.filled_columns().collect();
    let (mut columns, mut left_out) = (Vec::new(), Vec::new());
    // An empty column inside the matrix stays, to be reported.
    for column in filled[0]..=filled[filled.len() - 1] {
        let may_be_index = column <= filled[0] + 1 || column + 1 == table.width();
        // A column that is headed like a label of the inputs is one here too.
        let is_label = || {
            let is_alike = |&label: &usize| design.table.name(label) == table.name(column);
            !table.name(column).is_empty() && design.labels.iter().any(is_alike)
        };
        if table.content(column) == Content::Text
            || (may_be_index
                && filled.len() > 1
                && table.rows() == runs
                && (is_label()
                    || (column == filled[0] && table.counts_rows(column)? == Some(true))))
            || (may_be_index && filled.len() > 1 && table.is_index(column)? != Some(false))
        {
            left_out.push(column);
        } else if !inputs.contains(&column) {
            columns.push(column);
        }
    }
    let is_at_an_end = |column: &usize| *column < 2 || column + 2 >= table.width();
    let row_labels: Vec<usize> = left_out.iter().copied().filter(is_at_an_end).collect();
    if !picks.is_empty() {
        columns = table.find_all(picks)?;
        design.refuse_copies(table, &columns)?;
    } else if (table.rows() != runs || runs_in == Some(RunsIn::Columns)) && columns.len() > runs {
        let leading = &columns[..columns.len() - runs];
        if leading.iter().all(|&column| is_one_of(table.name(column), COORDINATES)) {
            left_out.extend(columns.drain(..leading.len()));
        }
    }
    if columns.is_empty() {
        let remedy = "choose the inputs with --inputs FILE:NAME,NAME";
        return Err(invalid!("it has no column left for the fields; {remedy}")).in_file(path);
    }

    let name = if let [name] = picks { name.as_str() } else { "" };
    let array = table.to_array(name, &columns)?;
    let (mut part, axis) = match rows_with_failed_runs(table, runs) {
        Some(rows) if columns.len() != runs => {
            (with_failed_runs(table, &array, &rows)?, RunAxis::First)
        }
        _ => from_array(path, &array, design, runs_in)?,
    };
    if inputs.is_empty() && part.missing.is_empty() {
        let labels = match axis {
            RunAxis::First if labels::are_alike(design, table, &row_labels).in_file(path)? => {
                Vec::new()
            }
            RunAxis::First => Labels::of_columns(table, &row_labels)?,
            RunAxis::Last => {
                Vec::from_iter(Labels::new(columns.iter().map(|&at| table.name(at)), false))
            }
        };
        pair_by_name(&mut part, design, &labels)?;
    }
    if inputs.is_empty() {
        part.notices.extend(table.notices());
        left_out.retain(|&column| !table.names_runs(column));
        if picks.is_empty() && !left_out.is_empty() {
            let titles = listed(left_out.iter().map(|&column| table.column_title(column)));
            part.notices.push(format!("{}: not taken as fields: {titles}", path.display()));
        }
    }
    let table = table.clone();
    part.describe = Arc::new(move |run, point, value| {
        let mut flaw = match axis {
            RunAxis::First => table.flaw("run", run, columns[point], value),
            RunAxis::Last => table.flaw("row", point, columns[run], value),
        };
        if axis == RunAxis::Last {
            flaw.message = format!("run {}: {}", run + 1, flaw.message);
        }
        bad_cell(&table.path, &flaw, |path, flaw| bad_value(path, flaw, value))
    });
    Ok(part)
}

fn pair_by_name(part: &mut Part, design: &Design, labels: &[Labels]) -> Result<(), StudyError> {
    if !labels.is_empty() {
        let own = Labels::of_columns(&design.table, &design.labels)?;
        part.order = labels::order(&own, labels).in_file(&part.path)?;
    }
    if part.order.as_ref().is_some_and(|order| !order.is_sorted()) {
        let path = part.path.display();
        part.notices.push(format!("{path}: its runs are paired with the inputs by name"));
    }
    Ok(())
}

/// A row of bare delimiters is an empty row to a spreadsheet and a failed run to pandas. If such
/// rows make up the number of `runs`, this gives each run's row, with none for those.
fn rows_with_failed_runs(table: &Table, runs: usize) -> Option<Vec<Option<usize>>> {
    let bare = table.bare_rows();
    let inside = bare.iter().filter(|&&above| above < table.rows()).count();
    let failed = runs.checked_sub(table.rows()).filter(|&count| count > 0 && table.rows() > 0)?;
    (inside..=bare.len()).contains(&failed).then(|| {
        let mut rows = Vec::with_capacity(runs);
        for (earlier, &above) in bare[..failed].iter().enumerate() {
            rows.extend((rows.len() - earlier..above).map(Some).chain([None]));
        }
        rows.extend((rows.len() - failed..table.rows()).map(Some));
        rows
    })
}

fn with_failed_runs(
    table: &Table,
    array: &Array,
    rows: &[Option<usize>],
) -> Result<Part, StudyError> {
    let path = &table.path;
    let field = Field { name: array.name.clone(), shape: vec![array.shape[1]] };
    let values = array.by_runs(path, table.rows(), RunAxis::First)?;
    let file = path.clone();
    let describe = move |_, _, value| bad_value(&file, &unusable(value), value);
    let mut part = Part::new(path, field, values, Arc::new(describe));
    part.order = Some(rows.iter().map(|row| row.unwrap_or(0)).collect());
    for run in (0..rows.len()).filter(|&run| rows[run].is_none()) {
        part.missing.push((run, path.clone(), format!("run {} is empty in every column", run + 1)));
    }
    Ok(part)
}
