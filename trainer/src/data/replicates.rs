//! Runs with the same inputs. Averaging them keeps a held-out run from being predicted by its repeat.

use std::{ops::Range, sync::Arc};

use nalgebra::DMatrix;
use nirom_study::{FieldSource, Study, StudyError};

use super::Domain;
use crate::{TrainError, context::Context, subsample::subsample};

/// Runs this close, relatively, are replicates. Averaging them errs by about the square of it.
const CLOSE: f64 = 1e-4;

/// The study with each set of replicates replaced by its mean.
pub fn merge(study: &Study, domain: &Domain, context: &Context) -> Result<Study, TrainError> {
    let sets = sets(study.inputs(), domain);
    if sets.len() < 2 {
        return Err(TrainError::TooFewRuns { distinct: sets.len() });
    }
    let repeats = study.runs() - sets.len();
    if repeats == 0 {
        return Ok(study.clone());
    }
    context.notice(match disagreeing(study, &sets)? {
        Some((a, b)) => format!(
            "runs {a} and {b} have the same inputs but different fields; that is treated as noise, \
             and {repeats} repeats were averaged with the runs that they repeat"
        ),
        None => format!("{repeats} runs repeat another's inputs and were merged with it"),
    });
    let (names, inputs) = (study.input_names().to_vec(), average(study.inputs(), &sets));
    let origins = sets.iter().map(|set| study.origin(set[0])).collect();
    let values = Arc::new(Averaged { study: study.clone(), sets });
    Ok(Study::new(names, inputs, study.fields().to_vec(), values)?
        .with_categories(study.all_categories().to_vec())?
        .with_missing_points(study.missing_points())?
        .with_origins(origins)?)
}

/// The runs, in sets of replicates.
fn sets(inputs: &DMatrix<f64>, domain: &Domain) -> Vec<Vec<usize>> {
    // The low end of an input that spans decades is judged by its own size.
    let close = |a: usize, b: usize| {
        domain.categories.iter().all(|own| inputs[(a, own.input)] == inputs[(b, own.input)])
            && domain.active.iter().enumerate().all(|(j, &input)| {
                let (x, (origin, width)) = (inputs[(a, input)], domain.interval(j));
                let floor = if origin * width > 0.0 { 0.0 } else { 1e-6 * width.abs() };
                (x - inputs[(b, input)]).abs() <= CLOSE * x.abs().clamp(floor, width.abs())
            })
    };
    let mut sets: Vec<Vec<usize>> = Vec::new();
    for run in 0..inputs.nrows() {
        match sets.iter_mut().find(|set| close(set[0], run)) {
            Some(set) => set.push(run),
            None => sets.push(vec![run]),
        }
    }
    sets
}

/// Two replicates, counted from 1, whose fields differ by over 0.3% of the distance to other runs.
fn disagreeing(study: &Study, sets: &[Vec<usize>]) -> Result<Option<(usize, usize)>, StudyError> {
    let read = |run: usize| study.values().read(run..run + 1, 0..study.points());
    for set in sets.iter().filter(|set| set.len() > 1) {
        let first = read(set[0])?;
        // One other run may have a similar field by chance.
        let mut usual = 0.0_f64;
        for other in subsample(sets.len(), 4) {
            usual = usual.max(read(sets[other][0])?.metric_distance(&first));
        }
        for &repeat in &set[1..] {
            if read(repeat)?.metric_distance(&first) > 3e-3 * usual {
                return Ok(Some((study.origin(set[0]).number, study.origin(repeat).number)));
            }
        }
    }
    Ok(None)
}

/// The mean of each set's rows, as a correction to the first so that equal values stay exact.
fn average(rows: &DMatrix<f64>, sets: &[Vec<usize>]) -> DMatrix<f64> {
    DMatrix::from_fn(sets.len(), rows.ncols(), |set, column| {
        let (set, column) = (&sets[set], rows.column(column));
        let first = column[set[0]];
        first + set.iter().map(|&run| column[run] - first).sum::<f64>() / set.len() as f64
    })
}

struct Averaged {
    study: Study,
    sets: Vec<Vec<usize>>,
}

impl FieldSource for Averaged {
    fn runs(&self) -> usize {
        self.sets.len()
    }

    fn points(&self) -> usize {
        self.study.points()
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        Ok(average(&self.study.values().read(0..self.study.runs(), points)?, &self.sets[runs]))
    }
}
