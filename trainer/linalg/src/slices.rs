//! Vectorised passes over f64 slices, with the same bits for any SIMD width.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use crate::real::{LN_2_TAIL, vectorised};

/// Folds the values into sixteen interleaved states, which hides each step's latency.
#[inline(always)]
pub fn interleaved<T: Copy>(values: &[T], start: f64, step: impl Fn(f64, T) -> f64) -> [f64; 16] {
    let (groups, rest) = values.as_chunks::<16>();
    let mut states = vectorised(
        #[inline(always)]
        || {
            let mut states = [start; 16];
            for group in groups {
                states
                    .iter_mut()
                    .zip(group)
                    .for_each(|(state, &value)| *state = step(*state, value));
            }
            states
        },
    );
    states.iter_mut().zip(rest).for_each(|(state, &value)| *state = step(*state, value));
    states
}

/// Replaces each x by `change(x)`, which should be simple enough to inline.
#[inline(always)]
pub fn map(values: &mut [f64], change: impl Fn(f64) -> f64) {
    vectorised(
        #[inline(always)]
        move || {
            for value in values {
                *value = change(*value);
            }
        },
    );
}

/// `y += a x`. It is inlined, so a caller inside [`vectorised`] gets the widest vectors.
#[inline(always)]
pub fn axpy(y: &mut [f64], a: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
}

/// The sum of `term(x)`, which should be simple enough to inline.
#[inline(always)]
pub fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    interleaved(values, 0.0, |sum, value| sum + term(value)).iter().sum()
}

/// Its mean.
#[inline(always)]
pub fn mean(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    sum(values, term) / values.len() as f64
}

/// The lowest and the highest value.
pub fn extremes(values: &[f64]) -> (f64, f64) {
    let lower = |low: f64, value: f64| if value < low { value } else { low };
    let higher = |high: f64, value: f64| if value > high { value } else { high };
    let low = interleaved(values, f64::INFINITY, lower).into_iter().fold(f64::INFINITY, lower);
    (low, interleaved(values, low, higher).into_iter().fold(low, higher))
}

/// Replaces each x by ln x, within one ulp.
pub fn ln(values: &mut [f64]) {
    let normal = |value: &f64| (f64::MIN_POSITIVE..f64::INFINITY).contains(value);
    if vectorised(
        #[inline(always)]
        || values.iter().fold(true, |all, value| all & normal(value)),
    ) {
        map(values, ln_of_normal);
    } else {
        values.iter_mut().for_each(|value| *value = value.ln());
    }
}

/// With x = 2ᵏ (1 + f), 1 + f in [√½, √2) and s = f / (2 + f):
/// ln(1 + f) = 2 artanh s = f − s (f − R), where R = 2 s² / 3 + 2 s⁴ / 5 + …
#[inline(always)]
fn ln_of_normal(x: f64) -> f64 {
    /// A whole number in the low bits of this float is added to its value.
    const INTEGERS: f64 = (1u64 << 52) as f64;
    const SHIFT: u64 = 1f64.to_bits() - FRAC_1_SQRT_2.to_bits();
    let shifted = x.to_bits().wrapping_add(SHIFT);
    let k = f64::from_bits(shifted >> 52 | INTEGERS.to_bits()) - (INTEGERS + 1023.0);
    let f = f64::from_bits((shifted << 12 >> 12).wrapping_add(FRAC_1_SQRT_2.to_bits())) - 1.0;
    let s = f / (2.0 + f);
    let mut series: f64 = 0.0;
    for odd in [21.0, 19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0] {
        series = series.mul_add(s * s, 2.0 / odd);
    }
    let correction = s.mul_add(series.mul_add(s * s, -f), k * LN_2_TAIL);
    k.mul_add(LN_2, f + correction)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_is_within_one_ulp_of_the_standard_library() {
        let wide = (0..100_000).map(|step| (f64::from(step) * 0.014 - 700.0).exp() * 1.1);
        let arguments: Vec<f64> =
            wide.chain((1..100_000).map(|step| f64::from(step) / 25_000.0)).collect();
        let mut values = arguments.clone();
        ln(&mut values);
        for (x, value) in arguments.iter().zip(values) {
            assert!(value.to_bits().abs_diff(x.ln().to_bits()) <= 1, "{x}");
        }
        let mut unusual = [0.0, f64::INFINITY, 5e-324, -1.0];
        ln(&mut unusual);
        assert_eq!(unusual[..3], [f64::NEG_INFINITY, f64::INFINITY, 5e-324f64.ln()]);
        assert!(unusual[3].is_nan());
    }

    #[test]
    fn means_and_extremes_see_every_value() {
        for count in [1, 15, 16, 37] {
            let values: Vec<f64> = (1..=count).map(f64::from).collect();
            assert_eq!(mean(&values, |value| 2.0 * value), f64::from(count + 1));
            assert_eq!(extremes(&values), (1.0, f64::from(count)));
        }
    }
}
