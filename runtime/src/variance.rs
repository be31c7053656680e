//! The textbook variance of a Gaussian process.

use nirom_shared::ExactVariance;

use crate::{
    exp::{at_least, decay},
    lanes::keep_rolled,
};

fn read([low, high]: [u32; 2]) -> f64 {
    f64::from_bits(u64::from(high) << 32 | u64::from(low))
}

/// `1 − ‖v‖²` with `L v = k`, by forward substitution into `work`.
///
/// The result is often below 1e-7, so f32 would leave no digit of it.
#[inline(never)]
pub(crate) fn posterior(process: ExactVariance, inputs: &[f32], work: &mut [u32]) -> Option<f32> {
    let solved = work.as_chunks_mut::<2>().0;
    let (mut rows, mut variance, mut run) = (process.rows, 1.0, 0);
    while !rows.is_empty() {
        let centre = rows.split_off(..inputs.len())?;
        let mut squared = 0.0;
        for ((&x, &centre), &scale) in inputs.iter().zip(centre).zip(process.scales) {
            keep_rolled();
            let distance = read(scale) * (f64::from(x) - read(centre));
            squared += distance * distance;
        }
        let mut v = decay(squared);
        for (&lower, &earlier) in rows.split_off(..run)?.iter().zip(&*solved) {
            keep_rolled();
            v -= read(lower) * read(earlier);
        }
        v *= read(*rows.split_off_first()?);
        *solved.get_mut(run)? = [v.to_bits() as u32, (v.to_bits() >> 32) as u32];
        variance -= v * v;
        run += 1;
    }
    Some(at_least(variance as f32, 0.0))
}
