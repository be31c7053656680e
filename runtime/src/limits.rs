//! Keeping a field's values within their limits.

use core::hint::cold_path;

use nirom_shared::{Limit, MISSING, layer::PANEL};

use crate::{Model, lanes::keep_rolled, points::Points, prediction::Output};

/// An integer that is ordered as the float of these bits is. The map is its own inverse.
///
/// Integers compare in fewer instructions than floats, above all on a core with no FPU.
#[inline(always)]
pub(crate) fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

/// Keeps the `values` of some `points` of the field within the model's limits. Between two limits, no
/// error bar is wider than they are apart.
#[inline(never)]
pub(crate) fn limit(model: &Model, output: Output, points: Points, values: &mut [f32]) {
    for &Limit { first, end, low, high } in model.limits() {
        // With an open end, the difference is the largest f32 or infinite.
        let (low, high) = if output == Output::Field { (low, high) } else { (0.0, high - low) };
        if output != Output::Field && high >= f32::MAX {
            continue;
        }
        let is_open = high.to_bits() == f32::MAX.to_bits();
        let low = ordered(low.to_bits() as i32);
        let high = if is_open { i32::MAX } else { ordered(high.to_bits() as i32) };
        points.visit(first as usize..end as usize, values, |values| keep(low, high, values));
    }
}

/// `low` and `high` are [`ordered`].
#[inline(never)]
fn keep(low: i32, high: i32, mut values: &mut [f32]) {
    // The usual limit is that no value is negative. A scalar core tests eight signs at once.
    if !cfg!(simd) && [low, high] == [0, i32::MAX] {
        let blocks;
        (blocks, values) = values.as_chunks_mut::<PANEL>();
        for block in blocks {
            keep_rolled();
            let bits = rows!(i => block[i].to_bits() as i32);
            if bits[0] | bits[1] | bits[2] | bits[3] | bits[4] | bits[5] | bits[6] | bits[7] < 0 {
                keep_each(low, high, block);
            }
        }
    }
    keep_each(low, high, values);
}

/// A scalar core stores only the values that change. The NaN of a missing point stays.
#[inline(never)]
fn keep_each(low: i32, high: i32, values: &mut [f32]) {
    for value in values {
        keep_rolled();
        let key = ordered(value.to_bits() as i32);
        if cfg!(simd) || key.wrapping_sub(low) as u32 > high.wrapping_sub(low) as u32 {
            if !cfg!(simd) {
                cold_path();
            }
            let kept = if key == MISSING as i32 { key } else { key.max(low).min(high) };
            *value = f32::from_bits(ordered(kept) as u32);
        }
    }
}
