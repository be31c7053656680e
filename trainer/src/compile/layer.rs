//! Rounding a matrix to its chosen precision, in the layout of `nirom_shared::layer`.

use std::ops::Range;

use nalgebra::DMatrix;
use nirom_shared::layer::{Activation, LayerHeader, PANEL, Scaled};

use super::{
    builder::ONE,
    precision::{FIXED_STEP, Precision, Scaling, Width, fixed_scale},
};

/// A layer's rows, rounded but not yet interleaved into panels.
#[derive(Clone, Debug)]
pub struct Encoded {
    pub header: LayerHeader,
    pub columns: Vec<Scaled>,
    /// Each row's point or register, ascending.
    pub points: Vec<u32>,
    /// Each row's strips, one after another.
    bytes: Vec<u8>,
}

/// Rows whose value before the activation is `offset + weights · registers`.
///
/// Under [`Activation::Exp2`] that value is the exponent. Under [`Activation::Sqrt`] the offset is
/// the factor before the root. Rows that share a scale share the first offset.
pub struct Rows<'a> {
    pub points: &'a [u32],
    pub weights: &'a DMatrix<f64>,
    pub offsets: &'a [f64],
}

impl Encoded {
    /// `registers` holds the register of each column of the weights.
    pub fn new(
        precision: &Precision,
        registers: &[u16],
        activation: Activation,
        rows: &Rows,
    ) -> Self {
        // The low bits of a gain are its register, so the weights are rounded for the gain as stored.
        let mut precision = precision.clone();
        let mut columns = Vec::new();
        for column in &mut precision.columns {
            let register = column.source.map_or(ONE, |source| registers[source]);
            let stored = Scaled::at_most(column.gain as f32, register);
            let rounds = register == ONE && column.width != Width::Float;
            column.gain =
                if rounds { stored.scale().round_ties_even() } else { stored.scale() }.into();
            columns.push(stored);
        }
        let count = |width| precision.columns.iter().filter(|column| column.width == width).count();
        let mut header = LayerHeader {
            float_columns: count(Width::Float) as u16,
            wide_pairs: count(Width::Wide) as u16 / 2,
            narrow_pairs: count(Width::Narrow) as u16 / 2,
            ..LayerHeader::default()
        };

        // With no integer columns any scale will do; that of the weights keeps f32 in range.
        let mut scales = precision.row_scales(rows.weights);
        let largest = rows.weights.amax();
        for (row, scale) in scales.iter_mut().enumerate() {
            let size = if precision.scaling == Scaling::Own {
                rows.weights.row(row).amax()
            } else {
                largest
            };
            *scale = scale.max(1e-12 * size).max(1e-37);
        }
        if let (Some(&scale), Some(&offset)) = (scales.first(), rows.offsets.first()) {
            (header.scale, header.offset) = match precision.scaling {
                Scaling::Own => (0, 0),
                Scaling::Shared => ((scale as f32).to_bits(), (offset as f32).to_bits()),
                Scaling::Fixed => {
                    (fixed_scale(scale).0.to_bits(), ((offset + 127.0) / FIXED_STEP).round() as u32)
                }
            };
        }

        let mut bytes = Vec::with_capacity(2 * header.pair_words() * scales.len());
        for (row, (&point, &scale)) in rows.points.iter().zip(&scales).enumerate() {
            let start = bytes.len();
            let own = Scaled::at_most(1.008 * scale as f32, point as u16);
            let scale = if header.shares_scale() { scale as f32 } else { own.scale() };
            bytes.extend(&own.0.to_le_bytes()[..if header.shares_scale() { 2 } else { 4 }]);
            bytes.resize(start + 2 * header.table_words(), 0);
            let mut offset = rows.offsets[row];
            for column in &precision.columns {
                let step = f64::from(scale) * column.gain;
                let exact = column.source.map_or(0.0, |source| rows.weights[(row, source)] / step);
                let stored = push_weight(&mut bytes, column.width, exact);
                // The offset takes up the mean of the rounding error.
                offset += (exact - stored) * step * column.signal.mean;
            }
            if !header.shares_scale() {
                let offset = if activation == Activation::Exp2 { offset.exp2() } else { offset };
                bytes[start + 4..start + 8].copy_from_slice(&(offset as f32).to_le_bytes());
            }
        }
        Self { header, columns, points: rows.points.to_vec(), bytes }
    }

    /// A layer whose rows go to consecutive registers.
    pub fn dense(
        precision: &Precision,
        registers: &[u16],
        activation: Activation,
        weights: &DMatrix<f64>,
        offsets: &[f64],
    ) -> Self {
        let points: Vec<u32> = (0..weights.nrows() as u32).collect();
        Self::new(precision, registers, activation, &Rows { points: &points, weights, offsets })
    }

    /// A layer with no rows, for a tile that needs no coordinates.
    pub fn empty() -> Self {
        Self {
            header: LayerHeader::default(),
            columns: Vec::new(),
            points: Vec::new(),
            bytes: Vec::new(),
        }
    }

    pub fn rows(&self) -> usize {
        self.points.len()
    }

    /// The bytes of all the rows.
    pub fn row_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Adds later rows of the same layer.
    pub fn append(&mut self, later: Self) {
        if self.points.is_empty() {
            *self = later;
        } else {
            self.points.extend(later.points);
            self.bytes.extend(later.bytes);
        }
    }

    /// Interleaves some rows into panels.
    pub fn panels(&self, rows: Range<usize>) -> Vec<u8> {
        let header = &self.header;
        let length = 2 * header.pair_words();
        let narrow = length - 2 * usize::from(header.narrow_pairs);
        let padded = rows.clone().chain((rows.len() % 2 == 1).then(|| rows.end - 1));
        let rows: Vec<&[u8]> = padded.map(|row| &self.bytes[row * length..][..length]).collect();
        let mut panels = Vec::with_capacity(rows.len() * length);
        for panel in rows.chunks(PANEL) {
            let mut at = 0;
            while at < narrow {
                let size = if at == 0 && header.shares_scale() { 2 } else { 4 };
                panel.iter().for_each(|row| panels.extend(&row[at..at + size]));
                at += size;
            }
            for at in (narrow..length).step_by(2) {
                for [a, b] in panel.as_chunks().0 {
                    panels.extend([a[at], b[at], a[at + 1], b[at + 1]]);
                }
            }
        }
        panels
    }
}

/// Appends a weight, and returns it as stored.
fn push_weight(bytes: &mut Vec<u8>, width: Width, exact: f64) -> f64 {
    let rounded = (exact + 0.5_f64.copysign(exact)) as i32;
    let rounded = rounded.clamp(-width.limit().min(1e9) as i32, width.limit() as i32);
    match width {
        Width::Float => {
            bytes.extend((exact as f32).to_le_bytes());
            return (exact as f32).into();
        }
        Width::Wide => bytes.extend((rounded as i16).to_le_bytes()),
        Width::Narrow => bytes.push(rounded as u8),
    }
    rounded.into()
}
