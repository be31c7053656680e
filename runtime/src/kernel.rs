//! Kernel features, eight centres at a time.

use core::f32::consts::LOG2_E;

use nirom_shared::{KernelShape, layer::PANEL};

use crate::{
    cpu::Cpu,
    exp::exp2,
    lanes::{LANES, Lanes, keep_rolled},
};

/// `shape(‖g − gᵢ‖) · (h · hᵢ)` for each centre i.
///
/// Each step is a pass of its own, whose short turns a processor can overlap.
#[inline(always)]
pub(crate) fn features(
    cpu: impl Cpu,
    shape: KernelShape,
    g: &[f32],
    h: &[f32],
    centres: &[[f32; PANEL]],
    out: &mut [f32],
) -> Option<()> {
    let width = g.len() + h.len();
    let out = out.as_chunks_mut::<PANEL>().0.get_mut(..centres.len().checked_div(width)?)?;
    let mut rest = centres;
    for out in &mut *out {
        let mut squared = [0.0; PANEL];
        for (g, centre) in g.iter().zip(rest.split_off(..width)?) {
            keep_rolled();
            squared = rows!(i => squared[i] + (g - centre[i]) * (g - centre[i]));
        }
        *out = squared;
    }
    for values in out.as_flattened_mut().as_chunks_mut().0 {
        keep_rolled();
        *values = of_squared_distance(cpu, shape, *values);
    }
    let mut rest = centres;
    for out in out.iter_mut().take_while(|_| !h.is_empty()) {
        let mut factor = [0.0; PANEL];
        for (h, centre) in h.iter().zip(rest.split_off(..width)?.get(g.len()..)?) {
            keep_rolled();
            factor = rows!(i => factor[i] + h * centre[i]);
        }
        *out = rows!(i => out[i] * factor[i]);
    }
    Some(())
}

#[inline(always)]
fn of_squared_distance(cpu: impl Cpu, shape: KernelShape, squared: Lanes) -> Lanes {
    let (factors, exponents) = if shape == KernelShape::Rbf {
        ([1.0; LANES], lanes!(i => -squared[i]))
    } else {
        let curvature = if shape == KernelShape::Matern52 { 1.0 / 3.0 } else { 0.0 };
        let r = cpu.sqrt(squared);
        (lanes!(i => 1.0 + r[i] + curvature * squared[i]), lanes!(i => -LOG2_E * r[i]))
    };
    lanes!(i => factors[i] * exp2(exponents[i]))
}
