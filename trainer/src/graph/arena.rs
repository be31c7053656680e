//! Writing records, layers and tiles to a blob's arena. `nirom_shared::layer` defines the panels.

use std::ops::Range;

use bytemuck::{Pod, cast};
use nirom_shared::{
    self as format, Span,
    layer::{Activation, PANEL},
};

use super::{GraphError, Layer, Register, RowScales, Tile, Weights, require};

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

#[derive(Default)]
pub struct ArenaWriter {
    pub words: Vec<u32>,
    /// The most words of work area that a step of the current program needs.
    pub work: usize,
    /// The most registers and work area that a program needs.
    pub scratch: usize,
}

pub fn short(register: Register) -> Result<u16, GraphError> {
    register.index().try_into().map_err(|_| GraphError::TooManyRegisters(register.index() + 1))
}

/// The word that holds both a [`tagged`](super::tagged) value and its index.
fn tagged_word(value: f32, index: u16) -> Result<u32, GraphError> {
    require(value.to_bits() as u16 == index, "gains and row scales are tagged with their index")?;
    Ok(value.to_bits())
}

impl ArenaWriter {
    pub fn store<T: Pod>(&mut self, records: &[T]) -> Span {
        let at = self.words.len() as u32;
        self.words.extend(words(bytemuck::cast_slice(records)));
        Span { at, count: records.len() as u32 }
    }

    /// Adds a record for each window of the tile. They share its `mix` layer.
    pub fn tile(
        &mut self,
        tile: &Tile,
        coordinates: u16,
        records: &mut Vec<format::Tile>,
    ) -> Result<(), GraphError> {
        let Tile { mix, decode, points, origin } = tile;
        require(mix.activation == Activation::Identity, "a tile's mix has no activation")?;
        require(
            points.len() == decode.rows
                && points.first() >= Some(origin)
                && points.is_sorted_by(|a, b| a < b),
            "a tile has a point for each row, ascending from its origin",
        )?;
        let (mix, activation) = (self.dense(mix)?, decode.activation as u16);
        let target = |row: usize| (points[row] - origin) as u16;
        let mut first = 0;
        for window in points.chunk_by(|a, b| (a - origin) >> 16 == (b - origin) >> 16) {
            let decode = self.layer(decode, first..first + window.len(), target)?;
            let first_point = window[0] - u32::from(target(first));
            records.push(format::Tile { first_point, mix, decode, coordinates, activation });
            first += window.len();
        }
        Ok(())
    }

    /// A layer whose rows go to consecutive registers.
    pub fn dense(&mut self, layer: &Layer) -> Result<u32, GraphError> {
        self.layer(layer, 0..layer.rows, |row| row as u16)
    }

    /// Stores some rows of a layer, and returns their place in the arena.
    fn layer(
        &mut self,
        layer: &Layer,
        rows: Range<usize>,
        target: impl Fn(usize) -> u16,
    ) -> Result<u32, GraphError> {
        check_layer(layer)?;
        let header = layer.header(rows.len());
        self.work = self.work.max(header.work_words());
        let at = self.store(&[header]).at;
        for column in layer.columns() {
            self.words.push(tagged_word(column.gain, short(column.register)?)?);
        }
        let repeated = rows.clone().last().filter(|_| rows.len() % 2 == 1);
        for panel in Vec::from_iter(rows.chain(repeated)).chunks(PANEL) {
            self.panel(layer, panel, &target)?;
        }
        Ok(at)
    }

    /// Stores the strips of an even number of rows.
    fn panel(
        &mut self,
        layer: &Layer,
        rows: &[usize],
        target: impl Fn(usize) -> u16,
    ) -> Result<(), GraphError> {
        let (Layer { float, wide, narrow, scales, .. }, words) = (layer, &mut self.words);
        let row_pairs = rows.as_chunks::<2>().0;
        if let RowScales::PerRow(scales) = scales {
            for &row in rows {
                words.push(tagged_word(scales[row][0], target(row))?);
            }
            words.extend(rows.iter().map(|&row| scales[row][1].to_bits()));
        } else {
            words.extend(row_pairs.iter().map(|pair| cast::<_, u32>(pair.map(&target))));
        }
        for j in 0..float.columns.len() {
            words.extend(rows.iter().map(|&row| float.row(row)[j].to_bits()));
        }
        for j in (0..wide.columns.len()).step_by(2) {
            let pair = |row: &[i16]| cast::<_, u32>([row[j], row[j + 1]]);
            words.extend(rows.iter().map(|&row| pair(wide.row(row))));
        }
        for j in (0..narrow.columns.len()).step_by(2) {
            let square = |[a, b]: [&[i8]; 2]| cast::<_, u32>([a[j], b[j], a[j + 1], b[j + 1]]);
            words.extend(row_pairs.iter().map(|pair| square(pair.map(|row| narrow.row(row)))));
        }
        Ok(())
    }
}

fn check_layer(layer: &Layer) -> Result<(), GraphError> {
    fn fits<T>(weights: &Weights<T>, rows: usize, group: usize) -> bool {
        let columns = weights.columns.len();
        columns.is_multiple_of(group)
            && columns / group <= u16::MAX.into()
            && weights.values.len() == rows * columns
    }
    let Layer { rows, float, wide, narrow, scales, activation } = layer;
    require(
        fits(float, *rows, 1) && fits(wide, *rows, 2) && fits(narrow, *rows, 2),
        "a layer has a weight for each row and column, and integer columns in pairs",
    )?;
    let fixed = *activation == Activation::FixedExp2;
    let suited = match scales {
        RowScales::PerRow(scales) => !fixed && scales.len() == *rows,
        RowScales::Shared { scale, .. } => !fixed && scale.to_bits() != 0,
        RowScales::Fixed { scale, .. } => fixed && scale.is_valid(),
    };
    require(suited, "a layer's scales suit its rows and its activation")
}
