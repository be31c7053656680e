//! Plain integer arithmetic.

use nirom_shared::layer::PANEL;

use super::{Baseline, Cpu, Sums};

#[inline(always)]
fn add_pair(sum: i32, first: i16, second: i16, pair: u32) -> i32 {
    sum.wrapping_add(i32::from(first) * i32::from(pair as i16))
        .wrapping_add(i32::from(second) * (pair as i32 >> 16))
}

impl Cpu for Baseline {
    type Vector = Sums;

    #[inline(always)]
    fn add_wide(self, sums: Sums, weights: &[u32; PANEL], pair: u32) -> Sums {
        let weights: &[i16; 2 * PANEL] = bytemuck::cast_ref(weights);
        rows!(row => add_pair(sums[row], weights[2 * row], weights[2 * row + 1], pair))
    }

    #[inline(always)]
    fn add_narrow(self, sums: Sums, weights: &[u32; PANEL / 2], pair: u32) -> Sums {
        let weights: &[i8; 2 * PANEL] = bytemuck::cast_ref(weights);
        // SSE2 loads the strip whole, which it would not if asked for single bytes.
        let halves: [i16; PANEL] = bytemuck::cast(*weights);
        rows!(row => {
            let [first, second] = unrolled!(column => if cfg!(simd) {
                halves[row / 2 * 2 + column] << (8 - row % 2 * 8) >> 8
            } else {
                weights[row / 2 * 4 + 2 * column + row % 2].into()
            }; 0 1);
            add_pair(sums[row], first, second, pair)
        })
    }

    #[cfg(arm_dsp)]
    #[inline(always)]
    fn dot(
        self,
        words: &[u32],
        rows: usize,
        skipped: usize,
        pairs: &[u32],
        wide: usize,
        out: &mut [Sums],
    ) -> Option<()> {
        let weights = words.get(skipped * (rows / 2)..)?;
        super::assembly::dsp::dot(weights, rows, pairs, wide, out.first_mut()?)
    }
}
