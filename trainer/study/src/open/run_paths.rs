//! The name of each run's file. Files are never paired with runs by alphabetical order.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use super::design::Design;
use crate::{
    StudyError,
    error::{InFile, invalid, require},
    formats,
    table::{Content, Table},
};

/// A different file for each run.
pub struct RunPaths {
    /// The pattern or table that gave them.
    pub origin: PathBuf,
    pub paths: Vec<PathBuf>,
    pub notices: Vec<String>,
}

/// Whether `path` has a `{column}` in it and is not itself a file.
pub fn is_pattern(path: &Path) -> bool {
    path.to_str().is_some_and(|text| placeholders(text).next().is_some()) && !path.exists()
}

/// Whether `pattern` has a placeholder for `column`.
pub fn uses(pattern: &Path, table: &Table, column: usize) -> bool {
    placeholders(&pattern.to_string_lossy())
        .any(|text| table.find(split(text).0).ok() == Some(column))
}

fn placeholders(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// The name and the padded width in `run:04` or `run:04d`.
fn split(placeholder: &str) -> (&str, usize) {
    let padded = placeholder.rsplit_once(":0").and_then(|(name, width)| {
        Some((name, width.trim_end_matches('d').parse::<u8>().ok()?.into()))
    });
    padded.unwrap_or((placeholder, 0))
}

impl RunPaths {
    /// Fills each `{column}` in `pattern` with the run's cell, as it is spelled. Where no column
    /// is called `run`, `{run}` is the row's number.
    pub fn from_pattern(pattern: &Path, design: &Design) -> Result<Self, StudyError> {
        Self::fill_in(&pattern.to_string_lossy(), design).in_file(pattern)
    }

    fn fill_in(pattern: &str, design: &Design) -> io::Result<Self> {
        let (table, runs) = (&design.table, design.runs());
        let mut cells = HashMap::new();
        for placeholder in placeholders(pattern) {
            let name = split(placeholder).0;
            let column = match table.find(name) {
                Err(_) if name == "run" => run_column(design)?,
                Err(error) => return Err(invalid!("{}: {error}", table.path.display())),
                Ok(column) => Some(column),
            };
            let spelled = |column| {
                let cells = table.spelled(column).and_then(Iterator::collect);
                cells.map_err(|error| invalid!("{}: {error}", table.path.display()))
            };
            cells.insert(placeholder, column.map(spelled).transpose()?);
        }
        let path = |base: &Path, row: usize, number: usize| {
            let number = number.to_string();
            let fill = |path: String, (placeholder, cells): (&&str, &Option<Vec<String>>)| {
                let cell = cells.as_ref().map_or(number.as_str(), |cells| &cells[row]);
                let width = split(placeholder).1;
                path.replace(&format!("{{{placeholder}}}"), &format!("{cell:0>width$}"))
            };
            base.join(cells.iter().fold(pattern.to_owned(), fill))
        };
        let paths = |base: &Path, first| {
            (0..runs).map(|row| path(base, row, first + row)).collect::<Vec<_>>()
        };
        let bases = [Path::new(""), table.path.parent().unwrap_or(Path::new(""))];
        let base = bases
            .into_iter()
            .find(|base| existing(&paths(base, 0)) + existing(&paths(base, 1)) > 0);
        let base = base.ok_or_else(|| {
            let example = path(Path::new(""), 0, 1);
            invalid!(
                "it names no file that exists, such as {}; pad numbers with zeros as in {{run:04}}",
                example.display()
            )
        })?;
        let (mut first, mut notices) = (0, Vec::new());
        if cells.values().any(Option::is_none) {
            let (from_zero, from_one) =
                (path(base, 0, 0).exists(), path(base, runs - 1, runs).exists());
            require!(
                from_zero != from_one,
                "{} the files for runs 0 and {runs} exist, so the {runs} rows could count from 0 \
                 or from 1; give {} a column called run",
                if from_zero { "both of" } else { "neither of" },
                table.path.display()
            );
            first = usize::from(from_one);
            notices.push(format!("{pattern}: {{run}} is the row's number, counted from {first}"));
        }
        Self::new(Path::new(pattern), paths(base, first), notices)
    }

    /// The files that a column of the inputs names, in `folder` or near the table.
    pub fn from_column(folder: Option<&Path>, design: &Design) -> Result<Self, StudyError> {
        let table = &design.table;
        let beside = table.path.parent().unwrap_or(Path::new(""));
        let near = [beside.to_owned(), beside.join("snapshots"), PathBuf::new()];
        let folders = folder.map_or(near.to_vec(), |folder| vec![folder.into()]);
        let mut found = Vec::new();
        let mut example = None;
        for column in table.filled_columns().filter(|&at| table.content(at) == Content::Text) {
            let names: Vec<String> =
                table.spelled(column).and_then(Iterator::collect).in_file(&table.path)?;
            let names: Vec<PathBuf> =
                names.iter().map(|name| name.replace('\\', "/").into()).collect();
            // A table often keeps the folders of the machine that ran the solver.
            let bare =
                names.iter().map(|name| name.file_name().unwrap_or_default().into()).collect();
            let within = |folder: &Path, names: &Vec<PathBuf>| -> Vec<PathBuf> {
                names.iter().map(|name| folder.join(name)).collect()
            };
            let candidates = folders.iter().map(|folder| within(folder, &names));
            let mut candidates = candidates.chain([within(&folders[0], &bare)]);
            found.extend(candidates.find(|paths| existing(paths) > 0).map(|paths| (column, paths)));
            example =
                example.or(names.into_iter().next().filter(|name| name.extension().is_some()));
        }
        let paths = match (&mut found[..], example) {
            ([(_, paths)], _) => Ok(std::mem::take(paths)),
            ([], Some(example)) => Err(invalid!(
                "the files that it names, such as {}, were not found; give their folder with --fields",
                example.display()
            )),
            ([], None) => Err(invalid!(
                "it has no column of file names; give the fields with --inputs TABLE --fields FILE, \
                 where FILE is a matrix or a pattern such as 'case_{{run}}.vtu'"
            )),
            ([(a, _), (b, _), ..], _) => Err(invalid!(
                "both {} and {} name files; choose with --fields '{{{}}}'",
                table.column_title(*a),
                table.column_title(*b),
                *a + 1
            )),
        };
        paths.and_then(|paths| Self::new(&table.path, paths, Vec::new())).in_file(&table.path)
    }

    fn new(origin: &Path, paths: Vec<PathBuf>, notices: Vec<String>) -> io::Result<Self> {
        let mut first_runs = HashMap::new();
        for (run, path) in paths.iter().enumerate().filter(|(_, path)| formats::is_run(path)) {
            if let Some(first) = first_runs.insert(path, run) {
                return Err(invalid!(
                    "runs {} and {} both name {}",
                    first + 1,
                    run + 1,
                    path.display()
                ));
            }
        }
        Ok(Self { origin: origin.into(), paths, notices })
    }
}

/// The column that `{run}` means when none is called that: the one that names the runs, if any.
fn run_column(design: &Design) -> io::Result<Option<usize>> {
    let table = &design.table;
    let names_runs = |&column: &usize| {
        let is_named = table.names_runs(column);
        let is_index = || !matches!(table.is_index(column), Ok(Some(false)));
        !design.columns.contains(&column)
            && (is_named || (table.content(column) == Content::Numbers && is_index()))
    };
    let mut columns: Vec<usize> = table.filled_columns().filter(names_runs).collect();
    if columns.is_empty() {
        columns.extend(design.labels.iter().find(|&&at| table.content(at) == Content::Numbers));
    }
    // An index with no heading that only counts the rows says no more than their order does.
    let only_counts = |column: usize| {
        let is_its_row =
            |(row, cell): (usize, io::Result<String>)| cell.ok() == Some(row.to_string());
        table.name(column).is_empty()
            && table.spelled(column).is_ok_and(|cells| cells.enumerate().all(is_its_row))
    };
    match columns.into_iter().filter(|&column| !only_counts(column)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [column] => Ok(Some(column)),
        [a, b, ..] => Err(invalid!(
            "{{run}} could mean {} or {}; put the column's name between the braces",
            table.column_title(a),
            table.column_title(b)
        )),
    }
}

fn existing(paths: &[PathBuf]) -> usize {
    paths.iter().filter(|path| formats::is_run(path)).count()
}
