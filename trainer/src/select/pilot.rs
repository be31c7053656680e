//! A quick Gaussian process for a family that has none of its own.

use nirom_linalg::kernel::Shape;

use super::{
    GpConfig, Training,
    pod_gp::{Expert, Subset, search},
};
use crate::{
    TrainError,
    data::Point,
    reduce::{Pod, Transform},
    regress::gp::{Effort, Kernel, optimise},
    subsample::subsample,
    work_limits::{LIKELIHOOD_MODES, PILOT_RUNS, SEARCH_POINTS, SEARCH_RUNS},
};

/// It chooses the field transform, and its kernel says how the family's error grows away from the runs.
pub struct Pilot {
    pub transform: Transform,
    start: Kernel,
}

impl Pilot {
    /// With this `transform`, if one is given.
    pub fn new(
        Training { data, context, .. }: &Training,
        transform: Option<Transform>,
    ) -> Result<Self, TrainError> {
        let subset = Subset::of(data, PILOT_RUNS);
        let block = data.sample.thin(SEARCH_POINTS, Point::counts).select_runs(&subset.runs);
        let quick = GpConfig { kernel: Some(Shape::Matern52), transform, ..GpConfig::default() };
        let Expert { transform, kernel, .. } =
            search(&block, &subset, &quick, 1, &context.quiet())?.remove(0);
        let suits_all = data.varying().all(|point| transform.suits(point));
        Ok(Self { transform: if suits_all { transform } else { Transform::None }, start: kernel })
    }

    /// The kernel for a region with these modes.
    pub fn kernel(&self, Training { data, context, .. }: &Training, pod: &Pod) -> Kernel {
        let runs = subsample(data.runs(), SEARCH_RUNS);
        let leading = pod
            .coefficients()
            .columns(0, pod.energies.len().min(LIKELIHOOD_MODES))
            .select_rows(&runs);
        optimise(
            &self.start,
            &data.unit.select_rows(&runs),
            &leading,
            Effort::QUICK,
            &context.cancel,
        )
    }
}
