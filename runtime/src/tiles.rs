//! From registers to points, a tile at a time.

use core::ops::Range;

use nirom_shared::{
    Tile,
    layer::{Activation, Layer},
};

use crate::{layer, stages::Machine};

impl Machine<'_> {
    /// Fills `out` with the points from `first` on.
    pub fn decode_chunk(&mut self, first: usize, out: &mut [f32]) -> Option<()> {
        for tile in self.tiles {
            let decode = Layer::view(self.arena, tile.decode)?;
            let target = |point: usize| point.saturating_sub(tile.first_point as usize);
            let rows = rows_below(&decode, target(first))?
                ..rows_below(&decode, target(first + out.len()))?;
            if !rows.is_empty() {
                self.enter(tile, &decode)?;
                self.decode(tile, &decode, rows, first, out)?;
            }
        }
        Some(())
    }

    /// Writes the chosen points. Tiles that hold none of them cost only a search.
    pub fn decode_points(&mut self, points: &[u32], out: &mut [f32]) -> Option<()> {
        for (points, out) in points.chunks(32).zip(out.chunks_mut(32)) {
            let mut missing = u32::MAX >> (32 - points.len());
            for tile in self.tiles {
                if missing == 0 {
                    break;
                }
                let decode = Layer::view(self.arena, tile.decode)?;
                let mut entered = false;
                for (slot, (&point, out)) in points.iter().zip(&mut *out).enumerate() {
                    let pending = missing >> slot & 1 == 1;
                    let Some(row) = pending.then(|| row_of(tile, &decode, point)).flatten() else {
                        continue;
                    };
                    if !core::mem::replace(&mut entered, true) {
                        self.enter(tile, &decode)?;
                    }
                    let out = core::slice::from_mut(out);
                    self.decode(tile, &decode, row..row + 1, point as usize, out)?;
                    missing &= !(1 << slot);
                }
            }
            (missing == 0).then_some(())?;
        }
        Some(())
    }

    /// Computes a tile's coordinates and leaves them in the work area as `decode`'s columns.
    fn enter(&mut self, tile: &Tile, decode: &Layer) -> Option<()> {
        self.dense(tile.mix, Activation::Identity, tile.coordinates.into())?;
        layer::gather(self.isa, decode, self.registers, self.work)
    }

    fn decode(
        &self,
        tile: &Tile,
        decode: &Layer,
        rows: Range<usize>,
        first: usize,
        out: &mut [f32],
    ) -> Option<()> {
        let activation = Activation::from_code(tile.activation)?;
        let shift = (tile.first_point as usize).wrapping_sub(first);
        layer::multiply(self.isa, decode, activation, self.work, rows, shift, out)
    }
}

fn row_of(tile: &Tile, decode: &Layer, point: u32) -> Option<usize> {
    let target = u16::try_from(point.checked_sub(tile.first_point)?).ok()?;
    let row = rows_below(decode, target.into())?;
    (row < decode.header.rows() && decode.target(row)? == target).then_some(row)
}

/// The number of rows whose target is below `target`.
fn rows_below(layer: &Layer, target: usize) -> Option<usize> {
    let (mut low, mut high) = (0, layer.header.rows());
    if target == 0 {
        return Some(0);
    }
    if usize::from(layer.target(high.checked_sub(1)?)?) < target {
        return Some(high);
    }
    while low < high {
        let middle = (low + high) / 2;
        if usize::from(layer.target(middle)?) < target {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Some(low)
}
