//! Writing planned regions as one program.

use std::collections::BTreeMap;

use nalgebra::DMatrix;
use nirom_shared::layer::Activation;
use rayon::prelude::*;

use super::{
    builder::Builder,
    layer::{Encoded, Rows},
    plan::Plan,
    precision::{Precision, Scaling},
    price::Price,
    target::Target,
    tiles::Tile,
    tree::Points,
};
use crate::{TrainError, data::Domain};

/// A program whose stages are written, and whose tiles wait for their points.
pub struct Draft<'t> {
    builder: Builder,
    /// Of each region, and then of each region's strangers.
    plans: Vec<Plan<'t>>,
    regions: usize,
    /// Of every tile of every plan.
    mixes: Vec<Encoded>,
}

/// Some points of each tile of a draft.
pub struct TileRows(Vec<Encoded>);

impl TileRows {
    pub fn append(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(rows, later)| rows.append(later));
    }
}

impl<'t> Draft<'t> {
    /// Plans the regions at `price`, and adds their stages to `builder`.
    pub fn new(mut builder: Builder, targets: &'t [Target], domain: &Domain, price: Price) -> Self {
        let mut plans: Vec<Plan> =
            targets.par_iter().map(|target| Plan::new(target, price)).collect();
        plans.extend(targets.iter().filter_map(|target| Plan::for_strangers(target, price)));
        let mut mixes = Vec::new();
        for plan in &plans {
            let registers = plan.emit(&mut builder, domain);
            mixes.extend(plan.tiles().iter().map(|tile| tile.mix.encode(&registers)));
        }
        Self { builder, plans, regions: targets.len(), mixes }
    }

    /// The points that were planned on, each at `place(index)`; and the bytes that the points
    /// they stand for would add.
    pub fn sample_rows(&self, place: impl Fn(u32) -> u32) -> (TileRows, usize) {
        let (mut rows, mut unseen) = (Vec::new(), 0.0);
        for plan in &self.plans[..self.regions] {
            for tile in plan.tiles() {
                let mut points = tile.sample().clone();
                points.indices.iter_mut().for_each(|index| *index = place(*index));
                let encoded = tile.encode_points(self.builder.next_register(), &points);
                unseen += (plan.target.multiplicity - 1.0) * encoded.row_bytes() as f64;
                rows.push(encoded);
            }
        }
        (TileRows(rows), unseen as usize)
    }

    /// Any points of each region.
    pub fn rows(&self, regions: Vec<Points>) -> TileRows {
        let distribute =
            |(plan, points): (&Plan, Points)| plan.distribute(plan.target.whitening.apply(points));
        let (shares, strangers): (Vec<_>, Vec<_>) =
            self.plans.iter().zip(regions).map(distribute).unzip();
        let tiles = self.plans.iter().flat_map(Plan::tiles);
        let encode = |(tile, share): (&Tile, Points)| {
            tile.encode_points(self.builder.next_register(), &share)
        };
        TileRows(tiles.zip(shares.into_iter().flatten().chain(strangers)).map(encode).collect())
    }

    /// Ends a copy of the program with the tiles' points.
    pub fn trial(&self, rows: TileRows) -> Result<Builder, TrainError> {
        self.end(self.builder.clone(), Some(rows), &[])
    }

    /// Ends the program with the tiles' points and the `constants`.
    pub fn finish(
        mut self,
        rows: Option<TileRows>,
        constants: &[(u32, f32)],
    ) -> Result<Builder, TrainError> {
        let builder = std::mem::take(&mut self.builder);
        self.end(builder, rows, constants)
    }

    fn end(
        &self,
        mut builder: Builder,
        rows: Option<TileRows>,
        constants: &[(u32, f32)],
    ) -> Result<Builder, TrainError> {
        let tiles = self.plans.iter().flat_map(Plan::tiles).zip(&self.mixes);
        for ((tile, mix), rows) in tiles.zip(rows.into_iter().flat_map(|rows| rows.0)) {
            builder.tile(mix, &rows, tile.activation);
        }
        constant_tiles(&mut builder, constants);
        builder.end_program()?;
        Ok(builder)
    }
}

/// Points that keep one exact value. A value that many share takes a tile, and two bytes a point.
pub fn constant_tiles(builder: &mut Builder, constants: &[(u32, f32)]) {
    const COMMON: usize = 32;
    let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
    constants.iter().for_each(|(_, value)| *counts.entry(value.to_bits()).or_default() += 1);
    let mut tiles: BTreeMap<Option<u32>, (Vec<u32>, Vec<f64>)> = BTreeMap::new();
    for &(point, value) in constants {
        let common = Some(value.to_bits()).filter(|bits| counts[bits] >= COMMON);
        let (points, offsets) = tiles.entry(common).or_default();
        points.push(point);
        offsets.push(value.into());
    }
    for (common, (points, offsets)) in tiles {
        let scaling = if common.is_some() { Scaling::Shared } else { Scaling::Own };
        let precision = Precision { scaling, ..Precision::float(0) };
        let rows =
            Rows { points: &points, weights: &DMatrix::zeros(points.len(), 0), offsets: &offsets };
        let decode = Encoded::new(&precision, &[], Activation::Identity, &rows);
        builder.tile(&Encoded::empty(), &decode, Activation::Identity);
    }
}
