//! From a layer's columns to the values of its rows.

use core::{f32::consts::LOG2_E, hint::black_box};

use bytemuck::{cast, cast_ref, try_cast_slice, try_cast_slice_mut};
use nirom_shared::layer::{Activation, FLOAT_BLOCK, FixedScale, LayerHeader, PANEL};

use crate::{
    cpu::{Cpu, Sums},
    exp::{at_least, at_most, exp2, fixed_exp2},
    lanes::{LANES, Lanes, RUN, keep_rolled},
    scatter::Scatter,
};

/// The most panels that each pass takes. Short passes keep their constants in registers.
pub(crate) const BATCH: usize = if cfg!(simd) { 16 } else { 1 };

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
    /// Computes the `rows` of up to [`BATCH`] panels, which start at `words`.
    #[cfg_attr(simd, inline(always))]
    #[cfg_attr(not(simd), inline(never))]
    pub fn panels(&mut self, cpu: impl Cpu, words: &[u32], rows: usize) -> Option<()> {
        let (header, activation) = (self.header, self.activation);
        let skipped = header.table_words() + 2 * self.floats.len();
        let stride = header.pair_words() * (PANEL / 2);
        // Each row's integer sum, and then the bits of its value.
        let mut batch = [[0; PANEL]; BATCH];
        cpu.dot(words, rows, skipped, self.pairs, header.wide_pairs.into(), &mut batch)?;
        if activation == Activation::FixedExp2 {
            let FixedScale { factor, shift } = FixedScale::from_bits(header.scale);
            let (factor, shift, offset) = (factor.into(), shift.into(), header.offset);
            let runs = batch.as_flattened_mut().as_chunks_mut::<RUN>().0;
            for sums in runs.get_mut(..rows.div_ceil(RUN))? {
                // This keeps the compiler from unrolling the loop, or vectorising across its turns.
                black_box(());
                let scaled = run!(i => sums[i].wrapping_mul(factor).wrapping_shr(shift));
                *sums = run!(i => cast(fixed_exp2(offset.wrapping_add_signed(scaled[i]))));
            }
        } else {
            for (panel, integers) in batch.get_mut(..rows.div_ceil(PANEL))?.iter_mut().enumerate() {
                let (strips, height) =
                    (words.get(panel * stride..)?, (rows - panel * PANEL).min(PANEL));
                let mut sums = rows!(row => integers[row] as f32);
                let floats =
                    try_cast_slice(strips.get(header.table_words() * (height / 2)..)?).ok()?;
                add_floats(&mut sums, floats, height, self.floats)?;
                if matches!(activation, Activation::Identity | Activation::Square) {
                    self.finish::<true>(cpu, &mut sums, strips, height)?;
                } else {
                    self.finish::<false>(cpu, &mut sums, strips, height)?;
                }
                if activation == Activation::Square {
                    sums = rows!(row => at_most(sums[row] * sums[row], f32::MAX));
                }
                *integers = cast(sums);
            }
        }
        self.store(batch.get(..rows.div_ceil(PANEL))?, words, rows)
    }

    /// Writes the values of a batch to their targets. A vector core gets code for each table.
    #[cfg_attr(simd, inline(never))]
    #[cfg_attr(not(simd), inline(always))]
    fn store(&mut self, batch: &[Sums], words: &[u32], rows: usize) -> Option<()> {
        let (stride, shared) = (self.header.pair_words() * (PANEL / 2), self.header.shares_scale());
        let mut scatter =
            Scatter { out: try_cast_slice_mut(self.out).ok()?, shift: self.shift, stride };
        match shared {
            true if cfg!(simd) => scatter.panels(true, batch, words, rows),
            _ => scatter.panels(shared, batch, words, rows),
        }
    }

    /// Scales and activates. `PLAIN` only scales, and is spared the activations' constants.
    #[cfg_attr(simd, inline(always))]
    #[cfg_attr(not(simd), inline(never))]
    fn finish<const PLAIN: bool>(
        &self,
        cpu: impl Cpu,
        sums: &mut [f32; PANEL],
        strips: &[u32],
        height: usize,
    ) -> Option<()> {
        let (header, shared) = (self.header, self.header.shares_scale());
        let [scale, offset] = [f32::from_bits(header.scale), f32::from_bits(header.offset)];
        let scales: &[f32; PANEL] = cast_ref(strips.first_chunk::<PANEL>()?);
        let offsets: &[f32; PANEL] =
            cast_ref(strips.get(if shared { 0 } else { height }..)?.first_chunk::<PANEL>()?);
        for row in groups(height) {
            let (scales, offsets) = if shared {
                ([scale; LANES], [offset; LANES])
            } else {
                (lanes!(i => scales[row + i]), lanes!(i => offsets[row + i]))
            };
            let scaled = lanes!(i => scales[i] * sums[row + i]);
            let values = activate::<PLAIN>(cpu, self.activation, scaled, offsets);
            lanes!(i => sums[row + i] = values[i]);
        }
        Some(())
    }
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
