//! The time steps of a file, in whatever format, each read only when it is picked.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
};

use super::ArrayFile;
use crate::{
    array::Array,
    error::{invalid, listed, require},
    limits::{self, MAX_STEPS},
    storage::{Scalar, Spool},
};

/// A time picks a step within this relative distance, as files round times to six digits.
const TIME_TOLERANCE: f64 = 1e-6;

/// What follows the `@` in `NAME@TIME`.
#[derive(Clone, Copy)]
pub enum When {
    First,
    Last,
    All,
    Time(f64),
}

impl When {
    /// The name and the time in `pick`. `NAME@` picks no step, so its error lists the times.
    pub fn split(pick: &str) -> (&str, Option<Self>) {
        let Some((name, time)) = pick.rsplit_once('@') else { return (pick, None) };
        match time {
            "first" => (name, Some(Self::First)),
            "last" => (name, Some(Self::Last)),
            "all" => (name, Some(Self::All)),
            "" => (name, Some(Self::Time(f64::NAN))),
            _ => time.parse().map_or((pick, None), |time| (name, Some(Self::Time(time)))),
        }
    }
}

type Open = dyn Fn(usize) -> io::Result<ArrayFile> + Send + Sync;

pub struct Steps {
    times: Vec<f64>,
    open: Box<Open>,
    /// The step that was opened last, since several of its arrays are often picked.
    opened: Mutex<Option<(usize, Arc<ArrayFile>)>>,
    /// Whether the only step is the state from which a solver was to start.
    pub is_unsolved: bool,
}

impl Steps {
    /// Steps at `times`, in the order of the simulation. `open` takes a step's index.
    pub fn new(
        times: Vec<f64>,
        open: impl Fn(usize) -> io::Result<ArrayFile> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        require!(!times.is_empty(), "it has no time steps");
        limits::check(times.len(), MAX_STEPS, "time steps")?;
        Ok(Self { times, open: Box::new(open), opened: Mutex::default(), is_unsolved: false })
    }

    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// The index of the one step that `when` picks.
    pub fn find(&self, when: When) -> io::Result<usize> {
        let last = self.times.len() - 1;
        let wanted = match when {
            When::First => return Ok(0),
            When::Last | When::All => {
                require!(
                    !self.is_unsolved,
                    "it has no results, only the initial time 0; to use that, pick NAME@0"
                );
                return Ok(last);
            }
            When::Time(time) => time,
        };
        let distance = |&step: &usize| (self.times[step] - wanted).abs();
        // A restarted solver writes a time again, and the later step holds.
        let near = (0..=last).rev().filter(|step| distance(step) <= TIME_TOLERANCE * wanted.abs());
        let nearest = near.min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.filter(|_| wanted.is_finite()).ok_or_else(|| {
            let (times, end) = (listed(&self.times), self.times[last]);
            invalid!("it has no step at that time; its times are {times}, ending at {end}")
        })
    }

    pub fn open(&self, step: usize) -> io::Result<Arc<ArrayFile>> {
        let opened = || self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, file)) = opened().as_ref().filter(|(index, _)| *index == step) {
            return Ok(file.clone());
        }
        let file = Arc::new((self.open)(step)?);
        *opened() = Some((step, file.clone()));
        Ok(file)
    }

    pub fn last(&self) -> io::Result<Arc<ArrayFile>> {
        self.open(self.times.len() - 1)
    }

    /// The array that is `last` at the last step, with all steps along a new first axis.
    pub fn stack(self: &Arc<Self>, last: &Array) -> Array {
        let (steps, name, shape) = (self.clone(), last.name.clone(), last.shape.clone());
        let load = move || {
            let mut spool = Spool::new();
            for (step, time) in steps.times.iter().enumerate() {
                let file = steps.open(step)?;
                let array = file.arrays.iter().find(|array| array.name == name);
                let array = array.ok_or_else(|| invalid!("it has no {name} at time {time}"))?;
                require!(
                    array.shape == shape,
                    "it has {array} at time {time}, and later another size"
                );
                spool.push(&array.c_order()?.to_vec()?, Scalar::F64)?;
            }
            spool.into_numbers(Scalar::F64)
        };
        Array::new(&last.name, [&[self.times.len()], &last.shape[..]].concat(), load)
    }
}

impl From<Steps> for ArrayFile {
    fn from(steps: Steps) -> Self {
        Self { steps: Some(Arc::new(steps)), ..Self::default() }
    }
}
