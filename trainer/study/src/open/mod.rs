//! From the files that a user names to a validated [`Study`].

mod assemble;
mod coordinates;
mod design;
mod labels;
mod matrix;
mod missing;
mod options;
mod part;
mod run_files;
mod run_paths;
mod streamed;

use std::path::PathBuf;

use crate::{
    Study, StudyError,
    array::RunAxis,
    error::{InFile, invalid},
    formats::{self, Contents, twin_builder},
    limits::{self, MAX_REFERENCE_RUNS, MAX_RUNS},
    location::Location,
    names, same_file,
    table::Table,
};
use design::Design;
pub use options::{Expected, Purpose, RunsIn, StudyFiles};
use part::Part;
use run_files::RunFiles;
use run_paths::RunPaths;
pub use streamed::StreamedStudy;

/// Where fields come from.
enum Source {
    Matrix(Contents, Location),
    /// The file that holds the inputs.
    Shared(Vec<String>),
    /// One file per run, named by a pattern or by a column of the inputs.
    Pattern(Location),
    Listed(Option<PathBuf>, Vec<String>),
}

impl StudyFiles {
    /// Reads the study, and adds to `notices` what the user should know of how it was read.
    ///
    /// Large fields stay on disk, and their values are checked as they are read.
    pub fn open(&self, notices: &mut Vec<String>) -> Result<Study, StudyError> {
        self.assemble(notices)?.whole()
    }

    /// [`Self::open`] for any number of runs: the inputs stay on disk too.
    pub fn stream(&self, notices: &mut Vec<String>) -> Result<StreamedStudy, StudyError> {
        self.assemble(notices)?.checked()
    }

    fn assemble(&self, notices: &mut Vec<String>) -> Result<StreamedStudy, StudyError> {
        let mut location = Location::parse(&self.inputs);
        let folder = twin_builder::Folder::open(&location.path).in_file(&location.path)?;
        if let Some(folder) = &folder {
            location.path = folder.table();
        }
        self.refuse_outputs(std::slice::from_ref(&location.path))?;
        self.refuse_results_as_outputs()?;
        let contents = formats::read(&mut location)?;
        let mut picks = self.picks.clone();
        if self.fields.is_empty() && matches!(contents, Contents::Arrays(_)) {
            picks.append(&mut location.picks);
        }
        let sources = self.sources(&location, &contents, picks)?;
        let in_place = !folder.as_ref().is_some_and(twin_builder::Folder::is_temporary);

        let is_per_run =
            |(_, source): &(_, Source)| matches!(source, Source::Pattern(_) | Source::Listed(..));
        if self.resamples() && !sources.iter().any(is_per_run) {
            return Err(StudyError::Mismatch(
                "--onto and --along need one file for each run".into(),
            ));
        }
        let readings = self.readings(&mut location, &contents, &sources)?;
        let mut pairings = readings.into_iter().map(|design| {
            let design = design?;
            let (mut parts, mut run_files) = (Vec::new(), RunFiles::new(self, in_place));
            for (name, source) in &sources {
                let name = name.as_deref();
                parts.extend(named(
                    self.parts((name, source), &design, &contents, &mut run_files)?,
                    name,
                )?);
            }
            Ok::<_, StudyError>((design, parts))
        });
        let (design, mut parts) = match pairings.next() {
            Some(Ok((design, parts))) => {
                let is_guess =
                    design.table.has_doubtful_header() && !design.table.skips_first_row();
                if is_guess && pairings.any(|other| other.is_ok()) {
                    let problem =
                        "its first row, 0, 1, ..., fits the fields both as a header and as a run";
                    return Err(invalid!("{problem}; give the columns names"))
                        .in_file(&location.path);
                }
                (design, parts)
            }
            Some(Err(error)) => pairings.find_map(Result::ok).ok_or(error)?,
            None => unreachable!("the inputs have at least one reading"),
        };
        if let (Some(folder), [part]) = (&folder, &mut parts[..]) {
            folder.describe(&mut part.field).in_file(&self.inputs)?;
        }
        assemble::study(design, parts, self, notices)
    }

    fn sources(
        &self,
        inputs: &Location,
        contents: &Contents,
        picks: Vec<String>,
    ) -> Result<Vec<(Option<String>, Source)>, StudyError> {
        if self.fields.is_empty() {
            let is_table = matches!(contents, Contents::Table(_));
            let source = if is_table { Source::Listed(None, picks) } else { Source::Shared(picks) };
            return Ok(vec![(None, source)]);
        }
        let source = |argument: &PathBuf| {
            let (name, mut location) = Location::parse_named(argument);
            if location.picks.is_empty() {
                location.picks.clone_from(&picks);
            }
            let is_workbook = matches!(contents, Contents::Table(table) if table.sheet().is_some());
            let may_pick_sheet = is_workbook && !location.picks.is_empty();
            let source = if location.path.is_dir() {
                Source::Listed(Some(location.path), location.picks)
            } else if !location.path.exists() && location.path.to_string_lossy().contains('*') {
                let problem = "* would pair files with runs by alphabetical order; put {run}, or \
                    the name of another column in braces, in its place";
                return Err(invalid!("{problem}")).in_file(&location.path);
            } else if run_paths::is_pattern(&location.path) {
                Source::Pattern(location)
            } else if same_file(&location.path, &inputs.path) && !may_pick_sheet {
                Source::Shared(location.picks)
            } else {
                match (formats::read(&mut location)?, contents) {
                    (Contents::Table(fields), Contents::Table(table))
                        if same_file(&location.path, &inputs.path)
                            && fields.sheet() == table.sheet() =>
                    {
                        Source::Shared(location.picks)
                    }
                    (fields, _) => Source::Matrix(fields, location),
                }
            };
            Ok((name, source))
        };
        self.fields.iter().map(source).collect()
    }

    /// The ways to read the inputs, likeliest first. The number of runs in the fields decides.
    fn readings(
        &self,
        location: &mut Location,
        contents: &Contents,
        sources: &[(Option<String>, Source)],
    ) -> Result<Vec<Result<Design, StudyError>>, StudyError> {
        let design = |table: Table, picks: &[String]| {
            let limit =
                if self.purpose == Purpose::Training { MAX_RUNS } else { MAX_REFERENCE_RUNS };
            limits::check(table.rows(), limit, "runs").in_file(&table.path)?;
            let mut fields = Vec::new();
            for (_, source) in sources {
                if let (Source::Shared(picks), Contents::Table(_)) = (source, contents) {
                    fields.extend(table.find_all(picks)?);
                }
            }
            let has = |name: &String| {
                table.names().is_some_and(|names| names::find(names, name).is_some())
            };
            let expected = self.expected.as_ref().map(|expected| &expected.inputs[..]);
            let expected = expected.filter(|names| picks.is_empty() && names.iter().all(has));
            Design::new(table.clone(), expected.unwrap_or(picks), &fields, self)
        };
        let Location { path, picks } = location;
        let file = match contents {
            Contents::Arrays(file) => file,
            Contents::Table(table) => {
                let mut tables =
                    Vec::from_iter([table.clone()].into_iter().chain(table.other_reading()));
                // Two tables that both start with 0, 1, … were both saved by pandas.
                let counts = |(_, source): &(_, Source)| matches!(source, Source::Matrix(Contents::Table(fields), _) if fields.first_row_counts());
                if sources.iter().any(counts) {
                    tables.sort_by_key(|table| !table.skips_first_row());
                }
                return Ok(tables.into_iter().map(|table| design(table, picks)).collect());
            }
        };
        let array = file.inputs(picks).in_file(path)?;
        limits::check(array.len(), MAX_REFERENCE_RUNS * limits::MAX_INPUTS, "input values")
            .in_file(path)?;
        let axes = match array.shape[..] {
            // One run cannot be trained on, so this is MATLAB's way to save a vector.
            [1, columns] if columns > 1 && self.purpose == Purpose::Training => {
                vec![RunAxis::Last, RunAxis::First]
            }
            [_, _] => vec![RunAxis::First, RunAxis::Last],
            _ => vec![RunAxis::First],
        };
        let along = |axis| {
            let table = Table::from_array(path, &array, axis, file.names.as_deref())?;
            let mut design = design(table, picks)?;
            if axis == RunAxis::Last && design.names.len() > 1 {
                design.notices.push(format!("{}: each column of {array} is a run", path.display()));
            }
            Ok(Design { array: Some(array.name.clone()), ..design })
        };
        Ok(axes.into_iter().map(along).collect())
    }

    fn parts(
        &self,
        (name, source): (Option<&str>, &Source),
        design: &Design,
        inputs: &Contents,
        run_files: &mut RunFiles,
    ) -> Result<Vec<Part>, StudyError> {
        let (paths, picks) = match source {
            Source::Matrix(contents, location) => {
                return matrix::parts(contents, (name, location), design, false, self);
            }
            Source::Shared(picks) => {
                let location = Location { path: design.table.path.clone(), picks: picks.clone() };
                return matrix::parts(inputs, (name, &location), design, true, self);
            }
            Source::Pattern(pattern) => {
                (RunPaths::from_pattern(&pattern.path, design)?, &pattern.picks)
            }
            Source::Listed(folder, picks) => {
                (RunPaths::from_column(folder.as_deref(), design)?, picks)
            }
        };
        self.refuse_outputs(&paths.paths)?;
        run_files.parts(paths, picks, name)
    }
}

/// `picks`, with each name of a column or an array that has commas in one piece.
fn regroup(contents: &Contents, picks: &[String]) -> Vec<String> {
    match contents {
        Contents::Table(table) => table.regroup(picks),
        Contents::Arrays(file) => {
            names::regroup(picks, &Vec::from_iter(file.arrays.iter().map(|array| &array.name)))
        }
    }
}

/// Gives the one field of a source the `name` that the user chose.
fn named(mut parts: Vec<Part>, name: Option<&str>) -> Result<Vec<Part>, StudyError> {
    match (name, parts.iter().filter(|part| !part.is_added).count()) {
        (None, _) => {}
        (Some(name), 1) => parts[0].field.name = name.into(),
        (Some(name), count) => {
            return Err(invalid!("{name}= can name one field, not {count}"))
                .in_file(&parts[0].path);
        }
    }
    Ok(parts)
}
