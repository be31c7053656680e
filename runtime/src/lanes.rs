//! Short arrays, written out by macro so that they stay in registers at every optimisation level.

use nirom_shared::layer::PANEL;

/// The rows that an activation takes at once: a vector, or the pair that keeps scalar code small.
pub(crate) const LANES: usize = if cfg!(simd) { PANEL } else { 2 };

pub(crate) type Lanes = [f32; LANES];

macro_rules! unrolled {
    ($index:ident => $body:expr; $($value:literal)*) => {
        [$({ let $index: usize = $value; $body }),*]
    };
}

/// An array with an element for each row of a panel.
macro_rules! rows {
    ($row:ident => $body:expr) => { unrolled!($row => $body; 0 1 2 3 4 5 6 7) };
}

/// An array with an element for each of the [`LANES`].
#[cfg(simd)]
macro_rules! lanes {
    ($lane:ident => $body:expr) => { rows!($lane => $body) };
}
#[cfg(not(simd))]
macro_rules! lanes {
    ($lane:ident => $body:expr) => { unrolled!($lane => $body; 0 1) };
}

/// The rows that the integer exponential takes at once. Its steps wait on each other, so a vector
/// core takes two panels.
pub(crate) const RUN: usize = if cfg!(simd) { 2 * PANEL } else { 2 };

/// An array with an element for each row of a [`RUN`].
#[cfg(simd)]
macro_rules! run {
    ($row:ident => $body:expr) => { unrolled!($row => $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
}
#[cfg(not(simd))]
macro_rules! run {
    ($row:ident => $body:expr) => { lanes!($row => $body) };
}

/// Keeps a loop from being unrolled, or a branch from being flattened, on a scalar core.
#[inline(always)]
pub(crate) fn keep_rolled() {
    if !cfg!(simd) {
        core::hint::black_box(());
    }
}

/// Copies as many values as both slices hold. `copy_from_slice` would link a panic.
#[inline(always)]
pub(crate) fn copy(from: &[f32], to: &mut [f32]) {
    for (to, &from) in to.iter_mut().zip(from) {
        keep_rolled();
        *to = from;
    }
}
