//! POD and Gaussian processes: the default recipe and the textbook one.

use std::collections::BTreeSet;

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;
use rayon::prelude::*;

use super::{
    Fitted, GpConfig, Grouping, HeldOut, Prepared, Rank, Region, Regression, Transform,
    expert::Expert,
    gp::{Effort, FEW_RUNS, Gp, Kernel},
    groups::{POLISH_RUNS, polished, refit, regroup, validated_rank},
    partition::Partition,
    pod::Pod,
    search::search,
};
use crate::TrainError;

/// The most points that the search looks at.
const SEARCH_POINTS: usize = 512;

/// The energy share that the textbook recipe keeps.
const CLASSIC_ENERGY: f64 = 0.9999;

/// nirom's recipe.
pub fn fit(prepared: &Prepared, config: &GpConfig) -> Result<Fitted, TrainError> {
    finish(prepared, choose(prepared, config), config)
}

/// Chooses transforms, kernels and regions on a sample of the runs and points.
pub fn choose(prepared: &Prepared, config: &GpConfig) -> Vec<Expert> {
    let (searched, sample) = (&prepared.searched, &prepared.survey.sample);
    let counted = sample.points.iter().filter(|point| point.counts());
    let parts: BTreeSet<u8> = counted.map(|point| point.part).collect();
    let most = config.most_regions(prepared.unit.nrows()).div_ceil(parts.len().max(1));
    let experts = |part: u8| {
        let own = sample.thin(SEARCH_POINTS, |point| point.counts() && point.part == part);
        let block = own.select_runs(&searched.runs);
        search(&block, searched, config, most, &prepared.progress)
    };
    parts.into_par_iter().flat_map_iter(experts).collect()
}

/// Fits the chosen experts to all runs and points.
pub fn finish(
    prepared: &Prepared,
    experts: Vec<Expert>,
    config: &GpConfig,
) -> Result<Fitted, TrainError> {
    let regions = experts.len();
    fit_regions(prepared, experts, config.rank, |expert, pod| {
        let mut coefficients = pod.coefficients();
        let mut shared = polished(prepared, &expert.kernel, &coefficients)?;
        if config.rank == Rank::Validated && prepared.unit.nrows() >= FEW_RUNS {
            pod.truncate(validated_rank(pod, &shared));
            (coefficients, shared) = (pod.coefficients(), shared.select(0..pod.energies.len()));
        }
        Ok(regroup(prepared, shared, &coefficients, config.grouping, regions)?)
    })
}

/// An independent RBF process for each mode, with no warp or transform, by maximum likelihood.
pub fn classic(prepared: &Prepared, config: &GpConfig) -> Result<Fitted, TrainError> {
    if config.transform.is_some() || config.regions.is_some() || config.grouping != Grouping::Auto {
        let cause = "the classic preset has no transform, regions or grouping to set";
        return Err(TrainError::Config(cause.into()));
    }
    let start = Kernel::plain(config.kernel.unwrap_or(Shape::Rbf), prepared.unit.ncols());
    let experts = vec![Expert::new(Transform::None, start.clone())];
    let rank =
        if config.rank == Rank::Validated { Rank::Energy(CLASSIC_ENERGY) } else { config.rank };
    let mut fitted = fit_regions(prepared, experts, rank, |_, pod| {
        let coefficients = pod.coefficients();
        let fit = |mode| {
            refit(
                prepared,
                &start,
                &coefficients.columns(mode, 1).into(),
                Effort::FULL,
                POLISH_RUNS,
            )
        };
        Ok((0..coefficients.ncols()).into_par_iter().map(fit).collect::<Result<_, _>>()?)
    })?;
    fitted.exact_variance = true;
    Ok(fitted)
}

/// A new run's error over a left-out one's, which has helped to choose the kernel and to fit it.
fn optimism(kernel: &Kernel, runs: usize) -> f64 {
    (1.0 + 1.5 * kernel.parameters() as f64 / runs as f64).min(1.5)
}

/// The latent values of the runs in the design's gaps, from the runs outside each.
fn across_gaps(
    prepared: &Prepared,
    gps: &[Gp],
    coefficients: &DMatrix<f64>,
) -> Result<Option<HeldOut>, TrainError> {
    let (mut runs, mut latents) = (Vec::new(), Vec::new());
    // A whole level is a harder test than any new run, so it needs no allowance.
    let is_grid = prepared.is_grid();
    for gap in &prepared.gaps {
        let (unit, known) =
            (prepared.unit.select_rows(&gap.kept), coefficients.select_rows(&gap.kept));
        let at = prepared.unit.select_rows(&gap.judged);
        let (mut predicted, mut first) = (coefficients.select_rows(&gap.judged), 0);
        for gp in gps {
            let targets = known.columns(first, gp.modes()).into();
            let refitted = Gp::solve(gp.kernel.clone(), &unit, &targets, &prepared.device)?;
            let factor = if is_grid { 1.0 } else { optimism(&gp.kernel, gap.kept.len()) };
            let mut own = predicted.columns_mut(first, gp.modes());
            own += (refitted.predict(&at) - &own) * factor;
            first += gp.modes();
        }
        latents.extend(predicted.transpose().iter());
        runs.extend(&gap.judged);
    }
    let latents = DMatrix::from_row_slice(runs.len(), coefficients.ncols(), &latents);
    Ok((!runs.is_empty()).then_some(HeldOut { runs, latents }))
}

fn fit_regions(
    prepared: &Prepared,
    experts: Vec<Expert>,
    rank: Rank,
    regress: impl Fn(&Expert, &mut Pod) -> Result<Vec<Gp>, TrainError> + Sync,
) -> Result<Fitted, TrainError> {
    let most = rank.most_modes();
    let Partition { membership, regions } = Partition::new(prepared, experts, most)?;
    let available = regions.iter().map(|(_, pod)| pod.energies.len()).max().unwrap_or(0);
    if matches!(rank, Rank::Count(count) if count > available) {
        prepared.progress.notice(format_args!(
            "{most} modes were asked for, but the runs hold only {available}; capped to that"
        ));
    }
    prepared.progress.step("Fitting Gaussian processes", regions.len());
    let runs = prepared.unit.nrows();
    let region = |(expert, mut pod): (Expert, Pod)| {
        let spectrum = pod.energies.iter().map(|energy| energy.sqrt()).collect();
        if let Rank::Energy(share) = rank {
            pod.truncate(pod.rank_for_energy(share));
        }
        let gps = regress(&expert, &mut pod)?;
        let honest = |gp: &Gp| &gp.residuals * optimism(&gp.kernel, runs);
        let residuals = gps.iter().flat_map(|gp| Vec::from(honest(gp).data));
        let latents =
            pod.coefficients() - DMatrix::from_iterator(runs, pod.energies.len(), residuals);
        // The kernel of the group that errs most describes the region's errors best.
        let worst = gps.iter().max_by(|a, b| a.residuals.norm().total_cmp(&b.residuals.norm()));
        prepared.progress.advance();
        Ok::<_, TrainError>(Region {
            transform: expert.transform,
            flattery: expert.flattery,
            across_gaps: across_gaps(prepared, &gps, &pod.coefficients())?,
            kernel: worst.map_or(expert.kernel, |gp| gp.kernel.clone()),
            regression: Regression::Gps(gps),
            projector: pod.projector(),
            held_out: HeldOut { runs: (0..runs).collect(), latents },
            spectrum,
        })
    };
    let regions = regions.into_par_iter().map(region).collect::<Result<_, _>>()?;
    Ok(Fitted {
        prepared: prepared.clone(),
        family: "pod-gp",
        membership,
        regions,
        exact_variance: false,
        split: None,
        ranking: Vec::new(),
    })
}
