//! Pairing the runs of two tables by their names.

use std::{collections::HashMap, io};

use crate::{
    error::{invalid, quoted},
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

    pub fn of_column(table: &Table, column: usize) -> Option<Self> {
        Self::new(table.spelled(column)?, !matches!(table.name(column), "" | "Unnamed: 0"))
    }

    fn places(&self) -> HashMap<&str, usize> {
        self.names.iter().enumerate().map(|(run, name)| (name.as_str(), run)).collect()
    }

    fn ascend(&self) -> bool {
        let numbers: Option<Vec<f64>> = self.names.iter().map(|name| name.parse().ok()).collect();
        numbers.is_some_and(|numbers| numbers.is_sorted())
    }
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
