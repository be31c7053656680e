//! Designs that leaving out one run does not test: grids, and runs that come in close pairs.

use nalgebra::DMatrix;
use nirom_linalg::kernel::squared_distances_to;

use crate::{
    data::{
        Warp,
        levels::{levels, suggested_warp},
    },
    subsample::subsample,
};

/// Each costs a solve.
const MOST_GAPS: usize = 10;

/// A hole made in the design.
#[derive(Clone, Debug)]
pub struct Gap {
    /// The runs that remain.
    pub kept: Vec<usize>,
    /// The runs in the hole that no earlier gap has judged.
    pub judged: Vec<usize>,
}

/// The holes to test a design with; none if single runs do.
pub fn gaps(unit: &DMatrix<f64>) -> Vec<Gap> {
    let holes = inner_levels(unit).unwrap_or_else(|| close_runs(unit));
    let mut unjudged = vec![true; unit.nrows()];
    let gap = |hole: Vec<usize>| Gap {
        kept: (0..unit.nrows()).filter(|run| hole.binary_search(run).is_err()).collect(),
        judged: hole.into_iter().filter(|&run| std::mem::take(&mut unjudged[run])).collect(),
    };
    let holes = holes.into_iter().filter(|hole| 2 * hole.len() <= unit.nrows());
    holes.map(gap).filter(|gap| !gap.judged.is_empty() && gap.kept.len() > 1).collect()
}

/// On a grid, the runs at some inner levels: most of them from the inputs that have fewest. If no
/// input has an inner level, nothing shows what lies between, and the upper ones stand in.
fn inner_levels(unit: &DMatrix<f64>) -> Option<Vec<Vec<usize>>> {
    let levels: Vec<Vec<f64>> =
        (0..unit.ncols()).map(|input| levels(unit, input)).collect::<Option<_>>()?;
    let mut inner = Vec::new();
    for (input, levels) in levels.iter().enumerate() {
        let count = levels.len().saturating_sub(2);
        let picks = subsample(count, MOST_GAPS / 2).into_iter().enumerate();
        inner.extend(
            picks.map(|(turn, pick)| (turn, count, input, [levels[pick + 1], levels[pick + 2]])),
        );
    }
    if inner.is_empty() {
        let upper = |(input, levels): (usize, &Vec<f64>)| {
            Some((0, 0, input, [*levels.get(1)?, f64::INFINITY]))
        };
        inner.extend(levels.iter().enumerate().filter_map(upper));
    }
    inner.sort_by_key(|&(turn, count, ..)| (turn, count));
    let runs_at = |&(.., input, [level, next]): &(usize, usize, usize, [f64; 2])| {
        (0..unit.nrows()).filter(|&run| (level..next).contains(&unit[(run, input)])).collect()
    };
    Some(inner.iter().take(MOST_GAPS).map(runs_at).collect())
}

/// If many runs have a neighbour far closer than the design's spacing: their clusters, in folds.
fn close_runs(unit: &DMatrix<f64>) -> Vec<Vec<usize>> {
    let runs = unit.nrows();
    let mut even = unit.clone();
    for (input, mut column) in even.column_iter_mut().enumerate() {
        let warp = Warp::new(suggested_warp(unit, input));
        column.apply(|u| *u = warp.apply(*u));
    }
    let close = 0.1 * (runs as f64).powf(-1.0 / unit.ncols() as f64);
    let (mut cluster, mut squared): (Vec<usize>, _) = ((0..runs).collect(), vec![0.0; runs]);
    let mut sizes = vec![0; runs];
    for run in 0..runs {
        squared_distances_to(&even, 0, &even, run, &mut squared[..run]);
        let founder =
            (0..run).find(|&other| cluster[other] == other && squared[other] < close * close);
        cluster[run] = founder.unwrap_or(run);
        sizes[cluster[run]] += 1;
    }
    let founders: Vec<usize> = (0..runs).filter(|&run| sizes[run] > 1).collect();
    // A random design in one input has a fifth of its runs that close by chance.
    if 5 * founders.iter().map(|&founder| sizes[founder]).sum::<usize>() < 2 * runs {
        return Vec::new();
    }
    let fold =
        |run: usize| founders.binary_search(&cluster[run]).ok().map(|index| index % MOST_GAPS);
    (0..MOST_GAPS)
        .map(|wanted| (0..runs).filter(|&run| fold(run) == Some(wanted)).collect())
        .collect()
}
