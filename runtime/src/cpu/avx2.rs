//! What the compiler does not find for AVX2 by itself.

use core::arch::x86_64::__m256i;

use bytemuck::cast;
use nirom_shared::layer::PANEL;

use super::Cpu;
use crate::lanes::Lanes;

impl Cpu for pulp::x86::V3 {
    type Vector = __m256i;

    #[inline(always)]
    fn add_wide(self, sums: __m256i, weights: &[u32; PANEL], pair: u32) -> __m256i {
        let pair = self.avx._mm256_set1_epi32(pair as i32);
        let products = self.avx2._mm256_madd_epi16(cast(*weights), pair);
        self.avx2._mm256_add_epi32(sums, products)
    }

    #[inline(always)]
    fn add_narrow(self, sums: __m256i, weights: &[u32; PANEL / 2], pair: u32) -> __m256i {
        const BY_ROW: [u8; 16] = [0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15];
        let by_row = self.ssse3._mm_shuffle_epi8(cast(*weights), cast(BY_ROW));
        self.add_wide(sums, &cast(self.avx2._mm256_cvtepi8_epi16(by_row)), pair)
    }

    #[inline(always)]
    fn sqrt(self, values: Lanes) -> Lanes {
        cast(self.avx._mm256_sqrt_ps(cast(values)))
    }
}
