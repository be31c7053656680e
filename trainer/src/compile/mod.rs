//! From a fitted model to a [`Graph`], and so to a blob.
//!
//! [`approximate`] refits each region's latent values on features that are stable in f32, [`tile`]
//! cuts the region's points into low-rank tiles, and [`quantise`] rounds each layer. Every choice
//! minimises `distortion + price · cost`, by the [`cost_model`]. [`rate_search`] finds the price, by
//! building blobs of the sampled points and measuring them through the runtime.

mod approximate;
mod check;
mod cost_model;
mod describe;
mod draft;
mod error_bars;
mod exact_variance;
mod field;
mod headroom;
mod quantise;
mod rate_search;
mod tile;

use self::{
    check::{AddedError, Measured, Reference},
    cost_model::Price,
    draft::{Draft, TileRows},
    error_bars::{ErrorBars, Level},
    field::{ADDED_ERROR, ErrorWeights},
    rate_search::RateSearch,
    tile::Target,
};
use crate::{
    Blob, Rom, TrainError,
    context::Context,
    graph::{Description, Field, Graph, GraphError, Sections, Tile},
    uncertainty::{Calibrated, Claims},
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

impl From<GraphError> for TrainError {
    fn from(error: GraphError) -> Self {
        Self::Compile(error.to_string())
    }
}

/// Compiles a fitted model. Errors here are [relative](Measured::relative): the fit's is about 1.
pub fn compile(rom: &Rom, config: BlobConfig, context: &Context) -> Result<Blob, TrainError> {
    let compiler = Compiler::new(rom, config, context)?;
    let mut search = RateSearch::new(compiler.first_price(), |price| compiler.trial(price));
    context.step("Compressing", 0)?;
    let Some(budget) = config.flash else {
        let chosen = search.smallest_within(1.0 + ADDED_ERROR, 1.0 + 0.5 * ADDED_ERROR)?;
        return compiler.build(chosen.price);
    };

    // A useful blob's error is at most halfway from the fit's to that of the mean field.
    let useful = (0.5 * (compiler.reference.of_mean_field(&compiler.weights) + 1.0)).max(1.1);
    // A trial has no error bars or sections, and only estimates the unsampled points, so the whole blob is
    // larger. If it overshoots, the search is repeated with that excess taken off the budget.
    let mut excess = 0;
    while let Some(chosen) = search.best_within(budget.saturating_sub(excess), 1.001)?
        && chosen.error <= useful
    {
        let blob = compiler.build(chosen.price)?;
        if blob.bytes().len() <= budget {
            return Ok(blob);
        }
        excess = blob.bytes().len() - chosen.bytes;
    }
    let smallest = compiler.build(search.smallest_within(useful, 1.0)?.price)?;
    match smallest.bytes().len() {
        bytes if bytes <= budget => Ok(smallest),
        // Fingerprints take 1% of a budget, so the budget to name is a little above these bytes.
        bytes => Err(TrainError::Budget { budget, smallest: bytes + bytes / 64 }),
    }
}

/// All that does not depend on the price.
struct Compiler<'r> {
    rom: &'r Rom,
    config: BlobConfig,
    context: &'r Context,
    weights: ErrorWeights,
    targets: Vec<Target>,
    reference: Reference,
    description: Description,
}

impl<'r> Compiler<'r> {
    fn new(rom: &'r Rom, config: BlobConfig, context: &'r Context) -> Result<Self, TrainError> {
        context.step("Re-expressing for f32", rom.surrogate.regions.len())?;
        let weights = ErrorWeights::new(&rom.sample, config.flash.is_some());
        let (targets, reference) =
            rayon::join(|| field::targets(rom, &weights, context), || Reference::new(rom));
        let description = describe::describe(&rom.surrogate, config.flash);
        Ok(Self { rom, config, context, weights, targets: targets?, reference, description })
    }

    /// Where the search starts: the allowed distortion, over two bytes a point and 2,000 more.
    fn first_price(&self) -> f64 {
        let multiplicity = self.targets.first().map_or(1.0, |target| target.multiplicity);
        ADDED_ERROR / (2.0 * (self.reference.points.len() as f64 * multiplicity) + 2000.0)
    }

    fn draft(&self, price: f64) -> Draft<'_> {
        let surrogate = &self.rom.surrogate;
        let points = surrogate.membership.len() as f64;
        let price = Price::new(price, self.config.flash.map(|budget| budget as f64 / points));
        Draft::new(&self.targets, &surrogate.data.domain, price)
    }

    /// Builds a blob of the sampled points alone. Returns the bytes that the field's whole blob is
    /// likely to take, and its error.
    fn measure(&self, draft: &Draft) -> Result<(usize, Measured), TrainError> {
        let points = self.reference.points.len();
        if points == 0 {
            return Ok((0, Measured::default()));
        }
        let (rows, unseen_bytes) =
            draft.sample_rows(|index| self.reference.place(index).unwrap_or(0) as u32);
        let fields = vec![Field { name: String::new(), shape: vec![points as u32] }];
        let graph = Graph {
            description: Description { fields, ..self.description.clone() },
            field: draft.program(rows, &[]),
            std_dev: None,
            sections: Sections::default(),
        };
        let blob = graph.encode()?;
        Ok((blob.bytes().len() + unseen_bytes, self.reference.measure(&blob, &self.weights)?))
    }

    fn trial(&self, price: f64) -> Result<(usize, f64), TrainError> {
        let (bytes, measured) = self.measure(&self.draft(price))?;
        self.context.advance()?;
        Ok((bytes, measured.relative))
    }

    fn build(&self, price: f64) -> Result<Blob, TrainError> {
        let blob = self.graph(price)?.encode()?;
        blob.load().map_err(|error| TrainError::Compile(error.to_string()))?;
        Ok(blob)
    }

    /// The whole model at one price.
    fn graph(&self, price: f64) -> Result<Graph, TrainError> {
        let (surrogate, draft) = (&self.rom.surrogate, self.draft(price));
        let measured = self.measure(&draft)?.1;
        let added = AddedError::new(&self.reference, &self.weights, &measured);
        let is_calibrated =
            self.config.std_dev && !surrogate.exact_variance && !surrogate.regions.is_empty();
        let bars = is_calibrated.then_some(ErrorBars { rom: self.rom, added: &added });
        let AllPoints { rows, levels, claims } = self.all_points(&draft, &added, bars.as_ref())?;
        let study = &surrogate.data.study;
        let constant = surrogate
            .data
            .points
            .iter()
            .filter(|point| !point.varies() && !point.is_missing(study));
        let mut constants = Vec::from_iter(constant.map(|point| (point.index, point.low)));
        let mut field = draft.program(rows, &constants);
        drop(draft);

        // A constant point has no error.
        constants.iter_mut().for_each(|(_, value)| *value = 0.0);
        let mut std_dev = match bars {
            Some(bars) => Some(bars.program(&levels, &constants, self.config.flash)?),
            None if self.config.std_dev => {
                Some(exact_variance::program(surrogate, &constants, self.context)?)
            }
            None => None,
        };
        let missing = Vec::from_iter(study.missing_points().iter().map(|&point| point as u32));
        for program in std_dev.iter_mut().chain([&mut field]).filter(|_| !missing.is_empty()) {
            program.tiles.push(Tile::missing(missing.clone()));
        }
        let mut description = self.description.clone();
        description.notes.iter_mut().for_each(|notes| {
            [notes.fitted_nrmse, notes.expected_nrmse] = claims.nrmse().map(|nrmse| nrmse as f32)
        });
        let sections = describe::sections(surrogate, &claims, self.config.flash);
        Ok(Graph { description, field, std_dev, sections })
    }

    /// A large study is streamed for this.
    fn all_points(
        &self,
        draft: &Draft,
        added: &AddedError,
        bars: Option<&ErrorBars>,
    ) -> Result<AllPoints, TrainError> {
        let (data, context) = (&self.rom.surrogate.data, self.context);
        let is_in_memory = data.is_in_memory();
        context.step("Writing the points", data.stream(1).blocks)?;
        let of_block = |regions: &[Calibrated]| {
            let rows = match is_in_memory {
                true => draft.sample_rows(|index| index).0,
                false => draft.rows(regions.iter().map(|own| self.weights.points(own)).collect()),
            };
            let mut claims = Claims::new(data);
            for (calibration, own) in self.rom.calibration.regions.iter().zip(regions) {
                claims.add(
                    data,
                    calibration,
                    own,
                    &Vec::from_iter(added.of(own).map(|sizes| sizes.rms)),
                );
            }
            let levels = bars.map_or(Vec::new(), |bars| bars.levels(regions));
            context.advance().map(|()| AllPoints { rows, levels, claims })
        };
        let mut all =
            AllPoints { rows: TileRows::default(), levels: Vec::new(), claims: Claims::new(data) };
        for block in self.rom.map_points(context, of_block)? {
            let block = block?;
            all.rows.append(block.rows);
            all.levels.extend(block.levels);
            all.claims.merge(block.claims);
        }
        Ok(all)
    }
}

/// What a blob holds of every point that varies.
struct AllPoints {
    rows: TileRows,
    /// Of the error bars.
    levels: Vec<Level>,
    claims: Claims,
}
