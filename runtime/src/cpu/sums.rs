//! The integer sums of consecutive panels, with their bounds checked once.
#![allow(unsafe_code)]

use bytemuck::Zeroable;
use nirom_shared::layer::PANEL;

use super::{Cpu, Sums};

/// [`Cpu::dot`]. A vector core takes up to four panels in step, which share each pair's load.
#[inline(always)]
pub(super) fn dot(
    cpu: impl Cpu,
    words: &[u32],
    rows: usize,
    skipped: usize,
    [wide, narrow]: [&[u32]; 2],
    out: &mut [Sums],
) -> Option<()> {
    // A slice of words is shorter than an eighth of `usize::MAX`, so their lengths cannot wrap.
    let pair_words = skipped.checked_add(2 * wide.len() + narrow.len())?;
    words.get(pair_words.checked_mul(rows / 2)?..)?.first_chunk::<PANEL>()?;
    let out = out.get_mut(..rows.div_ceil(PANEL))?;
    let mut walk = Walk { panel: words.as_ptr(), pair_words, skipped, wide, narrow };
    let (groups, rest) =
        out.split_at_mut_checked(if cfg!(simd) { rows / (4 * PANEL) * 4 } else { 0 })?;
    let last = (rows.wrapping_sub(1) % PANEL).div_ceil(2);
    // SAFETY: `out` has an element for each panel, and `words` was shown to hold them all.
    unsafe {
        for group in groups.as_chunks_mut::<4>().0 {
            *group = walk.sums(cpu, PANEL / 2);
        }
        match rest {
            [] => {}
            [a] => [*a] = walk.sums(cpu, last),
            [a, b] if cfg!(simd) => [*a, *b] = walk.sums(cpu, last),
            [a, b, c] if cfg!(simd) => [*a, *b, *c] = walk.sums(cpu, last),
            [a, b, c, d] if cfg!(simd) => [*a, *b, *c, *d] = walk.sums(cpu, last),
            _ => return None,
        }
    }
    Some(())
}

struct Walk<'w> {
    /// The next panel.
    panel: *const u32,
    /// Words for each pair of rows: in all, and before the wide strips.
    pair_words: usize,
    skipped: usize,
    wide: &'w [u32],
    narrow: &'w [u32],
}

impl Walk<'_> {
    /// The sums of the next `N` panels, of which the last has `last` pairs of rows.
    ///
    /// # Safety
    /// Those panels must be readable, and [`PANEL`] words more: a strip is read as if it were full.
    #[inline(always)]
    unsafe fn sums<const N: usize, C: Cpu>(&mut self, cpu: C, last: usize) -> [Sums; N] {
        let row_pairs = |k: usize| if k + 1 == N { last } else { PANEL / 2 };
        let (mut sums, mut strips) = ([C::Vector::zeroed(); N], [self.panel; N]);
        // SAFETY: for each pair of rows, the steps add up to `pair_words`, which ends the panel.
        unsafe {
            for (k, strip) in strips.iter_mut().enumerate() {
                *strip = self.panel.add(self.skipped * row_pairs(k));
                self.panel = self.panel.add(self.pair_words * row_pairs(k));
            }
            for &pair in self.wide {
                for k in 0..N {
                    sums[k] = cpu.add_wide(sums[k], &*strips[k].cast(), pair);
                    strips[k] = strips[k].add(2 * row_pairs(k));
                }
            }
            for &pair in self.narrow {
                for k in 0..N {
                    sums[k] = cpu.add_narrow(sums[k], &*strips[k].cast(), pair);
                    strips[k] = strips[k].add(row_pairs(k));
                }
            }
        }
        bytemuck::cast(sums)
    }
}
