//! POD and Gaussian processes: the default recipe and the textbook one.

mod expert;
mod groups;
mod partition;
mod search;

use std::collections::BTreeSet;

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;
use rayon::prelude::*;

pub use self::{expert::Expert, search::LIKELIHOOD_MODES};
use self::{
    groups::{POLISH_RUNS, polished, refit, regroup, validated_rank},
    partition::partition,
    search::search,
};
use super::{GpConfig, Grouping, Rank, Training};
use crate::{
    TrainError,
    reduce::{Pod, Transform},
    regress::{
        HeldOut, Region, Regression, Surrogate,
        gp::{Effort, FEW_RUNS, Gp, Kernel},
    },
};

/// The most points that the search looks at.
const SEARCH_POINTS: usize = 512;

/// The energy share that the textbook recipe keeps.
const CLASSIC_ENERGY: f64 = 0.9999;

/// nirom's recipe.
pub fn fit(training: &Training, config: &GpConfig) -> Result<Surrogate, TrainError> {
    finish(training, choose(training, config)?, config)
}

/// Chooses transforms, kernels and regions on a sample of the runs and points.
pub fn choose(training: &Training, config: &GpConfig) -> Result<Vec<Expert>, TrainError> {
    let (searched, sample) = (&training.searched, &training.data.sample);
    let counted = sample.points.iter().filter(|point| point.counts());
    let parts: BTreeSet<u8> = counted.map(|point| point.part).collect();
    let most = config.most_regions(training.data.unit.nrows()).div_ceil(parts.len().max(1));
    let experts = |part: u8| {
        let own = sample.thin(SEARCH_POINTS, |point| point.counts() && point.part == part);
        let block = own.select_runs(&searched.runs);
        search(&block, searched, config, most, &training.context)
    };
    training.context.step("Choosing kernels and regions", 0)?;
    let experts = parts.into_par_iter().flat_map_iter(experts).collect();
    training.context.check().map(|()| experts)
}

/// Fits the chosen experts to all runs and points.
pub fn finish(
    training: &Training,
    experts: Vec<Expert>,
    config: &GpConfig,
) -> Result<Surrogate, TrainError> {
    let regions = experts.len();
    fit_regions(training, experts, config.rank, |expert, pod| {
        let mut coefficients = pod.coefficients();
        let mut shared = polished(training, &expert.kernel, &coefficients)?;
        if config.rank == Rank::Validated && training.data.unit.nrows() >= FEW_RUNS {
            pod.truncate(validated_rank(pod, &shared));
            (coefficients, shared) = (pod.coefficients(), shared.select(0..pod.energies.len()));
        }
        Ok(regroup(training, shared, &coefficients, config.grouping, regions)?)
    })
}

/// An independent RBF process for each mode, with no warp or transform, by maximum likelihood.
pub fn classic(training: &Training, config: &GpConfig) -> Result<Surrogate, TrainError> {
    if config.transform.is_some() || config.regions.is_some() || config.grouping != Grouping::Auto {
        let cause = "the classic preset has no transform, regions or grouping to set";
        return Err(TrainError::Config(cause.into()));
    }
    let start = Kernel::plain(config.kernel.unwrap_or(Shape::Rbf), training.data.unit.ncols());
    let experts = vec![Expert::new(Transform::None, start.clone())];
    let rank =
        if config.rank == Rank::Validated { Rank::Energy(CLASSIC_ENERGY) } else { config.rank };
    let mut fitted = fit_regions(training, experts, rank, |_, pod| {
        let coefficients = pod.coefficients();
        let fit = |mode| {
            refit(
                training,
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
    training: &Training,
    gps: &[Gp],
    coefficients: &DMatrix<f64>,
) -> Result<Option<HeldOut>, TrainError> {
    let (mut runs, mut latents) = (Vec::new(), Vec::new());
    // A whole level is a harder test than any new run, so it needs no allowance.
    let is_grid = training.is_grid();
    for gap in &training.gaps {
        let (unit, known) =
            (training.data.unit.select_rows(&gap.kept), coefficients.select_rows(&gap.kept));
        let at = training.data.unit.select_rows(&gap.judged);
        let (mut predicted, mut first) = (coefficients.select_rows(&gap.judged), 0);
        for gp in gps {
            let targets = known.columns(first, gp.modes()).into();
            let refitted = Gp::solve(gp.kernel.clone(), &unit, &targets, &training.context.device)?;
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
    training: &Training,
    experts: Vec<Expert>,
    rank: Rank,
    regress: impl Fn(&Expert, &mut Pod) -> Result<Vec<Gp>, TrainError> + Sync,
) -> Result<Surrogate, TrainError> {
    let most = rank.most_modes();
    let (membership, regions) = partition(training, experts, most)?;
    let available = regions.iter().map(|(_, pod)| pod.energies.len()).max().unwrap_or(0);
    if matches!(rank, Rank::Count(count) if count > available) {
        training.context.notice(format_args!(
            "{most} modes were asked for, but the runs hold only {available}; capped to that"
        ));
    }
    training.context.step("Fitting Gaussian processes", regions.len())?;
    let runs = training.data.unit.nrows();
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
        training.context.advance()?;
        Ok::<_, TrainError>(Region {
            transform: expert.transform,
            selection_bias: expert.selection_bias,
            across_gaps: across_gaps(training, &gps, &pod.coefficients())?,
            kernel: worst.map_or(expert.kernel, |gp| gp.kernel.clone()),
            regression: Regression::Gps(gps),
            projector: pod.projector(),
            held_out: HeldOut { runs: (0..runs).collect(), latents },
            spectrum,
        })
    };
    let regions = regions.into_par_iter().map(region).collect::<Result<_, _>>()?;
    Ok(Surrogate {
        data: training.data.clone(),
        family: "pod-gp",
        membership,
        regions,
        exact_variance: false,
        gaps: training.gaps.clone(),
    })
}
