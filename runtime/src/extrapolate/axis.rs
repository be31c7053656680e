//! How far apart two values of one input are.

use nirom_shared::{Stage, Warp};

use crate::{Model, exp::at_most, stages::stretched, support::within};

/// An input that is more ranges away than this counts as this far, so that squares stay finite.
const FARTHEST: f32 = 1e6;

/// One input near a value in its range, measured as the model warps it.
///
/// For an input that spans decades, a range beyond the high end is as many decades again, and at the
/// low end a small step is a long way.
pub struct Axis {
    origin: f32,
    range: [f32; 2],
    /// The warp is `ln(1 + bend · (x − origin))`, or with no bend the input itself.
    bend: f32,
    /// The warped range, over the warp's slope at the origin.
    length: f32,
}

impl Axis {
    /// Takes the first warp of the input in the field's program, if there is one.
    #[inline(never)]
    pub fn at(model: &Model, input: usize, origin: f32) -> Self {
        let range @ [low, high] = model.ranges().get(input).copied().unwrap_or_default();
        let warps = model.blob.payload.field.stages.iter().filter_map(|stage| match stage {
            Stage::Warp { warps, .. } => model.blob.arena.records::<Warp>(warps),
            _ => None,
        });
        let warped =
            warps.flatten().find(|warp| usize::from(warp.source) == 1 + input).map(|warp| {
                let bend = warp.constants[1] / (1.0 + stretched(warp, origin));
                let span = libm::log1pf(stretched(warp, high)) - libm::log1pf(stretched(warp, low));
                (bend, span / bend)
            });
        let plain = (0.0, at_most(high - low, f32::MAX));
        let (bend, length) = warped.filter(|(_, length)| length.is_normal()).unwrap_or(plain);
        Self { origin, range, bend, length }
    }

    /// How many ranges a value lies above the origin. If the input never varied, any other is one.
    ///
    /// Towards the logarithm's pole, which a fitted warp places only roughly, it takes the tangent.
    #[inline(never)]
    pub fn offset(&self, value: f32) -> f32 {
        let (step, mut offset) = (value - self.origin, 1.0);
        if self.bend * step > 0.0 {
            offset = libm::log1pf(self.bend * step) / (self.bend * self.length);
        } else if self.length > 0.0 {
            offset = step / self.length;
        }
        within(offset, [-FARTHEST, FARTHEST])
    }

    /// The value at an offset, within the range.
    pub fn value(&self, offset: f32) -> f32 {
        let mut step = offset * self.length;
        if self.bend != 0.0 {
            step = libm::expm1f(self.bend * step) / self.bend;
        }
        within(self.origin + step, self.range)
    }
}
