//! Cross-validation of the whole pipeline: every choice, the fit and the compilation.

use nirom_study::Study;
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{Totals, Trial, Verification, VerifyError, accepts};
use crate::{
    TrainConfig, TrainError,
    data::{Domain, replicates},
};

impl TrainConfig {
    /// Trains `folds` blobs, each without a share of the runs, and pools their errors on the runs
    /// that they did not see. A run outside its blob's valid range is counted and left out.
    pub fn cross_validate(&self, study: &Study, folds: usize) -> Result<Verification, TrainError> {
        let shares = split(study, folds, self.seed)?;
        let mut blobs = Vec::new();
        for (fold, share) in shares.iter().enumerate() {
            let others = (0..study.runs()).filter(|run| share.binary_search(run).is_err());
            let progress = self.progress.within(format!("Fold {} of {folds}", fold + 1));
            let config = Self { progress, ..self.clone() };
            blobs.push(config.train(&study.select(&others.collect::<Vec<_>>()))?.blob);
        }
        let (mut totals, runs) = (Totals::default(), study.runs());
        for (blob, mut share) in blobs.iter().zip(shares) {
            let model = blob.load().map_err(|error| TrainError::Compile(error.to_string()))?;
            share.retain(|&run| accepts(&model, study, run));
            if !share.is_empty() {
                totals.add(&Trial::new(study.select(&share), share, model), runs)?;
            }
        }
        if totals.runs == 0 {
            let example = " of the folds that lack them; use more folds".into();
            return Err(VerifyError::NoRunInRange { runs, example }.into());
        }
        let out_of_range = runs - totals.runs;
        Ok(Verification::of(totals, runs, out_of_range))
    }
}

/// Deals the runs at random into ascending shares. Twins stay together, or one would give the
/// other away.
fn split(study: &Study, folds: usize, seed: u64) -> Result<Vec<Vec<usize>>, TrainError> {
    let mut sets = replicates::sets(study.inputs(), &Domain::of(study)?);
    let distinct = sets.len();
    if !(2..=distinct).contains(&folds) || distinct - distinct.div_ceil(folds) < 2 {
        return Err(TrainError::Config(format!(
            "{distinct} distinct runs cannot be split into {folds} folds: it takes at least two \
             folds, a run in each, and two runs outside each"
        )));
    }
    sets.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let share = |fold| {
        let mut runs: Vec<usize> = sets[fold..].iter().step_by(folds).flatten().copied().collect();
        runs.sort_unstable();
        runs
    };
    Ok((0..folds).map(share).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_run_is_in_one_fold_with_its_twins() {
        let thrice: Vec<usize> = (0..33).map(|run| run % 11).collect();
        let study = crate::spill::study(11, 0).select(&thrice);
        let shares = split(&study, 4, 7).unwrap();
        for share in &shares {
            assert!([6, 9].contains(&share.len()));
            assert!(share.iter().all(|run| share.contains(&((run + 11) % 33))));
        }
        let mut all = shares.concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..33));
        assert!([0, 1, 12].iter().all(|&folds| split(&study, folds, 7).is_err()));
    }
}
