//! From the files that a user names to a validated [`Study`].

mod assemble;
mod design;
mod labels;
mod matrix;
mod part;
mod run_files;
mod run_paths;
mod streamed;

use std::path::{Path, PathBuf};

use crate::{
    Study, StudyError,
    array::RunAxis,
    error::{InFile, invalid},
    formats::{self, Contents, twin_builder},
    limits::{self, MAX_REFERENCE_RUNS, MAX_RUNS},
    location::Location,
    same_file,
    table::Table,
};
use design::Design;
use part::Part;
use run_paths::RunPaths;
pub use streamed::StreamedStudy;

/// How the runs lie in a matrix of fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunsIn {
    /// Along the first axis.
    Rows,
    /// Along the last axis.
    Columns,
}

/// What a study is opened for, which sets how many runs it may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// From two runs to [`MAX_RUNS`].
    #[default]
    Training,
    /// From one run to [`MAX_REFERENCE_RUNS`].
    Reference,
}

/// The files of a study, and how to read them.
#[derive(Clone, Debug, Default)]
pub struct StudyFiles {
    /// `file` or `file:names`: the inputs or, if `fields` is empty, the whole study.
    pub inputs: PathBuf,
    /// Each a matrix, a pattern such as `case_{run}.vtu`, or the folder of the run files that the
    /// inputs name. Each may start with `name=` and end with `:names`.
    pub fields: Vec<PathBuf>,
    /// The arrays or columns to take as fields where `fields` gives none after a colon.
    pub picks: Vec<String>,
    /// Names for inputs that have none in their file.
    pub input_names: Vec<String>,
    /// By default, the number of runs in the inputs decides.
    pub runs_in: Option<RunsIn>,
    /// Leave out the runs that have a missing file or value, instead of failing.
    pub drop_failed: bool,
    /// What the study is for.
    pub purpose: Purpose,
}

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
    /// The study that one file or folder holds.
    pub fn new(study: impl Into<PathBuf>) -> Self {
        Self { inputs: study.into(), ..Self::default() }
    }

    /// The study with these `inputs` and `fields`.
    pub fn pair(inputs: impl Into<PathBuf>, fields: impl Into<PathBuf>) -> Self {
        Self { fields: vec![fields.into()], ..Self::new(inputs) }
    }

    /// Whether `path` is one of the files named here.
    pub fn includes(&self, path: &Path) -> bool {
        let fields = self.fields.iter().map(|field| Location::parse_named(field).1);
        fields.chain([Location::parse(&self.inputs)]).any(|file| same_file(&file.path, path))
    }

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
        let contents = formats::read(&mut location)?;
        let mut picks = self.picks.clone();
        if self.fields.is_empty() && matches!(contents, Contents::Arrays(_)) {
            picks.append(&mut location.picks);
        }
        let sources = self.sources(&location, &contents, picks)?;
        let in_place = !folder.as_ref().is_some_and(twin_builder::Folder::is_temporary);

        let readings = self.readings(&mut location, &contents, &sources)?;
        let mut pairings = readings.into_iter().map(|design| {
            let design = design?;
            let mut parts = Vec::new();
            for (name, source) in &sources {
                parts.extend(named(
                    self.parts(source, &design, &contents, in_place)?,
                    name.as_deref(),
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
            let is_workbook = location.path.extension().is_some_and(|ending| ending == "xlsx");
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
                Source::Matrix(formats::read(&mut location)?, location)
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
            Design::new(table, picks, &self.fields)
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
        source: &Source,
        design: &Design,
        inputs: &Contents,
        in_place: bool,
    ) -> Result<Vec<Part>, StudyError> {
        let from_runs = |paths: RunPaths, picks: &[String]| {
            run_files::parts(paths, picks, self.drop_failed, in_place)
        };
        match source {
            Source::Matrix(contents, location) => {
                matrix::parts(contents, location, design, false, self.runs_in)
            }
            Source::Shared(picks) => {
                let location = Location { path: design.table.path.clone(), picks: picks.clone() };
                matrix::parts(inputs, &location, design, true, self.runs_in)
            }
            Source::Pattern(pattern) => {
                from_runs(RunPaths::from_pattern(&pattern.path, design)?, &pattern.picks)
            }
            Source::Listed(folder, picks) => {
                from_runs(RunPaths::from_column(folder.as_deref(), design)?, picks)
            }
        }
    }
}

/// Gives the one field of a source the `name` that the user chose.
fn named(mut parts: Vec<Part>, name: Option<&str>) -> Result<Vec<Part>, StudyError> {
    match (name, &mut parts[..]) {
        (None, _) => {}
        (Some(name), [part]) => part.field.name = name.into(),
        (Some(name), _) => {
            let problem = invalid!("{name}= can name one field, not {}", parts.len());
            return Err(problem).in_file(&parts[0].path);
        }
    }
    Ok(parts)
}
