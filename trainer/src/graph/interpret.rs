//! What a graph computes, written for reading and not for speed. The runtime is tested against it.
//!
//! Sums and products are in the format's own order, and give the runtime's bits. Exponentials and
//! logarithms come from the standard library, so they may differ from the runtime's in the last bits.

use nirom_shared::{
    KernelShape,
    layer::{Activation, FLOAT_BLOCK},
};

use super::{Column, Graph, Layer, Program, RowScales, Stage, Support, Tile, Warp};

impl Graph {
    /// The field, within its limits. It has the conditions of [`Program::evaluate`].
    pub fn evaluate(&self, inputs: &[f32]) -> Vec<f32> {
        let mut field = self.field.evaluate(inputs);
        for limit in &self.sections.limits {
            for value in &mut field[limit.first as usize..limit.end as usize] {
                *value = value.clamp(limit.low, limit.high);
            }
        }
        field
    }
}

impl Support {
    /// `‖R φ(v)‖²` at a model's inputs.
    pub fn leverage(&self, inputs: &[f32]) -> f32 {
        let registers = [&[1.0], inputs].concat();
        let v = Vec::from_iter(self.warps.iter().flat_map(|warp| warp.evaluate(&registers)));
        let mut features = [&[1.0], &v[..]].concat();
        if self.quadratic {
            (0..v.len()).for_each(|i| features.extend(v[i..].iter().map(|vj| v[i] * vj)));
        }
        let mut weights = self.weights.iter();
        let row =
            |r: usize| features[r..].iter().zip(&mut weights).map(|(x, w)| w * x).sum::<f32>();
        (0..features.len()).map(row).map(|sum| sum * sum).sum()
    }
}

impl Program {
    /// The value at every point. It does not check the inputs against their ranges.
    ///
    /// # Panics
    /// If the number of inputs is wrong, or the graph is one whose blob would not load.
    pub fn evaluate(&self, inputs: &[f32]) -> Vec<f32> {
        assert_eq!(inputs.len(), self.inputs, "the number of inputs");
        let mut registers = [&[1.0], inputs].concat();
        self.stages.iter().for_each(|stage| stage.run(&mut registers));
        let mut values = vec![f32::NAN; self.tiles.iter().map(|tile| tile.points.len()).sum()];
        for tile in &self.tiles {
            for (&point, value) in tile.points.iter().zip(tile.evaluate(&registers)) {
                values[point as usize] = value;
            }
        }
        values
    }
}

impl Tile {
    /// The value at each of its points, given the registers of all stages.
    pub fn evaluate(&self, registers: &[f32]) -> Vec<f32> {
        self.decode.evaluate(&[registers, &self.mix.evaluate(registers)].concat())
    }
}

impl Stage {
    /// Appends its values to the registers before it.
    pub fn run(&self, registers: &mut Vec<f32>) {
        match self {
            Self::Warps(warps) => {
                for warp in warps {
                    registers.extend(warp.evaluate(registers));
                }
            }
            Self::Products(products) => {
                for [a, b] in products {
                    registers.push(registers[a.index()] * registers[b.index()]);
                }
            }
            Self::Kernel { from, shape, coordinates, factors } => {
                for (centre, factor) in coordinates.row_iter().zip(factors.row_iter()) {
                    let (g, h) = registers[from.index()..].split_at(centre.len());
                    let squared = g.iter().zip(&centre).map(|(g, c)| (g - c) * (g - c)).sum();
                    let dot = h.iter().zip(&factor).map(|(h, f)| h * f).reduce(|a, b| a + b);
                    registers.push(kernel(*shape, squared) * dot.unwrap_or(1.0));
                }
            }
            Self::Dense(layer) => registers.extend(layer.evaluate(registers)),
            Self::Variance { scales, runs, lower } => {
                // Forward substitution in L v = k.
                let mut solved: Vec<f64> = Vec::new();
                for (run, lower) in runs.row_iter().zip(lower) {
                    let distance = |j: usize| scales[j] * (f64::from(registers[1 + j]) - run[j]);
                    let k = (-(0..scales.len()).map(|j| distance(j).powi(2)).sum::<f64>()).exp();
                    let rest = lower.iter().zip(&solved).fold(k, |rest, (l, v)| rest - l * v);
                    solved.push(rest * lower[solved.len()]);
                }
                registers.push(solved.iter().fold(1.0, |rest, v| rest - v * v).max(0.0) as f32);
            }
        }
    }
}

impl Warp {
    /// T₁(v) … T_degree(v), by Tₙ₊₁ = 2 v Tₙ − Tₙ₋₁.
    fn evaluate(&self, registers: &[f32]) -> Vec<f32> {
        let x = registers[self.source.index()];
        let v = self.offset + self.gain * (self.slope * (x - self.origin)).max(self.floor).ln_1p();
        let pairs = std::iter::successors(Some((1.0, v)), |&(a, b)| Some((b, 2.0 * v * b - a)));
        pairs.map(|(_, polynomial)| polynomial).take(self.degree.into()).collect()
    }
}

fn kernel(shape: KernelShape, squared: f32) -> f32 {
    let r = squared.sqrt();
    match shape {
        KernelShape::Rbf => (-squared).exp2(),
        KernelShape::Matern52 => (1.0 + r + squared / 3.0) * (-r).exp(),
        KernelShape::Matern32 => (1.0 + r) * (-r).exp(),
    }
}

impl Layer {
    /// The value of each row.
    pub fn evaluate(&self, registers: &[f32]) -> Vec<f32> {
        let read = |column: &Column| column.gain * registers[column.register.index()];
        let round = |column| i32::from(read(column).round_ties_even() as i16);
        let floats = Vec::from_iter(self.float.columns.iter().map(read));
        let integers = Vec::from_iter(self.columns().skip(floats.len()).map(round));
        let value = |row: usize| {
            let wide = self.wide.row(row).iter().map(|&weight| i32::from(weight));
            let weights = wide.chain(self.narrow.row(row).iter().map(|&weight| weight.into()));
            let integer = weights.zip(&integers).fold(0_i32, |sum, (w, x)| sum.wrapping_add(w * x));
            let terms = Vec::from_iter(self.float.row(row).iter().zip(&floats).map(|(w, x)| w * x));
            let blocks = terms.rchunks(FLOAT_BLOCK).map(|block| block.iter().rev().sum::<f32>());
            let sum = blocks.fold(integer as f32, |sum, block| sum + block);
            match self.scales {
                RowScales::PerRow(ref scales) => activate(self.activation, scales[row], sum),
                RowScales::Shared { scale, offset } => {
                    activate(self.activation, [scale, offset], sum)
                }
                RowScales::Fixed { scale, offset } => {
                    let scaled = integer.wrapping_mul(scale.factor.into()) >> scale.shift;
                    let v = f64::from(offset.wrapping_add_signed(scaled));
                    (v / f64::from(1 << 23) - 127.0).exp2() as f32
                }
            }
        };
        (0..self.rows).map(value).collect()
    }
}

/// Exponents and results are bounded, so that finite registers give finite values.
fn activate(activation: Activation, [scale, offset]: [f32; 2], sum: f32) -> f32 {
    let t = offset + scale * sum;
    match activation {
        Activation::Identity => t,
        Activation::Square => (t * t).min(f32::MAX),
        Activation::Silu => t / (1.0 + (-t).exp()),
        Activation::Exp2 => (offset * (scale * sum).clamp(-125.0, 127.0).exp2()).min(f32::MAX),
        Activation::Sqrt => offset * (scale * sum).max(0.0).sqrt(),
        Activation::FixedExp2 => panic!("the integer exponential needs a fixed scale"),
    }
}
