//! Choosing which runs to simulate: [`sample`] for the first, and
//! [`TrainConfig::suggest`](crate::TrainConfig::suggest) for the next.

mod bounds;
mod posterior;
mod suggest;

use nalgebra::DMatrix;
use nirom_study::{MAX_INPUTS, MAX_RUNS};

pub use self::bounds::Bounds;
use crate::{TrainError, hypercube};

/// A maximin Latin hypercube (runs × inputs). Each value is at the centre of its stratum.
///
/// Categories share the strata equally, to within one. Their values are places in [`Bounds::categories`].
pub fn sample(bounds: &[Bounds], runs: usize, seed: u64) -> Result<DMatrix<f64>, TrainError> {
    check_count(runs, MAX_RUNS, "runs")?;
    check_count(bounds.len(), MAX_INPUTS, "inputs")?;
    bounds::check_distinct(bounds)?;
    if let Some(own) = bounds.iter().find(|own| own.categories().len() > runs) {
        let (name, count) = (own.name(), own.categories().len());
        return Err(TrainError::Config(format!(
            "{name:?} has {count} categories, so ask for as many runs or more"
        )));
    }
    let unit = hypercube::maximin(runs, bounds.len(), seed);
    Ok(unit.map_with_location(|_, input, share| bounds[input].rounded(share)))
}

fn check_count(count: usize, most: usize, things: &str) -> Result<(), TrainError> {
    match (1..=most).contains(&count) {
        true => Ok(()),
        false => Err(TrainError::Config(format!("ask for 1 to {most} {things}, not {count}"))),
    }
}
