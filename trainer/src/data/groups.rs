//! Runs that predict each other almost exactly, however wrong a model is elsewhere: those at one level
//! of a grid, the time steps of one simulation, the points of one stencil.

use nalgebra::DMatrix;
use nirom_linalg::kernel::squared_distances_to;

use super::{
    Warp,
    spacing::{levels, suggested_warp},
};
use crate::subsample::subsample;

/// Runs are a cluster if they are within this share of an accepted input's distance to its nearest run.
const CLOSE: f64 = 0.25;
/// Clusters count if they hold this share of the runs. Chance alone puts up to a fifth in them.
const LEAST_CLUSTERED: f64 = 0.4;

/// Groups of one kind.
pub struct RunGroups {
    pub groups: Vec<Vec<usize>>,
    /// Whether choices may rest on holding them out. Not if an input has only two levels.
    pub decides: bool,
    /// The number of groups, outer ones included, if their runs agree in several inputs. Those inputs are then
    /// known at only so many places.
    pub sites: Option<usize>,
}

/// The design's kinds of groups: the levels of each input, and clusters in all inputs at once.
/// Those that are furthest from the other runs come first. `fresh` are inputs that are to be predicted.
pub fn groupings(unit: &DMatrix<f64>, fresh: &DMatrix<f64>) -> Vec<RunGroups> {
    let warps: Vec<Warp> = (0..unit.ncols()).map(|j| Warp::new(suggested_warp(unit, j))).collect();
    let [even, even_fresh] =
        [unit, fresh].map(|at| at.map_with_location(|_, j, u| warps[j].apply(u)));
    let clusters = clusters(&even, &even_fresh);
    // A cluster has the levels of its first run, so that no level splits it.
    let firsts: Vec<usize> = clusters.iter().map(|cluster| cluster[0]).collect();
    let sites = unit.select_rows(&firsts);
    let (mut groupings, mut known) = (Vec::<RunGroups>::new(), Vec::new());
    for input in 0..unit.ncols() {
        let Some(levels) = levels(&sites, input) else { continue };
        let runs_at = |&[low, high]: &[f64; 2]| -> Vec<usize> {
            let own = clusters.iter().filter(|runs| (low..=high).contains(&unit[(runs[0], input)]));
            own.flatten().copied().collect()
        };
        let mut groups: Vec<Vec<usize>> = levels.iter().map(runs_at).collect();
        // The inputs of a simulation that saves many steps all give the same groups.
        let mut sorted = groups.clone();
        sorted.sort_unstable();
        if let Some(same) = known.iter().position(|known| *known == sorted) {
            groupings[same].sites = Some(groups.len());
            continue;
        }
        known.push(sorted);
        // An outer level would be extrapolated to, which no accepted input is.
        let decides = levels.len() > 2;
        let inner = 1..levels.len() - usize::from(decides);
        // If accepted inputs keep to a level too, as in a one-at-a-time sweep, it is no group.
        let is_group = |&level: &usize| {
            let ([low, high], runs) = (levels[level], groups[level].len());
            let gap = low - levels[level - 1][1];
            let at_level = fresh
                .column(input)
                .iter()
                .filter(|&&u| u > low - 0.02 * gap && u < high + 0.02 * gap)
                .count();
            2 * at_level * unit.nrows() < runs * fresh.nrows() && runs + 2 <= unit.nrows()
        };
        let kept: Vec<usize> = inner.filter(is_group).collect();
        groups = kept.into_iter().map(|level| std::mem::take(&mut groups[level])).collect();
        groupings.push(RunGroups { groups, decides, sites: None });
    }
    if clusters.len() < unit.nrows() && clusters.len() > 2 {
        groupings.push(RunGroups { sites: Some(clusters.len()), groups: clusters, decides: true });
    }
    groupings.retain(|grouping| !grouping.groups.is_empty());
    let mut keyed: Vec<_> =
        groupings.into_iter().map(|own| (isolation(&own.groups, &even), own)).collect();
    keyed.sort_by(|a, b| b.0.total_cmp(&a.0));
    keyed.into_iter().map(|(_, grouping)| grouping).collect()
}

/// The mean distance from a group's first run to the nearest run outside it.
fn isolation(groups: &[Vec<usize>], unit: &DMatrix<f64>) -> f64 {
    let (mut squared, picked) = (vec![0.0; unit.nrows()], subsample(groups.len(), 32));
    let nearest = |&group: &usize| {
        squared_distances_to(unit, 0, unit, groups[group][0], &mut squared);
        groups[group].iter().for_each(|&run| squared[run] = f64::INFINITY);
        squared.iter().copied().fold(f64::INFINITY, f64::min).sqrt()
    };
    picked.iter().map(nearest).sum::<f64>() / picked.len() as f64
}

/// The runs in clusters that are far closer together than `fresh` inputs come to any run. Unless many
/// runs are in such clusters, each is one of its own.
fn clusters(unit: &DMatrix<f64>, fresh: &DMatrix<f64>) -> Vec<Vec<usize>> {
    let (runs, mut squared) = (unit.nrows(), vec![0.0; unit.nrows()]);
    let nearest = |row: usize| {
        squared_distances_to(unit, 0, fresh, row, &mut squared);
        squared.iter().copied().fold(f64::INFINITY, f64::min)
    };
    let mut gaps: Vec<f64> = (0..fresh.nrows()).map(nearest).collect();
    let close = CLOSE * CLOSE * *gaps.select_nth_unstable_by(fresh.nrows() / 2, f64::total_cmp).1;
    let mut clusters: Vec<Vec<usize>> = Vec::new();
    for run in 0..runs {
        squared_distances_to(unit, 0, unit, run, &mut squared[..run]);
        match clusters.iter_mut().find(|cluster| squared[cluster[0]] < close) {
            Some(cluster) => cluster.push(run),
            None => clusters.push(vec![run]),
        }
    }
    let clustered: usize = clusters.iter().map(Vec::len).filter(|&size| size > 1).sum();
    if clustered as f64 >= LEAST_CLUSTERED * runs as f64 {
        clusters
    } else {
        (0..runs).map(|run| vec![run]).collect()
    }
}
