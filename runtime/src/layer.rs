//! The matrix kernel. `nirom_shared::layer` gives the layout and the arithmetic.

use core::{f32::consts::LOG2_E, ops::Range};

use bytemuck::{cast, try_cast_slice};
use nirom_shared::layer::{Activation, FLOAT_BLOCK, FixedScale, Layer, LayerHeader, PANEL, Scaled};

use crate::{
    cpu::{Cpu, Sums},
    exp::{ROUNDER, at_least, at_most, exp2, fixed_exp2},
    lanes::{LANES, Lanes, keep_rolled},
    stages::Machine,
};

/// Where a layer's rows go.
pub(crate) enum Destination<'o> {
    /// To the register `target` places after this one.
    Registers(usize),
    /// To `out[target + shift]` (wrapping) if there is such a place; the others are dropped.
    Points { out: &'o mut [f32], shift: usize },
}

impl Machine<'_> {
    /// Applies those of a layer's panels that lie in `panels` to the registers.
    pub fn apply(
        &mut self,
        layer: &Layer,
        activation: Activation,
        panels: Range<usize>,
        destination: Destination,
    ) -> Option<()> {
        dispatch!(self.isa, cpu => {
            let (floats, pairs) = gather(layer, self.registers, self.work)?;
            let (out, shift) = match destination {
                Destination::Registers(to) => (&mut *self.registers, to),
                Destination::Points { out, shift } => (out, shift),
            };
            #[cfg(arm_dsp)]
            let panels = match out.get_mut(shift..).filter(|_| activation == Activation::FixedExp2) {
                Some(out) => crate::cpu::fixed_exp2_panels(layer, pairs, out).unwrap_or(panels.start)..panels.end,
                None => panels,
            };
            let header = layer.header;
            let mut product = Product { header, activation, floats, pairs, out, shift };
            let stride = header.pair_words() * (PANEL / 2);
            let mut strips = layer.panels.get(panels.start * stride..)?;
            let end = header.rows().min(panels.end.saturating_mul(PANEL));
            let mut rows = end.checked_sub(panels.start * PANEL)?;
            while rows >= PANEL {
                product.panel(cpu, strips, PANEL)?;
                (strips, rows) = (strips.get(stride..)?, rows - PANEL);
            }
            if rows > 0 {
                product.panel(cpu, strips, rows)?;
            }
            Some(())
        })
    }
}

/// Reads a layer's columns from the registers into `work`: floats, and pairs of `i16`.
#[inline(always)]
fn gather<'w>(
    layer: &Layer,
    registers: &[f32],
    work: &'w mut [u32],
) -> Option<(&'w [f32], &'w [u32])> {
    let (float_columns, integer_columns) =
        layer.columns.split_at_checked(layer.header.float_columns.into())?;
    let (floats, rest) = work.split_at_mut_checked(float_columns.len())?;
    let pairs = rest.get_mut(..integer_columns.len() / 2)?;
    let read = |column: Scaled| Some(column.scale() * registers.get(usize::from(column.index()))?);
    for (&column, value) in float_columns.iter().zip(&mut *floats) {
        *value = read(column)?.to_bits();
    }
    for (&[first, second], pair) in integer_columns.as_chunks().0.iter().zip(&mut *pairs) {
        *pair = bytemuck::cast([round_to_i16(read(first)?), round_to_i16(read(second)?)]);
    }
    Some((try_cast_slice(floats).ok()?, pairs))
}

/// Rounds to the nearest, ties to even, and saturates.
#[inline(always)]
fn round_to_i16(value: f32) -> i16 {
    let rounded = ((value + ROUNDER).to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32);
    rounded.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// A layer with its columns gathered.
struct Product<'p> {
    header: &'p LayerHeader,
    activation: Activation,
    floats: &'p [f32],
    pairs: &'p [u32],
    out: &'p mut [f32],
    shift: usize,
}

impl Product<'_> {
    /// A core with few registers is faster, and far smaller, with this out of its caller's loop.
    #[cfg_attr(simd, inline(always))]
    #[cfg_attr(not(simd), inline(never))]
    fn panel(&mut self, cpu: impl Cpu, strips: &[u32], height: usize) -> Option<()> {
        let header = self.header;
        let weights = strips.get(header.table_words() * (height / 2)..)?;
        let integer_weights = weights.get(self.floats.len() * height..)?;
        let mut sums = cpu.dot(integer_weights, height, self.pairs, header.wide_pairs.into())?;
        if self.activation != Activation::FixedExp2 {
            sums = cast(add_floats(sums, try_cast_slice(weights).ok()?, height, self.floats)?);
        }

        let table: &[u32; PANEL] = strips.first_chunk()?;
        let halves: &[u16; 2 * PANEL] = bytemuck::cast_ref(table);
        let own_offsets: Option<&[u32; PANEL]> =
            if header.shares_scale() { None } else { Some(strips.get(height..)?.first_chunk()?) };
        for group in 0..height.div_ceil(LANES) {
            keep_rolled();
            let row = group * LANES % PANEL;
            let (targets, scales, offsets) = match own_offsets {
                None => {
                    (lanes!(i => halves[row + i]), [header.scale; LANES], [header.offset; LANES])
                }
                Some(offsets) => (
                    lanes!(i => halves[2 * (row + i)]),
                    lanes!(i => table[row + i]),
                    lanes!(i => offsets[row + i]),
                ),
            };
            let values =
                activate(cpu, self.activation, lanes!(i => sums[row + i]), scales, offsets);
            self.store(targets, values, height);
        }
        Some(())
    }

    #[inline(always)]
    fn store(&mut self, targets: [u16; LANES], values: Lanes, height: usize) {
        let place = |lane: usize| usize::from(targets[lane]).wrapping_add(self.shift);
        let places = lanes!(i => place(i));
        lanes!(i => if (i < 2 || i < height) && let Some(place) = self.out.get_mut(places[i]) {
            *place = values[i];
        });
    }
}

/// `integers` plus Σ w x over the float columns, last to first so that small terms come first.
///
/// Each block is summed by itself, which is more accurate and lets a processor overlap them.
#[inline(always)]
fn add_floats(
    integers: Sums,
    weights: &[f32],
    height: usize,
    mut columns: &[f32],
) -> Option<[f32; PANEL]> {
    let mut sums = rows!(row => integers[row] as f32);
    if cfg!(simd) && height == PANEL {
        let strips = weights.as_chunks::<PANEL>().0.get(..columns.len())?;
        for (strips, columns) in strips.rchunks(FLOAT_BLOCK).zip(columns.rchunks(FLOAT_BLOCK)) {
            let mut block = [0.0; PANEL];
            for (strip, &value) in strips.iter().zip(columns).rev() {
                block = rows!(row => block[row] + strip[row] * value);
            }
            sums = rows!(row => sums[row] + block[row]);
        }
        return Some(sums);
    }
    let mut weights = weights.get(..columns.len() * height + PANEL)?;
    while !columns.is_empty() {
        let mut block = [0.0; PANEL];
        for &value in columns.split_off(columns.len().saturating_sub(FLOAT_BLOCK)..)?.iter().rev() {
            keep_rolled();
            weights = weights.get(..weights.len().wrapping_sub(height))?;
            let strip: &[f32; PANEL] = weights.last_chunk()?;
            block = rows!(row => block[row] + strip[row] * value);
        }
        sums = rows!(row => sums[row] + block[row]);
    }
    Some(sums)
}

#[inline(always)]
fn activate(
    cpu: impl Cpu,
    activation: Activation,
    sums: [i32; LANES],
    scales: [u32; LANES],
    offsets: [u32; LANES],
) -> Lanes {
    if activation == Activation::FixedExp2 {
        let FixedScale { factor, shift } = FixedScale::from_bits(scales[0]);
        let scaled = lanes!(i => sums[i].wrapping_mul(factor.into()).wrapping_shr(shift.into()));
        return lanes!(i => fixed_exp2(offsets[i].wrapping_add_signed(scaled[i])));
    }
    let scaled = lanes!(i => f32::from_bits(scales[i]) * f32::from_bits(sums[i] as u32));
    let offsets = lanes!(i => f32::from_bits(offsets[i]));
    let t = lanes!(i => offsets[i] + scaled[i]);
    match activation {
        Activation::Identity | Activation::FixedExp2 => t,
        Activation::Square => lanes!(i => at_most(t[i] * t[i], f32::MAX)),
        Activation::Silu => lanes!(i => t[i] / (1.0 + exp2(-LOG2_E * t[i]))),
        Activation::Exp2 => lanes!(i => at_most(offsets[i] * exp2(scaled[i]), f32::MAX)),
        Activation::Sqrt => {
            let roots = cpu.sqrt(lanes!(i => at_least(scaled[i], 0.0)));
            lanes!(i => offsets[i] * roots[i])
        }
    }
}
