//! Writing a layer's rows to their targets.

use core::hint::cold_path;

use bytemuck::cast_ref;
use nirom_shared::layer::PANEL;

use crate::cpu::Sums;

/// A row's bits go to `out[target + shift]` (wrapping), if there is such a place.
pub(crate) struct Scatter<'s> {
    pub out: &'s mut [i32],
    pub shift: usize,
    /// Words from one panel to the next.
    pub stride: usize,
}

impl Scatter<'_> {
    /// Writes the `rows` of the panels that start at `words`, whose scale may be `shared`.
    #[inline(always)]
    pub fn panels(
        &mut self,
        shared: bool,
        batch: &[Sums],
        mut words: &[u32],
        mut rows: usize,
    ) -> Option<()> {
        for values in batch {
            let (halves, shift): (&[u16; 2 * PANEL], _) =
                (cast_ref(words.first_chunk::<PANEL>()?), self.shift);
            let place =
                |row: usize| usize::from(halves[row << u8::from(!shared)]).wrapping_add(shift);
            if rows < PANEL || !cfg!(simd) {
                for first in (0..rows.min(PANEL) / 2).map(|pair| 2 * pair % PANEL) {
                    unrolled!(i => self.write(place(first + i), values[first + i]); 0 1);
                }
                break;
            }
            // Targets ascend, but for a layer's last row, which may repeat.
            if place(0).wrapping_add(PANEL - 2) == place(PANEL - 2)
                && place(0).wrapping_add(PANEL - 1) == place(PANEL - 1)
                && let Some(run) = self.out.get_mut(place(0)..).and_then(<[i32]>::first_chunk_mut)
            {
                *run = *values;
            } else {
                rows!(row => self.write(place(row), values[row]));
            }
            (words, rows) = (words.get(self.stride..)?, rows - PANEL);
        }
        Some(())
    }

    #[inline(always)]
    fn write(&mut self, place: usize, value: i32) {
        match self.out.get_mut(place) {
            Some(place) => *place = value,
            None => cold_path(),
        }
    }
}
