//! Powers of two, without branches so that they vectorise.

use crate::lanes::keep_rolled;

/// Adding 1.5 · 2²³ leaves the nearest integer in the low bits of the sum.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// `max`, with NaN giving the bound: one instruction on x86.
#[inline(always)]
pub(crate) fn at_least(value: f32, bound: f32) -> f32 {
    if value > bound { value } else { bound }
}

/// `min`, with NaN giving the bound.
#[inline(always)]
pub(crate) fn at_most(value: f32, bound: f32) -> f32 {
    if value < bound { value } else { bound }
}

/// 2ˣ to about one ulp. `x` is held in [−125, 127], so the result is normal and finite.
///
/// 2ˣ = 2ⁿ (1 + f p(f)) for the nearest integer n. p interpolates at the Chebyshev nodes of ±½.
#[inline(always)]
pub(crate) fn exp2(mut x: f32) -> f32 {
    // A scalar core tests the size of x in half the instructions that it takes to clamp it.
    if cfg!(simd) || x.to_bits() << 1 > 125_f32.to_bits() << 1 {
        keep_rolled();
        x = at_most(at_least(x, -125.0), 127.0);
    }
    let shifted = x + ROUNDER;
    let f = x - (shifted - ROUNDER);
    let p = 1.545_316_3e-4 * f + 1.339_086_3e-3;
    let p = (p * f + 9.618_083e-3) * f + 5.550_357e-2;
    let p = (p * f + 0.240_226_5) * f + core::f32::consts::LN_2;
    f32::from_bits((1.0 + f * p).to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// e⁻ˣ for x ≥ 0, to about one ulp. It has no division, which `libm::exp` links 2 KB for.
///
/// e⁻ˣ = 2⁻ⁿ eʳ for the nearest integer n to x / ln 2, with Taylor's series for eʳ.
pub(crate) fn decay(x: f64) -> f64 {
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    /// ln 2 in two parts; n times the first is exact.
    const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
    const INVERSE_FACTORIALS: [f64; 14] = {
        let (mut table, mut order, mut factorial) = ([1.0; 14], 1, 1.0);
        while order < table.len() {
            factorial *= order as f64;
            table[order] = 1.0 / factorial;
            order += 1;
        }
        table
    };
    // Positive floats are ordered as their bits are.
    if x.to_bits() > 700_f64.to_bits() {
        return 0.0;
    }
    let shifted = x * core::f64::consts::LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let r = (n * LN_2[0] - x) + n * LN_2[1];
    let mut series = 0.0;
    // Seeing the length, the compiler would unroll the loop.
    for coefficient in core::hint::black_box(&INVERSE_FACTORIALS[..]).iter().rev() {
        keep_rolled();
        series = series * r + coefficient;
    }
    f64::from_bits(series.to_bits().wrapping_sub(shifted.to_bits() << 52))
}

pub(crate) const SEGMENT_BITS: u32 = 8;
/// The fraction bits of a tangent's slope.
pub(crate) const SLOPE_BITS: u32 = 11;

/// The tangent to the sag s = 1 + f − 2ᶠ at a segment's knot f = u / 128: 2¹⁸ s in the high half,
/// plus the slope. Two segments meet at each knot.
///
/// Both are least-squares fits: s is f (1 − f) times a quadratic, and its slope is another.
#[inline(always)]
const fn tangent(segment: u32) -> i32 {
    let u = (segment as i32 + 1) >> 1;
    let sag = u * (128 - u) * (321_892 + ((u * (4291 + 7 * u)) >> 3));
    ((sag + 0x8000) & !0xffff) + ((319_825 - u * (3713 + 15 * u)) >> 9)
}

pub(crate) static TANGENTS: [i32; 1 << SEGMENT_BITS] = {
    let mut table = [0; 1 << SEGMENT_BITS];
    let mut segment = 0;
    while segment < table.len() {
        table[segment] = tangent(segment as u32);
        segment += 1;
    }
    table
};

/// 2^(v / 2²³ − 127). Read as a float, `v` is the chord of that curve, which sags below it.
///
/// The low half of `v`, signed, is its distance from the nearest knot. A vector computes eight
/// tangents sooner than it looks them up.
#[inline(always)]
pub(crate) fn fixed_exp2(v: u32) -> f32 {
    let segment = (v >> (23 - SEGMENT_BITS)) % (1 << SEGMENT_BITS);
    let tangent = if cfg!(simd) { tangent(segment) } else { TANGENTS[segment as usize] };
    let sag = tangent + i32::from(tangent as i16) * i32::from(v as i16);
    f32::from_bits(v.wrapping_sub((sag >> SLOPE_BITS) as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp2_is_within_an_ulp() {
        for step in -125_000..127_000 {
            let x = step as f32 / 1e3;
            let error = f64::from(exp2(x)) / f64::from(x).exp2() - 1.0;
            assert!(error.abs() < f64::from(f32::EPSILON), "{x}: {error}");
        }
    }

    #[test]
    fn exp2_is_always_normal() {
        for x in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -1e30, 128.0] {
            assert!(exp2(x).is_normal(), "{x}");
        }
    }

    #[test]
    fn decay_is_within_two_ulps() {
        for step in 0..70_000 {
            let x = f64::from(step) * 0.009_973;
            assert!((decay(x) / (-x).exp() - 1.0).abs() <= 2.0 * f64::EPSILON, "{x}");
        }
        assert_eq!([701.0, f64::INFINITY, f64::NAN].map(decay), [0.0; 3]);
    }

    #[test]
    fn fixed_exp2_keeps_its_stated_accuracy() {
        for v in (2 << 23..253 << 23).step_by(9973) {
            let exact = (f64::from(v) / f64::from(1 << 23) - 127.0).exp2();
            assert!((f64::from(fixed_exp2(v)) / exact - 1.0).abs() < 1.3e-5, "{v}");
        }
    }
}
