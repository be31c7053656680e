//! From registers to points, a tile at a time.
#![allow(unsafe_code)]

use core::{ops::Range, slice};

use nirom_shared::{
    Arena, Tile,
    layer::{Activation, Layer, PANEL},
};

use crate::{
    layer::{ALL_PANELS, Destination},
    stages::Machine,
};

impl Machine<'_> {
    /// Fills `out` with the points from `first` on. The `whole` field needs no search.
    pub fn decode_chunk(&mut self, first: usize, whole: bool, out: &mut [f32]) -> Option<()> {
        for tile in self.tiles {
            let mut panels = ALL_PANELS;
            if !whole {
                let target = |point: usize| point.saturating_sub(tile.first_point as usize);
                panels = Targets::of(self.arena, tile)?
                    .panels(target(first)..target(first + out.len()))?;
            }
            if !panels.is_empty() {
                // SAFETY: the tile is one of this program's.
                unsafe {
                    self.mix(tile)?;
                    self.decode(tile, panels, first, out)?;
                }
            }
        }
        Some(())
    }

    /// Writes the chosen points. Tiles that hold none of them cost only a search.
    pub fn decode_points(&mut self, points: &[u32], out: &mut [f32]) -> Option<()> {
        let mut missing = points.len();
        for tile in self.tiles {
            if missing == 0 {
                break;
            }
            let (targets, mut mixed) = (Targets::of(self.arena, tile)?, false);
            for (&point, out) in points.iter().zip(&mut *out) {
                if let Some(panel) = targets.find(point.wrapping_sub(tile.first_point) as usize) {
                    // SAFETY: the tile is one of this program's.
                    unsafe {
                        if !core::mem::replace(&mut mixed, true) {
                            self.mix(tile)?;
                        }
                        self.decode(tile, panel..panel + 1, point as usize, slice::from_mut(out))?;
                    }
                    missing = missing.checked_sub(1)?;
                }
            }
        }
        (missing == 0).then_some(())
    }

    /// Computes a tile's coordinates.
    ///
    /// # Safety
    ///
    /// Here and in [`Self::decode`], the tile is one of this program's.
    #[inline(always)]
    unsafe fn mix(&mut self, tile: &Tile) -> Option<()> {
        let coordinates = Destination::Registers(tile.coordinates.into());
        unsafe { self.apply(tile.mix, Activation::Identity, ALL_PANELS, coordinates) }
    }

    #[inline(always)]
    unsafe fn decode(
        &mut self,
        tile: &Tile,
        panels: Range<usize>,
        first: usize,
        out: &mut [f32],
    ) -> Option<()> {
        let activation = Activation::from_code(tile.activation)?;
        let shift = (tile.first_point as usize).wrapping_sub(first);
        unsafe { self.apply(tile.decode, activation, panels, Destination::Points { out, shift }) }
    }
}

/// A layer's targets, which ascend.
struct Targets<'b> {
    halves: &'b [u16],
    /// Halves from one panel to the next, and from one row to the next.
    panel_stride: usize,
    row_stride: usize,
    rows: usize,
    first: usize,
    last: usize,
}

impl<'b> Targets<'b> {
    #[inline(never)]
    fn of(arena: Arena<'b>, tile: &Tile) -> Option<Self> {
        let layer = Layer::view(arena, tile.decode)?;
        let header = layer.header;
        Some(Self {
            halves: bytemuck::try_cast_slice(layer.panels).ok()?,
            panel_stride: header.pair_words() * PANEL,
            row_stride: if header.shares_scale() { 1 } else { 2 },
            rows: header.rows(),
            first: layer.target(0)?.into(),
            last: layer.target(header.rows().checked_sub(1)?)?.into(),
        })
    }

    /// The last panel that starts at or below `target`, or else the first.
    #[inline(always)]
    fn panel_of(&self, target: usize) -> Option<usize> {
        let (mut low, mut high) = (0, self.rows.div_ceil(PANEL));
        while low + 1 < high {
            let middle = (low + high) / 2;
            if usize::from(*self.halves.get(middle * self.panel_stride)?) <= target {
                low = middle;
            } else {
                high = middle;
            }
        }
        Some(low)
    }

    /// Panels that hold all of the layer's targets within `targets`.
    fn panels(&self, targets: Range<usize>) -> Option<Range<usize>> {
        if targets.end <= self.first || targets.start > self.last {
            return Some(0..0);
        }
        Some(self.panel_of(targets.start)?..self.panel_of(targets.end - 1)? + 1)
    }

    /// The panel that holds `target`.
    #[inline(always)]
    fn find(&self, target: usize) -> Option<usize> {
        (self.first..=self.last).contains(&target).then_some(())?;
        let panel = self.panel_of(target)?;
        let halves = self.halves.get(panel * self.panel_stride..)?;
        // A short panel is the last, so the search ends before its rows do.
        let mut rows = (0..PANEL).map_while(|row| halves.get(row * self.row_stride));
        (usize::from(*rows.find(|&&half| usize::from(half) >= target)?) == target).then_some(panel)
    }
}
