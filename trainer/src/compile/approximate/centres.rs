//! A kernel's values at training runs, and the warped inputs themselves.
//!
//! With many inputs a series needs too many terms. The process's own weights would cancel in f32,
//! so they are refitted for the centres as rounded, with f32 round-off as the ridge.

use std::f64::consts::LOG2_E;

use nalgebra::DMatrix;
use nirom_linalg::{GpTerm, kernel::Shape};
use nirom_shared::layer::PANEL;

use super::features::{Features, chebyshev_warp};
use crate::{
    compile::{
        cost_model::{self, Cost, Price},
        quantise::Precision,
    },
    data::Domain,
    graph::{Activation, KernelShape, Program, Register, Stage},
    regress::gp::{Kernel, Summand},
};

/// The warped and centred inputs `c₁ … c_d`, then one part's `shape(‖g − gᵢ‖) (h · hᵢ)` for each centre.
pub struct Centres {
    kernel: Kernel,
    part: Summand,
    centres: GpTerm,
}

/// The runtime's shape, and the factor from the trainer's distances to its own.
fn runtime_shape(shape: Shape) -> (KernelShape, f64) {
    match shape {
        Shape::Rbf => (KernelShape::Rbf, (0.5 * LOG2_E).sqrt()),
        Shape::Matern52 => (KernelShape::Matern52, 5_f64.sqrt()),
        Shape::Matern32 => (KernelShape::Matern32, 3_f64.sqrt()),
    }
}

impl Centres {
    /// A set for each part of the kernel.
    pub fn of_parts(kernel: &Kernel, unit: &DMatrix<f64>) -> Vec<Box<dyn Features>> {
        let of_part = |part: Summand| {
            let (stretch, part) = (runtime_shape(part.shape).1, Summand { weight: 1.0, ..part });
            let mut centres = part.term(&kernel.features(unit));
            centres.inputs.apply(|g| *g = f64::from((*g * stretch) as f32) / stretch);
            centres.factors.apply(|h| *h = f64::from(*h as f32));
            Box::new(Self { kernel: kernel.clone(), part, centres }) as _
        };
        kernel.summands().into_iter().map(of_part).collect()
    }

    fn factors(&self) -> usize {
        if self.kernel.has_factors() { self.centres.factors.ncols() } else { 0 }
    }

    /// Adds the stages from `c` to `g` and `h`, which end up in consecutive registers from the result on.
    fn emit_coordinates(&self, program: &mut Program, centred: &[Register]) -> Register {
        let factors = self.emit_factors(program, centred);
        let metric =
            self.part.stretch(&self.kernel.metric()).transpose() * runtime_shape(self.part.shape).1;
        let (length, mut first) = (metric.nrows(), program.next_register());
        let straight = affine(program, centred, Activation::Identity, metric, &vec![0.0; length]);
        let mut products = Vec::new();
        if !self.kernel.bends.is_empty() {
            // Each coordinate is multiplied by 1 + bend · c.
            let bends = self.kernel.bend_matrix().transpose();
            let bends = affine(program, centred, Activation::Identity, bends, &vec![1.0; length]);
            products.extend(straight.into_iter().zip(bends).map(<[Register; 2]>::from));
            first = program.next_register();
        }
        program.push(Stage::Products([products, factors].concat()));
        first
    }

    /// Returns the pairs of registers whose products are `h = exp(tilts · c) [1, loadⱼ (cⱼ − pivotⱼ) …]`.
    fn emit_factors(&self, program: &mut Program, centred: &[Register]) -> Vec<[Register; 2]> {
        let (kernel, inputs) = (&self.kernel, centred.len());
        if !kernel.has_factors() {
            return Vec::new();
        }
        let tilts =
            DMatrix::from_fn(1, inputs, |_, j| LOG2_E * kernel.tilts.get(j).unwrap_or(&0.0));
        let amplitude = affine(program, centred, Activation::Exp2, tilts, &[0.0])[0];
        let mut factors = vec![Register::ONE];
        if !kernel.loads.is_empty() {
            let load = |j: usize| kernel.loads[j].exp();
            let loads = DMatrix::from_fn(inputs, inputs, |i, j| if i == j { load(j) } else { 0.0 });
            let offsets = Vec::from_iter((0..inputs).map(|j| -load(j) * kernel.pivots[j]));
            factors.extend(affine(program, centred, Activation::Identity, loads, &offsets));
        }
        factors.into_iter().map(|factor| [amplitude, factor]).collect()
    }
}

/// Adds a stage of f32 weights on the registers `from`.
fn affine(
    program: &mut Program,
    from: &[Register],
    activation: Activation,
    weights: DMatrix<f64>,
    offsets: &[f64],
) -> Vec<Register> {
    program
        .push(Stage::Dense(Precision::float(from.len()).layer(from, activation, &weights, offsets)))
}

impl Features for Centres {
    fn count(&self) -> usize {
        self.kernel.inputs() + self.centres.inputs.nrows()
    }

    fn values(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        let at = self.kernel.features(unit);
        let values =
            [at.centred.as_slice(), self.part.term(&at).cross(&self.centres).as_slice()].concat();
        DMatrix::from_vec(unit.nrows(), self.count(), values)
    }

    fn cost_each(&self) -> Cost {
        cost_model::centre(self.centres.inputs.ncols() + self.factors())
    }

    fn emit(
        &self,
        program: &mut Program,
        domain: &Domain,
        used: &[bool],
        _: Price,
    ) -> Vec<Register> {
        let mut registers = vec![Register::ONE; used.len()];
        if !used.contains(&true) {
            return registers;
        }
        let inputs = self.kernel.inputs();
        let warp = |j| chebyshev_warp(domain, j, self.kernel.warp(j), [1.0, -0.5], 1);
        let centred = program.push(Stage::Warps((0..inputs).map(warp).collect()));
        registers[..inputs].copy_from_slice(&centred);
        let kept: Vec<usize> =
            (0..used.len() - inputs).filter(|centre| used[inputs + centre]).collect();
        if kept.is_empty() {
            return registers;
        }

        let from = self.emit_coordinates(program, &centred);
        let (shape, stretch) = runtime_shape(self.part.shape);
        // Centres come in eights, so a short last group repeats its members.
        let padded = Vec::from_iter(
            kept.chunks(PANEL).flat_map(|group| group.iter().cycle().take(PANEL).copied()),
        );
        let coordinates = (self.centres.inputs.select_rows(&padded) * stretch).cast();
        let factors = DMatrix::from_fn(padded.len(), self.factors(), |i, j| {
            self.centres.factors[(padded[i], j)] as f32
        });
        let written = program.push(Stage::Kernel { from, shape, coordinates, factors });
        kept.into_iter().zip(written).for_each(|(centre, to)| registers[inputs + centre] = to);
        registers
    }
}
