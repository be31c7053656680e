//! The checks that loading makes, so that prediction need not fail later.

use core::ops::Range;

use nirom_shared::{
    Arena, ExactVariance, Limit, MISSING, Product, Program, Shape, Stage, Tile, Warp,
    layer::{Activation, FixedScale, Layer, PANEL},
};

use crate::{Model, lanes::keep_rolled, limits::ordered};

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn each<T>(items: impl IntoIterator<Item = T>, holds: impl FnMut(T) -> bool) -> Option<()> {
    require(items.into_iter().inspect(|_| keep_rolled()).all(holds))
}

#[inline(never)]
fn finite(words: &[u32]) -> Option<()> {
    each(words, |&word| f32::from_bits(word).is_finite())
}

/// Whether a warp's constants are finite, and its floor keeps it from the logarithm's pole.
#[inline(never)]
pub(crate) fn is_sound(warp: &Warp) -> bool {
    warp.constants[2] > -1.0 && finite(bytemuck::cast_ref::<_, [u32; 5]>(&warp.constants)).is_some()
}

pub(crate) fn model(model: &Model) -> Option<()> {
    let blob = &model.blob;
    let (shape, payload) = (blob.header.shape, &blob.payload);
    let ranges: &[[f32; 2]] = blob.arena.records(payload.ranges)?;
    require(ranges.len() == shape.inputs)?;
    finite(bytemuck::try_cast_slice(ranges).ok()?)?;
    each(ranges, |[low, high]| low <= high)?;

    let (mut inputs, mut points) = (0, 0_usize);
    payload.inputs.try_each(|_| {
        inputs += 1;
        Some(())
    })?;
    payload.fields.try_each(|field| {
        points = points.checked_add(field.points())?;
        Some(())
    })?;
    require(inputs == shape.inputs && points == shape.outputs)?;

    let mut needed = 0;
    for program in core::iter::once(&payload.field).chain(&payload.std_dev) {
        needed = needed.max(scratch_needed(blob.arena, shape, program)?);
    }
    require(needed == shape.scratch)?;

    if blob.sections.support.is_some() {
        let support = model.support()?;
        require(support.is_valid() && model.check(support.centre()).is_ok())?;
    }
    limits(blob.arena.records(blob.sections.limits)?, shape.outputs)
}

fn limits(limits: &[Limit], points: usize) -> Option<()> {
    let mut previous_end = 0;
    for &Limit { first, end, low, high } in limits {
        finite(&[low.to_bits(), high.to_bits()])?;
        require(ordered(low.to_bits() as i32) <= ordered(high.to_bits() as i32))?;
        require(previous_end <= first && first <= end && end as usize <= points)?;
        previous_end = end;
    }
    Some(())
}

/// Checks a program. Its stages must use every register, so the blob's size bounds the scratch.
fn scratch_needed(arena: Arena, shape: Shape, program: &Program) -> Option<usize> {
    let mut check = Check { arena, inputs: shape.inputs, written: shape.inputs + 1, work: 0 };
    program.stages.try_each(|stage| check.stage(stage))?;

    // Each point lies in one tile: there are n points, and their hashes add up to those of 0..n.
    let (mut count, mut excess) = (0_u32, 0_u32);
    for tile in arena.records::<Tile>(program.tiles)? {
        check.dense(tile.mix, Activation::Identity, tile.coordinates.into())?;
        let (mut highest, before) = (0, count);
        check.layer(tile.decode, Activation::from_code(tile.activation)?, &mut |target| {
            let point = tile.first_point.wrapping_add(target.into());
            excess = excess.wrapping_add(hash(point)).wrapping_sub(hash(count));
            (highest, count) = (target, count.wrapping_add(1));
        })?;
        let last = tile.first_point.checked_add(highest.into())?;
        require(count > before && (last as usize) < shape.outputs)?;
    }
    require(count > 0 && count as usize == shape.outputs && excess == 0)?;
    require(check.written == program.registers as usize)?;
    check.written.checked_add(check.work)
}

/// Mixes well enough that two sets of points have equal sums only by a chance of about 2⁻³².
#[inline(always)]
fn hash(point: u32) -> u32 {
    const ODD: u32 = 0x9E37_79B1;
    let round = |bits: u32| {
        let product = bits.wrapping_mul(ODD);
        product ^ product >> 15
    };
    round(round(point))
}

struct Check<'b> {
    arena: Arena<'b>,
    inputs: usize,
    /// The registers below this have been written.
    written: usize,
    /// The most words of work area used so far.
    work: usize,
}

impl Check<'_> {
    /// Notes a write, which must spare the inputs and leave no gap.
    fn write(&mut self, to: usize, count: usize) -> Option<Range<usize>> {
        require(self.inputs < to && to <= self.written)?;
        let end = to.checked_add(count)?;
        self.written = self.written.max(end);
        require(end <= 1 << 16).map(|()| to..end)
    }

    fn stage(&mut self, stage: Stage) -> Option<()> {
        match stage {
            Stage::Warp { to, warps } => {
                let mut next = to as usize;
                for warp in self.arena.records::<Warp>(warps)? {
                    require(u32::from(warp.source) < to && is_sound(warp))?;
                    next = self.write(next, warp.degree.into())?.end;
                }
                require(to as usize <= self.written)
            }
            Stage::Products { to, products } => {
                let products: &[Product] = self.arena.records(products)?;
                let written = self.write(to as usize, products.len())?.zip(products);
                each(written, |(to, &Product([a, b]))| usize::from(a.max(b)) < to)
            }
            Stage::Kernel { to, from, coordinates, factors, centres, .. } => {
                let width = coordinates.checked_add(factors)?;
                require(from.checked_add(width)? <= to && centres.count.checked_rem(width)? == 0)?;
                finite(self.arena.records::<[u32; PANEL]>(centres)?.as_flattened())?;
                let panels = centres.count.checked_div(width)? as usize;
                self.write(to as usize, panels * PANEL).map(drop)
            }
            Stage::Dense { to, layer, activation } => self.dense(layer, activation, to as usize),
            Stage::Variance { to, runs, at } => {
                let process = ExactVariance::view(self.arena, at, runs, self.inputs as u32)?;
                const EXPONENT: u32 = 0x7FF0_0000;
                each(process.scales.iter().chain(process.rows), |[_, high]| {
                    high & EXPONENT != EXPONENT
                })?;
                self.work = self.work.max(2 * runs as usize);
                self.write(to as usize, 1).map(drop)
            }
        }
    }

    /// A layer that writes consecutive registers.
    #[inline(never)]
    fn dense(&mut self, at: u32, activation: Activation, to: usize) -> Option<()> {
        let (mut rows, mut consecutive) = (0, true);
        self.layer(at, activation, &mut |target| {
            consecutive &= usize::from(target) == rows;
            rows += 1;
        })?;
        require(consecutive)?;
        self.write(to, rows).map(drop)
    }

    /// Checks a layer, and visits each of its targets once.
    fn layer(&mut self, at: u32, activation: Activation, visit: &mut dyn FnMut(u16)) -> Option<()> {
        let layer = Layer::view(self.arena, at)?;
        let header = layer.header;
        self.work = self.work.max(header.work_words());
        finite(bytemuck::try_cast_slice(layer.columns).ok()?)?;
        each(layer.columns, |column| usize::from(column.index()) < self.written)?;
        if activation == Activation::FixedExp2 {
            require(FixedScale::from_bits(header.scale).is_valid() && header.float_columns == 0)?;
        } else if header.offset != MISSING {
            finite(&[header.scale, header.offset])?;
        }
        for panel in 0..header.rows().div_ceil(PANEL) {
            let (height, strips) = layer.panel(panel)?;
            let table = header.table_words() * (height / 2);
            let floats = table + usize::from(header.float_columns) * height;
            finite(strips.get(if header.shares_scale() { table } else { 0 }..floats)?)?;
        }
        let mut previous = None;
        for row in 0..header.rows() {
            let target = layer.target(row)?;
            if previous < Some(target) {
                visit(target);
            } else {
                require(previous == Some(target) && row + 1 == header.rows())?;
            }
            previous = Some(target);
        }
        Some(())
    }
}
