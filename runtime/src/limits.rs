//! Keeping a field's values within their limits.

use core::{hint::cold_path, slice};

use nirom_shared::Limit;

/// An integer that is ordered as the float of these bits is. The map is its own inverse.
///
/// Integers compare in fewer instructions than floats, above all on a core with no FPU.
#[inline(always)]
pub(crate) fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

/// Limits `values`, which are consecutive points from `first` on.
#[inline(never)]
pub(crate) fn limit_chunk(limits: &[Limit], first: usize, values: &mut [f32]) {
    for limit in limits {
        let place = |point: u32| (point as usize).saturating_sub(first);
        let [low, high] = [limit.low, limit.high].map(|end| ordered(end.to_bits() as i32));
        let places = place(limit.first)..place(limit.end).min(values.len());
        for value in values.get_mut(places).unwrap_or_default() {
            let key = ordered(value.to_bits() as i32);
            if cfg!(simd) || key.wrapping_sub(low) as u32 > high.wrapping_sub(low) as u32 {
                if !cfg!(simd) {
                    cold_path();
                }
                *value = f32::from_bits(ordered(key.max(low).min(high)) as u32);
            }
        }
    }
}

/// Limits the `values` of chosen `points`.
pub(crate) fn limit_points(limits: &[Limit], points: &[u32], values: &mut [f32]) {
    if !limits.is_empty() {
        for (&point, value) in points.iter().zip(values) {
            limit_chunk(limits, point as usize, slice::from_mut(value));
        }
    }
}
