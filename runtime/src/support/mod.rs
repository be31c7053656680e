//! Where within its ranges a model's training runs are.

mod clamp;

use nirom_shared::Warp;

pub(crate) use self::clamp::{clamp_to_ranges, within};
use crate::{lanes::keep_rolled, stages::warped};

/// The length of the longest `φ`, which is a quadratic one.
const MAX_FEATURES: usize = Support::features(Support::MAX_QUADRATIC_INPUTS, true);
const _: () = assert!(Support::features(Support::MAX_INPUTS, false) <= MAX_FEATURES);

type Features = [f32; MAX_FEATURES];

/// The inputs whose leverage `‖R φ(v)‖²` is at most 1, where each `vⱼ` is one input, warped.
///
/// `φ` is 1, then each `vⱼ`, then if the support is quadratic each `vᵢ vⱼ` with i ≤ j:
/// `v₀v₀, v₀v₁, …, v₁v₁, …`.
#[derive(Clone, Copy, Debug)]
pub struct Support<'b> {
    warps: &'b [Warp],
    quadratic: bool,
    weights: &'b [f32],
    centre: &'b [f32],
}

impl<'b> Support<'b> {
    /// The most inputs that a support can restrict.
    pub const MAX_INPUTS: usize = 128;
    /// The same for a quadratic one.
    pub const MAX_QUADRATIC_INPUTS: usize = 16;

    /// The length of `φ` for so many warps.
    pub const fn features(warps: usize, quadratic: bool) -> usize {
        1 + warps + if quadratic { warps * (warps + 1) / 2 } else { 0 }
    }

    /// A view of a support's parts, which [`Self::is_valid`] can check.
    ///
    /// - `warps` give `v`. Each has degree 1, and its source is 1 + an input's position.
    /// - `weights` are the rows of the upper trapezoidal `R`. Row r starts at column r.
    /// - `centre` has a value for every input of the model, and is in the support and the ranges.
    pub fn new(warps: &'b [Warp], quadratic: bool, weights: &'b [f32], centre: &'b [f32]) -> Self {
        Self { warps, quadratic, weights, centre }
    }

    /// The warps that give `v`.
    pub fn warps(&self) -> &'b [Warp] {
        self.warps
    }

    /// Whether `φ` has the products.
    pub fn is_quadratic(&self) -> bool {
        self.quadratic
    }

    /// The rows of `R`, one after another.
    pub fn weights(&self) -> &'b [f32] {
        self.weights
    }

    /// One set of inputs that the model accepts.
    pub fn centre(&self) -> &'b [f32] {
        self.centre
    }

    /// The positions of the inputs that the support restricts.
    pub fn inputs(&self) -> impl Iterator<Item = usize> + use<'b> {
        self.warps.iter().map(input_of)
    }

    /// Whether the parts fit each other, and the centre is in the support.
    ///
    /// A weight that is not finite leaves no input in it.
    pub fn is_valid(&self) -> bool {
        let most = if self.quadratic { Self::MAX_QUADRATIC_INPUTS } else { Self::MAX_INPUTS };
        self.warps.len() <= most
            && self.warps.iter().all(|warp| warp.degree == 1 && crate::validate::is_sound(warp))
            && self.contains(self.centre)
    }

    /// Whether the leverage of a model's inputs is at most 1.
    pub fn contains(&self, inputs: &[f32]) -> bool {
        self.leverage(inputs) <= 1.0
    }

    /// `‖R φ(v)‖²` at a model's inputs. It is infinite if the lengths do not fit each other.
    #[inline(never)]
    pub fn leverage(&self, inputs: &[f32]) -> f32 {
        self.evaluate(inputs, &mut [0.0; MAX_FEATURES], &mut []).unwrap_or(f32::INFINITY)
    }

    /// Writes `φ`, adds `Rᵀ R φ` to `slopes` as far as they reach, and returns the leverage.
    #[inline(never)]
    fn evaluate(&self, inputs: &[f32], features: &mut Features, slopes: &mut [f32]) -> Option<f32> {
        let features = features.get_mut(..Self::features(self.warps.len(), self.quadratic))?;
        let ([one, v @ ..], products) = features.split_at_mut_checked(1 + self.warps.len())? else {
            return None;
        };
        *one = 1.0;
        for (v, warp) in v.iter_mut().zip(self.warps) {
            *v = warped(warp, *inputs.get(input_of(warp))?);
        }
        for (product, (i, j)) in products.iter_mut().zip(pairs(v.len())) {
            *product = v.get(i)? * v.get(j)?;
        }

        let (mut weights, mut leverage, mut first) = (self.weights, 0.0, 0);
        while !weights.is_empty() {
            let features = features.get(first..).filter(|features| !features.is_empty())?;
            let row = weights.split_off(..features.len())?;
            let mut sum = 0.0;
            for (weight, feature) in row.iter().zip(features) {
                keep_rolled();
                sum += weight * feature;
            }
            for (slope, weight) in slopes.get_mut(first..).unwrap_or_default().iter_mut().zip(row) {
                keep_rolled();
                *slope += sum * weight;
            }
            (leverage, first) = (leverage + sum * sum, first + 1);
        }
        Some(leverage)
    }
}

/// Register 0 holds 1, and the inputs follow it.
fn input_of(warp: &Warp) -> usize {
    usize::from(warp.source).wrapping_sub(1)
}

/// The factors `(i, j)` of each product in `φ`, without end.
fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    core::iter::successors(Some((0, 0)), move |&(i, j)| {
        keep_rolled();
        Some(if j + 1 < count { (i, j + 1) } else { (i + 1, i + 1) })
    })
}
