//! The two precisions, and an exponential that compilers vectorise.

use std::ops::{AddAssign, MulAssign};

/// `f32` or `f64`.
pub trait Real:
    faer::traits::RealField + nalgebra::Scalar + bytemuck::Pod + AddAssign + MulAssign + Send + Sync
{
    /// The nearest value to `value`.
    fn of(value: f64) -> Self;

    /// The same value as an `f64`.
    fn widen(self) -> f64;

    /// The square root.
    fn root(self) -> Self;

    /// eˣ within one ulp and without branches. Results near the subnormal range are zero.
    fn exponential(self) -> Self;
}

/// 1 / n!
const TAYLOR: [f64; 14] = {
    let (mut terms, mut factorial, mut n) = ([1.0; 14], 1.0, 1);
    while n < terms.len() {
        factorial *= n as f64;
        terms[n] = 1.0 / factorial;
        n += 1;
    }
    terms
};

/// ln 2 minus its nearest `f64`.
pub(crate) const LN_2_TAIL: f64 = 2.319_046_813_846_299_6e-17;

macro_rules! real {
    ($float:ident, degree $degree:literal, from $lowest:literal to $highest:literal) => {
        impl Real for $float {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            /// eˣ = 2ᵏ eʳ with r = x − k ln 2 and |r| ≤ ½ ln 2, where the Taylor series is short.
            #[inline(always)]
            fn exponential(self) -> Self {
                use std::$float::consts::{LN_2, LOG2_E};
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                // Adding this rounds to an integer k and leaves the biased exponent of 2ᵏ⁻¹ in
                // the low bits. 2ᵏ itself would overflow just before eˣ does.
                const ROUND: $float =
                    ((3u64 << (FRACTION_BITS - 1)) + $float::MAX_EXP as u64 - 2) as _;
                let ln_2_tail = (std::f64::consts::LN_2 - LN_2.widen() + LN_2_TAIL) as Self;

                let x = if self > $highest { $highest } else { self };
                let rounded = x.mul_add(LOG2_E, ROUND);
                let k = rounded - ROUND;
                let r = k.mul_add(-ln_2_tail, k.mul_add(-LN_2, x));
                let mut series = 2.0 * TAYLOR[$degree] as Self;
                for &term in TAYLOR[..$degree].iter().rev() {
                    series = series.mul_add(r, 2.0 * term as Self);
                }
                let value = series * Self::from_bits(rounded.to_bits() << FRACTION_BITS);
                if self < $lowest { 0.0 } else { value }
            }
        }
    };
}

real!(f32, degree 7, from -86.0 to 89.0);
real!(f64, degree 13, from -707.0 to 710.0);

/// Compiles `work` for each SIMD width and runs the widest that this CPU has.
/// The closure and what it calls must be `#[inline(always)]`.
///
/// The `FnOnce` bound matters: any other closure is called through a shim that is not inlined,
/// and its loops then stay at the narrowest width.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// To be called after faer. Its assembly leaves the upper halves of the AVX registers in use,
/// which makes later SSE code on the thread, such as `f64::exp`, up to 24 times slower.
#[inline]
pub(crate) fn release_registers() {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        simd.avx._mm256_zeroupper();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_is_within_one_ulp_of_the_standard_library() {
        for step in 0..200_000 {
            let x = -707.0 + f64::from(step) * 0.007_083_9;
            assert!(x.exponential().to_bits().abs_diff(x.exp().to_bits()) <= 1, "{x}");
            let x = (x / 8.25) as f32;
            assert!(x.exponential().to_bits().abs_diff(x.exp().to_bits()) <= 1, "{x}");
        }
    }

    #[test]
    fn the_exponential_handles_its_extremes() {
        for (x, expected) in
            [(0.0, 1.0), (-1e4, 0.0), (f64::NEG_INFINITY, 0.0), (1e4, f64::INFINITY)]
        {
            assert_eq!(x.exponential(), expected);
            assert_eq!((x as f32).exponential(), expected as f32);
        }
        assert!(f64::NAN.exponential().is_nan() && f32::NAN.exponential().is_nan());
    }
}
