//! Inputs with categories, as the regressions see them: a column of 0 and 1 for each category.
//!
//! The columns are in the order in which the runs first have the categories, so names do not matter.

use std::ops::Range;

use nirom_study::{MAX_INPUTS, Study};

use crate::TrainError;

/// One input that has several categories.
#[derive(Clone, Debug)]
pub struct Categories {
    /// Its position among the study's inputs.
    pub input: usize,
    /// The columns of its indicators in the unit box.
    pub columns: Range<usize>,
    /// Each category's code and share of the runs.
    members: Vec<(f64, f64)>,
}

impl Categories {
    /// Those of a study, with indicators from column `first` on.
    pub fn of(study: &Study, mut first: usize) -> Result<Vec<Self>, TrainError> {
        let mut all = Vec::new();
        for (input, codes) in study.inputs().column_iter().enumerate() {
            let mut members: Vec<(f64, f64)> = Vec::new();
            for &code in codes.iter().filter(|_| !study.categories(input).is_empty()) {
                let share = 1.0 / codes.len() as f64;
                match members.iter_mut().find(|member| member.0 == code) {
                    Some(member) => member.1 += share,
                    None => members.push((code, share)),
                }
            }
            if members.len() > 1 {
                // Of two categories, one indicator tells both.
                let columns = first..first + if members.len() == 2 { 1 } else { members.len() };
                first = columns.end;
                all.push(Self { input, columns, members });
            }
        }
        if first > MAX_INPUTS {
            return Err(TrainError::Config(format!(
                "each category counts as an input, which makes {first} inputs of at most \
                 {MAX_INPUTS}; describe the categories by numbers, such as their properties"
            )));
        }
        Ok(all)
    }

    /// Each indicator's column, and the code at which it is 1.
    pub fn indicators(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        let indicated = &self.members[self.members.len() - self.columns.len()..];
        self.columns.clone().zip(indicated.iter().map(|member| member.0))
    }

    /// The code at a point of the unit box.
    pub fn code(&self, unit: &[f64]) -> f64 {
        let set = self.indicators().find(|&(column, _)| unit[column] > 0.5);
        set.map_or(self.members[0].0, |(_, code)| code)
    }

    /// The code at a `share` from 0 to 1 of fresh inputs. Half of those have the categories as often
    /// as the runs do, and half equally often, so that a rare one still counts.
    pub fn at_share(&self, mut share: f64) -> f64 {
        let (last, even) = (self.members.len() - 1, 1.0 / self.members.len() as f64);
        let reached = self.members.iter().position(|member| {
            share -= 0.5 * (member.1 + even);
            share < 0.0
        });
        self.members[reached.unwrap_or(last)].0
    }
}
