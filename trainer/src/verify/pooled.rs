//! The errors of several models, each on runs of its own, as one result.

use nirom_runtime::Model;
use nirom_study::Study;

use super::{ComparedRuns, Totals, Verification, VerifyError, accepts, align};

#[derive(Default)]
pub struct Pooled {
    totals: Totals,
    runs: usize,
}

impl Pooled {
    /// Adds the runs of a study that the model accepts, and counts the others.
    pub fn add(&mut self, model: Model, study: &Study) -> Result<(), VerifyError> {
        self.runs += study.runs();
        // A model knows only the categories that its own training runs had.
        let is_known = |&run: &usize| {
            (0..study.inputs().ncols()).all(|input| {
                let name = study.categories(input).get(study.inputs()[(run, input)] as usize);
                name.is_none_or(|name| model.categories(input).any(|known| known == name))
            })
        };
        let known = Vec::from_iter((0..study.runs()).filter(is_known));
        let study = &align(&model, &study.select(&known))?;
        let accepted = Vec::from_iter((0..study.runs()).filter(|&run| accepts(&model, study, run)));
        if accepted.is_empty() {
            return Ok(());
        }
        let indices = accepted.iter().map(|&run| study.origin(run).number - 1).collect();
        self.totals.add(&ComparedRuns::new(study.select(&accepted), indices, model), usize::MAX)
    }

    /// `None` if no run was accepted.
    pub fn verification(self) -> Option<Verification> {
        let refused = self.runs - self.totals.runs;
        (refused < self.runs).then(|| Verification::of(self.totals, self.runs, refused))
    }
}
