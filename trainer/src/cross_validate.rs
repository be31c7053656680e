//! Cross-validation of the whole pipeline: every choice, the fit and the compilation.

use nirom_study::Study;

use crate::{
    TrainConfig, TrainError, Verification, VerifyError,
    data::{Data, DataConfig, Outliers},
    validate::Splits,
    verify::Pooled,
};

impl TrainConfig {
    /// Trains up to `folds` blobs, each without some of the runs, and pools their errors on the runs
    /// that they did not see. A run that its blob refuses is counted and left out.
    ///
    /// Runs that predict each other, such as those at one level of a grid, are held out together.
    pub fn cross_validate(&self, study: &Study, folds: usize) -> Result<Verification, TrainError> {
        let Data { study, unit, fresh, .. } =
            Data::new(study, &self.data, &self.context().quiet())?;
        let runs = study.runs();
        if !(2..=runs).contains(&folds) || runs - runs.div_ceil(folds) < 2 {
            return Err(TrainError::Config(format!(
                "{runs} distinct runs cannot be split into {folds} folds: it takes at least two \
                 folds, a run in each, and two runs outside each"
            )));
        }
        let folds = Splits::for_retraining(&unit, &fresh, folds).folds;
        let (mut pooled, mut is_judged) = (Pooled::default(), vec![false; runs]);
        for (index, fold) in folds.iter().enumerate() {
            let progress = self.progress.within(format!("Fold {} of {}", index + 1, folds.len()));
            // Outliers are judged once, among all the runs.
            let data = DataConfig { outliers: Outliers::Keep, ..self.data.clone() };
            let blob = Self { progress, data, ..self.clone() }
                .train(&study.select(&fold.fitted(runs)))?
                .blob;
            let model = blob.load().map_err(|error| TrainError::Compile(error.to_string()))?;
            let mut held = fold.held.clone();
            held.retain(|&run| !std::mem::replace(&mut is_judged[run], true));
            pooled.add(model, &study.select(&held))?;
        }
        let held = is_judged.iter().filter(|&&judged| judged).count();
        let example = " of the folds that lack them; use more folds".into();
        Ok(pooled.verification().ok_or(VerifyError::NoRunInRange { runs: held, example })?)
    }
}
