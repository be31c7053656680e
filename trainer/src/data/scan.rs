//! The first pass over a study's fields: each point's range, and a sample that stays in memory.

use std::ops::Range;

use nalgebra::DMatrix;
use nirom_linalg::slices;
use nirom_study::{Study, StudyError};
use rayon::prelude::*;

use super::{Block, Point};
use crate::{TrainError, context::Context, subsample::subsample};

/// Values in a streamed block.
const BLOCK_VALUES: usize = 1 << 19;
/// Values in the sample, and the least and most points.
const SAMPLE_VALUES: usize = 1 << 22;
const SAMPLE_POINTS: [usize; 2] = [1024, 16384];
const FIELD_SAMPLE: usize = 256;

/// Every point's statistics, and a sample of those that vary: all of them, unless the study is large.
pub fn scan(study: &Study, context: &Context) -> Result<(Vec<Point>, Block), TrainError> {
    let blocks = block_count(study);
    let wanted = (SAMPLE_VALUES / study.runs()).clamp(SAMPLE_POINTS[0], SAMPLE_POINTS[1]);
    let quota = if study.points() <= wanted { wanted } else { wanted.div_ceil(blocks) };
    context.step("Reading the fields", blocks)?;
    let scan = |block| {
        let scanned = scan_block(study, block_range(study, block), quota)?;
        context.advance().map(|()| scanned)
    };
    // Collected in order first, so that the error is the same for any number of threads.
    let scanned: Vec<_> = (0..blocks).into_par_iter().map(scan).collect();
    let (mut points, mut sampled, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let mut spans = Vec::new();
    for scanned in scanned {
        let scanned = scanned?;
        points.extend(scanned.points);
        spans.extend(scanned.spans);
        sampled.extend(scanned.sample.points.iter().map(|point| point.index as usize));
        values.extend_from_slice(scanned.sample.values.as_slice());
    }
    let (mut start, mut parts) = (0, 0);
    for field in study.fields() {
        let own = start..start + field.points();
        check_field(&field.name, &points[own.clone()], &spans[own.clone()])?;
        let counts = super::parts::assign(&mut points[own.clone()], parts);
        let small: usize = counts[1..].iter().sum();
        if small > 0 {
            context.notice(format_args!(
                "{small} points of {:?} vary far less than the rest, and are modelled on their \
                     own scale; NRMSE leaves out the smallest unless they are a field of their own",
                field.name
            ));
        }
        parts += counts.len();
        start = own.end;
    }
    let sample = Block {
        values: DMatrix::from_vec(study.runs(), sampled.len(), values),
        points: sampled.iter().map(|&index| points[index]).collect(),
    };
    Ok((points, sample))
}

fn block_points(study: &Study) -> usize {
    (BLOCK_VALUES / study.runs()).max(256)
}

pub(super) fn block_count(study: &Study) -> usize {
    study.points().div_ceil(block_points(study))
}

pub(super) fn block_range(study: &Study, block: usize) -> Range<usize> {
    block * block_points(study)..study.points().min((block + 1) * block_points(study))
}

struct Scanned {
    points: Vec<Point>,
    /// Each point's range before any rounding.
    spans: Vec<f64>,
    sample: Block,
}

fn scan_block(study: &Study, range: Range<usize>, quota: usize) -> Result<Scanned, StudyError> {
    let values = study.values().read(0..study.runs(), range.clone())?;
    let (points, spans): (Vec<_>, Vec<_>) = (range
        .clone()
        .zip(values.as_slice().chunks(study.runs())))
    .map(|(index, column)| {
        let (low, high) = slices::extremes(column);
        let range = if low as f32 == high as f32 { 0.0 } else { (high - low) as f32 };
        (Point { index: index as u32, low: low as f32, range, ..Point::default() }, high - low)
    })
    .unzip();
    let varying: Vec<usize> = (0..points.len()).filter(|&p| points[p].varies()).collect();
    let mut kept: Vec<usize> =
        subsample(varying.len(), quota).iter().map(|&k| varying[k]).collect();
    // With the widest point in it, the sample always holds one that counts.
    kept.extend(varying.iter().max_by(|&&a, &&b| spans[a].total_cmp(&spans[b])));
    // However small a named field is, it has its share.
    let mut start = 0;
    for field in study.fields() {
        let below = |end: usize| varying.partition_point(|&point| range.start + point < end);
        let own = &varying[below(start)..below(start + field.points())];
        let share = (FIELD_SAMPLE * own.len()).div_ceil(field.points().max(1));
        kept.extend(
            subsample(own.len(), share)
                .into_iter()
                .filter(|_| share > own.len() * quota / range.len())
                .map(|k| own[k]),
        );
        start += field.points();
    }
    kept.sort_unstable();
    kept.dedup();
    let block = Block { points, values };
    Ok(Scanned { sample: block.select(&kept), points: block.points, spans })
}

fn check_field(name: &str, points: &[Point], spans: &[f64]) -> Result<(), TrainError> {
    let span = spans.iter().copied().fold(0.0, f64::max);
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
