//! The points that a read asks for.

use core::{ops::Range, slice};

/// Which point each value of an output buffer stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Points<'p> {
    /// Consecutive points, from this one on.
    From(usize),
    /// These points.
    Chosen(&'p [u32]),
}

impl Points<'_> {
    /// The `count` points after the first `skipped`.
    pub fn part(self, skipped: usize, count: usize) -> Self {
        match self {
            Self::From(first) => Self::From(first + skipped),
            Self::Chosen(chosen) => {
                Self::Chosen(chosen.get(skipped..skipped + count).unwrap_or_default())
            }
        }
    }

    /// Visits those `values` whose points lie in `range`, a slice at a time.
    #[inline(always)]
    pub fn visit(self, range: Range<usize>, values: &mut [f32], mut visit: impl FnMut(&mut [f32])) {
        match self {
            Self::From(first) => {
                let [start, end] = [range.start, range.end].map(|at| at.saturating_sub(first));
                let places = start..end.min(values.len());
                visit(values.get_mut(places).unwrap_or_default());
            }
            Self::Chosen(chosen) => {
                for (&point, value) in chosen.iter().zip(values) {
                    if range.contains(&(point as usize)) {
                        visit(slice::from_mut(value));
                    }
                }
            }
        }
    }
}
