//! Hyperparameters by L-BFGS-B.

use std::cell::RefCell;

use basin::{BoxBounds, ConstraintSet, Executor, FirstOrderState, Lbfgsb};
use nalgebra::DMatrix;

use super::{Kernel, Objective};
use crate::data::{Warp, levels};

/// Bounds on one kind of parameter, and the width of a Gaussian prior that matters when runs are few.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    bounds: [f64; 2],
    prior_std: f64,
    /// The optimiser's unit step, so that the cost curves about equally in every variable.
    step: f64,
}

pub(super) fn parameters(kernel: &mut Kernel) -> impl Iterator<Item = (&mut f64, Limits)> {
    let limits = |bounds, prior_std, step| Limits { bounds, prior_std, step };
    let weights = kernel.detail.len().min(1);
    let (weight, stretches) = kernel.detail.split_at_mut(weights);
    let kinds: [(&mut [f64], Limits); 10] = [
        (&mut kernel.noise, limits([-30.0, 3.0], f64::INFINITY, 4.0)),
        (&mut kernel.scales, limits([-9.0, 6.0], f64::INFINITY, 1.0)),
        (&mut kernel.warps, limits(Warp::BOUNDS, 2.0, 2.0)),
        (&mut kernel.tilts, limits([-8.0, 8.0], 1.0, 2.0)),
        (&mut kernel.loads, limits([-5.0, 5.0], 4.0, 2.0)),
        (&mut kernel.pivots, limits([-3.0, 3.0], 1.0, 0.5)),
        (&mut kernel.directions, limits([-100.0, 100.0], 5.0, 1.0)),
        (&mut kernel.bends, limits([-4.0, 4.0], 0.5, 0.3)),
        (weight, limits([-28.0, 3.0], f64::INFINITY, 3.0)),
        (stretches, limits([-8.0, 8.0], 3.0, 1.5)),
    ];
    kinds
        .into_iter()
        .flat_map(|(values, limits)| values.iter_mut().map(move |value| (value, limits)))
}

/// Fewer runs cannot show noise or fine detail, so a process passes smoothly through them.
pub const FEW_RUNS: usize = 10;

/// One line search may take several evaluations that gain nothing.
const PATIENCE: usize = 7;
/// While [`PATIENCE`] evaluations gain this much, a search may run to three times its length.
const RAPID_GAIN: f64 = 0.02;

/// How hard to look.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub evaluations: usize,
    /// Stop when [`PATIENCE`] evaluations gain less. The cost is about ln(error).
    pub tolerance: f64,
    pub objective: Objective,
}

impl Effort {
    pub const QUICK: Self =
        Self { evaluations: 50, tolerance: 2e-3, objective: Objective::Likelihood };
    pub const FULL: Self = Self { evaluations: 150, tolerance: 4e-4, ..Self::QUICK };

    /// Whether to stop, given the lowest cost after each evaluation so far.
    fn is_spent(&self, lowest: &[f64]) -> bool {
        let Some([before, .., now]) = lowest.last_chunk::<{ PATIENCE + 1 }>() else { return false };
        let most = self.evaluations * if before - now > RAPID_GAIN { 3 } else { 1 };
        before - now < self.tolerance || lowest.len() >= most
    }
}

struct Problem<'a> {
    start: &'a Kernel,
    unit: &'a DMatrix<f64>,
    targets: &'a DMatrix<f64>,
    effort: Effort,
    bounds: [Vec<f64>; 2],
    /// The centre of each parameter's prior.
    centres: Vec<f64>,
    /// The lowest cost after each evaluation, and the kernel that has it.
    record: &'a RefCell<(Vec<f64>, Kernel)>,
}

/// Ends the search.
struct Enough;

impl basin::Constraints for Problem<'_> {
    type Set = ConstraintSet<BoxBounds<Vec<f64>>>;

    fn constraints(&self) -> <Self::Set as basin::ConstraintDescription>::Borrowed<'_> {
        ConstraintSet::new()
            .with_bounds(BoxBounds::new(Some(&self.bounds[0]), Some(&self.bounds[1])))
    }
}

impl basin::CostFunction for Problem<'_> {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = Enough;

    fn cost(&self, variables: &Vec<f64>) -> Result<f64, Enough> {
        Ok(basin::Gradient::cost_and_gradient(self, variables)?.0)
    }
}

impl basin::Gradient for Problem<'_> {
    type Gradient = Vec<f64>;

    fn gradient(&self, variables: &Vec<f64>) -> Result<Vec<f64>, Enough> {
        Ok(self.cost_and_gradient(variables)?.1)
    }

    fn cost_and_gradient(&self, variables: &Vec<f64>) -> Result<(f64, Vec<f64>), Enough> {
        let (lowest, best) = &mut *self.record.borrow_mut();
        if self.effort.is_spent(lowest) {
            return Err(Enough);
        }
        let mut kernel = self.start.clone();
        parameters(&mut kernel)
            .zip(variables)
            .for_each(|((value, kind), x)| *value = x * kind.step);
        let (mut cost, mut by) = self.effort.objective.cost(&kernel, self.unit, self.targets);
        let runs = self.unit.nrows() as f64;
        let with_prior = |((slope, kind), (x, centre)): ((&mut f64, Limits), (&f64, &f64))| {
            let deviation = (x * kind.step - centre) / kind.prior_std;
            cost += deviation * deviation / (2.0 * runs);
            (*slope + deviation / (kind.prior_std * runs)) * kind.step
        };
        let gradient: Vec<f64> =
            parameters(&mut by).zip(variables.iter().zip(&self.centres)).map(with_prior).collect();
        if !(cost + gradient.iter().sum::<f64>()).is_finite() {
            return Err(Enough);
        }
        let before = lowest.last().copied().unwrap_or(f64::INFINITY);
        if cost < before {
            *best = kernel;
        }
        lowest.push(cost.min(before));
        Ok((cost, gradient))
    }
}

/// An input with a few levels cannot show what happens between them, and the likelihood would
/// gladly leave them unrelated. So its length scale spans the widest gap, and its warp stays near
/// the one that spaces them evenly. However many the levels, detail along it is no finer than the
/// main part. `bounds` starts with those of the scales, then of the warps,
/// and ends with those of any detail's stretches.
fn limit_to_levels(bounds: &mut [[f64; 2]], kernel: &Kernel, unit: &DMatrix<f64>) {
    for input in 0..kernel.inputs() {
        let Some(levels) = levels::levels(unit, input) else { continue };
        if !kernel.detail.is_empty() {
            bounds[bounds.len() - kernel.coordinates() + input][1] = 0.0;
        }
        if !(2..=12).contains(&levels.len()) {
            continue;
        }
        let mut theta = 0.0;
        if !kernel.warps.is_empty() {
            theta = levels::even_warp(&levels);
            let slack = (levels.len() - 2) as f64 + 0.01;
            bounds[kernel.inputs() + input] = [theta - slack, theta + slack]
                .map(|end| end.clamp(Warp::BOUNDS[0] - 0.01, Warp::BOUNDS[1] + 0.01));
        }
        let warp = Warp::new(theta);
        let widest = levels
            .windows(2)
            .map(|pair| warp.apply(pair[1]) - warp.apply(pair[0]))
            .fold(0.0, f64::max);
        bounds[input][1] = bounds[input][1].min(-widest.ln());
    }
}

/// The most likely kernel near `start` for `targets` (runs × modes) at the `unit` inputs.
pub fn optimise(
    start: &Kernel,
    unit: &DMatrix<f64>,
    targets: &DMatrix<f64>,
    effort: Effort,
) -> Kernel {
    let (mut variables, mut bounds) = (Vec::new(), [Vec::new(), Vec::new()]);
    let mut resolved: Vec<[f64; 2]> =
        parameters(&mut start.clone()).map(|(_, kind)| kind.bounds).collect();
    limit_to_levels(&mut resolved[1..], start, unit);
    if unit.nrows() < FEW_RUNS {
        let spacing = (unit.nrows() as f64).ln() / start.inputs() as f64;
        resolved[0][1] = 1e-6_f64.ln();
        resolved[1..=start.inputs()].iter_mut().for_each(|scale| scale[1] = scale[1].min(spacing));
    }
    for ((value, kind), [low, high]) in parameters(&mut start.clone()).zip(resolved) {
        variables.push(value.clamp(low, high) / kind.step);
        bounds[0].push(low / kind.step);
        bounds[1].push(high / kind.step);
    }
    let mut centres = vec![0.0; variables.len()];
    for input in 0..start.warps.len() {
        centres[1 + start.inputs() + input] = levels::suggested_warp(unit, input);
    }
    let record = RefCell::new((Vec::new(), start.clone()));
    let problem = Problem { start, unit, targets, effort, bounds, centres, record: &record };
    // However the search ends, the record has its best point.
    let solver = Lbfgsb::new().with_m_capacity(20);
    let _ = Executor::new(problem, solver, FirstOrderState::new(variables)).run();
    record.into_inner().1
}
