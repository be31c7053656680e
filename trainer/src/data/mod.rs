//! A study made ready for any family: replicates merged, inputs scaled, points scanned.

pub mod block;
pub mod domain;
mod draw;
pub mod levels;
pub mod parts;
pub mod replicates;
mod scan;
mod warp;

use std::sync::Arc;

use nalgebra::DMatrix;
use nirom_linalg::Stream;
use nirom_study::{Study, StudyError};

pub use self::{
    block::{Block, Point},
    domain::Domain,
    draw::Draw,
    warp::Warp,
};
use crate::{TrainError, context::Context};

/// The runs that a model learns from. The fields stay in the study, and are read a block at a time.
#[derive(Clone)]
pub struct Data {
    pub study: Study,
    pub domain: Domain,
    /// Runs × active inputs, in the unit box.
    pub unit: DMatrix<f64>,
    pub points: Arc<Vec<Point>>,
    /// Points that vary, with their values: all of them, unless the study is large.
    pub sample: Arc<Block>,
}

impl Data {
    pub fn new(study: &Study, context: &Context) -> Result<Self, TrainError> {
        let domain = Domain::of(study)?;
        let study = replicates::merge(study, &domain, context)?;
        let (points, sample) = scan::scan(&study, context)?;
        let unit = domain.to_unit(study.inputs());
        Ok(Self { study, domain, unit, points: points.into(), sample: sample.into() })
    }

    pub fn runs(&self) -> usize {
        self.unit.nrows()
    }

    /// The points that are not constant.
    pub fn varying(&self) -> impl Iterator<Item = &Point> {
        self.points.iter().filter(|point| point.varies())
    }

    /// Whether the sample holds every point that varies.
    pub fn is_in_memory(&self) -> bool {
        self.sample.points.len() == self.varying().count()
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
