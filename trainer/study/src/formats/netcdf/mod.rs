//! NetCDF 3 and 4, with time and coordinates by the CF conventions, and Exodus II within them.
//!
//! Version 4 is HDF5 and goes through that reader, since `netcdf-reader` shares the faults of
//! `hdf5-reader` that it works around.

pub mod classic;
mod exodus;
mod grid;

use std::{collections::HashMap, io, sync::Arc};

use super::{
    ArrayFile,
    steps::Steps,
    variable::{Values, Variable},
};
use crate::{
    array::{self, Array},
    limits::{self, MAX_POINTS, MAX_STEPS},
    names::is_one_of,
    storage::Numbers,
};

/// A file's variables.
struct Variables {
    all: Vec<Arc<Variable>>,
    by_name: HashMap<String, Arc<Variable>>,
}

pub fn read(mut variables: Vec<Variable>) -> io::Result<ArrayFile> {
    variables
        .retain(|variable| !variable.text("NAME").starts_with("This is a netCDF dimension but"));
    let all: Vec<_> = variables.into_iter().map(Arc::new).collect();
    let by_name = all.iter().map(|variable| (variable.name.clone(), variable.clone())).collect();
    let variables = Variables { all, by_name };
    if exodus::is_exodus(&variables) {
        return exodus::read(variables);
    }
    let whole = variables.arrays(None);
    let Some((time, count)) = variables.time_dimension() else { return Ok(whole) };
    limits::check(count, MAX_STEPS, "time steps")?;
    let mut times = match variables.coordinate(&time) {
        Some(times) => times.all()?.to_vec()?,
        None => (0..count).map(|step| step as f64).collect(),
    };
    times.resize(count, f64::NAN);
    let steps = Steps::new(times, move |step| Ok(variables.arrays(Some((&time, step)))))?;
    Ok(ArrayFile { steps: Some(steps.into()), ..whole })
}

impl Variables {
    fn get(&self, name: &str) -> Option<&Arc<Variable>> {
        self.by_name.get(name)
    }

    /// The variable that has a value for each index along `dimension`, and its name.
    fn coordinate(&self, dimension: &str) -> Option<&Arc<Variable>> {
        self.get(dimension).filter(|variable| {
            variable.dimensions == [dimension] && matches!(variable.values, Values::Numbers(_))
        })
    }

    /// The first dimension that is time by section 4.4 of the conventions or by its name, and its
    /// length. In version 4, some variables may be shorter.
    fn time_dimension(&self) -> Option<(String, usize)> {
        let is_time = |name: &&String| {
            is_one_of(name.rsplit('/').next().unwrap_or(""), "time")
                || self.coordinate(name).is_some_and(|times| {
                    times.text("axis") == "T"
                        || times.text("standard_name") == "time"
                        || times.text("units").contains(" since ")
                })
        };
        let axes =
            || self.all.iter().flat_map(|variable| variable.dimensions.iter().zip(&variable.shape));
        let time = axes().map(|(name, _)| name).find(is_time)?;
        let count = axes().filter(|(name, _)| *name == time).map(|(_, &len)| len).max()?;
        (count > 0).then(|| (time.clone(), count))
    }

    /// The variables whole, or at one step along the dimension of time.
    fn arrays(&self, step: Option<(&str, usize)>) -> ArrayFile {
        let mut meshes = HashMap::new();
        let array = |variable: &Arc<Variable>| {
            let (mut array, mut dimensions) = (variable.array(), variable.dimensions.clone());
            if let Some((time, step)) = step.filter(|_| array.is_numeric())
                && let Some(axis) = dimensions
                    .iter()
                    .position(|name| name == time)
                    .filter(|&axis| axis < array.shape.len())
            {
                dimensions.remove(axis);
                array = at_step(variable, axis, step);
            }
            let key = (dimensions, array.shape.clone(), variable.text("coordinates").to_owned());
            let mesh = meshes.entry(key).or_insert_with_key(|(dimensions, shape, listed)| {
                grid::under(self, dimensions, shape, listed)
            });
            array.mesh.clone_from(mesh);
            array
        };
        let arrays: Vec<Array> = self.all.iter().map(array).collect();
        let largest =
            arrays.iter().filter(|array| array.mesh.is_some()).max_by_key(|array| array.len());
        ArrayFile { mesh: largest.and_then(|array| array.mesh.clone()), ..ArrayFile::of(arrays) }
    }
}

/// The values at one index along `axis`. They are missing if the variable ends before it.
fn at_step(variable: &Arc<Variable>, axis: usize, step: usize) -> Array {
    let (mut shape, own) = (variable.shape.clone(), variable.clone());
    let steps = shape.remove(axis);
    let (count, inner) = (array::count(&shape), array::count(&shape[axis..]));
    let load = move || {
        limits::check(count, MAX_POINTS, "points")?;
        if step >= steps {
            return Ok(vec![f64::NAN; count].into());
        }
        if axis == 0 {
            return own.rows(step..step + 1);
        }
        let (all, mut values) = (own.all()?, vec![0.0; count]);
        for (outer, values) in values.chunks_mut(inner).enumerate() {
            all.read((outer * steps + step) * inner, values)?;
        }
        Ok(Numbers::from(values))
    };
    Array::new(&variable.name, shape, load)
}
