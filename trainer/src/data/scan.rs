//! The first pass over a study's fields: each point's range, a sample that stays in memory, and any
//! values that are out of line.

use std::ops::Range;

use nalgebra::DMatrix;
use nirom_linalg::slices;
use nirom_study::{Study, StudyError};
use rayon::prelude::*;

use super::{
    Block, Point,
    field_limits::field_ranges,
    outliers::{Outlier, Screen},
    parts,
};
use crate::{
    TrainError,
    context::Context,
    subsample::subsample,
    work_limits::{BLOCK_VALUES, FIELD_SAMPLE_POINTS, MISSED_POINTS, SAMPLE_POINTS, SAMPLE_VALUES},
};

/// What some consecutive points of a study show.
pub struct Scan {
    pub points: Vec<Point>,
    /// Points that vary: all of them, unless the study is large.
    pub sample: Block,
    /// For each field, the largest range of a point before any rounding, and the suspect values.
    fields: Vec<(f64, Screen)>,
}

impl Scan {
    pub fn of(study: &Study, context: &Context) -> Result<Self, TrainError> {
        let blocks = block_count(study);
        let wanted = (SAMPLE_VALUES / study.runs()).clamp(SAMPLE_POINTS[0], SAMPLE_POINTS[1]);
        let quota = if study.points() <= wanted { wanted } else { wanted.div_ceil(blocks) };
        context.step("Reading the fields", blocks)?;
        let mut points = vec![Point::default(); study.points()];
        let scan = |(block, points): (usize, &mut [Point])| {
            let scan = Self::of_block(study, block_range(study, block), quota)?;
            points.copy_from_slice(&scan.points);
            context.advance().map(|()| (scan.sample, scan.fields))
        };
        // Collected in order first, so that the error is the same for any number of threads.
        let scans: Vec<_> =
            points.par_chunks_mut(block_points(study)).enumerate().map(scan).collect();
        let (samples, parts): (Vec<Block>, Vec<Vec<_>>) =
            scans.into_iter().collect::<Result<_, _>>()?;
        let mut fields = vec![(0.0_f64, Screen::default()); study.fields().len()];
        for part in parts {
            for ((span, screen), (own_span, own)) in fields.iter_mut().zip(part) {
                *span = span.max(own_span);
                screen.merge(own);
            }
        }
        let sample = Block::of_columns(study.runs(), samples.iter().flat_map(Block::columns));
        Ok(Self { points, sample, fields })
    }

    /// The sample has `quota` points, and more for small fields.
    fn of_block(study: &Study, range: Range<usize>, quota: usize) -> Result<Self, StudyError> {
        let values = study.values().read(0..study.runs(), range.clone())?;
        let (mut points, mut fields, mut kept) =
            (Vec::with_capacity(range.len()), Vec::new(), Vec::new());
        for whole in field_ranges(study) {
            let (first, mut largest, mut screen) = (points.len(), 0.0_f64, Screen::default());
            for index in whole.start.max(range.start)..whole.end.min(range.end) {
                let column = values.column(index - range.start).data.into_slice();
                let (low, high) = slices::extremes(column);
                screen.add(index, column, [low, high]);
                largest = largest.max(high - low);
                let range = if low as f32 == high as f32 { 0.0 } else { (high - low) as f32 };
                points.push(Point {
                    index: index as u32,
                    low: low as f32,
                    range,
                    ..Point::default()
                });
            }
            fields.push((largest, screen));
            // However small a named field is, it has its share.
            let own: Vec<usize> = (first..points.len()).filter(|&at| points[at].varies()).collect();
            let share = (FIELD_SAMPLE_POINTS * own.len()).div_ceil(whole.len().max(1));
            if share > own.len() * quota / range.len() {
                kept.extend(subsample(own.len(), share).into_iter().map(|place| own[place]));
            }
        }
        let varying: Vec<usize> = (0..points.len()).filter(|&at| points[at].varies()).collect();
        kept.extend(subsample(varying.len(), quota).into_iter().map(|place| varying[place]));
        // With the widest point in it, the sample always holds one that counts.
        kept.extend(varying.iter().max_by(|&&a, &&b| points[a].range.total_cmp(&points[b].range)));
        kept.sort_unstable();
        kept.dedup();
        let block = Block { points, values };
        Ok(Self { sample: block.select(&kept), points: block.points, fields })
    }

    /// The runs that are out of line in any field, in order, given their `unit` inputs.
    pub fn outliers(&self, study: &Study, unit: &DMatrix<f64>) -> Result<Vec<Outlier>, StudyError> {
        let mut outliers = Vec::new();
        for (_, screen) in &self.fields {
            outliers.extend(screen.outliers(study, unit)?);
        }
        outliers.sort_by_key(|outlier| outlier.run);
        outliers.dedup_by_key(|outlier| outlier.run);
        Ok(outliers)
    }

    /// Checks that f32 can express each field, and divides the points into [`parts`].
    pub fn checked(mut self, study: &Study, context: &Context) -> Result<Self, TrainError> {
        let mut first_part = 0;
        for ((field, own), (span, _)) in
            study.fields().iter().zip(field_ranges(study)).zip(&self.fields)
        {
            check_field(&field.name, &self.points[own.clone()], *span)?;
            let counts = parts::assign(&mut self.points[own], first_part);
            let small: usize = counts[1..].iter().sum();
            if small > 0 {
                context.notice(format_args!(
                    "{small} points of {:?} vary far less than the rest, and are modelled on their \
                     own scale; NRMSE leaves out the smallest unless they are a field of their own",
                    field.name
                ));
            }
            first_part += counts.len();
        }
        self.sample.points.iter_mut().for_each(|point| *point = self.points[point.index as usize]);
        self.sample_every_part(study, first_part)?;
        Ok(self)
    }

    /// The sample was taken before the parts were known, and may lack a small one.
    fn sample_every_part(&mut self, study: &Study, parts: usize) -> Result<(), StudyError> {
        let mut added = Vec::new();
        for part in 0..parts {
            let is_own = |point: &&Point| usize::from(point.part) == part && point.counts();
            if !self.sample.points.iter().any(|point| is_own(&point)) {
                let own = Vec::from_iter(self.points.iter().filter(is_own));
                for point in
                    subsample(own.len(), MISSED_POINTS).into_iter().map(|place| *own[place])
                {
                    let index = point.index as usize;
                    added.push((point, study.values().read(0..study.runs(), index..index + 1)?));
                }
            }
        }
        if !added.is_empty() {
            let added = added.iter().map(|(point, values)| (*point, values.as_slice()));
            self.sample = Block::of_columns(study.runs(), self.sample.columns().chain(added));
        }
        Ok(())
    }
}

fn block_points(study: &Study) -> usize {
    (BLOCK_VALUES / study.runs()).max(256)
}

pub fn block_count(study: &Study) -> usize {
    study.points().div_ceil(block_points(study))
}

pub fn block_range(study: &Study, block: usize) -> Range<usize> {
    block * block_points(study)..study.points().min((block + 1) * block_points(study))
}

/// `span` is the largest range of a point.
fn check_field(name: &str, points: &[Point], span: f64) -> Result<(), TrainError> {
    let size = points.iter().map(|point| f64::from(point.low.abs())).fold(0.0, f64::max);
    // The limits leave room to extrapolate, and for weights that are far smaller than the field.
    let cause = if size + span > 1e36 {
        "its values exceed 1e36; give it in other units".into()
    } else if span > 1e-12 * size && span < 1e-28 {
        format!("it varies by only {span:e}; give it in other units")
    } else if span > 1e-12 * size && !points.iter().any(Point::varies) {
        format!("it varies by only {span:e} around {size:e}; subtract that offset")
    } else {
        return Ok(());
    };
    Err(TrainError::Unrepresentable { name: name.into(), cause })
}
