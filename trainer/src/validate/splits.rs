//! Which runs are held out.
//!
//! A held-out run must be as far from the others as an accepted input can be. In a hypercube every
//! run is. Where runs come in [groups](crate::data::groups), each group is held out as a whole.

use nalgebra::DMatrix;

use crate::{
    data::groups::{RunGroups, groupings},
    work_limits::{FOLD_RUNS, GROUP_FOLDS},
};

/// The groups of one kind are dealt into this many folds.
const FOLDS: usize = 6;

/// What a fold is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldKind {
    /// Single runs, each of which may be predicted from all the others.
    Runs,
    /// Groups of runs that share a level of one input.
    Levels,
    /// Groups of runs that agree in several inputs, such as the steps of a simulation.
    Sites,
}

impl FoldKind {
    pub const ALL: [Self; 3] = [Self::Runs, Self::Levels, Self::Sites];

    pub fn is_grouped(self) -> bool {
        self != Self::Runs
    }
}

/// Runs that are held out from one fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    /// Ascending.
    pub held: Vec<usize>,
    pub kind: FoldKind,
    /// Whether choices rest on it. They do not on one of an input's two levels: with nothing left to
    /// interpolate between, it shows the size of that input's effect, whatever the model.
    pub decides: bool,
}

impl Fold {
    /// The others among so many runs.
    pub fn fitted(&self, runs: usize) -> Vec<usize> {
        (0..runs).filter(|run| self.held.binary_search(run).is_err()).collect()
    }
}

/// One held-out prediction. A run has one for each fold that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub fold: usize,
    pub run: usize,
}

/// The folds of a design: those of groups, each kind in turn, and then every run on its own.
#[derive(Clone, Debug)]
pub struct Splits {
    pub folds: Vec<Fold>,
    /// What the runs are worth as evidence for a parameter: their number, or less if they come in groups
    /// that agree in several inputs.
    pub independent_runs: f64,
}

impl Splits {
    /// For runs at the `unit` inputs, given `fresh` inputs that the model accepts.
    pub fn new(unit: &DMatrix<f64>, fresh: &DMatrix<f64>) -> Self {
        let groupings = groupings(unit, fresh);
        let mut folds = grouped_folds(&groupings, FOLDS);
        folds.retain(|fold| fold.held.len() + 2 <= unit.nrows());
        folds.truncate(GROUP_FOLDS);
        folds.extend(single_folds(unit.nrows(), FOLDS.max(unit.nrows().div_ceil(FOLD_RUNS))));
        Self::of(folds, &groupings, unit.nrows())
    }

    /// At most `count` folds, for models that are each trained from the start. They are of groups if
    /// the design has any, and of the kind with the largest groups first.
    pub fn for_retraining(unit: &DMatrix<f64>, fresh: &DMatrix<f64>, count: usize) -> Self {
        let groupings = groupings(unit, fresh);
        let enough = groupings.first().is_some_and(|first| first.groups.len() >= count);
        let mut folds =
            grouped_folds(&groupings[..if enough { 1 } else { groupings.len() }], count);
        folds.retain(|fold| fold.decides && fold.held.len() + 2 <= unit.nrows());
        folds.truncate(count);
        if folds.is_empty() {
            folds.extend(single_folds(unit.nrows(), count));
        }
        Self::of(folds, &groupings, unit.nrows())
    }

    /// Many steps of one simulation are worth more than one, but far less than as many simulations:
    /// the geometric mean of the two counts is taken.
    fn of(folds: Vec<Fold>, groupings: &[RunGroups], runs: usize) -> Self {
        let sites = groupings.iter().filter_map(|grouping| grouping.sites).min().unwrap_or(runs);
        Self { folds, independent_runs: ((sites * runs) as f64).sqrt() }
    }

    pub fn has_groups(&self) -> bool {
        self.folds[0].kind.is_grouped()
    }

    /// The runs of each fold in turn.
    pub fn rows(&self) -> Vec<Row> {
        let folds = self.folds.iter().enumerate();
        folds.flat_map(|(fold, own)| own.held.iter().map(move |&run| Row { fold, run })).collect()
    }

    /// The rows on which choices rest.
    pub fn deciding_rows(&self) -> Vec<Row> {
        self.rows().into_iter().filter(|row| self.folds[row.fold].decides).collect()
    }

    /// Whether two rows' errors go together, and so are one piece of evidence.
    pub fn are_dependent(&self, a: &Row, b: &Row) -> bool {
        a.fold == b.fold && self.folds[a.fold].kind.is_grouped()
    }
}

/// Every run once. Each stretch of `count` runs is dealt from another start, so that the period of a
/// sorted table does not put one level in one fold.
fn single_folds(runs: usize, count: usize) -> impl Iterator<Item = Fold> {
    let count = count.min(runs);
    let fold_of = move |run: usize| (run + (run / count) * (run / count + 1) / 2) % count;
    (0..count).map(move |fold| Fold {
        held: (0..runs).filter(|&run| fold_of(run) == fold).collect(),
        kind: FoldKind::Runs,
        decides: true,
    })
}

/// Each kind's groups dealt into at most `count` folds, with the kinds in turn.
fn grouped_folds(groupings: &[RunGroups], count: usize) -> Vec<Fold> {
    let fold = |turn: usize, RunGroups { groups, decides, sites }: &RunGroups| {
        let kind = if sites.is_some() { FoldKind::Sites } else { FoldKind::Levels };
        let mut held: Vec<usize> =
            groups.iter().skip(turn).step_by(count).flatten().copied().collect();
        held.sort_unstable();
        (!held.is_empty()).then_some(Fold { held, kind, decides: *decides })
    };
    (0..count).flat_map(|turn| groupings.iter().filter_map(move |own| fold(turn, own))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hypercube::best_of;

    /// The sizes of the folds of groups.
    fn grouped(unit: &DMatrix<f64>, fresh: &DMatrix<f64>) -> Vec<usize> {
        let splits = Splits::new(unit, fresh);
        let (grouped, single): (Vec<_>, Vec<_>) =
            splits.folds.iter().partition(|fold| fold.kind.is_grouped());
        let mut runs: Vec<usize> = single.iter().flat_map(|fold| fold.held.clone()).collect();
        runs.sort_unstable();
        assert!(runs.into_iter().eq(0..unit.nrows()));
        grouped.iter().map(|fold| fold.held.len()).collect()
    }

    #[test]
    fn groups_are_found_in_grids_time_steps_and_stencils_but_not_in_a_hypercube() {
        let (fresh, base) = (best_of(1, 256, 3, 1), best_of(1, 12, 3, 2));
        assert_eq!(grouped(&best_of(1, 60, 3, 3), &fresh), [0; 0]);
        let grid = DMatrix::from_fn(27, 3, |run, j| (run / 3_usize.pow(j as u32) % 3) as f64 / 2.0);
        assert_eq!(grouped(&grid, &fresh), [9, 9, 9]);
        let own_times = best_of(1, 60, 1, 4);
        let steps =
            DMatrix::from_fn(
                60,
                3,
                |run, j| if j < 2 { base[(run / 5, j)] } else { own_times[run] },
            );
        assert!(grouped(&steps, &fresh).iter().take(1).eq(&[10]));
        let stencils =
            DMatrix::from_fn(48, 3, |run, j| base[(run / 4, j)] + 0.01 * f64::from(run % 4 == j));
        assert_eq!(grouped(&stencils, &fresh), [8; 6]);
    }

    #[test]
    fn a_level_that_accepted_inputs_share_is_no_group() {
        let sweep = |count: usize| {
            let along = move |run: usize| (run / 2) as f64 / (count / 2 - 1) as f64;
            DMatrix::from_fn(count, 2, |run, j| if run % 2 == j { along(run) } else { 0.5 })
        };
        let splits = Splits::new(&sweep(20), &sweep(256));
        assert!(splits.folds.iter().all(|fold| fold.held.len() < 10));
    }
}
