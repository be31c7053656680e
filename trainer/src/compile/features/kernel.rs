//! A kernel's values at training runs, and the warped inputs themselves.
//!
//! With many inputs a series needs too many terms. The process's own weights would cancel in f32,
//! so they are refitted for the centres as rounded, with f32 round-off as the ridge.

use std::f64::consts::LOG2_E;

use nalgebra::DMatrix;
use nirom_linalg::{GpTerm, kernel::Shape};
use nirom_shared::{
    KernelShape, Product, Stage,
    layer::{Activation, PANEL},
};

use super::{Features, warp_record};
use crate::{
    compile::{
        builder::{Builder, ONE},
        layer::Encoded,
        precision::Precision,
        price::{Cost, Price, cost},
    },
    data::Domain,
    regress::gp::{Kernel, Part},
};

/// The features `c₁ … c_d`, then one part's `shape(‖g − gᵢ‖) (h · hᵢ)` for each centre.
pub struct Centres {
    kernel: Kernel,
    part: Part,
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
        let of_part = |part: Part| {
            let (stretch, part) = (runtime_shape(part.shape).1, Part { weight: 1.0, ..part });
            let mut centres = part.term(&kernel.features(unit));
            centres.inputs.apply(|g| *g = f64::from((*g * stretch) as f32) / stretch);
            centres.factors.apply(|h| *h = f64::from(*h as f32));
            Box::new(Self { kernel: kernel.clone(), part, centres }) as _
        };
        kernel.parts().into_iter().map(of_part).collect()
    }

    fn factors(&self) -> usize {
        if self.kernel.has_factors() { self.centres.factors.ncols() } else { 0 }
    }

    /// Adds the stages from `c` to `g` and `h`, which end up in consecutive registers.
    fn emit_coordinates(&self, builder: &mut Builder, centred: &[u16]) -> u16 {
        let (kernel, inputs) = (&self.kernel, centred.len());
        let dense = |builder: &mut Builder, weights: DMatrix<f64>, offsets: &[f64], activation| {
            let layer =
                Encoded::dense(&Precision::float(inputs), centred, activation, &weights, offsets);
            builder.dense(&layer, activation)
        };
        let mut products = Vec::new();
        if kernel.has_factors() {
            let tilts =
                DMatrix::from_fn(1, inputs, |_, j| LOG2_E * kernel.tilts.get(j).unwrap_or(&0.0));
            let amplitude = dense(builder, tilts, &[0.0], Activation::Exp2);
            products.push(Product([amplitude, ONE]));
            if !kernel.loads.is_empty() {
                let loads = DMatrix::from_fn(inputs, inputs, |i, j| {
                    if i == j { kernel.loads[j].exp() } else { 0.0 }
                });
                let offsets: Vec<f64> =
                    (0..inputs).map(|j| -loads[(j, j)] * kernel.pivots[j]).collect();
                let first = dense(builder, loads, &offsets, Activation::Identity);
                products.extend(
                    (0..inputs as u16).map(|j| Product([amplitude, first.wrapping_add(j)])),
                );
            }
        }
        let metric =
            self.part.stretch(&kernel.metric()).transpose() * runtime_shape(self.part.shape).1;
        let zeros = vec![0.0; metric.nrows()];
        let mut first = dense(builder, metric, &zeros, Activation::Identity);
        if !kernel.bends.is_empty() {
            let (straight, ones) = (first, vec![1.0; zeros.len()]);
            let bend =
                dense(builder, kernel.bend_matrix().transpose(), &ones, Activation::Identity);
            let bent = (0..ones.len() as u16)
                .map(|k| Product([straight, bend].map(|at| at.wrapping_add(k))));
            products.splice(..0, bent);
            first = builder.next_register();
        }
        builder.products(&products);
        first
    }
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

    fn unit_cost(&self) -> Cost {
        let width = (self.centres.inputs.ncols() + self.factors()) as f64;
        cost(4.0 * width, 4.0 * width + 30.0)
    }

    fn emit(&self, builder: &mut Builder, domain: &Domain, used: &[bool], _: Price) -> Vec<u16> {
        let mut registers = vec![ONE; used.len()];
        if !used.contains(&true) {
            return registers;
        }
        let inputs = self.kernel.inputs();
        let warp = |j| warp_record(domain, j, self.kernel.warp(j), [1.0, -0.5], 1);
        let first = builder.warps(&(0..inputs).map(warp).collect::<Vec<_>>());
        (0..inputs).for_each(|j| registers[j] = first.wrapping_add(j as u16));
        let kept: Vec<usize> =
            (0..used.len() - inputs).filter(|centre| used[inputs + centre]).collect();
        if kept.is_empty() {
            return registers;
        }

        let from = self.emit_coordinates(builder, &registers[..inputs]).into();
        let (shape, stretch) = runtime_shape(self.part.shape);
        let (g, h) =
            (&self.centres.inputs * stretch, self.centres.factors.columns(0, self.factors()));
        let mut records: Vec<[f32; PANEL]> = Vec::new();
        for panel in kept.chunks(PANEL) {
            let lane =
                |column: &[f64]| std::array::from_fn(|i| column[panel[i % panel.len()]] as f32);
            records.extend(
                g.column_iter().chain(h.column_iter()).map(|column| lane(column.as_slice())),
            );
        }
        let (coordinates, factors) = (g.ncols() as u32, h.ncols() as u32);
        let centres = builder.store(&records);
        let stage = |to| Stage::Kernel { to, from, coordinates, factors, shape, centres };
        let first = builder.stage(kept.len().next_multiple_of(PANEL), stage);
        for (place, centre) in kept.into_iter().enumerate() {
            registers[inputs + centre] = first.wrapping_add(place as u16);
        }
        registers
    }
}
