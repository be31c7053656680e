//! Loops over slices that vectorise once they are inlined into `nirom_linalg::vectorised`.

use nirom_linalg::slices::interleaved;

#[inline(always)]
pub fn update<A: Copy, B: Copy>(values: &mut [A], others: &[B], with: impl Fn(A, B) -> A) {
    for (value, &other) in values.iter_mut().zip(others) {
        *value = with(*value, other);
    }
}

#[inline(always)]
pub fn combine<B: Copy>(
    out: &mut [f64],
    values: &[f64],
    others: &[B],
    with: impl Fn(f64, B) -> f64,
) {
    for ((out, &value), &other) in out.iter_mut().zip(values).zip(others) {
        *out = with(value, other);
    }
}

#[inline(always)]
pub fn sum_of_squares<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    interleaved(values, 0.0, |sum, value| sum + value.into() * value.into()).iter().sum()
}
