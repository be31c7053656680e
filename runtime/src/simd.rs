//! Instruction sets. They differ in the integer dot product, which is exact on each.

use core::array::from_fn;

use nirom_shared::layer::PANEL;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Isa {
    /// What the compiler's target guarantees, such as SSE2 or NEON.
    Baseline,
    /// AVX2.
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    /// AVX-512.
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
}

impl Isa {
    /// Every instruction set of this processor, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            Some(Self::Baseline),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Self::Avx512),
        ]
        .into_iter()
        .flatten()
    }

    pub(crate) fn detect() -> Self {
        Self::available().last().unwrap_or(Self::Baseline)
    }
}

/// Compiles `$body` for each instruction set, and runs it with `$cpu` bound to a [`Cpu`].
macro_rules! dispatch {
    ($isa:expr, $cpu:ident => $body:expr) => {
        match $isa {
            $crate::Isa::Baseline => {
                let $cpu = $crate::simd::Portable;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx2($cpu) => $cpu.vectorize(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx512(avx512) => avx512.vectorize(
                #[inline(always)]
                || {
                    let $cpu = *avx512;
                    $body
                },
            ),
        }
    };
}

/// The `N` words at `at`.
#[inline(always)]
pub(crate) fn strip<const N: usize>(words: &[u32], at: usize) -> Option<&[u32; N]> {
    words.get(at..)?.first_chunk()
}

pub(crate) trait Cpu: Copy {
    /// Adds the products of a wide strip with a pair of `i16` to each row's sum.
    fn add_wide(self, sums: [i32; PANEL], weights: &[u32; PANEL], pair: u32) -> [i32; PANEL];

    /// The same for a narrow strip.
    fn add_narrow(self, sums: [i32; PANEL], weights: &[u32; PANEL / 2], pair: u32) -> [i32; PANEL];

    /// The integer sums of a panel whose wide strips start at `weights`.
    #[inline(always)]
    fn dot(
        self,
        weights: &[u32],
        height: usize,
        wide: &[u32],
        narrow: &[u32],
    ) -> Option<[i32; PANEL]> {
        let (mut sums, mut at) = ([0; PANEL], 0);
        for &pair in wide {
            sums = self.add_wide(sums, strip(weights, at)?, pair);
            at += height;
        }
        for &pair in narrow {
            sums = self.add_narrow(sums, strip(weights, at)?, pair);
            at += height / 2;
        }
        Some(sums)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Portable;

#[inline(always)]
fn add_pair(sum: i32, first: i16, second: i16, pair: u32) -> i32 {
    sum.wrapping_add(i32::from(first) * i32::from(pair as i16))
        .wrapping_add(i32::from(second) * (pair as i32 >> 16))
}

impl Cpu for Portable {
    #[inline(always)]
    fn add_wide(self, sums: [i32; PANEL], weights: &[u32; PANEL], pair: u32) -> [i32; PANEL] {
        let weights: &[i16; 2 * PANEL] = bytemuck::cast_ref(weights);
        from_fn(|row| add_pair(sums[row], weights[2 * row], weights[2 * row + 1], pair))
    }

    #[inline(always)]
    fn add_narrow(self, sums: [i32; PANEL], weights: &[u32; PANEL / 2], pair: u32) -> [i32; PANEL] {
        let weights: &[i8; 2 * PANEL] = bytemuck::cast_ref(weights);
        from_fn(|row| {
            let first = row / 2 * 4 + row % 2;
            add_pair(sums[row], weights[first].into(), weights[first + 2].into(), pair)
        })
    }
}

#[cfg(target_arch = "x86_64")]
impl Cpu for pulp::x86::V3 {
    #[inline(always)]
    fn add_wide(self, sums: [i32; PANEL], weights: &[u32; PANEL], pair: u32) -> [i32; PANEL] {
        let pair = self.avx._mm256_set1_epi32(pair as i32);
        let products = self.avx2._mm256_madd_epi16(bytemuck::cast(*weights), pair);
        bytemuck::cast(self.avx2._mm256_add_epi32(bytemuck::cast(sums), products))
    }

    #[inline(always)]
    fn add_narrow(self, sums: [i32; PANEL], weights: &[u32; PANEL / 2], pair: u32) -> [i32; PANEL] {
        const BY_ROW: [u8; 16] = [0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15];
        let by_row = self.ssse3._mm_shuffle_epi8(bytemuck::cast(*weights), bytemuck::cast(BY_ROW));
        self.add_wide(sums, &bytemuck::cast(self.avx2._mm256_cvtepi8_epi16(by_row)), pair)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_exact_integer_sums() {
        let mut state = 1_u32;
        let mut random = || {
            state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
            state ^ state >> 15
        };
        for height in [2, 4, 6, 8] {
            let weights: [u32; 64] = from_fn(|_| random());
            let (wide, narrow) = ([random(), random(), 0x8000_8000], [random(), random()]);
            let halves: &[i16] = bytemuck::cast_slice(&weights);
            let bytes: &[i8] = bytemuck::cast_slice(&weights[3 * height..]);
            let expected = |row: usize| {
                let wide =
                    bytemuck::cast_slice::<_, i16>(&wide).iter().enumerate().map(|(j, &x)| {
                        i64::from(x) * i64::from(halves[j / 2 * 2 * height + 2 * row + j % 2])
                    });
                let narrow = bytemuck::cast_slice::<_, i16>(&narrow).iter().enumerate();
                let narrow = narrow.map(|(j, &x)| {
                    let at = j / 2 * 2 * height + row / 2 * 4 + j % 2 * 2 + row % 2;
                    i64::from(x) * i64::from(bytes[at])
                });
                wide.chain(narrow).sum::<i64>() as i32
            };
            let check = |isa| {
                println!("{isa:?}");
                let sums = dispatch!(isa, cpu => cpu.dot(&weights, height, &wide, &narrow));
                assert_eq!(sums.unwrap()[..height], (0..height).map(expected).collect::<Vec<_>>());
            };
            Isa::available().for_each(check);
        }
    }
}
