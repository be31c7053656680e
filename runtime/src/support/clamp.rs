//! Moving inputs to a nearby place in the support.

use super::{Features, MAX_FEATURES, Support, input_of, pairs};
use crate::{
    cpu::sqrt,
    exp::{at_least, at_most},
    lanes::keep_rolled,
    stages::stretched,
};

const NEWTON_STEPS: usize = 64;
const BISECTIONS: usize = 16;
/// The √leverage that a step aims at. Steps that aim at 1 approach the support and never enter it.
const AIM: f32 = 0.98;

/// `clamp`, with NaN giving the low end.
pub(crate) fn within(value: f32, [low, high]: [f32; 2]) -> f32 {
    at_most(at_least(value, low), high)
}

/// Moves each finite input into its range, and says whether all are finite.
#[inline(never)]
pub(crate) fn clamp_to_ranges(ranges: &[[f32; 2]], inputs: &mut [f32]) -> bool {
    let mut finite = true;
    for (value, &range) in inputs.iter_mut().zip(ranges) {
        keep_rolled();
        if value.is_finite() {
            *value = within(*value, range);
        } else {
            finite = false;
        }
    }
    finite
}

impl Support<'_> {
    /// Moves finite inputs to a nearby place within both the `ranges` and the support.
    ///
    /// Inputs that are there already do not change.
    pub fn clamp(&self, ranges: &[[f32; 2]], inputs: &mut [f32]) {
        if clamp_to_ranges(ranges, inputs) {
            self.enter(ranges, inputs);
        }
    }

    /// Takes Newton steps on √leverage in `v`, and bisects if they do not reach the support.
    #[inline(never)]
    fn enter(&self, ranges: &[[f32; 2]], inputs: &mut [f32]) -> Option<()> {
        let (mut features, mut step) = ([0.0; MAX_FEATURES], [0.0; Self::MAX_INPUTS]);
        let step = step.get_mut(..self.warps.len())?;
        for _ in 0..NEWTON_STEPS {
            let mut slopes = [0.0; MAX_FEATURES];
            let leverage = self.evaluate(inputs, &mut features, &mut slopes)?;
            if leverage <= 1.0 {
                return Some(());
            }
            let gradient = self.gradient(&features, &mut slopes)?;
            self.newton_step(leverage, gradient, step, ranges, inputs)?;
        }
        self.bisect(&mut features, step, ranges, inputs)
    }

    /// Half the leverage's gradient in `v`, from half its gradient in `φ`.
    fn gradient<'g>(&self, features: &Features, slopes: &'g mut Features) -> Option<&'g mut [f32]> {
        let (count, v) = (self.warps.len(), features.get(1..)?);
        let slopes = slopes.get_mut(1..Self::features(count, self.quadratic))?;
        let (gradient, products) = slopes.split_at_mut_checked(count)?;
        for (&slope, (i, j)) in products.iter().zip(pairs(count)) {
            *gradient.get_mut(i)? += slope * v.get(j)?;
            *gradient.get_mut(j)? += slope * v.get(i)?;
        }
        Some(gradient)
    }

    /// Takes the shortest step in `v` that brings the tangent of √leverage down to [`AIM`].
    ///
    /// It neither leaves the ranges nor undoes the `step` before it, which it replaces. Without the
    /// second rule, steps cross a thin support to and fro and never move along it.
    fn newton_step(
        &self,
        leverage: f32,
        gradient: &mut [f32],
        step: &mut [f32],
        ranges: &[[f32; 2]],
        inputs: &mut [f32],
    ) -> Option<()> {
        for (slope, warp) in gradient.iter_mut().zip(self.warps) {
            let [_, stretch, _, gain, _] = warp.constants;
            let lowers_input = (*slope > 0.0) == (stretch * gain > 0.0);
            let end = ranges.get(input_of(warp))?[usize::from(!lowers_input)];
            if *inputs.get(input_of(warp))? == end {
                *slope = 0.0;
            }
        }
        let undone = at_least(dot(gradient, step) / dot(step, step), 0.0);
        for (direction, slope) in step.iter_mut().zip(&*gradient) {
            keep_rolled();
            *direction = undone * *direction - slope;
        }
        let length = (leverage - AIM * sqrt(leverage)) / dot(step, step);
        for (direction, warp) in step.iter().zip(self.warps) {
            let [_, stretch, _, gain, _] = warp.constants;
            let value = inputs.get_mut(input_of(warp))?;
            // The logarithm's argument grows by eˢ − 1. That is about s, and stays above −1.
            let s = length * direction / gain;
            let growth = s / (1.0 - at_most(s, 0.0));
            let moved = *value + growth * (1.0 + stretched(warp, *value)) / stretch;
            if moved.is_finite() {
                *value = within(moved, *ranges.get(input_of(warp))?);
            }
        }
        Some(())
    }

    /// Moves the inputs towards the centre, as far as it takes. `start` is a work area.
    fn bisect(
        &self,
        features: &mut Features,
        start: &mut [f32],
        ranges: &[[f32; 2]],
        inputs: &mut [f32],
    ) -> Option<()> {
        for (start, input) in start.iter_mut().zip(self.inputs()) {
            keep_rolled();
            *start = *inputs.get(input)?;
        }
        // The inputs are `share` of the way from the centre to the start. `accepted` is such a share.
        let (mut accepted, mut stride) = (0.0, 1.0);
        for bisection in 0..=BISECTIONS {
            let share = if bisection < BISECTIONS { accepted + stride } else { accepted };
            for (start, input) in start.iter().zip(self.inputs()) {
                keep_rolled();
                let value = (1.0 - share) * self.centre.get(input)? + share * start;
                *inputs.get_mut(input)? = within(value, *ranges.get(input)?);
            }
            if self.evaluate(inputs, features, &mut [])? <= 1.0 {
                accepted = share;
            }
            if accepted == 1.0 {
                break;
            }
            stride *= 0.5;
        }
        Some(())
    }
}

#[inline(never)]
fn dot(first: &[f32], second: &[f32]) -> f32 {
    first.iter().zip(second).inspect(|_| keep_rolled()).fold(0.0, |sum, (a, b)| sum + a * b)
}
