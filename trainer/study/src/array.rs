//! An array in a file, whose numbers are decoded only if it is chosen.

use std::{fmt, io, path::Path, sync::Arc};

use nalgebra::DMatrix;

use crate::{
    FieldSource, Mesh, StudyError,
    error::{InFile, invalid, listed, require},
    limits::{BATCH_VALUES, MAX_RUNS},
    names,
    reorder::{tall_to_rows, to_c_order},
    source::batches,
    storage::{ByPoint, ByRun, Digest, Numbers, Spool},
};

type Load = dyn Fn() -> io::Result<Numbers> + Send + Sync;

/// Hashes numbers as they are stored, which is faster than unpacking them.
pub type HashStored = Arc<dyn Fn(&mut Digest) -> io::Result<()> + Send + Sync>;

/// A mesh in a file.
pub trait MeshSource: Send + Sync {
    fn load(&self) -> io::Result<Mesh>;

    /// Hashes all that [`Self::load`] depends on. Most studies have the same mesh in every run,
    /// and this shows it without decoding any.
    fn digest(&self, digest: &mut Digest) -> io::Result<()>;
}

/// The arrays on one mesh share it.
pub type LazyMesh = Arc<dyn MeshSource>;

/// A named array of any rank.
#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub shape: Vec<usize>,
    /// Whether the first axis varies fastest.
    pub fortran_order: bool,
    /// The mesh whose points or cells the leading axes count.
    pub mesh: Option<LazyMesh>,
    pub on_cells: bool,
    /// The time of the last step, if that was taken because no time was picked.
    pub time: Option<f64>,
    pub hash_stored: Option<HashStored>,
    load: Result<Arc<Load>, Unusable>,
}

#[derive(Clone)]
enum Unusable {
    /// What an array holds in place of numbers.
    Holds(&'static str),
    /// Why nothing is known of it.
    Unread(String),
}

/// The end of an array's shape at which its runs lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunAxis {
    First,
    Last,
}

impl Array {
    /// An array in C order.
    pub fn new(
        name: &str,
        shape: Vec<usize>,
        load: impl Fn() -> io::Result<Numbers> + Send + Sync + 'static,
    ) -> Self {
        Self { load: Ok(Arc::new(load)), ..Self::unusable(name, shape, "") }
    }

    /// An array in C order whose numbers are at hand.
    pub fn of(name: &str, shape: Vec<usize>, numbers: Numbers) -> Self {
        Self::new(name, shape, move || Ok(numbers.clone()))
    }

    /// An array that is listed but cannot be used, since it `holds` text, say.
    pub fn unusable(name: &str, shape: Vec<usize>, holds: &'static str) -> Self {
        let (name, load) = (name.into(), Err(Unusable::Holds(holds)));
        Self {
            name,
            shape,
            fortran_order: false,
            mesh: None,
            on_cells: false,
            time: None,
            hash_stored: None,
            load,
        }
    }

    /// An array that may well hold numbers, so no other is taken in its place.
    pub fn unread(name: &str, reason: &str) -> Self {
        Self { load: Err(Unusable::Unread(reason.into())), ..Self::unusable(name, Vec::new(), "") }
    }

    /// An array with `components` values at each of `tuples` points or cells.
    pub fn of_tuples(
        name: &str,
        tuples: usize,
        components: usize,
        load: impl Fn() -> io::Result<Numbers> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, if components == 1 { vec![tuples] } else { vec![tuples, components] }, load)
    }

    pub fn on(self, mesh: &LazyMesh, on_cells: bool) -> Self {
        Self { mesh: Some(mesh.clone()), on_cells, ..self }
    }

    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn in_fortran_order(self, fortran_order: bool) -> Self {
        Self { fortran_order, ..self }
    }

    pub fn is_numeric(&self) -> bool {
        self.load.is_ok()
    }

    pub fn may_be_numeric(&self) -> bool {
        !matches!(self.load, Err(Unusable::Holds(_)))
    }

    /// Whether it holds several numbers, or might.
    pub fn may_be_field(&self) -> bool {
        self.may_be_numeric() && (self.len() > 1 || !self.is_numeric())
    }

    /// The number of values, or `usize::MAX` if a damaged shape overflows.
    pub fn len(&self) -> usize {
        count(&self.shape)
    }

    /// The shape without its axes of length one.
    pub fn long_axes(&self) -> Vec<usize> {
        self.shape.iter().copied().filter(|&axis| axis != 1).collect()
    }

    /// Fails unless the array holds some numbers.
    pub fn check(&self) -> io::Result<&Load> {
        let load = self.load.as_ref().map_err(|unusable| match unusable {
            Unusable::Holds(holds) => {
                invalid!("{} holds {holds}; it must be an array of real numbers", self.title())
            }
            Unusable::Unread(reason) => invalid!("{} cannot be read: {reason}", self.title()),
        })?;
        require!(self.len() > 0, "{} is empty", self.title());
        Ok(&**load)
    }

    /// The numbers, in the order in which they are stored.
    pub fn numbers(&self) -> io::Result<Numbers> {
        let numbers = self.check()?()?;
        require!(
            numbers.len() == self.len(),
            "it is cut short or damaged: {self} holds {} values",
            numbers.len()
        );
        Ok(numbers)
    }

    pub fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        match &self.hash_stored {
            Some(hash) => hash(digest),
            None => self.numbers()?.digest(digest),
        }
    }

    fn title(&self) -> &str {
        if self.name.is_empty() { "the array" } else { &self.name }
    }

    /// The numbers with the last axis fastest.
    pub fn c_order(&self) -> io::Result<Numbers> {
        let (numbers, axes) = (self.numbers()?, self.long_axes());
        if !self.fortran_order || axes.len() < 2 {
            return Ok(numbers);
        }
        Ok(to_c_order(&numbers.to_vec()?, &axes).into())
    }

    /// The array as a matrix of `runs` runs, whose points are the other axes in C order.
    pub fn by_runs(
        &self,
        path: &Path,
        runs: usize,
        axis: RunAxis,
    ) -> Result<Arc<dyn FieldSource>, StudyError> {
        let numbers = self.numbers().in_file(path)?;
        let (points, scalar) = (self.len() / runs, numbers.scalar().as_float());
        let is_vector = runs == 1 || points == 1;
        let stored: Arc<dyn FieldSource> =
            if is_vector || (axis == RunAxis::First) != self.fortran_order {
                Arc::new(ByRun::packed(path, numbers, runs, points))
            } else if self.len() <= BATCH_VALUES {
                Arc::new(DMatrix::from_vec(runs, points, numbers.to_vec().in_file(path)?))
            } else if runs > MAX_RUNS.max(points) {
                let rows = tall_to_rows(&numbers, runs, points).in_file(path)?;
                Arc::new(ByRun::packed(path, rows, runs, points))
            } else {
                Arc::new(ByPoint::new(path, numbers, runs, points))
            };
        let axes = self.field_shape(runs, axis);
        if !self.fortran_order || axes.len() < 2 {
            return Ok(stored);
        }
        let mut spool = Spool::new();
        for batch in batches(0..runs, BATCH_VALUES / points) {
            for run in stored.read(batch, 0..points)?.transpose().as_slice().chunks(points) {
                spool.push(&to_c_order(run, &axes), scalar).in_file(path)?;
            }
        }
        Ok(Arc::new(ByRun::packed(path, spool.into_numbers(scalar).in_file(path)?, runs, points)))
    }

    /// The shape of one of the `runs` runs.
    pub fn field_shape(&self, runs: usize, axis: RunAxis) -> Vec<usize> {
        let mut axes = self.long_axes();
        if runs > 1 && !axes.is_empty() {
            axes.remove(if axis == RunAxis::First { 0 } else { axes.len() - 1 });
        }
        if axes.is_empty() { vec![1] } else { axes }
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let axes: Vec<String> = self.shape.iter().map(usize::to_string).collect();
        match &self.load {
            Ok(_) if axes.is_empty() => write!(f, "{} (a number)", self.title()),
            Ok(_) => write!(f, "{} ({})", self.title(), axes.join(" x ")),
            Err(Unusable::Holds(holds)) => write!(f, "{} ({holds})", self.title()),
            Err(Unusable::Unread(reason)) => write!(f, "{} (unread: {reason})", self.title()),
        }
    }
}

/// The product of `axes`, or `usize::MAX` if it overflows.
pub fn count(axes: &[usize]) -> usize {
    axes.iter().fold(1, |count: usize, &axis| count.saturating_mul(axis))
}

/// The position along each axis of the value at `index` in C order.
pub fn position(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut position = vec![0; shape.len()];
    for (at, len) in position.iter_mut().zip(shape).rev() {
        (*at, index) = (index % len, index / len);
    }
    position
}

/// Tuples that have a value from each of the `components`.
pub fn interleaved(components: impl Iterator<Item = io::Result<Numbers>>) -> io::Result<Numbers> {
    let components: Vec<Vec<f64>> =
        components.map(|part| part?.to_vec()).collect::<io::Result<_>>()?;
    let tuples = components.first().map_or(0, Vec::len);
    require!(components.iter().all(|part| part.len() == tuples), "its components differ in length");
    let values = (0..tuples).flat_map(|tuple| components.iter().map(move |part| part[tuple]));
    Ok(values.collect::<Vec<_>>().into())
}

/// The array called `name`, or the only one whose path ends in it or, failing that, has it.
pub fn pick<'a>(arrays: &'a [Array], name: &str) -> io::Result<&'a Array> {
    let paths: Vec<&str> = arrays.iter().map(|array| array.name.as_str()).collect();
    let ends: Vec<&str> = paths.iter().filter_map(|path| path.rsplit('/').next()).collect();
    let index = names::find(&paths, name.trim_start_matches('/'))
        .or_else(|| names::find(&ends, name))
        .or_else(|| names::only(&paths, |path| format!("/{path}/").contains(&format!("/{name}/"))))
        .ok_or_else(|| {
            invalid!("it has no one array called {name}; it holds {}", listed(arrays))
        })?;
    Ok(&arrays[index])
}

/// The only array that holds several numbers. Otherwise the error lists them and gives `remedy`.
pub fn only<'a>(arrays: &'a [Array], remedy: &str) -> io::Result<&'a Array> {
    require!(!arrays.is_empty(), "it holds no arrays");
    let mut candidates = arrays.iter().filter(|array| array.may_be_field());
    match (arrays, candidates.next(), candidates.next()) {
        ([array], ..) | (_, Some(array), None) => Ok(array),
        _ => Err(invalid!("it holds {}; {remedy}", listed(arrays))),
    }
}
