//! Applying a layer to the registers. `nirom_shared::layer` gives the layout and the arithmetic.
#![allow(unsafe_code)]

use core::ops::Range;

use nirom_shared::layer::{Activation, Layer, PANEL, Scaled};

use crate::{
    cpu::fixed_exp2_panels,
    panel::{BATCH, Product},
    stages::Machine,
};

/// Where a layer's rows go.
pub(crate) enum Destination<'o> {
    /// To the register `target` places after this one.
    Registers(usize),
    /// To `out[target + shift]` (wrapping) if there is such a place; the others are dropped.
    Points { out: &'o mut [f32], shift: usize },
}

/// Every panel of any layer.
pub(crate) const ALL_PANELS: Range<usize> = 0..1 << 16;

impl Machine<'_> {
    /// Applies those panels of the layer `at` that lie in `panels`.
    ///
    /// # Safety
    ///
    /// A stage or tile of this program names the layer, with this activation. So loading has checked
    /// it, and the Arm assembly does not check it again.
    #[inline(never)]
    pub unsafe fn apply(
        &mut self,
        at: u32,
        activation: Activation,
        panels: Range<usize>,
        destination: Destination,
    ) -> Option<()> {
        dispatch!(self.isa, cpu => {
            let layer = Layer::view_inlined(self.arena, at)?;
            let (floats, pairs) = unsafe { gather(&layer, self.registers, self.work) }?;
            let (out, shift) = match destination {
                Destination::Registers(to) => (&mut *self.registers, to),
                Destination::Points { out, shift } => (out, shift),
            };
            let done = unsafe { fixed_exp2_panels(&layer, activation, pairs, out, shift) };
            let (header, first) = (layer.header, done.unwrap_or(panels.start));
            let mut rows = header.rows().min(panels.end * PANEL).checked_sub(first * PANEL)?;
            let stride = header.pair_words() * (PANEL / 2);
            let mut strips = layer.panels.get(first * stride..)?;
            let mut product = Product { header, activation, floats, pairs, out, shift };
            while rows > 0 {
                product.panels(cpu, strips, rows.min(BATCH * PANEL))?;
                if rows <= BATCH * PANEL {
                    break;
                }
                (strips, rows) = (strips.get(BATCH * stride..)?, rows - BATCH * PANEL);
            }
            Some(())
        })
    }
}

/// Reads a layer's columns from the registers into `work`: floats, and pairs of `i16`.
///
/// # Safety
///
/// Each column names one of the `registers`.
#[inline(always)]
unsafe fn gather<'w>(
    layer: &Layer,
    registers: &[f32],
    work: &'w mut [u32],
) -> Option<(&'w [f32], &'w [u32])> {
    let (float_columns, integer_columns) =
        layer.columns.split_at_checked(layer.header.float_columns.into())?;
    let (floats, rest) = work.split_at_mut_checked(float_columns.len())?;
    let floats: &mut [f32] = bytemuck::try_cast_slice_mut(floats).ok()?;
    let pairs = rest.get_mut(..layer.header.integer_pairs())?;
    let read = |column: Scaled| Some(column.scale() * registers.get(usize::from(column.index()))?);
    for (&column, value) in float_columns.iter().zip(&mut *floats) {
        *value = read(column)?;
    }
    #[cfg(all(arm_dsp, arm_fpu))]
    unsafe { crate::cpu::round_columns(integer_columns, registers, pairs) }?;
    #[cfg(not(all(arm_dsp, arm_fpu)))]
    round_columns(integer_columns, registers, pairs)?;
    Some((floats, pairs))
}

/// Fills `unfilled` with the integer columns, two to a word.
#[cfg(not(all(arm_dsp, arm_fpu)))]
#[inline(always)]
fn round_columns(
    mut columns: &[Scaled],
    registers: &[f32],
    mut unfilled: &mut [u32],
) -> Option<()> {
    use bytemuck::{cast, cast_ref};

    use crate::exp::ROUNDER;

    // To the nearest, ties to even, and saturating.
    let round = |gain: f32, value: f32| {
        let rounded = (gain * value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
        rounded.clamp(i16::MIN.into(), i16::MAX.into()) as i16
    };
    let read = |column: &Scaled| registers.get(usize::from(column.index())).copied();
    if cfg!(simd) {
        let (vectors, filled);
        ((vectors, columns), (filled, unfilled)) =
            (columns.as_chunks::<PANEL>(), unfilled.as_chunks_mut::<{ PANEL / 2 }>());
        for (columns, pairs) in vectors.iter().zip(filled) {
            // Read as halves, the indices do not keep the gains from being loaded whole.
            let (gains, halves): (&[f32; PANEL], &[u16; 2 * PANEL]) =
                (cast_ref(columns), cast_ref(columns));
            let values = rows!(i => *registers.get(usize::from(halves[2 * i]))?);
            *pairs = cast(rows!(i => round(gains[i], values[i])));
        }
    }
    for ([a, b], pair) in columns.as_chunks().0.iter().zip(unfilled) {
        *pair = cast([round(a.scale(), read(a)?), round(b.scale(), read(b)?)]);
    }
    Some(())
}
