//! The arrays in a file, and which of them a name picks.

use std::{collections::HashSet, io, sync::Arc};

use super::{
    foreign,
    steps::{Steps, When},
};
use crate::{
    Mesh,
    array::{self, Array, LazyMesh},
    error::{invalid, listed},
    names::is_one_of,
};

/// The arrays in a file.
#[derive(Clone, Default)]
pub struct ArrayFile {
    /// Empty where they are stored step by step.
    pub arrays: Vec<Array>,
    /// The inputs' names, from an array of strings.
    pub names: Option<Vec<String>>,
    /// The whole mesh. An array may lie on a part of it.
    pub mesh: Option<LazyMesh>,
    pub steps: Option<Arc<Steps>>,
    /// Why a format that is built on HDF5 is read only as bare datasets.
    pub foreign: Option<String>,
}

impl ArrayFile {
    pub(super) fn of(arrays: Vec<Array>) -> Self {
        Self { arrays, ..Self::default() }
    }

    /// A cell array becomes `cell/NAME` if a point array has its name.
    pub(super) fn on_mesh(mut arrays: Vec<Array>, mesh: LazyMesh) -> Self {
        let on_points = arrays.iter().filter(|array| !array.on_cells);
        let taken: HashSet<String> = on_points.map(|array| array.name.clone()).collect();
        for array in arrays.iter_mut().filter(|array| array.on_cells && taken.contains(&array.name))
        {
            array.name.insert_str(0, "cell/");
        }
        Self { mesh: Some(mesh), ..Self::of(arrays) }
    }

    fn explain(&self, error: io::Error) -> io::Error {
        foreign::explain(self.foreign.as_deref(), error)
    }

    /// The array that `NAME`, `NAME@TIME` or `NAME@all` picks where the file is one run.
    pub fn of_run(&self, pick: &str) -> io::Result<Array> {
        self.pick(pick, When::Last, "name one of them")
    }

    /// The only array where the file is one run. Otherwise the error gives `remedy`.
    pub fn only_of_run(&self, remedy: &str) -> io::Result<Array> {
        self.pick("", When::Last, remedy)
    }

    /// The same where the file is a matrix of runs, which may be its steps.
    fn of_runs(&self, pick: &str, remedy: &str) -> io::Result<Array> {
        self.pick(pick, When::All, remedy)
    }

    fn pick(&self, pick: &str, default: When, remedy: &str) -> io::Result<Array> {
        let choose = |arrays: &[Array], name: &str| match name {
            "" => array::only(arrays, remedy).cloned(),
            _ => array::pick(arrays, name).cloned(),
        };
        let Some(steps) = &self.steps else {
            return choose(&self.arrays, pick).map_err(|error| self.explain(error));
        };
        let (name, given) = When::split(pick);
        let mut array = match given.unwrap_or(default) {
            When::All if !self.arrays.is_empty() => choose(&self.arrays, name)?,
            When::All => steps.stack(&choose(&steps.last()?.arrays, name)?),
            when => {
                let step = steps.find(when)?;
                let mut array = choose(&steps.open(step)?.arrays, name)?;
                let is_same = |all: &Array| all.name == array.name && all.shape == array.shape;
                let varies = !self.arrays.iter().any(is_same);
                array.time = (given.is_none() && varies).then(|| steps.times()[step]);
                array
            }
        };
        // The field's name keeps its time, so that it picks the same array again.
        array.name += &pick[name.len()..];
        Ok(array)
    }

    /// The mesh at the last step, which knows the arrays that lie on its cells.
    pub fn mesh(&self) -> io::Result<Option<Mesh>> {
        if let Some(steps) = &self.steps {
            return steps.last()?.mesh();
        }
        let Some(mesh) = &self.mesh else {
            return self.foreign.as_ref().map_or(Ok(None), |refusal| Err(invalid!("{refusal}")));
        };
        let on_cells = self.arrays.iter().filter(|array| array.on_cells);
        let names = on_cells.map(|array| array.name.clone());
        let cell_arrays = names.filter(|name| !name.starts_with("cell/")).collect();
        Ok(Some(Mesh { cell_arrays, ..mesh.load()? }))
    }

    /// The only array whose name, without its group, is one of `words`.
    fn called(&self, words: &str) -> Option<&Array> {
        let is_called = |array: &&Array| {
            array.may_be_numeric() && is_one_of(array.name.rsplit('/').next().unwrap_or(""), words)
        };
        let mut found = self.arrays.iter().filter(is_called);
        found.next().filter(|_| found.next().is_none())
    }

    /// The array of inputs: the first of `picks`, which is removed, or the obvious one.
    pub fn inputs(&self, picks: &mut Vec<String>) -> io::Result<Array> {
        let remedy = "choose the inputs with --inputs FILE:NAME";
        let is_npy = matches!(&self.arrays[..], [array] if array.name.is_empty());
        if !picks.is_empty() && !is_npy {
            return self.of_runs(&picks.remove(0), remedy);
        }
        let called = self.called("x inputs input parameters params mu design doe theta");
        called.map_or_else(|| self.of_runs("", remedy), |array| Ok(array.clone()))
    }

    /// The arrays of fields: those in `picks`, or the obvious ones beside the array of `inputs`.
    pub fn fields(
        &self,
        picks: &[String],
        inputs: Option<&str>,
        runs: usize,
    ) -> io::Result<Vec<Array>> {
        let remedy = "choose the fields with --fields FILE:NAME";
        if !picks.is_empty() {
            return picks.iter().map(|name| self.of_runs(name, remedy)).collect();
        }
        if self.arrays.is_empty() {
            return Ok(vec![self.of_runs("", remedy)?]);
        }
        let is_other = |array: &&Array| Some(array.name.as_str()) != inputs;
        let called = self.called("y fields field outputs output targets snapshots");
        if let Some(array) = called.filter(is_other) {
            return Ok(vec![array.clone()]);
        }
        let others: Vec<Array> = self
            .arrays
            .iter()
            .filter(is_other)
            .filter(|array| array.may_be_field())
            .cloned()
            .collect();
        // A vector beside matrices is more often the runs' numbers or costs than a field.
        let is_field = |array: &Array| array.shape.first() == Some(&runs) && array.len() > runs;
        match (&self.arrays[..], &others[..]) {
            ([array], _) if inputs.is_none() => Ok(vec![array.clone()]),
            (_, [_]) => Ok(others),
            (_, [_, ..]) if inputs.is_some() && others.iter().all(is_field) => Ok(others),
            _ => Err(self.explain(invalid!("it holds {}; {remedy}", listed(&self.arrays)))),
        }
    }
}
