//! One pass over the files of all runs.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::file::{Run, RunFile};
use crate::{
    Field, StudyError,
    error::{InFile, invalid},
    formats,
    limits::BATCH_VALUES,
    source::batches,
    storage::{Numbers, Scalar, Spool},
};

/// From this many points, reopening a file for each rectangle costs little beside reading it.
const IN_PLACE_POINTS: usize = 1 << 14;

/// The files of the runs, and what to take from each.
pub struct Pass<'a> {
    pub origin: &'a Path,
    pub paths: &'a [PathBuf],
    pub picks: &'a [String],
    /// The columns or arrays that hold the points, if they are not the file's own.
    pub coordinates: &'a [String],
    pub drop_failed: bool,
    /// Whether the files outlive the study, so that raw arrays can stay in them.
    pub in_place: bool,
    /// Otherwise a file's own mesh is only hashed.
    pub decodes_mesh: bool,
}

/// A run that was read.
pub struct Stored<T> {
    /// Its row in the inputs.
    pub row: usize,
    pub fields: Vec<(Field, Numbers)>,
    pub time: Option<f64>,
    /// What the pass found in it.
    pub finding: T,
}

impl<T> Stored<T> {
    /// The run without the finding.
    pub fn plain(self) -> Stored<()> {
        Stored { row: self.row, fields: self.fields, time: self.time, finding: () }
    }
}

/// Where one run's values of one field are.
enum Place {
    InFile(Numbers),
    Spooled(u64, Scalar),
}

impl Pass<'_> {
    /// The run in one row of the inputs.
    pub fn run(&self, row: usize) -> Result<Run, StudyError> {
        RunFile::open(&self.paths[row])?.run(self.picks, self.coordinates, self.decodes_mesh)
    }

    /// Reads the runs in parallel, lets `visit` change each, and stores their fields. A run is left
    /// out if it has no file, if `visit` gives `None`, or if it is unreadable and may be dropped.
    pub fn read<T: Send>(
        &self,
        visit: impl Fn(&mut Run) -> io::Result<Option<T>> + Sync,
    ) -> Result<Vec<Stored<T>>, StudyError> {
        let read = |row: usize| {
            let path = &self.paths[row];
            let mut run = match self.run(row) {
                Err(error) if self.drop_failed || !formats::is_run(path) => return Ok(Err(error)),
                run => run?,
            };
            let finding = visit(&mut run).in_file(path)?;
            let finding = finding.ok_or_else(|| invalid!("its run failed")).in_file(path);
            Ok(finding.map(|finding| Stored { row, fields: run.fields, time: run.time, finding }))
        };
        let (mut spool, mut runs, mut first_error) = (Spool::new(), Vec::new(), None);
        for batch in batches(0..self.paths.len(), 4 * rayon::current_num_threads()) {
            let read: Vec<Result<_, StudyError>> = batch.into_par_iter().map(read).collect();
            for run in read {
                match run? {
                    Ok(mut run) => {
                        let store =
                            |(field, numbers)| Ok((field, self.store(numbers, &mut spool)?));
                        let places: io::Result<Vec<_>> = run.fields.drain(..).map(store).collect();
                        runs.push((places.in_file(&self.paths[run.row])?, run));
                    }
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        if let Some(error) = first_error.filter(|_| runs.is_empty()) {
            return Err(error);
        }
        let spooled = spool.finish().in_file(self.origin)?;
        let stored = |(places, mut run): (Vec<(Field, Place)>, Stored<T>)| {
            for (field, place) in places {
                let numbers = match place {
                    Place::InFile(numbers) => numbers,
                    Place::Spooled(start, scalar) => {
                        Numbers::new(&spooled.after(start)?, scalar, field.points())?
                    }
                };
                run.fields.push((field, numbers));
            }
            Ok(run)
        };
        runs.into_iter().map(stored).collect::<io::Result<_>>().in_file(self.origin)
    }

    fn store(&self, numbers: Numbers, spool: &mut Spool) -> io::Result<Place> {
        let may_stay = self.in_place && numbers.len() >= IN_PLACE_POINTS;
        if let Some(numbers) = numbers.closed().filter(|_| may_stay) {
            return Ok(Place::InFile(numbers));
        }
        let (start, scalar) = (spool.position(), numbers.scalar().as_float());
        for batch in batches(0..numbers.len(), BATCH_VALUES) {
            spool.push(&numbers.get(batch)?, scalar)?;
        }
        Ok(Place::Spooled(start, scalar))
    }

    /// The file of a run, for a message.
    pub fn name<T>(&self, run: &Stored<T>) -> std::path::Display<'_> {
        self.paths[run.row].display()
    }

    /// Fails unless all runs have the same fields. The error names a file that differs from most.
    pub fn check_shapes<T>(&self, runs: &[Stored<T>]) -> Result<(), StudyError> {
        for index in 0..runs[0].fields.len() {
            let usual = &runs[most_common(runs.iter().map(|run| &run.fields[index].0))];
            let Some(odd) = runs.iter().find(|run| run.fields[index].0 != usual.fields[index].0)
            else {
                continue;
            };
            let size = |run: &Stored<T>| {
                let field = &run.fields[index].0;
                let axes: Vec<String> = field.shape.iter().map(usize::to_string).collect();
                format!("{} values of {}", axes.join(" x "), field.name)
            };
            return Err(invalid!(
                "it has {}, but {} has {}; map the runs onto one mesh with --onto FILE, or resample \
                 curves with --along COLUMN",
                size(odd),
                self.name(usual),
                size(usual)
            ))
            .in_file(&self.paths[odd.row]);
        }
        Ok(())
    }
}

/// The index of the first of the items that occur most often.
pub fn most_common<T: std::hash::Hash + Eq>(items: impl Iterator<Item = T>) -> usize {
    let mut counts = HashMap::new();
    items.enumerate().for_each(|(index, item)| counts.entry(item).or_insert((0, index)).0 -= 1);
    counts.into_values().min().map_or(0, |(_, first): (isize, usize)| first)
}
