//! What every study must satisfy, wherever it came from.

use std::io;

use nalgebra::DMatrix;

use super::Field;
use crate::{
    error::{invalid, require},
    limits::{self, MAX_CATEGORIES, MAX_FIELDS, MAX_INPUTS, MAX_POINTS, MAX_REFERENCE_RUNS},
    names,
    source::{first_unusable, unusable},
};

pub fn inputs(names: &[String], inputs: &DMatrix<f64>) -> io::Result<()> {
    let (runs, count) = inputs.shape();
    limits::check(runs, MAX_REFERENCE_RUNS, "runs")?;
    require!(names.len() == count, "it has {} names for {count} inputs", names.len());
    check_names(names, MAX_INPUTS, "inputs")?;
    first_unusable(inputs).map_or(Ok(()), |(run, input)| {
        let value = unusable(inputs[(run, input)]);
        Err(invalid!("in run {}, the input {} is {value}", run + 1, names[input]))
    })
}

pub fn fields(fields: &[Field], points: usize) -> io::Result<()> {
    check_names(&Vec::from_iter(fields.iter().map(|field| &field.name)), MAX_FIELDS, "fields")?;
    for field in fields {
        require!(field.points() > 0 && !field.shape.is_empty(), "{} has no points", field.name);
        limits::check(field.points(), MAX_POINTS, "points in a run")?;
    }
    let sum: usize = fields.iter().map(Field::points).sum();
    require!(
        sum == points,
        "its fields have {sum} points in all, but each run has {points} values"
    );
    limits::check(points, MAX_POINTS, "points in a run")
}

/// Each input with categories must hold their places alone.
pub fn categories(
    categories: &[Vec<String>],
    names: &[String],
    inputs: &DMatrix<f64>,
) -> io::Result<()> {
    let (lists, count) = (categories.len(), names.len());
    require!(lists == count, "it has {lists} lists of categories for {count} inputs");
    for (input, list) in categories.iter().enumerate().filter(|(_, list)| !list.is_empty()) {
        check_names(list, MAX_CATEGORIES, "categories")?;
        let is_code = |code: &f64| code.fract() == 0.0 && (0.0..list.len() as f64).contains(code);
        require!(list.is_sorted(), "the categories of {} are not sorted", names[input]);
        require!(
            inputs.column(input).iter().all(is_code),
            "{} must be a whole number from 0 to {}",
            names[input],
            list.len() - 1
        );
    }
    Ok(())
}

fn check_names(names: &[impl AsRef<str>], limit: usize, things: &str) -> io::Result<()> {
    require!(!names.is_empty(), "it has no {things}");
    limits::check(names.len(), limit, things)?;
    require!(names.iter().all(|name| !name.as_ref().is_empty()), "one of its {things} has no name");
    names::repeated(names).map_or(Ok(()), |name| Err(invalid!("two {things} are called {name}")))
}
