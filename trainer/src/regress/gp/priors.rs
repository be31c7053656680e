//! What is assumed of a kernel before its runs are seen: the bounds and priors of its parameters.

use nalgebra::DMatrix;

use super::Kernel;
use crate::data::{
    Warp,
    spacing::{even_warp, levels, suggested_warp},
};

/// Fewer runs cannot show noise or fine detail, so a process passes smoothly through them.
pub const FEW_RUNS: usize = 10;
/// An input with at most this many levels cannot show what happens between them.
const FEW_LEVELS: usize = 12;

/// The bounds of one parameter, and a Gaussian prior that matters when runs are few.
#[derive(Clone, Copy)]
pub struct Prior {
    pub bounds: [f64; 2],
    pub mean: f64,
    pub std: f64,
    /// The optimiser's unit step, so that the cost curves about equally in every variable.
    pub step: f64,
}

const fn prior(bounds: [f64; 2], std: f64, step: f64) -> Prior {
    Prior { bounds, mean: 0.0, std, step }
}

const FLAT: f64 = f64::INFINITY;

/// A kernel's parameters, in the order of [`priors`].
pub fn parameters(kernel: &mut Kernel) -> impl Iterator<Item = &mut f64> {
    let Kernel { noise, scales, warps, tilts, loads, pivots, directions, bends, detail, .. } =
        kernel;
    [&mut noise[..], scales, warps, tilts, loads, pivots, directions, bends, detail]
        .into_iter()
        .flatten()
}

/// The prior of each of a kernel's parameters, for runs at the `unit` inputs.
pub fn priors(kernel: &Kernel, unit: &DMatrix<f64>) -> Vec<Prior> {
    let mut noise = prior([-30.0, 3.0], FLAT, 4.0);
    let mut scales = vec![prior([-9.0, 6.0], FLAT, 1.0); kernel.inputs()];
    let mut warps = vec![prior(Warp::BOUNDS, 2.0, 2.0); kernel.warps.len()];
    let tilts = vec![prior([-8.0, 8.0], 1.0, 2.0); kernel.tilts.len()];
    let loads = vec![prior([-5.0, 5.0], 4.0, 2.0); kernel.loads.len()];
    let pivots = vec![prior([-3.0, 3.0], 1.0, 0.5); kernel.pivots.len()];
    let directions = vec![prior([-100.0, 100.0], 5.0, 1.0); kernel.directions.len()];
    let bends = vec![prior([-4.0, 4.0], 0.5, 0.3); kernel.bends.len()];
    let detail_weight = vec![prior([-28.0, 3.0], FLAT, 3.0); kernel.detail.len().min(1)];
    let mut stretches = vec![prior([-8.0, 8.0], 3.0, 1.5); kernel.detail.len().saturating_sub(1)];

    for (input, scale) in scales.iter_mut().enumerate() {
        if let Some(warp) = warps.get_mut(input) {
            warp.mean = suggested_warp(unit, input);
        }
        let Some(levels) = levels(unit, input) else { continue };
        // Nothing between the levels could show detail that is finer than the main part.
        if let Some(stretch) = stretches.get_mut(input) {
            stretch.bounds[1] = 0.0;
        }
        if levels.len() <= FEW_LEVELS {
            limit_to_levels(&levels, scale, warps.get_mut(input));
        }
    }
    if unit.nrows() < FEW_RUNS {
        let spacing = (unit.nrows() as f64).ln() / kernel.inputs() as f64;
        noise.bounds[1] = 1e-6_f64.ln();
        scales.iter_mut().for_each(|scale| scale.bounds[1] = scale.bounds[1].min(spacing));
    }
    [vec![noise], scales, warps, tilts, loads, pivots, directions, bends, detail_weight, stretches]
        .concat()
}

/// The likelihood is often highest when a few levels are unrelated. So the length scale spans their widest
/// gap, and the warp stays near the one that spaces them evenly: within 1 for each inner level.
fn limit_to_levels(levels: &[[f64; 2]], scale: &mut Prior, warp: Option<&mut Prior>) {
    let levels: Vec<f64> = levels.iter().map(|[low, _]| *low).collect();
    let mut theta = 0.0;
    if let Some(warp) = warp {
        theta = even_warp(&levels);
        let slack = (levels.len() - 2) as f64 + 0.01;
        warp.bounds = [theta - slack, theta + slack]
            .map(|end| end.clamp(Warp::BOUNDS[0] - 0.01, Warp::BOUNDS[1] + 0.01));
    }
    let even = Warp::new(theta);
    let widest = levels.array_windows().map(|&[low, high]| even.apply(high) - even.apply(low));
    scale.bounds[1] = scale.bounds[1].min(-widest.fold(0.0, f64::max).ln());
}
