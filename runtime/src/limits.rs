//! Keeping a field's values within their limits.

use core::hint::cold_path;

use crate::{Model, lanes::keep_rolled, points::Points};

/// An integer that is ordered as the float of these bits is. The map is its own inverse.
///
/// Integers compare in fewer instructions than floats, above all on a core with no FPU.
#[inline(always)]
pub(crate) fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

/// Keeps the `values` of some `points` of the field within the model's limits.
#[inline(never)]
pub(crate) fn limit(model: &Model, points: Points, values: &mut [f32]) {
    for limit in model.limits() {
        let [low, high] = [limit.low, limit.high].map(|end| ordered(end.to_bits() as i32));
        points.visit(limit.first as usize..limit.end as usize, values, |values| {
            keep_between(low, high, values);
        });
    }
}

/// `low` and `high` are [`ordered`]. A scalar core stores only the values that change.
#[inline(never)]
fn keep_between(low: i32, high: i32, values: &mut [f32]) {
    for value in values {
        keep_rolled();
        let key = ordered(value.to_bits() as i32);
        if cfg!(simd) || key.wrapping_sub(low) as u32 > high.wrapping_sub(low) as u32 {
            if !cfg!(simd) {
                cold_path();
            }
            *value = f32::from_bits(ordered(key.max(low).min(high)) as u32);
        }
    }
}
