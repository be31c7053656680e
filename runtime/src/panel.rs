//! From a layer's columns to the values of its rows.

use core::f32::consts::LOG2_E;

use bytemuck::{cast_ref, try_cast_slice};
use nirom_shared::layer::{Activation, FLOAT_BLOCK, FixedScale, LayerHeader, PANEL};

use crate::{
    cpu::{Cpu, Sums},
    exp::{at_least, at_most, exp2, fixed_exp2},
    lanes::{LANES, Lanes, keep_rolled},
};

/// A layer with its columns gathered.
pub(crate) struct Product<'p> {
    pub header: &'p LayerHeader,
    pub activation: Activation,
    pub floats: &'p [f32],
    pub pairs: &'p [u32],
    /// A row goes to `out[target + shift]` (wrapping), if there is such a place.
    pub out: &'p mut [f32],
    pub shift: usize,
}

// A core with few registers is faster, and its code far smaller, with these functions kept apart.
impl Product<'_> {
    /// Computes `N` panels of one `height`, from their first strips on.
    ///
    /// Each step is taken for all of them before the next, so that a processor can overlap them.
    #[cfg_attr(simd, inline(always))]
    #[cfg_attr(not(simd), inline(never))]
    pub fn panels<const N: usize>(
        &mut self,
        cpu: impl Cpu,
        strips: [&[u32]; N],
        height: usize,
    ) -> Option<()> {
        let (header, activation) = (self.header, self.activation);
        let (mut floats, mut weights) = (strips, strips);
        for k in 0..N {
            floats[k] = strips[k].get(header.table_words() * (height / 2)..)?;
            weights[k] = floats[k].get(self.floats.len() * height..)?;
        }
        let mut integers = [[0; PANEL]; N];
        cpu.dot(weights, height, self.pairs, header.wide_pairs.into(), &mut integers)?;
        if activation == Activation::FixedExp2 {
            return self.finish_fixed(&integers, strips, height);
        }
        let mut sums = [[0.0; PANEL]; N];
        for k in one_by_one::<N>() {
            sums[k] = rows!(row => integers[k][row] as f32);
            add_floats(&mut sums[k], try_cast_slice(floats[k]).ok()?, height, self.floats)?;
        }
        if matches!(activation, Activation::Identity | Activation::Square) {
            self.finish::<N, true>(cpu, &sums, strips, height)
        } else {
            self.finish::<N, false>(cpu, &sums, strips, height)
        }
    }

    #[inline(always)]
    fn finish_fixed<const N: usize>(
        &mut self,
        sums: &[Sums; N],
        strips: [&[u32]; N],
        height: usize,
    ) -> Option<()> {
        let FixedScale { factor, shift } = FixedScale::from_bits(self.header.scale);
        let (factor, shift, offset) = (factor.into(), shift.into(), self.header.offset);
        for row in groups(height) {
            let mut values = [[0.0; LANES]; N];
            for k in one_by_one::<N>() {
                let scaled = lanes!(i => sums[k][row + i].wrapping_mul(factor).wrapping_shr(shift));
                values[k] = lanes!(i => fixed_exp2(offset.wrapping_add_signed(scaled[i])));
            }
            for k in 0..N {
                let targets: &[u16; PANEL] = cast_ref(strips[k].first_chunk::<{ PANEL / 2 }>()?);
                self.store(lanes!(i => targets[row + i]), values[k], height);
            }
        }
        Some(())
    }

    /// Scales, activates and stores. The `PLAIN` activations are spared the others' constants.
    #[cfg_attr(simd, inline(always))]
    #[cfg_attr(not(simd), inline(never))]
    fn finish<const N: usize, const PLAIN: bool>(
        &mut self,
        cpu: impl Cpu,
        sums: &[[f32; PANEL]; N],
        strips: [&[u32]; N],
        height: usize,
    ) -> Option<()> {
        let (header, shared) = (self.header, self.header.shares_scale());
        let [scale, offset] = [f32::from_bits(header.scale), f32::from_bits(header.offset)];
        let (mut tables, mut offsets) = ([&[0; PANEL]; N], [&[0.0; PANEL]; N]);
        for k in 0..N {
            tables[k] = strips[k].first_chunk()?;
            offsets[k] =
                cast_ref(strips[k].get(if shared { 0 } else { height }..)?.first_chunk::<PANEL>()?);
        }
        for row in groups(height) {
            let mut values = [[0.0; LANES]; N];
            for k in one_by_one::<N>() {
                let (scales, offsets) = if shared {
                    ([scale; LANES], [offset; LANES])
                } else {
                    let scales: &[f32; PANEL] = cast_ref(tables[k]);
                    (lanes!(i => scales[row + i]), lanes!(i => offsets[k][row + i]))
                };
                let scaled = lanes!(i => scales[i] * sums[k][row + i]);
                values[k] = activate::<PLAIN>(cpu, self.activation, scaled, offsets);
            }
            for k in 0..N {
                let halves: &[u16; 2 * PANEL] = cast_ref(tables[k]);
                let targets = if shared {
                    lanes!(i => halves[row + i])
                } else {
                    lanes!(i => halves[2 * (row + i)])
                };
                self.store(targets, values[k], height);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn store(&mut self, targets: [u16; LANES], values: Lanes, height: usize) {
        let places = lanes!(i => usize::from(targets[i]).wrapping_add(self.shift));
        // Targets ascend, but for a layer's last row, which may repeat.
        if cfg!(simd)
            && height == PANEL
            && places[0].wrapping_add(LANES - 2) == places[LANES - 2]
            && places[0].wrapping_add(LANES - 1) == places[LANES - 1]
            && let Some(run) = self.out.get_mut(places[0]..).and_then(<[f32]>::first_chunk_mut)
        {
            *run = values;
            return;
        }
        lanes!(i => if (i < 2 || i < height) && let Some(place) = self.out.get_mut(places[i]) {
            *place = values[i];
        });
    }
}

/// `0..N`, in a loop that the compiler cannot vectorise across panels instead of across rows.
#[inline(always)]
fn one_by_one<const N: usize>() -> impl Iterator<Item = usize> {
    (0..N).inspect(|_| {
        if N > 1 {
            core::hint::black_box(());
        }
    })
}

/// The first row of each group of lanes.
#[inline(always)]
fn groups(height: usize) -> impl Iterator<Item = usize> {
    (0..if cfg!(simd) { 1 } else { height / LANES }).map(|group| {
        keep_rolled();
        group * LANES % PANEL
    })
}

#[inline(always)]
fn activate<const PLAIN: bool>(
    cpu: impl Cpu,
    activation: Activation,
    scaled: Lanes,
    offsets: Lanes,
) -> Lanes {
    let t = lanes!(i => offsets[i] + scaled[i]);
    match (PLAIN, activation) {
        (true, Activation::Square) => lanes!(i => at_most(t[i] * t[i], f32::MAX)),
        (true, _) => t,
        (false, Activation::Sqrt) => {
            let roots = cpu.sqrt(lanes!(i => at_least(scaled[i], 0.0)));
            lanes!(i => offsets[i] * roots[i])
        }
        (false, Activation::Silu) => lanes!(i => t[i] / (1.0 + exp2(-LOG2_E * t[i]))),
        (false, _) => lanes!(i => at_most(offsets[i] * exp2(scaled[i]), f32::MAX)),
    }
}

/// Adds Σ w x over the float columns, last to first so that small terms come first.
///
/// Each block is summed by itself, which is more accurate and lets a processor overlap them.
#[inline(always)]
fn add_floats(
    sums: &mut [f32; PANEL],
    weights: &[f32],
    height: usize,
    mut columns: &[f32],
) -> Option<()> {
    let mut end = columns.len() * height;
    while !columns.is_empty() {
        let columns = columns.split_off(columns.len().saturating_sub(FLOAT_BLOCK)..)?;
        let start = end - columns.len() * height;
        let mut strips = weights.get(start..end + PANEL)?;
        let mut block = [0.0; PANEL];
        if cfg!(simd) && height == PANEL {
            let strips = strips.as_chunks::<PANEL>().0.get(..columns.len())?;
            for (strip, value) in strips.iter().zip(columns).rev() {
                block = rows!(row => block[row] + strip[row] * value);
            }
        } else {
            for value in columns.iter().rev() {
                keep_rolled();
                strips = strips.get(..strips.len().wrapping_sub(height))?;
                let strip = strips.last_chunk::<PANEL>()?;
                block = rows!(row => block[row] + strip[row] * value);
            }
        }
        (*sums, end) = (rows!(row => sums[row] + block[row]), start);
    }
    Some(())
}
