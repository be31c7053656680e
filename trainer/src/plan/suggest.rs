//! The next runs of a study, by greedy reduction of the integrated variance.

use nalgebra::{DMatrix, DVector};
use nirom_linalg::kernel::squared_distances_to;
use nirom_study::{Study, find_name};
use rayon::prelude::*;

use super::{Bounds, bounds::check_distinct, check_count, posterior::Planner};
use crate::{Family, Rom, TrainConfig, TrainError, hypercube, subsample::subsample};

/// The most runs in a batch.
const MOST_RUNS: usize = 1000;
/// The points over which the variance is integrated.
const PROBES: usize = 1024;
/// The points to choose from, before four more are added for each run of the batch.
const CANDIDATES: usize = 1500;
/// They are drawn this far beyond the box and clamped, so that some lie on its faces and edges.
const REACH: f64 = 0.1;
/// A new run is at least this share of the widest gap away from every other.
const LEAST_GAP: f64 = 0.1;
/// The most runs that the variance knows of, as its cost grows with their cube.
const MOST_KNOWN: usize = 3000;

impl TrainConfig {
    /// Proposes `count` runs (rows × inputs) that should cut the model's error most, over the
    /// `bounds` of the inputs that they name and the study's range of the others.
    ///
    /// An input with categories has the study's codes, and only those that have runs.
    pub fn suggest(
        &self,
        study: &Study,
        bounds: &[Bounds],
        count: usize,
    ) -> Result<DMatrix<f64>, TrainError> {
        check_count(count, MOST_RUNS, "runs")?;
        let mut bounds = complete(study, bounds)?;
        let (rom, _) = Self { family: Family::PodGp, ..self.clone() }.fit(study)?;
        if rom.surrogate.regions.is_empty() {
            return Err(TrainError::Config("no point varies, so no run can cut the error".into()));
        }
        let fitted = &rom.surrogate.data.study;
        let mut codes = Vec::new();
        for (input, known) in fitted.all_categories().iter().enumerate() {
            if !known.is_empty() && bounds[input].categories().is_empty() {
                bounds[input] = Bounds::of_categories(bounds[input].name(), known)?;
            }
            codes.push(codes_among(&bounds[input], known)?);
        }
        let inputs = |shares: &DMatrix<f64>| {
            shares.map_with_location(|_, input, share| {
                let value = bounds[input].rounded(share);
                codes[input].get(value as usize).map_or(value, |&code| code as f64)
            })
        };
        let draw = |count, stream| hypercube::best_of(1, count, bounds.len(), self.seed ^ stream);
        let probes = inputs(&draw(PROBES, 1));
        // Fresh candidates for each batch.
        let shares = draw(CANDIDATES + 4 * count, 2 + ((study.runs() as u64) << 8));
        let candidates = inputs(&shares.map(|u| (u + REACH * (2.0 * u - 1.0)).clamp(0.0, 1.0)));
        let chosen = candidates.select_rows(&self.choose(&rom, &probes, &candidates, count)?);
        Ok(chosen.map_with_location(|_, input, value| {
            let name = fitted.categories(input).get(value as usize);
            let code = name.and_then(|name| study.categories(input).binary_search(name).ok());
            code.map_or(value, |code| code as f64)
        }))
    }

    fn choose(
        &self,
        Rom { surrogate, sample, .. }: &Rom,
        probes: &DMatrix<f64>,
        candidates: &DMatrix<f64>,
        count: usize,
    ) -> Result<Vec<usize>, TrainError> {
        let (runs, domain) = (&surrogate.data.unit, &surrogate.data.domain);
        let [probes, candidates] = [probes, candidates].map(|inputs| domain.to_unit(inputs));
        let context = self.context();
        context.step("Choosing runs", count)?;
        let known = runs.select_rows(&subsample(runs.nrows(), MOST_KNOWN));
        // Each region counts for its share of the held-out NRMSE.
        let mut regions: Vec<(f64, Planner)> = (surrogate.regions.par_iter().zip(sample))
            .map(|(region, decoder)| {
                let posterior = Planner::new(&region.kernel, [&known, &probes, &candidates]);
                (decoder.tolerances.iter().sum::<f64>().min(1e30), posterior)
            })
            .collect();

        let mut gaps = Gaps::new(&candidates);
        (0..runs.nrows()).for_each(|run| gaps.add(runs, run));
        let choose = |_| {
            let gains: Vec<_> =
                regions.par_iter().map(|(share, posterior)| posterior.gains() * *share).collect();
            let chosen = gaps.best(&gains.into_iter().sum());
            regions.par_iter_mut().for_each(|(_, posterior)| posterior.plan(chosen));
            gaps.add(&candidates, chosen);
            context.advance().map(|()| chosen)
        };
        (0..count).map(choose).collect()
    }
}

/// Each candidate's squared distance to the nearest run, made or planned.
struct Gaps<'c> {
    candidates: &'c DMatrix<f64>,
    squared: DVector<f64>,
}

impl<'c> Gaps<'c> {
    fn new(candidates: &'c DMatrix<f64>) -> Self {
        Self { candidates, squared: DVector::from_element(candidates.nrows(), f64::INFINITY) }
    }

    fn add(&mut self, runs: &DMatrix<f64>, run: usize) {
        let mut to_run = self.squared.clone();
        squared_distances_to(self.candidates, 0, runs, run, to_run.as_mut_slice());
        self.squared = self.squared.inf(&to_run);
    }

    /// The candidate with the highest gain among those that keep their distance. A process that
    /// sees only noise, or nothing left to learn, would otherwise repeat runs.
    fn best(&self, gains: &DVector<f64>) -> usize {
        let least = LEAST_GAP * LEAST_GAP * self.squared.max();
        let apart = (0..gains.len()).filter(|&candidate| self.squared[candidate] >= least);
        let order = |&a: &usize, &b: &usize| {
            gains[a].total_cmp(&gains[b]).then(self.squared[a].total_cmp(&self.squared[b]))
        };
        apart.max_by(order).unwrap_or(0)
    }
}

/// The code of each of the bounds' categories, among those that are `known` from runs.
fn codes_among(bounds: &Bounds, known: &[String]) -> Result<Vec<usize>, TrainError> {
    let code = |category: &String| {
        find_name(known, category).ok_or_else(|| {
            TrainError::Config(format!(
                "no run has {} = {category}, so the study cannot tell where to run it; plan those \
                 runs with `nirom sample`",
                bounds.name
            ))
        })
    };
    bounds.categories().iter().map(code).collect()
}

/// Bounds for each of the study's inputs. One with categories has the range of its codes, unless given.
fn complete(study: &Study, given: &[Bounds]) -> Result<Vec<Bounds>, TrainError> {
    check_distinct(given)?;
    let names = study.input_names();
    let columns = study.inputs().as_slice().chunks(study.runs().max(1));
    let mut all: Vec<_> = names.iter().zip(columns).map(|(name, x)| Bounds::of(name, x)).collect();
    for bounds in given {
        let name = &bounds.name;
        let input = find_name(names, name).ok_or_else(|| {
            TrainError::Config(format!("the study has no input {name:?}; it has {names:?}"))
        })?;
        if bounds.categories().is_empty() != study.categories(input).is_empty() {
            let form = if bounds.categories().is_empty() { "FIRST|SECOND" } else { "LOW:HIGH" };
            return Err(TrainError::Config(format!(
                "in this study, write the bounds of {name:?} as {form}"
            )));
        }
        if study.inputs().column(input).min() == study.inputs().column(input).max() {
            return Err(TrainError::Config(format!(
                "{name:?} is the same in every run, so the study cannot tell where to vary it; \
                 plan those runs with `nirom sample`"
            )));
        }
        all[input] = bounds.clone();
    }
    Ok(all)
}
