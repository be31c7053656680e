//! Writing planned regions as one program.

use std::collections::BTreeMap;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{
    approximate::with_indicators,
    cost_model::Price,
    quantise::{Precision, RowScaling},
    tile::{AffinePoints, RegionPlan, Target, TilePlan},
};
use crate::{
    data::Domain,
    graph::{Activation, Layer, Program, Tile},
};

/// A program whose stages are written, and whose tiles have no points yet.
pub struct Draft<'t> {
    stages: Program,
    /// Of each region, and then of each region's fallback tile.
    plans: Vec<RegionPlan<'t>>,
    regions: usize,
    /// Of every tile of every plan.
    mixes: Vec<Layer>,
}

/// Some points of each tile of a draft, without the tile's `mix`.
#[derive(Default)]
pub struct TileRows(Vec<Tile>);

impl TileRows {
    pub fn append(&mut self, later: Self) {
        self.0.resize_with(later.0.len(), Tile::default);
        self.0.iter_mut().zip(later.0).for_each(|(tile, later)| tile.append(later));
    }
}

impl<'t> Draft<'t> {
    /// Plans the regions at `price`, and writes their stages.
    pub fn new(targets: &'t [Target], domain: &Domain, price: Price) -> Self {
        let mut plans: Vec<_> = targets.par_iter().map(|one| RegionPlan::new(one, price)).collect();
        plans.extend(targets.iter().filter_map(|target| RegionPlan::fallback(target, price)));
        let (mut stages, mut mixes) = (with_indicators(domain), Vec::new());
        for plan in &plans {
            let registers = plan.emit(&mut stages, domain);
            mixes.extend(plan.tiles().iter().map(|tile| tile.mix.round(&registers)));
        }
        Self { stages, plans, regions: targets.len(), mixes }
    }

    /// The points that were planned on, each at `place(index)`; and the bytes that the unseen
    /// points would add, if theirs were like these.
    pub fn sample_rows(&self, place: impl Fn(u32) -> u32) -> (TileRows, usize) {
        let (mut rows, mut unseen) = (Vec::new(), 0.0);
        for plan in &self.plans[..self.regions] {
            for tile in plan.tiles() {
                let mut points = tile.cluster.points.clone();
                points.indices.iter_mut().for_each(|index| *index = place(*index));
                let rounded = tile.round(self.stages.next_register(), &points);
                unseen += (plan.target.multiplicity - 1.0) * rounded.decode.row_bytes() as f64;
                rows.push(rounded);
            }
        }
        (TileRows(rows), unseen as usize)
    }

    /// Any points of each region.
    pub fn rows(&self, regions: Vec<AffinePoints>) -> TileRows {
        let distribute = |(plan, points): (&RegionPlan, AffinePoints)| {
            plan.distribute(plan.target.whitening.apply(points))
        };
        let (shares, outliers): (Vec<_>, Vec<_>) =
            self.plans.iter().zip(regions).map(distribute).unzip();
        let (tiles, first) =
            (self.plans.iter().flat_map(RegionPlan::tiles), self.stages.next_register());
        let round = |(tile, share): (&TilePlan, AffinePoints)| tile.round(first, &share);
        TileRows(tiles.zip(shares.into_iter().flatten().chain(outliers)).map(round).collect())
    }

    /// The program with these points in its tiles, and with the `constants`.
    pub fn program(&self, rows: TileRows, constants: &[(u32, f32)]) -> Program {
        let used = rows.0.into_iter().zip(&self.mixes).filter(|(tile, _)| !tile.points.is_empty());
        let tiles = used.map(|(tile, mix)| Tile { mix: mix.clone(), ..tile });
        Program { tiles: tiles.chain(constant_tiles(constants)).collect(), ..self.stages.clone() }
    }
}

/// Tiles for points that keep one exact value.
///
/// A value that many share has a tile of its own, where a point takes two bytes in place of eight.
pub fn constant_tiles(constants: &[(u32, f32)]) -> impl Iterator<Item = Tile> {
    const MANY: usize = 32;
    let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
    constants.iter().for_each(|(_, value)| *counts.entry(value.to_bits()).or_default() += 1);
    let mut tiles: BTreeMap<Option<u32>, (Vec<u32>, Vec<f64>)> = BTreeMap::new();
    for &(point, value) in constants {
        let shared = Some(value.to_bits()).filter(|bits| counts[bits] >= MANY);
        let (points, offsets) = tiles.entry(shared).or_default();
        points.push(point);
        offsets.push(value.into());
    }
    tiles.into_iter().map(|(shared, (points, offsets))| {
        let scaling = if shared.is_some() { RowScaling::Shared } else { RowScaling::PerRow };
        let (precision, weights) =
            (Precision { scaling, ..Precision::float(0) }, DMatrix::zeros(points.len(), 0));
        precision.tile(&[], Activation::Identity, &weights, &offsets, points)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_keep_their_bits_and_a_common_one_takes_two_bytes_a_point() {
        let values =
            Vec::from_iter((0..100).map(|at| if at % 10 == 0 { 0.1 * at as f32 } else { -3.3 }));
        let tiles = constant_tiles(&Vec::from_iter((0..).zip(values.clone()))).collect();
        let program = Program { tiles, ..Program::new(0) };
        assert_eq!(program.evaluate(&[]), values);
        let bytes = Vec::from_iter(program.tiles.iter().map(|tile| tile.decode.row_bytes()));
        assert_eq!(bytes, [10 * 8, 90 * 2]);
    }
}
