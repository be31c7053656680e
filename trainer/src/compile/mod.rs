//! From a fitted model to a blob.
//!
//! The f64 model is a teacher. Each region is refitted on features that are stable in f32 and cut
//! into tiles. One price for a byte settles every choice, and the price is searched for by building
//! blobs and measuring them through the runtime.

mod builder;
mod check;
mod describe;
mod design;
mod error_bars;
mod exact_variance;
mod features;
mod field;
mod layer;
mod market;
mod mix;
mod plan;
mod precision;
mod price;
mod program;
mod select;
mod target;
mod tiles;
mod tree;

use self::{
    builder::Builder,
    check::{Check, Measured},
    describe::Describer,
    error_bars::{ErrorBars, Level},
    field::{ADDED_ERROR, Weighing},
    market::Market,
    price::Price,
    program::{Draft, TileRows},
    target::Target,
};
use crate::{
    Blob, Rom, TrainError,
    context::Context,
    data::Point,
    regress::{Decoder, Surrogate},
};

/// What a blob holds and how large it may be.
#[derive(Clone, Copy, Debug)]
pub struct BlobConfig {
    /// The most bytes. Without a limit, the blob is the smallest that adds under 5% to the error.
    pub flash: Option<usize>,
    /// Whether it holds error bars.
    pub std_dev: bool,
}

impl Default for BlobConfig {
    fn default() -> Self {
        Self { flash: None, std_dev: true }
    }
}

impl Rom {
    /// A blob of this model. Any number can be made, at any budget, without fitting again.
    ///
    /// [`TrainConfig::compile`](crate::TrainConfig::compile) does the same on a device, with progress.
    pub fn compile(&self, config: &BlobConfig) -> Result<Blob, TrainError> {
        compile(self, *config, &Context::default())
    }
}

/// Compiles a fitted model.
pub fn compile(rom: &Rom, config: BlobConfig, context: &Context) -> Result<Blob, TrainError> {
    let compiler = Compiler::new(rom, config, context)?;
    let check = &compiler.check;
    let points = check.points.len() as f64
        * compiler.targets.first().map_or(1.0, |target| target.multiplicity);
    let start = ADDED_ERROR / (2.0 * points + 2000.0);
    let mut market = Market::new(start, |price| compiler.trial(price));
    context.step("Compressing", 0)?;
    let Some(budget) = config.flash else {
        let chosen = market.smallest_within(1.0 + ADDED_ERROR, 1.0 + 0.5 * ADDED_ERROR)?;
        return compiler.build(chosen.price);
    };

    // A useful model removes half of the error that the fit removes, or more.
    let useful = (0.5 * (check.of_mean_field(&compiler.weighing) + 1.0)).max(1.1);
    // Error bars and unsampled points are only known once built, so a first try may overshoot.
    let mut extra = 0;
    while let Some(chosen) = market.best_within(budget.saturating_sub(extra), 1.001)?
        && chosen.error <= useful
    {
        let blob = compiler.build(chosen.price)?;
        if blob.bytes().len() <= budget {
            return Ok(blob);
        }
        extra = blob.bytes().len() - chosen.bytes;
    }
    let smallest = compiler.build(market.smallest_within(useful, 1.0)?.price)?;
    match smallest.bytes().len() {
        bytes if bytes <= budget => Ok(smallest),
        // A larger budget holds up to 1% more of fingerprints.
        bytes => Err(TrainError::Budget { budget, smallest: bytes + bytes / 64 }),
    }
}

struct Compiler<'f> {
    surrogate: &'f Surrogate,
    config: BlobConfig,
    seed: u64,
    /// Of the sample.
    decoders: &'f [Decoder],
    context: &'f Context,
    weighing: Weighing,
    targets: Vec<Target>,
    check: Check,
    bars: Option<ErrorBars<'f>>,
    describer: Describer<'f>,
}

impl<'f> Compiler<'f> {
    fn new(rom: &'f Rom, config: BlobConfig, context: &'f Context) -> Result<Self, TrainError> {
        let Rom { surrogate, decoders, calibration, seed } = rom;
        context.step("Re-expressing for f32", surrogate.regions.len())?;
        let weighing = Weighing::new(decoders, config.flash.is_some());
        let (targets, check) = rayon::join(
            || field::targets(surrogate, decoders, &weighing, *seed, context),
            || Check::new(surrogate, decoders, *seed),
        );
        let calibration = calibration.as_ref().filter(|_| config.std_dev);
        Ok(Self {
            targets: targets?,
            check,
            bars: calibration.map(|calibration| ErrorBars { surrogate, calibration }),
            describer: Describer::new(surrogate, config.flash),
            surrogate,
            config,
            seed: *seed,
            decoders,
            context,
            weighing,
        })
    }

    fn draft(&self, price: f64) -> Draft<'_> {
        let domain = &self.surrogate.data.domain;
        let points = self.surrogate.membership.len() as f64;
        let price = Price::new(price, self.config.flash.map(|budget| budget as f64 / points));
        Draft::new(Builder::new(domain.ranges.len()), &self.targets, domain, price)
    }

    /// A blob of the sampled points alone: its measure, and the bytes that it stands for.
    fn measure(&self, draft: &Draft) -> Result<(usize, Measured), TrainError> {
        let points = self.check.points.len();
        if points == 0 {
            return Ok((0, Measured { nrmse: 0.0, relative: 0.0, deviations: Vec::new() }));
        }
        let (rows, unseen) = draft.sample_rows(|index| self.check.place(index).unwrap_or(0) as u32);
        let blob = draft.trial(rows)?.seal(&self.describer.trial(points))?;
        Ok((blob.bytes().len() + unseen, self.check.measure(&blob, &self.weighing)?))
    }

    fn trial(&self, price: f64) -> Result<(usize, f64), TrainError> {
        let (bytes, measured) = self.measure(&self.draft(price))?;
        self.context.advance()?;
        Ok((bytes, measured.relative))
    }

    /// The whole blob at one price.
    fn build(&self, price: f64) -> Result<Blob, TrainError> {
        let data = &self.surrogate.data;
        let draft = self.draft(price);
        let measured = self.measure(&draft)?.1;
        let (rows, levels) = self.all_rows(&draft, &measured)?;
        let constant = data.points.iter().filter(|point| !point.varies());
        let mut constants: Vec<(u32, f32)> =
            constant.map(|point| (point.index, point.low)).collect();
        let mut builder = draft.finish(rows, &constants)?;

        constants.iter_mut().for_each(|(_, value)| *value = 0.0);
        if let Some(bars) = &self.bars {
            let deviation = |point: &Point| {
                self.check.place(point.index).map_or(0.0, |place| measured.deviations[place])
            };
            let regions = self.decoders.iter().enumerate();
            let flat: Vec<f64> = regions
                .map(|(region, decoder)| bars.calibration.flat_share(region, decoder, deviation))
                .collect();
            builder =
                bars.program(builder, levels, &flat, &constants, self.config.flash, self.seed)?;
        } else if self.config.std_dev {
            builder = exact_variance::program(builder, self.surrogate, &constants, self.context)?;
        }
        let blob =
            builder.seal(&self.describer.whole(self.check.fitted_nrmse(), measured.nrmse))?;
        blob.load().map_err(|error| TrainError::Compile(error.to_string()))?;
        Ok(blob)
    }

    /// Every varying point's row, and its error bar's level. A large study is streamed for them.
    fn all_rows(
        &self,
        draft: &Draft,
        measured: &Measured,
    ) -> Result<(Option<TileRows>, Vec<Level>), TrainError> {
        let (data, context) = (&self.surrogate.data, self.context);
        if data.is_in_memory() {
            return Ok((
                Some(draft.sample_rows(|index| index).0),
                self.levels(self.decoders, measured),
            ));
        }
        let blocks = data.stream(1).blocks;
        context.step("Writing the points", blocks)?;
        let (mut all, mut all_levels) = (None::<TileRows>, Vec::new());
        let encode = |decoders: Vec<Decoder>| {
            let rows =
                draft.rows(decoders.iter().map(|decoder| self.weighing.points(decoder)).collect());
            context.advance().map(|()| (rows, self.levels(&decoders, measured)))
        };
        for encoded in self.surrogate.stream_decoders(context, encode)? {
            let (rows, levels) = encoded?;
            all_levels.extend(levels);
            match &mut all {
                Some(all) => all.append(rows),
                None => all = Some(rows),
            }
        }
        Ok((all, all_levels))
    }

    /// Each point's error bar where the spread is 1, with the error of compression added.
    fn levels(&self, decoders: &[Decoder], measured: &Measured) -> Vec<Level> {
        let Some(bars) = &self.bars else { return Vec::new() };
        // One price for all points gives each a squared deviation in proportion to its error.
        let sampled =
            self.check.points.iter().zip(&measured.deviations).filter(|(point, _)| point.counts());
        let of_part = |point| self.weighing.part(point).0;
        let squares: f64 =
            sampled.map(|(point, d)| self.weighing.relative(point, d * d / of_part(point))).sum();
        let mut levels = Vec::new();
        for (region, decoder) in decoders.iter().enumerate() {
            for ((point, level), &error) in decoder
                .points
                .iter()
                .zip(bars.calibration.levels(region, decoder))
                .zip(&decoder.errors)
            {
                let deviation = match self.check.place(point.index) {
                    Some(place) => measured.deviations[place],
                    None => (squares * of_part(point) * self.weighing.floored(point, error)).sqrt(),
                };
                let level =
                    bars.calibration.widened(region, level, deviation) * point.error_scale();
                levels.push((point.index, level as f32));
            }
        }
        levels.sort_unstable_by_key(|(index, _)| *index);
        levels
    }
}
