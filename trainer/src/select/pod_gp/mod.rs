//! POD and Gaussian processes: the default recipe and the textbook one.
//!
//! [`search`] finds a few experts on a sample. [`partition`] gives every point to one of them, which
//! makes the regions. [`modes`] solves each region on all runs, and [`cross_fit`] predicts them held out.

mod cross_fit;
mod modes;
mod partition;
mod scorer;
mod search;

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;
use rayon::prelude::*;

use self::partition::Partition;
pub use self::search::{Expert, Subset, search};
use super::{Candidate, Fitted, GpConfig, Grouping, Rank, Recipe, Training};
use crate::{
    TrainError,
    matrices::beside,
    reduce::{Pod, Transform},
    regress::{
        Region, Regression, Surrogate,
        gp::{Effort, FEW_RUNS, Gp, Kernel},
    },
    work_limits::{POLISH_RUNS, SEARCH_RUNS},
};

/// The energy share that the textbook recipe keeps.
const CLASSIC_ENERGY: f64 = 0.9999;

pub struct PodGp<'a> {
    pub config: &'a GpConfig,
    pub classic: bool,
}

/// The final model is its own candidate, as it has held-out predictions for every run.
struct Solved<'a> {
    training: &'a Training,
    surrogate: Surrogate,
}

impl Recipe for PodGp<'_> {
    fn name(&self) -> &'static str {
        "pod-gp"
    }

    fn candidate<'a>(
        &'a self,
        training: &'a Training,
        _: f64,
    ) -> Result<Box<dyn Candidate + 'a>, TrainError> {
        let surrogate =
            if self.classic { self.textbook(training) } else { self.searched(training) }?;
        Ok(Box::new(Solved { training, surrogate }))
    }
}

impl Candidate for Solved<'_> {
    fn held_out(&self) -> Result<DMatrix<f64>, TrainError> {
        let Self { training: Training { comparison, context, .. }, surrogate } = self;
        let (rows, points) = (comparison.rows.len(), &comparison.block.points);
        let mut values = DMatrix::zeros(rows, points.len());
        for (decoder, region) in
            surrogate.decoders(&comparison.block, context)?.iter().zip(&surrogate.regions)
        {
            let decoded = surrogate.decode(decoder, &region.held_out.latents.rows(0, rows).into());
            for (point, own) in decoder.points.iter().zip(decoded.column_iter()) {
                values.set_column(points.partition_point(|other| other.index < point.index), &own);
            }
        }
        Ok(values)
    }

    fn finish(self: Box<Self>) -> Result<Fitted, TrainError> {
        Ok(Fitted { surrogate: self.surrogate, split: None })
    }
}

impl PodGp<'_> {
    /// nirom's recipe.
    fn searched(&self, training: &Training) -> Result<Surrogate, TrainError> {
        let (Self { config, .. }, data) = (self, &training.data);
        let partition = Partition::searched(training, &Subset::of(data, SEARCH_RUNS), config)?;
        let regions = partition.regions.len();
        self.solve(training, partition, config.rank, |expert, pod| {
            let mut shared = modes::polished(training, &expert.kernel, &pod.coefficients())?;
            if config.rank == Rank::Validated && data.runs() >= FEW_RUNS {
                pod.truncate(modes::validated_rank(pod, &shared, &training.splits));
                shared = shared.select(0..pod.energies.len());
            }
            modes::regroup(training, shared, &pod.coefficients(), config.grouping, regions)
        })
    }

    /// An independent RBF process for each mode, with no warp or transform, by maximum likelihood.
    fn textbook(&self, training: &Training) -> Result<Surrogate, TrainError> {
        let config = self.config;
        if config.transform.is_some()
            || config.regions.is_some()
            || config.grouping != Grouping::Auto
        {
            let cause = "the classic preset has no transform, regions or grouping to set";
            return Err(TrainError::Config(cause.into()));
        }
        let start = Kernel::plain(config.kernel.unwrap_or(Shape::Rbf), training.data.unit.ncols());
        let rank =
            if config.rank == Rank::Validated { Rank::Energy(CLASSIC_ENERGY) } else { config.rank };
        let partition =
            Partition::whole(training, Expert::new(Transform::None, start.clone()), rank)?;
        let surrogate = self.solve(training, partition, rank, |_, pod| {
            let coefficients = pod.coefficients();
            let fit = |mode| {
                modes::refit(
                    training,
                    &start,
                    &coefficients.columns(mode, 1).into(),
                    Effort::FULL,
                    POLISH_RUNS,
                )
            };
            (0..coefficients.ncols()).into_par_iter().map(fit).collect()
        })?;
        Ok(Surrogate { exact_variance: true, ..surrogate })
    }

    /// Fits each region's processes with `regress`, which may truncate its modes.
    fn solve(
        &self,
        training: &Training,
        Partition { data, membership, regions }: Partition,
        rank: Rank,
        regress: impl Fn(&Expert, &mut Pod) -> Result<Vec<Gp>, TrainError> + Sync,
    ) -> Result<Surrogate, TrainError> {
        let context = &training.context;
        let available = regions.iter().map(|(_, pod)| pod.energies.len()).max().unwrap_or(0);
        if let Rank::Count(count) = rank
            && count > available
        {
            context.notice(format_args!(
                "{count} modes were asked for, but the runs hold only {available}; capped to that"
            ));
        }
        context.step("Fitting Gaussian processes", regions.len())?;
        let region = |(expert, mut pod): (Expert, Pod)| {
            let spectrum = pod.singular_values();
            if let Rank::Energy(share) = rank {
                pod.truncate(pod.rank_for_energy(share));
            }
            let gps = regress(&expert, &mut pod)?;
            let coefficients = pod.coefficients();
            let (held_out, kernel) =
                cross_fit::held_out(training, &gps, &coefficients, expert.objective)?;
            let left_out = Some(
                &coefficients - beside(&Vec::from_iter(gps.iter().map(|gp| gp.residuals.clone()))),
            );
            let (transform, regression) = (expert.transform, Regression::Gps(gps));
            context.advance()?;
            Ok(Region {
                transform,
                regression,
                projector: pod.projector(),
                coefficients,
                held_out,
                left_out,
                kernel,
                spectrum,
            })
        };
        let regions = regions.into_par_iter().map(region).collect::<Result<_, TrainError>>()?;
        Ok(Surrogate::new(data, self.name(), membership, regions))
    }
}
