//! Hyperparameters by L-BFGS-B.

use std::cell::RefCell;

use basin::{BoxBounds, ConstraintSet, Executor, FirstOrderState, Lbfgsb};
use nalgebra::DMatrix;

use super::{
    Kernel, Objective,
    priors::{Prior, parameters, priors},
};
use crate::Cancel;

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
    priors: Vec<Prior>,
    cancel: &'a Cancel,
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
        if self.effort.is_spent(lowest) || self.cancel.is_cancelled() {
            return Err(Enough);
        }
        let mut kernel = self.start.clone();
        let values = variables.iter().zip(&self.priors).map(|(x, prior)| x * prior.step);
        parameters(&mut kernel)
            .zip(values.clone())
            .for_each(|(parameter, value)| *parameter = value);
        let (mut cost, mut by) = self.effort.objective.cost(&kernel, self.unit, self.targets);
        let runs = self.unit.nrows() as f64;
        let with_prior = |((slope, value), prior): ((&mut f64, f64), &Prior)| {
            let deviation = (value - prior.mean) / prior.std;
            cost += deviation * deviation / (2.0 * runs);
            (*slope + deviation / (prior.std * runs)) * prior.step
        };
        let gradient: Vec<f64> =
            parameters(&mut by).zip(values).zip(&self.priors).map(with_prior).collect();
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

/// The most likely kernel near `start` for `targets` (runs × modes) at the `unit` inputs.
/// Once cancelled, it gives the best so far.
pub fn optimise(
    start: &Kernel,
    unit: &DMatrix<f64>,
    targets: &DMatrix<f64>,
    effort: Effort,
    cancel: &Cancel,
) -> Kernel {
    let priors = priors(start, unit);
    let bounds =
        [0, 1].map(|end| priors.iter().map(|prior| prior.bounds[end] / prior.step).collect());
    let variable = |(value, Prior { bounds: [low, high], step, .. }): (&mut f64, &Prior)| {
        value.clamp(*low, *high) / step
    };
    let variables: Vec<f64> = parameters(&mut start.clone()).zip(&priors).map(variable).collect();
    let record = RefCell::new((Vec::new(), start.clone()));
    let problem = Problem { start, unit, targets, effort, bounds, priors, cancel, record: &record };
    // However the search ends, the record has its best point.
    let solver = Lbfgsb::new().with_m_capacity(20);
    let _ = Executor::new(problem, solver, FirstOrderState::new(variables)).run();
    record.into_inner().1
}
