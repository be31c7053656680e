//! The second pass over the fields: each point joins a region, and each region gets its POD.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use rayon::prelude::*;

use super::{
    Prepared, Searched,
    block::{Block, Point},
    expert::{Expert, Judge},
    pod::Pod,
    survey::spread,
    transform::{Standardised, Transform},
};
use crate::TrainError;

/// The region of a point that does not vary.
pub const CONSTANT: u8 = u8::MAX;

/// Multiply-adds to spend on judging each expert, which sets the number of runs left out in turn.
const PROBE_WORK: usize = 1 << 32;
const JUDGED_POINTS: usize = 128;

/// Every point's region, and what each region holds.
pub struct Partition {
    pub membership: Vec<u8>,
    /// The experts that won a point, with the POD of their points.
    pub regions: Vec<(Expert, Pod)>,
}

impl Partition {
    /// Gives each point to the expert with the least leave-one-out error.
    pub fn new(
        prepared: &Prepared,
        mut experts: Vec<Expert>,
        most_modes: usize,
    ) -> Result<Self, TrainError> {
        let Prepared { survey, device, progress, .. } = prepared;
        // A point that its part's experts do not suit gets one of them without its transform.
        for point in survey.points.iter().filter(|point| point.varies()) {
            if !experts.iter().any(|expert| expert.serves(point)) {
                let like = experts
                    .iter()
                    .find(|expert| expert.part == Some(point.part))
                    .unwrap_or(&experts[0]);
                experts.push(Expert {
                    transform: Transform::None,
                    part: Some(point.part),
                    ..like.clone()
                });
            }
        }
        let Searched { runs, unit, gaps } = &prepared.searched;
        let affordable = PROBE_WORK / (runs.len() * survey.points.len());
        let probes = spread(runs.len(), affordable.max(32));
        let judges: Vec<_> = match experts.len() {
            1 => Vec::new(),
            _ => experts
                .par_iter()
                .map(|expert| Judge::new(&expert.kernel, unit, &probes, gaps))
                .collect(),
        };

        let membership: Vec<_> = survey.points.iter().map(|_| AtomicU8::new(CONSTANT)).collect();
        let stream = survey.stream(experts.len());
        progress.step("Decomposing the fields", stream.blocks);
        let probe = Pod::probe(stream.runs, stream.points, most_modes);
        let grams = device.grams(stream, probe.as_ref(), |index| {
            let block = survey.block(index)?;
            let winners = winners(&block, runs, &experts, &judges);
            for (point, &region) in block.points.iter().zip(&winners) {
                membership[point.index as usize].store(region, Relaxed);
            }
            let region_of = |point: &Point| membership[point.index as usize].load(Relaxed).into();
            let shares = block.split(experts.len(), region_of).into_iter().zip(&experts);
            let standardised =
                shares.map(|(own, expert)| Standardised::in_place(own, expert.transform));
            let matrices = standardised.map(|own| own.values).collect();
            progress.advance();
            Ok::<_, TrainError>(matrices)
        })?;

        let mut membership: Vec<u8> = membership.into_iter().map(AtomicU8::into_inner).collect();
        let mut regions = Vec::new();
        for (old, (expert, gram)) in experts.into_iter().zip(grams).enumerate() {
            let (mut points, mut total) = (0, 0.0);
            for (region, point) in membership.iter_mut().zip(&survey.points) {
                if *region == old as u8 {
                    (*region, points) = (regions.len() as u8, points + 1);
                    total += stream.runs as f64 * point.spread().powi(2);
                }
            }
            if points > 0 {
                let most = most_modes.min(points);
                let pod = match &probe {
                    Some(probe) => Pod::from_probed(&gram, probe, most, total),
                    None => Pod::from_gram(&gram, most),
                };
                regions.push((expert, pod));
            }
        }
        Ok(Self { membership, regions })
    }
}

/// Each point's expert. The points are judged a few at a time, so that their copies stay in the cache.
fn winners(block: &Block, runs: &[usize], experts: &[Expert], judges: &[Judge]) -> Vec<u8> {
    let mut winners: Vec<u8> =
        block.points.iter().map(|point| if point.varies() { 0 } else { CONSTANT }).collect();
    let contested: Vec<usize> =
        (0..winners.len()).filter(|&column| winners[column] == 0 && !judges.is_empty()).collect();
    for columns in contested.chunks(JUDGED_POINTS) {
        let block = block.select(columns).select_runs(runs);
        let (mut standardised, mut least) =
            (Vec::<Standardised>::new(), vec![f64::INFINITY; columns.len()]);
        for (region, (expert, judge)) in experts.iter().zip(judges).enumerate() {
            let transform = expert.transform;
            let known = standardised.iter().position(|other| other.transform == transform);
            let position = known.unwrap_or_else(|| {
                standardised.push(Standardised::new(&block, transform));
                standardised.len() - 1
            });
            for (at, error) in judge.errors(&block, &standardised[position]).into_iter().enumerate()
            {
                if error < least[at] && expert.serves(&block.points[at]) {
                    (least[at], winners[columns[at]]) = (error, region as u8);
                }
            }
        }
    }
    winners
}
