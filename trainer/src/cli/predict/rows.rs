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
    pub fn open(args: &Args, names: &[String]) -> Result<Self> {
        let Some(path) = &args.inputs else {
            let row = parse_at(args.at.as_deref().unwrap_or_default(), names);
            return Ok(Self::One(row.context("--at")?));
        };
        let table = InputTable::open(path, names)?;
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

/// Reads `M=10,D=0.07`, or `10,0.07` in the order of `names`.
fn parse_at(text: &str, names: &[String]) -> Result<DMatrix<f64>> {
    let example: Vec<String> = names.iter().map(|name| format!("{name}=...")).collect();
    let usage = format!("give each input once, as in {}", example.join(","));
    let (mut given, mut values) = (Vec::new(), Vec::new());
    // A name may hold commas, so a piece with no value joins the next.
    let mut item = String::new();
    for piece in text.split(',') {
        item += piece;
        let (name, value) = match item.rsplit_once('=') {
            Some(pair) => pair,
            None if text.contains('=') => {
                item.push(',');
                continue;
            }
            None => (names.get(given.len()).map_or("", String::as_str), item.as_str()),
        };
        let number = value.trim().parse().ok().filter(|&value: &f64| (value as f32).is_finite());
        values.push(number.with_context(|| format!("{name} is {value:?}, not a finite number"))?);
        given.push(name.trim().to_owned());
        item.clear();
    }
    ensure!(item.is_empty(), "{:?} has no name; {usage}", item.trim_end_matches(','));
    let mut row = vec![None; names.len()];
    for (name, value) in given.iter().zip(values) {
        let input = match name.as_str() {
            "" => Err(anyhow!("it has more values than the model has inputs; {usage}")),
            name => find_name(names, name)
                .with_context(|| format!("the model has no input called {name}; {usage}")),
        }?;
        ensure!(row[input].replace(value).is_none(), "{name} is given twice");
    }
    if let Some(input) = row.iter().position(Option::is_none) {
        bail!("{} is missing; {usage}", names[input]);
    }
    Ok(DMatrix::from_iterator(1, names.len(), row.into_iter().flatten()))
}
