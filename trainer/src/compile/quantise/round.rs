//! Rounding a matrix to its chosen precision.

use nalgebra::DMatrix;

use super::{
    gains::{FIXED_STEP, fixed_scale},
    precision::{Precision, RowScaling, Width},
};
use crate::{
    compile::headroom,
    graph::{Activation, Column, Layer, Register, RowScales, Tile, tagged},
};

impl Precision {
    /// A tile with no `mix`, whose `points` are `offsets + weights · registers` before the activation.
    ///
    /// Under [`Activation::Exp2`] that is the exponent. Under [`Activation::Sqrt`] an offset is the
    /// factor before the root. Rows that share a scale share the first offset.
    pub fn tile(
        &self,
        registers: &[Register],
        activation: Activation,
        weights: &DMatrix<f64>,
        offsets: &[f64],
        points: Vec<u32>,
    ) -> Tile {
        let mut decode = Layer { rows: points.len(), activation, ..Layer::default() };
        let stored = self.add_columns(registers, &mut decode);
        let scales = stored.positive_scales(weights);
        let mut per_row = Vec::new();
        for (row, (&point, &scale)) in points.iter().zip(&scales).enumerate() {
            if self.scaling == RowScaling::PerRow {
                let scale = tagged(headroom::TAGGED_SCALE * scale as f32, point as usize);
                let offset =
                    stored.add_row(&mut decode, weights, row, [scale.into(), offsets[row]]);
                let offset = if activation == Activation::Exp2 { offset.exp2() } else { offset };
                per_row.push([scale, offset as f32]);
            } else {
                stored.add_row(&mut decode, weights, row, [(scale as f32).into(), 0.0]);
            }
        }
        decode.scales = match (self.scaling, scales.first().zip(offsets.first())) {
            (RowScaling::PerRow, _) | (_, None) => RowScales::PerRow(per_row),
            (RowScaling::Shared, Some((&scale, &offset))) => {
                RowScales::Shared { scale: scale as f32, offset: offset as f32 }
            }
            (RowScaling::Fixed, Some((&scale, &offset))) => RowScales::Fixed {
                scale: fixed_scale(scale).0,
                offset: ((offset + 127.0) / FIXED_STEP).round() as u32,
            },
        };
        Tile { decode, points, ..Tile::default() }
    }

    /// The same rows as a layer that writes consecutive registers.
    pub fn layer(
        &self,
        registers: &[Register],
        activation: Activation,
        weights: &DMatrix<f64>,
        offsets: &[f64],
    ) -> Layer {
        let rows = (0..weights.nrows() as u32).collect();
        self.tile(registers, activation, weights, offsets, rows).decode
    }

    /// Gives the layer its columns, and room for its weights. Returns this precision with the gains
    /// that the layer really applies, for which the weights must be rounded.
    fn add_columns(&self, registers: &[Register], layer: &mut Layer) -> Self {
        let mut stored = self.clone();
        for format in &mut stored.columns {
            let register = format.source.map_or(Register::ONE, |source| registers[source]);
            let column = Column::new(register, format.gain as f32);
            // An integer column on the register that holds 1 always reads its rounded gain.
            let rounds = register == Register::ONE && format.width != Width::Float;
            format.gain = if rounds { column.gain.round_ties_even() } else { column.gain }.into();
            match format.width {
                Width::Float => layer.float.columns.push(column),
                Width::Wide => layer.wide.columns.push(column),
                Width::Narrow => layer.narrow.columns.push(column),
            }
        }
        layer.float.values.reserve(layer.rows * layer.float.columns.len());
        layer.wide.values.reserve(layer.rows * layer.wide.columns.len());
        layer.narrow.values.reserve(layer.rows * layer.narrow.columns.len());
        stored
    }

    /// The rows' scales. Without integer columns any will do, and 1e-12 of the largest weight keeps
    /// the stored weights within the range of f32.
    fn positive_scales(&self, weights: &DMatrix<f64>) -> Vec<f64> {
        let shared = (self.scaling != RowScaling::PerRow).then(|| weights.amax());
        let mut scales = self.row_scales(weights);
        for (row, scale) in scales.iter_mut().enumerate() {
            let largest = shared.unwrap_or_else(|| weights.row(row).amax());
            *scale = scale.max(1e-12 * largest).max(1e-37);
        }
        scales
    }

    /// Appends a row's rounded weights. Returns the offset that takes up the mean of their error.
    fn add_row(
        &self,
        layer: &mut Layer,
        weights: &DMatrix<f64>,
        row: usize,
        [scale, mut offset]: [f64; 2],
    ) -> f64 {
        for column in &self.columns {
            let step = scale * column.gain;
            let exact = column.source.map_or(0.0, |source| weights[(row, source)] / step);
            // Halves round away from zero. This is far faster than `f64::round` without SSE4.
            let nearest =
                |limit: i32| ((exact + 0.5_f64.copysign(exact)) as i32).clamp(-limit, limit);
            let stored: f64 = match column.width {
                Width::Float => (*layer.float.values.push_mut(exact as f32)).into(),
                Width::Wide => {
                    (*layer.wide.values.push_mut(nearest(i16::MAX.into()) as i16)).into()
                }
                Width::Narrow => {
                    (*layer.narrow.values.push_mut(nearest(i8::MAX.into()) as i8)).into()
                }
            };
            offset += (exact - stored) * step * column.stats.mean;
        }
        offset
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::{
        super::precision::{LayerSpec, ValueStats},
        *,
    };
    use crate::compile::cost_model::Price;

    /// Every choice of the compiler rests on this estimate.
    #[test]
    fn a_rounded_layer_has_the_distortion_that_was_planned() {
        let (rows, columns, trials) = (60, 15, 200);
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut uniform = || random.random_range(-1.0..1.0);
        let weights = DMatrix::from_fn(rows, columns, |_, j| uniform() * 0.5_f64.powi(j as i32));
        let values = DMatrix::from_fn(columns, trials, |_, _| f64::from(uniform() as f32));
        let stats = vec![ValueStats { mean: 0.0, std: 3_f64.sqrt().recip(), peak: 1.0 }; columns];
        let (importance, registers) = (vec![1.0; rows], Register::input(0).sequence(columns));
        for scaling in [RowScaling::PerRow, RowScaling::Shared] {
            let spec = LayerSpec {
                weights: &weights,
                stats: &stats,
                importance: &importance,
                scaling,
                multiplicity: 1.0,
                drop_saves: Some(Default::default()),
            };
            let bytes = [1e-11, 1e-8, 1e-4].map(|price| {
                let precision = Precision::choose(&spec, Price::new(price, None));
                let layer =
                    precision.layer(&registers, Activation::Identity, &weights, &vec![0.0; rows]);
                let squared_error = |x: nalgebra::DVectorView<f64>| {
                    let found = layer.evaluate(&[&[1.0], x.map(|x| x as f32).as_slice()].concat());
                    (&weights * x - nalgebra::DVector::from_vec(found).cast::<f64>()).norm_squared()
                };
                let distortion =
                    values.column_iter().map(squared_error).sum::<f64>() / trials as f64;
                let ratio = distortion / precision.distortion;
                assert!((0.7..1.4).contains(&ratio), "{scaling:?} at {price}: {ratio}");
                layer.row_bytes()
            });
            assert!(bytes.is_sorted_by(|a, b| a > b), "{bytes:?}");
        }
    }
}
