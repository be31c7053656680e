//! Instruction sets. Each operation that they differ in is exact, or correctly rounded, on all.

mod assembly;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(not(all(target_arch = "aarch64", target_feature = "neon")))]
mod portable;
mod sums;

use bytemuck::Pod;
use nirom_shared::layer::{Activation, Layer, PANEL};

#[cfg(all(arm_dsp, arm_fpu))]
pub(crate) use self::assembly::dsp::round_columns;
pub(crate) use self::assembly::sqrt;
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

    /// The integer sums of the panels of `rows` rows in `words`. For each pair of rows, `skipped`
    /// words come before the wide strips. The first `wide` of the `pairs` belong to those.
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
        sums::dot(self, words, rows, skipped, pairs.split_at_checked(wide)?.into(), out)
    }

    #[inline(always)]
    fn sqrt(self, values: Lanes) -> Lanes {
        lanes!(lane => sqrt(values[lane]))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Baseline;

/// Computes and stores a layer's full panels, and counts them, if this processor has a faster way.
///
/// # Safety
///
/// Loading has checked the layer, with this activation.
#[inline(always)]
#[allow(unsafe_code)]
#[cfg_attr(not(arm_dsp), expect(unused_variables))]
pub(crate) unsafe fn fixed_exp2_panels(
    layer: &Layer,
    activation: Activation,
    pairs: &[u32],
    out: &mut [f32],
    shift: usize,
) -> Option<usize> {
    #[cfg(arm_dsp)]
    if activation == Activation::FixedExp2 {
        return unsafe { assembly::dsp::fixed_exp2_panels(layer, pairs, out.get_mut(shift..)?) };
    }
    None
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
        // Two words of a table, three wide pairs and two narrow ones.
        let (skipped, pair_words) = (2, 2 + 2 * 3 + 2);
        for rows in (2..=9 * PANEL).step_by(2) {
            let words: Vec<u32> = (0..pair_words * rows / 2 + PANEL).map(|_| random()).collect();
            let pairs = [random(), random(), 0x8000_8000, random(), random()];
            let (wide, narrow) = bytemuck::cast_slice::<_, i16>(&pairs).split_at(6);
            let expected = |row: usize| {
                let (first, row) = (row / PANEL * PANEL, row % PANEL);
                let height = PANEL.min(rows - first);
                let weights = &words[(pair_words * first + skipped * height) / 2..];
                let halves: &[i16] = bytemuck::cast_slice(weights);
                let bytes: &[i8] = bytemuck::cast_slice(&weights[3 * height..]);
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
                let mut sums = [[0; PANEL]; 9];
                let mut dot = |words| dispatch!(isa, cpu => cpu.dot(words, rows, skipped, &pairs, 3, &mut sums));
                assert_eq!([dot(&words[1..]), dot(&words)], [None, Some(())], "{isa:?}");
                assert_eq!(
                    sums.as_flattened()[..rows],
                    Vec::from_iter((0..rows).map(expected)),
                    "{isa:?}"
                );
            }
        }
    }
}
