//! Powers of two, without branches so that they vectorise.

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
pub(crate) fn exp2(x: f32) -> f32 {
    let x = at_most(at_least(x, -125.0), 127.0);
    let shifted = x + ROUNDER;
    let f = x - (shifted - ROUNDER);
    let p = 1.545_316_3e-4 * f + 1.339_086_3e-3;
    let p = (p * f + 9.618_083e-3) * f + 5.550_357e-2;
    let p = (p * f + 0.240_226_5) * f + core::f32::consts::LN_2;
    f32::from_bits((1.0 + f * p).to_bits().wrapping_add(shifted.to_bits() << 23))
}

const SEGMENT_BITS: u32 = 10;

/// 2¹⁹ (1 + f − 2ᶠ) at the middle of each segment of f in [0, 1).
static SAG: [u16; 1 << SEGMENT_BITS] = {
    let mut table = [0; 1 << SEGMENT_BITS];
    let mut segment = 0;
    while segment < table.len() {
        let f = (segment as f64 + 0.5) / table.len() as f64;
        let (mut power, mut order) = (1.0, 20.0);
        while order > 0.0 {
            power = 1.0 + power * f * core::f64::consts::LN_2 / order;
            order -= 1.0;
        }
        table[segment] = ((1.0 + f - power) * (1 << 19) as f64 + 0.5) as u16;
        segment += 1;
    }
    table
};

/// 2^(v / 2²³ − 127). Read as a float, `v` is the chord of that curve; the table removes the sag.
#[inline(always)]
pub(crate) fn fixed_exp2(v: u32) -> f32 {
    let segment = (v >> (23 - SEGMENT_BITS)) as usize % SAG.len();
    f32::from_bits(v.wrapping_sub(u32::from(SAG[segment]) << 4))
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
    fn fixed_exp2_keeps_its_stated_accuracy() {
        for v in (2 << 23..253 << 23).step_by(9973) {
            let exact = (f64::from(v) / f64::from(1 << 23) - 127.0).exp2();
            assert!((f64::from(fixed_exp2(v)) / exact - 1.0).abs() < 2e-4, "{v}");
        }
    }
}
