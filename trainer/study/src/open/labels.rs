//! Pairing the runs of two tables by their names.

use std::{collections::HashMap, io};

use super::design::Design;
use crate::{
    StudyError,
    error::{InFile, invalid, quoted},
    table::Table,
};

/// A different name for each run.
pub struct Labels {
    names: Vec<String>,
    /// Whether they are an index with no heading, which pandas numbers afresh in each new table.
    is_bare_index: bool,
}

impl Labels {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>, has_heading: bool) -> Option<Self> {
        let plain =
            |name: &str| name.parse::<f64>().map_or(name.into(), |number| number.to_string());
        let mut labels =
            Self { names: names.into_iter().map(plain).collect(), is_bare_index: false };
        labels.is_bare_index = !has_heading && labels.ascend();
        (labels.places().len() == labels.names.len()).then_some(labels)
    }

    /// Those of the `columns` that tell the rows apart.
    pub fn of_columns(table: &Table, columns: &[usize]) -> Result<Vec<Self>, StudyError> {
        let of_column = |&column: &usize| {
            let cells: Vec<String> = table.spelled(column)?.collect::<io::Result<_>>()?;
            let has_heading = !matches!(table.name(column), "" | "Unnamed: 0");
            Ok(Self::new(cells.iter().map(String::as_str), has_heading))
        };
        let labels: io::Result<Vec<_>> = columns.iter().map(of_column).collect();
        Ok(labels.in_file(&table.path)?.into_iter().flatten().collect())
    }

    fn places(&self) -> HashMap<&str, usize> {
        self.names.iter().enumerate().map(|(run, name)| (name.as_str(), run)).collect()
    }

    fn ascend(&self) -> bool {
        let numbers: Option<Vec<f64>> = self.names.iter().map(|name| name.parse().ok()).collect();
        numbers.is_some_and(|numbers| numbers.is_sorted())
    }
}

/// Whether the `columns` of `table` and the design's labels are all spelled alike, row for row.
/// Then the runs pair in order, and their names need not be held.
pub fn are_alike(design: &Design, table: &Table, columns: &[usize]) -> io::Result<bool> {
    for (&own, &other) in design.labels.iter().flat_map(|a| columns.iter().map(move |b| (a, b))) {
        for (own, other) in design.table.spelled(own)?.zip(table.spelled(other)?) {
            if own? != other? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// For each run of the inputs, its place among the fields; `None` if the runs pair in order.
pub fn order(inputs: &[Labels], fields: &[Labels]) -> io::Result<Option<Vec<usize>>> {
    let mut doubt = None;
    for (inputs, fields) in inputs.iter().flat_map(|a| fields.iter().map(move |b| (a, b))) {
        // Two ascending numberings agree on the order even if one starts at 0 and the other at 1.
        if inputs.ascend()
            && fields.ascend()
            && (inputs.is_bare_index || fields.is_bare_index || offset(inputs, fields))
        {
            continue;
        }
        let places = fields.places();
        let found = inputs.names.iter().map(|name| places.get(name.as_str()).copied());
        let found: Vec<Option<usize>> = found.collect();
        match found.iter().position(Option::is_none) {
            None if inputs.is_bare_index || fields.is_bare_index => {
                doubt = Some(invalid!(
                    "its index and that of the inputs are in different orders; give both columns \
                     the heading \"run\" to pair runs by it, or remove one to pair them by row"
                ));
            }
            None => return Ok(found.into_iter().collect()),
            Some(run) if found.iter().any(Option::is_some) => {
                doubt = Some(invalid!("it has no run called {}", quoted(&inputs.names[run])));
            }
            Some(_) => {}
        }
    }
    doubt.map_or(Ok(None), Err)
}

/// Whether one numbering starts at 0 and the other is the same plus 1.
fn offset(a: &Labels, b: &Labels) -> bool {
    let counts_from = |labels: &Labels, first: usize| {
        labels.names.iter().zip(first..).all(|(name, number)| *name == number.to_string())
    };
    (counts_from(a, 0) && counts_from(b, 1)) || (counts_from(a, 1) && counts_from(b, 0))
}
