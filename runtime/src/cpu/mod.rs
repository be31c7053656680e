//! Instruction sets. Each operation that they differ in is exact, or correctly rounded, on all.

mod assembly;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(not(all(target_arch = "aarch64", target_feature = "neon")))]
mod portable;

use bytemuck::{Pod, Zeroable};
use nirom_shared::layer::{Activation, Layer, PANEL};

#[cfg(all(arm_dsp, arm_fpu))]
pub(crate) use self::assembly::dsp::round_columns;
use crate::lanes::Lanes;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Isa {
    /// What the compiler's target guarantees, such as SSE2, NEON or Arm's DSP instructions.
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
                let $cpu = $crate::cpu::Baseline;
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

pub(crate) type Sums = [i32; PANEL];

pub(crate) trait Cpu: Copy {
    /// [`Sums`] as this processor holds them.
    type Vector: Pod;

    /// Adds the products of a wide strip with a pair of `i16` to each row's sum.
    fn add_wide(self, sums: Self::Vector, weights: &[u32; PANEL], pair: u32) -> Self::Vector;

    /// The same for a narrow strip.
    fn add_narrow(self, sums: Self::Vector, weights: &[u32; PANEL / 2], pair: u32) -> Self::Vector;

    /// The integer sums of panels whose wide strips start at `weights`. The first `wide` of the
    /// `pairs` belong to those, the rest to the narrow strips.
    #[inline(always)]
    fn dot<const N: usize>(
        self,
        weights: [&[u32]; N],
        height: usize,
        pairs: &[u32],
        wide: usize,
        out: &mut [Sums; N],
    ) -> Option<()> {
        let (wide, narrow) = pairs.split_at_checked(wide)?;
        let mut sums = [Self::Vector::zeroed(); N];
        if height == PANEL {
            // Cut to their lengths here, the strips need no check in the loops.
            let (mut wide_strips, mut narrow_strips) = ([&[][..]; N], [&[][..]; N]);
            for (k, weights) in weights.into_iter().enumerate() {
                let (first, rest) = weights.split_at_checked(wide.len() * PANEL)?;
                wide_strips[k] = first.as_chunks().0.get(..wide.len())?;
                narrow_strips[k] = rest.as_chunks().0.get(..narrow.len())?;
            }
            for (at, &pair) in wide.iter().enumerate() {
                for (sums, strips) in sums.iter_mut().zip(wide_strips) {
                    *sums = self.add_wide(*sums, strips.get(at)?, pair);
                }
            }
            for (at, &pair) in narrow.iter().enumerate() {
                for (sums, strips) in sums.iter_mut().zip(narrow_strips) {
                    *sums = self.add_narrow(*sums, strips.get(at)?, pair);
                }
            }
        } else {
            for (sums, mut weights) in sums.iter_mut().zip(weights) {
                for &pair in wide {
                    *sums = self.add_wide(*sums, weights.first_chunk()?, pair);
                    weights = weights.get(height.min(PANEL)..)?;
                }
                for &pair in narrow {
                    *sums = self.add_narrow(*sums, weights.first_chunk()?, pair);
                    weights = weights.get(height.min(PANEL) / 2..)?;
                }
            }
        }
        // Inside an `Option`, the sums would be misaligned and the compiler would take them apart.
        *out = bytemuck::cast(sums);
        Some(())
    }

    #[inline(always)]
    fn sqrt(self, values: Lanes) -> Lanes {
        lanes!(lane => assembly::sqrt(values[lane]))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Baseline;

/// Computes and stores a layer's full panels, and counts them, if this processor has a faster way.
#[inline(always)]
#[cfg_attr(not(arm_dsp), expect(unused_variables))]
pub(crate) fn fixed_exp2_panels(
    layer: &Layer,
    activation: Activation,
    pairs: &[u32],
    out: &mut [f32],
    shift: usize,
) -> Option<usize> {
    #[cfg(arm_dsp)]
    if activation == Activation::FixedExp2 {
        return assembly::dsp::fixed_exp2_panels(layer, pairs, out.get_mut(shift..)?);
    }
    None
}

#[cfg(test)]
mod tests {
    use core::array::from_fn;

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
            let pairs = [random(), random(), 0x8000_8000, random(), random()];
            let (wide, narrow) = bytemuck::cast_slice::<_, i16>(&pairs).split_at(6);
            let halves: &[i16] = bytemuck::cast_slice(&weights);
            let bytes: &[i8] = bytemuck::cast_slice(&weights[3 * height..]);
            let expected = |row: usize| {
                let wide = wide.iter().enumerate().map(|(j, &x)| {
                    i64::from(x) * i64::from(halves[j / 2 * 2 * height + 2 * row + j % 2])
                });
                let narrow = narrow.iter().enumerate().map(|(j, &x)| {
                    let at = j / 2 * 2 * height + row / 2 * 4 + j % 2 * 2 + row % 2;
                    i64::from(x) * i64::from(bytes[at])
                });
                wide.chain(narrow).sum::<i64>() as i32
            };
            for isa in Isa::available() {
                let mut sums = [[0; PANEL]];
                dispatch!(isa, cpu => cpu.dot([&weights], height, &pairs, 3, &mut sums)).unwrap();
                assert_eq!(sums[0][..height], Vec::from_iter((0..height).map(expected)), "{isa:?}");
            }
        }
    }
}
