//! Columns of text that are inputs, such as a material.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    path::Path,
    sync::Arc,
};

use super::Table;
use crate::{
    error::require,
    limits::{self, MAX_CATEGORIES, MAX_RUNS},
    names::{self, is_one_of},
    text,
};

/// A column that is read as each cell's place among its categories.
pub(super) struct Coded {
    column: usize,
    pub categories: Vec<String>,
    /// NaN for a cell that is none of them.
    pub codes: Vec<f64>,
}

impl Table {
    /// Whether a column of text takes a few values over and over. Leaving such a column out would
    /// mix runs that differ in it. A column that is mostly blank holds remarks.
    pub fn has_categories(&self, column: usize) -> io::Result<bool> {
        const RECORD_KEEPING: &str = "status state result converged note notes remark remarks \
            comment comments description date time timestamp user author host machine batch split";
        if is_one_of(self.name(column), RECORD_KEEPING) {
            return Ok(false);
        }
        let most = self.rows().min(MAX_RUNS) / 2;
        let counts = self.counts(column, most)?;
        let folder = self.path.parent().unwrap_or(Path::new(""));
        Ok((2..=most).contains(&counts.len())
            && 2 * counts.values().sum::<usize>() > self.rows()
            && !counts.keys().all(|name| folder.join(name).is_file()))
    }

    /// The different cells of a column, sorted.
    pub fn categories(&self, column: usize) -> io::Result<Vec<String>> {
        let categories = Vec::from_iter(self.counts(column, MAX_CATEGORIES)?.into_keys());
        let title = self.column_title(column);
        limits::check(categories.len(), MAX_CATEGORIES, &format!("or more categories in {title}"))?;
        for (at, name) in categories.iter().enumerate() {
            let alike = names::find(&categories[..at], name).map(|other| &categories[other]);
            require!(
                alike.is_none(),
                "{title} has both {name} and {}; spell them alike",
                alike.unwrap_or(name)
            );
        }
        Ok(categories)
    }

    /// How often each cell occurs, blanks aside. It stops at more than `most` different ones.
    fn counts(&self, column: usize, most: usize) -> io::Result<BTreeMap<String, usize>> {
        let mut counts = BTreeMap::new();
        for cell in self.spelled(column)? {
            let cell = text::name(&cell?);
            if !cell.is_empty() {
                *counts.entry(cell).or_default() += 1;
            }
            if counts.len() > most {
                break;
            }
        }
        Ok(counts)
    }

    /// From now on, `column` is read as each cell's place among `categories`, matched as names are.
    pub fn encode(&mut self, column: usize, categories: &[String]) -> io::Result<()> {
        require!(
            self.text.is_some(),
            "{} must name a category; give the inputs as a table in text",
            self.column_title(column)
        );
        let mut known = HashMap::new();
        let mut code = |cell: String| {
            let find = |cell: &String| {
                names::find(categories, &text::name(cell)).filter(|_| !cell.is_empty())
            };
            known.entry(cell).or_insert_with_key(find).map_or(f64::NAN, |code| code as f64)
        };
        let codes =
            self.spelled(column)?.map(|cell| cell.map(&mut code)).collect::<io::Result<_>>()?;
        self.coded.push(Arc::new(Coded { column, categories: categories.to_vec(), codes }));
        Ok(())
    }

    pub(super) fn coded(&self, column: usize) -> Option<&Coded> {
        self.coded.iter().map(|coded| &**coded).find(|coded| coded.column == column)
    }
}
