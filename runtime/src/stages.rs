//! The stages that fill the registers.
//!
//! `None` stands for a malformed blob throughout, which keeps panics out of the code.
#![allow(unsafe_code)]

use core::cell::Cell;

use nirom_shared::{Arena, ExactVariance, List, Product, Stage, Tile, Warp};

use crate::{
    Isa, Model, kernel,
    lanes::keep_rolled,
    layer::{ALL_PANELS, Destination},
    prediction::Output,
    variance,
};

/// A program of a loaded model, and its memory.
pub(crate) struct Machine<'m> {
    pub isa: Isa,
    pub arena: Arena<'m>,
    pub tiles: &'m [Tile],
    stages: &'m List<'m, Stage>,
    pub registers: &'m mut [f32],
    pub work: &'m mut [u32],
    inputs: u32,
}

impl<'m> Machine<'m> {
    pub fn new(model: &'m Model<'m>, output: Output, scratch: &'m mut [f32]) -> Option<Self> {
        let program = match output {
            Output::Field => &model.blob.payload.field,
            Output::StdDev => model.blob.payload.std_dev.as_ref()?,
        };
        let (registers, work) = scratch.split_at_mut_checked(program.registers as usize)?;
        let arena = model.blob.arena;
        Some(Self {
            isa: model.isa,
            arena,
            tiles: arena.records(program.tiles)?,
            stages: &program.stages,
            registers,
            work: bytemuck::try_cast_slice_mut(work).ok()?,
            inputs: model.shape().inputs as u32,
        })
    }

    pub fn run_stages(&mut self) -> Option<()> {
        // SAFETY: these are the program's stages.
        self.stages.try_each(|stage| unsafe { self.run(stage) })
    }

    /// # Safety
    ///
    /// The stage is one of this program's.
    unsafe fn run(&mut self, stage: Stage) -> Option<()> {
        match stage {
            Stage::Warp { to, warps } => {
                let (read, written) = self.registers.split_at_mut_checked(to as usize)?;
                warp(self.arena.records(warps)?, read, written)
            }
            Stage::Products { to, products } => {
                multiply(self.arena.records(products)?, self.registers, to as usize)
            }
            Stage::Kernel { to, from, coordinates, factors, shape, centres } => {
                let (read, written) = self.registers.split_at_mut_checked(to as usize)?;
                let (g, rest) =
                    read.get(from as usize..)?.split_at_checked(coordinates as usize)?;
                let (h, centres) = (rest.get(..factors as usize)?, self.arena.records(centres)?);
                dispatch!(self.isa, cpu => kernel::features(cpu, shape, g, h, centres, written))
            }
            Stage::Dense { to, layer, activation } => {
                // SAFETY: the layer and its activation are those of the stage.
                unsafe {
                    self.apply(layer, activation, ALL_PANELS, Destination::Registers(to as usize))
                }
            }
            Stage::Variance { to, runs, at } => {
                let process = ExactVariance::view(self.arena, at, runs, self.inputs)?;
                let inputs = self.registers.get(1..)?.get(..self.inputs as usize)?;
                *self.registers.get_mut(to as usize)? =
                    variance::posterior(process, inputs, self.work)?;
                Some(())
            }
        }
    }
}

/// Writes products to the registers from `to` on. Each may use those before it.
#[inline(never)]
fn multiply(products: &[Product], registers: &mut [f32], to: usize) -> Option<()> {
    let registers = Cell::from_mut(registers).as_slice_of_cells();
    for (&Product([a, b]), product) in products.iter().zip(registers.get(to..)?) {
        product.set(registers.get(usize::from(a))?.get() * registers.get(usize::from(b))?.get());
    }
    Some(())
}

/// Chebyshev polynomials of each warped input: Tₙ₊₁ = 2 v Tₙ − Tₙ₋₁.
fn warp(warps: &[Warp], read: &[f32], written: &mut [f32]) -> Option<()> {
    let mut written = written.iter_mut();
    for warp in warps {
        let v = warped(warp, *read.get(usize::from(warp.source))?);
        let (mut previous, mut current) = (1.0, v);
        for _ in 0..warp.degree {
            keep_rolled();
            *written.next()? = current;
            (previous, current) = (current, (v + v) * current - previous);
        }
    }
    Some(())
}

/// `v = offset + gain · ln(1 + stretched)`.
#[inline(always)]
pub(crate) fn warped(warp: &Warp, input: f32) -> f32 {
    let [.., gain, offset] = warp.constants;
    offset + gain * libm::log1pf(stretched(warp, input))
}

/// `max(floor, slope · (x − origin))`.
#[inline(always)]
pub(crate) fn stretched(warp: &Warp, input: f32) -> f32 {
    let [origin, slope, floor, ..] = warp.constants;
    let stretched = slope * (input - origin);
    if stretched > floor { stretched } else { floor }
}
