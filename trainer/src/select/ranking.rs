//! Choosing the family, by the errors on the same held-out runs.

use serde::Serialize;

use super::{Candidate, Fitted, Recipe, Training};
use crate::{TrainError, regress::Surrogate, validate::Loss};

/// How one family did.
#[derive(Clone, Debug, Serialize)]
pub struct FamilyScore {
    /// `pod-gp` or `ae-nn`.
    pub family: &'static str,
    /// Its NRMSE on the held-out runs.
    pub nrmse: f64,
    /// The number of those runs.
    pub held_out_runs: usize,
    /// Whether its training ended early, too far behind.
    pub dropped: bool,
}

/// The model of the best of some `recipes`. If several were compared, also their scores: the
/// winner's first, and then the others, best first. One of those may be lower by too little to count.
pub fn select(
    recipes: &[Box<dyn Recipe + '_>],
    training: &Training,
) -> Result<(Fitted, Vec<FamilyScore>), TrainError> {
    let Training { data, comparison, context, .. } = training;
    let (first, rivals) = recipes.split_first().expect("a family is given");
    if comparison.block.points.is_empty() {
        let membership = vec![crate::reduce::CONSTANT; data.points.len()];
        let surrogate = Surrogate::new(data.clone(), first.name(), membership, Vec::new());
        return Ok((Fitted { surrogate, split: None }, Vec::new()));
    }
    let mut best = first.candidate(training, f64::INFINITY)?;
    let (mut scores, mut least) = (Vec::new(), None);
    let score = |recipe: &dyn Recipe, candidate: &dyn Candidate| {
        let loss = comparison.loss(&candidate.held_out()?);
        let (family, held_out_runs) = (recipe.name(), comparison.distinct_runs());
        let score = FamilyScore {
            family,
            nrmse: loss.total,
            held_out_runs,
            dropped: candidate.is_dropped(),
        };
        Ok::<(FamilyScore, Loss), TrainError>((score, loss))
    };
    for recipe in rivals {
        let (name, runs, fewest) = (recipe.name(), data.runs(), recipe.fewest_runs(training));
        if runs < fewest {
            context.notice(format_args!(
                "{runs} runs are too few to try {name}, which takes {fewest}"
            ));
            continue;
        }
        let least = match &mut least {
            Some(least) => least,
            None => {
                let (own, loss) = score(&**first, &*best)?;
                scores.push(own);
                least.insert(loss)
            }
        };
        let candidate = match recipe.candidate(training, least.total) {
            Err(error @ TrainError::Diverged { .. }) => {
                context.notice(format_args!("{name} is left out: {error}"));
                continue;
            }
            candidate => candidate?,
        };
        let (own, loss) = score(&**recipe, &*candidate)?;
        if !own.dropped && loss.beats(least, 0.0, comparison.splits.independent_runs) {
            scores.insert(0, own);
            (best, *least) = (candidate, loss);
        } else {
            scores.push(own);
        }
    }
    match &mut scores[..] {
        [_, others @ ..] if !others.is_empty() => {
            others.sort_by(|a, b| a.nrmse.total_cmp(&b.nrmse))
        }
        _ => scores.clear(),
    }
    Ok((best.finish()?, scores))
}
