//! A study made ready for any family: outliers found, replicates merged, inputs scaled, points scanned.

mod block;
mod categories;
pub mod domain;
mod draw;
mod field_limits;
pub mod groups;
mod outliers;
pub mod parts;
mod replicates;
mod scan;
pub mod spacing;
mod support;
mod tails;
mod warp;

use std::sync::Arc;

use nalgebra::DMatrix;
use nirom_linalg::Stream;
use nirom_study::{MAX_RUNS, Study, StudyError};

use self::scan::Scan;
pub use self::{
    block::{Block, Point},
    categories::Categories,
    domain::Domain,
    draw::Draw,
    field_limits::{FieldLimits, Limit},
    warp::Warp,
};
use crate::{TrainError, context::Context};

/// Accepted inputs that held-out runs are compared with.
const FRESH_INPUTS: usize = 256;
/// The most outliers that a message names.
const NAMED_OUTLIERS: usize = 10;

/// What to do with a run that is grossly out of line with the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outliers {
    /// Fail, naming it.
    #[default]
    Refuse,
    /// Leave it out, with a notice.
    Drop,
    /// Train on it.
    Keep,
}

/// What a user can say of the runs.
#[derive(Clone, Debug, Default)]
pub struct DataConfig {
    /// What to do with runs that are grossly out of line.
    pub outliers: Outliers,
    /// Limits of fields, in place of those that their runs rest on.
    pub limits: Vec<FieldLimits>,
}

/// The runs that a model learns from. The fields stay in the study, and are read a block at a time.
#[derive(Clone)]
pub struct Data {
    pub study: Study,
    pub domain: Domain,
    /// Runs × the domain's columns, in the unit box.
    pub unit: DMatrix<f64>,
    /// Points from all over the accepted inputs, in the unit box.
    pub fresh: DMatrix<f64>,
    pub points: Arc<Vec<Point>>,
    /// Points that vary, with their values: all of them, unless the study is large.
    pub sample: Arc<Block>,
    /// Of each field.
    pub limits: Vec<Limit>,
}

impl Data {
    pub fn new(study: &Study, config: &DataConfig, context: &Context) -> Result<Self, TrainError> {
        if study.runs() > MAX_RUNS {
            return Err(TrainError::Config(format!(
                "the study has {} runs, and the limit is {MAX_RUNS}",
                study.runs()
            )));
        }
        let (study, mut scan) = screened(study.clone(), config.outliers, context)?;
        let study = with_known_categories(&study, context);
        let merged = replicates::merge(&study, &Domain::of_box(&study)?, context)?;
        if merged.runs() < study.runs() {
            scan = Scan::of(&merged, context)?;
        }
        let Scan { points, sample, .. } = scan.checked(&merged, context)?;
        let study = merged;
        let domain = Domain::of(&study)?;
        let unit = domain.to_unit(study.inputs());
        Ok(Self {
            limits: field_limits::limits(&study, &points, &sample, &unit, &config.limits)?,
            fresh: Draw::new(&domain, &unit, 0, 0).typical(FRESH_INPUTS),
            points: points.into(),
            sample: sample.into(),
            study,
            domain,
            unit,
        })
    }

    pub fn runs(&self) -> usize {
        self.unit.nrows()
    }

    /// A source of accepted inputs. Each `stream` of a seed is independent of the others.
    pub fn draw(&self, seed: u64, stream: u64) -> Draw<'_> {
        Draw::new(&self.domain, &self.unit, seed, stream)
    }

    /// The points that are not constant.
    pub fn varying(&self) -> impl Iterator<Item = &Point> {
        self.points.iter().filter(|point| point.varies())
    }

    /// A point's place among the study's fields.
    pub fn field_of(&self, point: &Point) -> usize {
        self.limits.partition_point(|limit| limit.points.end <= point.index as usize)
    }

    /// Whether the sample holds every point that varies.
    pub fn is_in_memory(&self) -> bool {
        self.sample.points.len() == self.varying().count()
    }

    /// The same with more points in its sample.
    pub fn with_sampled(&self, more: &Block) -> Self {
        let sample = Block::of_columns(self.runs(), self.sample.columns().chain(more.columns()));
        Self { sample: sample.into(), ..self.clone() }
    }

    /// The size of a pass over all points, split into `regions`.
    pub fn stream(&self, regions: usize) -> Stream {
        let (runs, points) = (self.runs(), self.points.len());
        Stream { runs, points, regions, blocks: scan::block_count(&self.study) }
    }

    /// One block of a pass.
    pub fn block(&self, block: usize) -> Result<Block, StudyError> {
        let range = scan::block_range(&self.study, block);
        let values = self.study.values().read(0..self.runs(), range.clone())?;
        Ok(Block { points: self.points[range].to_vec(), values })
    }
}

/// The study without the categories that have no run, of which a model could say nothing.
fn with_known_categories(study: &Study, context: &Context) -> Study {
    let known = study.without_unused_categories();
    for (input, name) in study.input_names().iter().enumerate() {
        let all = study.categories(input).iter();
        for lost in all.filter(|category| !known.categories(input).contains(category)) {
            context
                .notice(format_args!("no run is left with {name} = {lost}, so the model lacks it"));
        }
    }
    known
}

/// The study and its scan, with no outliers unless they are to be kept.
fn screened(
    mut study: Study,
    policy: Outliers,
    context: &Context,
) -> Result<(Study, Scan), TrainError> {
    if study.runs() < 2 {
        return Err(TrainError::TooFewRuns { distinct: study.runs() });
    }
    // A gross outlier can hide a lesser one at the same point.
    loop {
        let unit = Domain::of_box(&study)?.to_unit(study.inputs());
        let scan = Scan::of(&study, context)?;
        let outliers =
            if policy == Outliers::Keep { Vec::new() } else { scan.outliers(&study, &unit)? };
        if outliers.is_empty() {
            return Ok((study, scan));
        }
        let mut named: Vec<String> =
            outliers.iter().take(NAMED_OUTLIERS).map(|own| own.describe(&study)).collect();
        named.extend(
            (outliers.len() > named.len())
                .then(|| format!("and {} more", outliers.len() - named.len())),
        );
        if policy == Outliers::Refuse {
            return Err(TrainError::Outliers(named));
        }
        context.notice(format_args!("left out as failed: {}", named.join("; ")));
        let kept =
            (0..study.runs()).filter(|&run| outliers.iter().all(|outlier| outlier.run != run));
        study = study.select(&kept.collect::<Vec<_>>());
    }
}
