//! Kernel features, eight centres at a time.

use core::{array::from_fn, f32::consts::LOG2_E};

use nirom_shared::{KernelShape, layer::PANEL};

use crate::exp::exp2;

type Lanes = [f32; PANEL];

/// `shape(‖g − gᵢ‖) · (h · hᵢ)` for each centre i.
#[inline(always)]
pub(crate) fn features(
    shape: KernelShape,
    g: &[f32],
    h: &[f32],
    mut centres: &[Lanes],
    out: &mut [f32],
) -> Option<()> {
    let mut out = out.as_chunks_mut::<PANEL>().0.iter_mut();
    while !centres.is_empty() {
        let mut squared = [0.0; PANEL];
        for (g, centre) in g.iter().zip(centres.split_off(..g.len())?) {
            squared = from_fn(|i| squared[i] + (g - centre[i]) * (g - centre[i]));
        }
        let mut values = of_squared_distance(shape, squared);
        if !h.is_empty() {
            let mut factor = [0.0; PANEL];
            for (h, centre) in h.iter().zip(centres.split_off(..h.len())?) {
                factor = from_fn(|i| factor[i] + h * centre[i]);
            }
            values = from_fn(|i| values[i] * factor[i]);
        }
        *out.next()? = values;
    }
    Some(())
}

#[inline(always)]
fn of_squared_distance(shape: KernelShape, squared: Lanes) -> Lanes {
    let curvature = match shape {
        KernelShape::Rbf => return from_fn(|i| exp2(-squared[i])),
        KernelShape::Matern52 => 1.0 / 3.0,
        KernelShape::Matern32 => 0.0,
    };
    let r: Lanes = from_fn(|i| libm::sqrtf(squared[i]));
    from_fn(|i| (1.0 + r[i] + curvature * squared[i]) * exp2(-LOG2_E * r[i]))
}
