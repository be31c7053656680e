//! The inputs to predict at: `--at` or `--inputs`.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nalgebra::DMatrix;
use nirom::{
    RowError,
    runtime::PredictError,
    study::{InputTable, find_name},
};

use super::{Args, note};

pub enum Rows {
    One(DMatrix<f64>),
    Table(InputTable),
}

impl Rows {
    pub fn open(args: &Args, names: &[String], categories: &[Vec<String>]) -> Result<Self> {
        let Some(path) = &args.inputs else {
            let row = parse_at(args.at.as_deref().unwrap_or_default(), names, categories);
            return Ok(Self::One(row.context("--at")?));
        };
        let table = InputTable::open_with_categories(path, names, categories)?;
        table.notices().iter().for_each(note);
        Ok(Self::Table(table))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::One(_) => 1,
            Self::Table(table) => table.rows(),
        }
    }

    pub fn batches(&self, size: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.len()).step_by(size).map(move |start| start..self.len().min(start + size))
    }

    pub fn read(&self, rows: Range<usize>) -> Result<DMatrix<f64>> {
        match self {
            Self::One(row) => Ok(row.clone()),
            Self::Table(table) => Ok(table.read(rows)?),
        }
    }

    pub fn explain(&self, batch: Range<usize>, error: RowError) -> anyhow::Error {
        let remedy = match error.cause {
            PredictError::OutOfRange { value, .. } if value.is_finite() => {
                "; --clamp moves it into the range, and --extrapolate answers anyway"
            }
            PredictError::Unsupported => {
                "; add runs there and train again, use --clamp to take those values, or \
                 --extrapolate to answer anyway"
            }
            _ => "",
        };
        match self {
            Self::One(_) => anyhow!("{error}{remedy}"),
            Self::Table(table) => {
                anyhow!("{}: {error}{remedy}", table.place(batch.start + error.row))
            }
        }
    }
}

/// Reads `M=10,metal=tin`, or `10,tin` in the order of `names`.
fn parse_at(text: &str, names: &[String], categories: &[Vec<String>]) -> Result<DMatrix<f64>> {
    let example: Vec<String> = names.iter().map(|name| format!("{name}=...")).collect();
    let usage = format!("give each input once, as in {}", example.join(","));
    let (pieces, mut row) = (Vec::from_iter(text.split(',')), vec![None; names.len()]);
    let mut rest = &pieces[..];
    while !rest.is_empty() {
        let (input, start) = if text.contains('=') {
            // A name may hold commas, so a piece with no value joins the next.
            let last = rest.iter().position(|piece| piece.contains('='));
            let last =
                last.with_context(|| format!("{:?} has no name; {usage}", rest.join(",")))?;
            let item = rest[..=last].join(",");
            rest = &rest[last..];
            named_input(&item, names, &usage)?
        } else {
            let next = row.iter().position(Option::is_none);
            let too_many = || format!("it has more values than the model has inputs; {usage}");
            (next.with_context(too_many)?, rest[0].to_owned())
        };
        let (name, known) = (&names[input], &categories[input]);
        // So may a category's name.
        let spelled = |count: usize| [&[start.as_str()], &rest[1..count]].concat().join(",");
        let code = |count| Some((find_name(known, spelled(count).trim())? as f64, count));
        let (value, count) = if known.is_empty() {
            let number =
                start.trim().parse().ok().filter(|&value: &f64| (value as f32).is_finite());
            (number.with_context(|| format!("{name} is {start:?}, not a finite number"))?, 1)
        } else {
            let unknown = || format!("{name} is {start:?}, not one of {}", known.join(", "));
            (1..=rest.len()).rev().find_map(code).with_context(unknown)?
        };
        ensure!(row[input].replace(value).is_none(), "{name} is given twice");
        rest = &rest[count..];
    }
    if let Some(input) = row.iter().position(Option::is_none) {
        bail!("{} is missing; {usage}", names[input]);
    }
    Ok(DMatrix::from_iterator(1, names.len(), row.into_iter().flatten()))
}

/// The input that `NAME=VALUE` names, and the value. Either may hold a further `=`.
fn named_input(item: &str, names: &[String], usage: &str) -> Result<(usize, String)> {
    let mut splits = item.rmatch_indices('=').map(|(at, _)| (item[..at].trim(), &item[at + 1..]));
    let (longest, _) = splits.clone().next().unwrap_or_default();
    let found = splits.find_map(|(name, value)| Some((find_name(names, name)?, value.to_owned())));
    found.with_context(|| format!("the model has no input called {longest}; {usage}"))
}
