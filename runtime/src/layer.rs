//! The matrix kernel. `nirom_shared::layer` gives the layout and the arithmetic.

use core::{array::from_fn, f32::consts::LOG2_E, ops::Range};

use nirom_shared::layer::{Activation, Layer, PANEL, Scaled};

use crate::{
    Isa,
    exp::{ROUNDER, at_least, at_most, exp2, fixed_exp2},
    simd::{Cpu, strip},
};

/// Reads a layer's columns from the registers into `work`: floats, then pairs of `i16`.
pub(crate) fn gather(isa: Isa, layer: &Layer, registers: &[f32], work: &mut [u32]) -> Option<()> {
    let floats = usize::from(layer.header.float_columns);
    let (float_columns, integer_columns) = layer.columns.split_at_checked(floats)?;
    let (float_work, integer_work) = work.split_at_mut_checked(floats)?;
    let integer_work: &mut [i16] = bytemuck::try_cast_slice_mut(integer_work).ok()?;
    let read = |column: &Scaled| Some(column.scale() * registers.get(usize::from(column.index()))?);
    dispatch!(isa, _cpu => {
        for (column, value) in float_columns.iter().zip(float_work) {
            *value = read(column)?.to_bits();
        }
        for (column, value) in integer_columns.iter().zip(integer_work) {
            *value = round_to_i16(read(column)?);
        }
        Some(())
    })
}

/// Rounds to the nearest, ties to even, and saturates.
#[inline(always)]
fn round_to_i16(value: f32) -> i16 {
    let rounded = ((value + ROUNDER).to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32);
    rounded.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// Computes the panels that hold `rows`, from the columns that [`gather`] left in `work`.
///
/// A row goes to `out[target + shift]` (wrapping) if there is such a place, and is dropped if not.
pub(crate) fn multiply(
    isa: Isa,
    layer: &Layer,
    activation: Activation,
    work: &[u32],
    rows: Range<usize>,
    shift: usize,
    out: &mut [f32],
) -> Option<()> {
    let header = layer.header;
    let (floats, rest) = work.split_at_checked(header.float_columns.into())?;
    let (wide, rest) = rest.split_at_checked(header.wide_pairs.into())?;
    let narrow = rest.get(..header.narrow_pairs.into())?;
    dispatch!(isa, cpu => {
        for panel in rows.start / PANEL..rows.end.div_ceil(PANEL) {
            let (height, strips) = layer.panel(panel)?;
            let weights = strips.get(header.table_words() * (height / 2)..)?;
            let integers = cpu.dot(weights.get(floats.len() * height..)?, height, wide, narrow)?;
            let table = strip::<PANEL>(strips, 0)?;
            let values = if activation == Activation::FixedExp2 {
                let (scale, offset) = (header.scale, header.offset);
                from_fn(|row| {
                    fixed_exp2(scale.wrapping_mul(integers[row] as u32).wrapping_add(offset))
                })
            } else {
                let sums = add_floats(integers, weights, height, floats)?;
                let (scales, offsets) = if header.shares_scale() {
                    ([header.scale; PANEL], [header.offset; PANEL])
                } else {
                    (*table, *strip(strips, height)?)
                };
                let scaled = from_fn(|row| f32::from_bits(scales[row]) * sums[row]);
                activate(activation, scaled, from_fn(|row| f32::from_bits(offsets[row])))
            };
            let targets: &[u16; 2 * PANEL] = bytemuck::cast_ref(table);
            let stride = if header.shares_scale() { 1 } else { 2 };
            for row in (0..PANEL).take_while(|&row| row < height) {
                let target = usize::from(targets[row * stride]);
                if let Some(place) = out.get_mut(target.wrapping_add(shift)) {
                    *place = values[row];
                }
            }
        }
        Some(())
    })
}

/// Σ w x over the float columns, last to first so that small terms come first, plus `integers`.
#[inline(always)]
fn add_floats(
    integers: [i32; PANEL],
    weights: &[u32],
    height: usize,
    columns: &[u32],
) -> Option<[f32; PANEL]> {
    let mut sums: [f32; PANEL] = from_fn(|row| integers[row] as f32);
    for (column, &value) in columns.iter().enumerate().rev() {
        let weights = strip::<PANEL>(weights, column * height)?;
        sums = from_fn(|row| sums[row] + f32::from_bits(weights[row]) * f32::from_bits(value));
    }
    Some(sums)
}

#[inline(always)]
fn activate(activation: Activation, scaled: [f32; PANEL], offsets: [f32; PANEL]) -> [f32; PANEL] {
    let affine = |row: usize| offsets[row] + scaled[row];
    match activation {
        Activation::Identity | Activation::FixedExp2 => from_fn(affine),
        Activation::Square => from_fn(|row| at_most(affine(row) * affine(row), f32::MAX)),
        Activation::Silu => from_fn(|row| affine(row) / (1.0 + exp2(-LOG2_E * affine(row)))),
        Activation::Exp2 => from_fn(|row| at_most(offsets[row] * exp2(scaled[row]), f32::MAX)),
        Activation::Sqrt => from_fn(|row| offsets[row] * libm::sqrtf(at_least(scaled[row], 0.0))),
    }
}
