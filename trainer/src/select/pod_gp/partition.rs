//! Giving every point to the expert that predicts it best.

use rayon::prelude::*;

use super::expert::{Expert, Scorer};
use crate::{
    TrainError,
    data::Block,
    reduce::{CONSTANT, Pod, Reduction, Standardised, Transform},
    select::{Searched, Training},
    subsample::subsample,
};

/// Multiply-adds to spend on judging each expert, which sets the number of runs left out in turn.
const PROBE_WORK: usize = 1 << 32;
const JUDGED_POINTS: usize = 128;

/// Each point's region, and each region's expert and POD.
#[allow(clippy::type_complexity)]
pub fn partition(
    training: &Training,
    mut experts: Vec<Expert>,
    most_modes: usize,
) -> Result<(Vec<u8>, Vec<(Expert, Pod)>), TrainError> {
    let Training { data, context, .. } = training;
    // A point that its part's experts do not suit gets one of them without its transform.
    for point in data.varying() {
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
    let Searched { runs, unit, gaps } = &training.searched;
    let affordable = PROBE_WORK / (runs.len() * data.points.len());
    let probes = subsample(runs.len(), affordable.max(32));
    let judges: Vec<_> = match experts.len() {
        1 => Vec::new(),
        _ => experts
            .par_iter()
            .map(|expert| Scorer::new(&expert.kernel, unit, &probes, gaps))
            .collect(),
    };

    let transforms: Vec<Transform> = experts.iter().map(|expert| expert.transform).collect();
    let assign = |block: &Block| winners(block, runs, &experts, &judges);
    let Reduction { membership, regions } =
        Reduction::new(data, &transforms, most_modes, context, assign)?;
    Ok((
        membership,
        regions.into_iter().map(|(place, pod)| (experts[place].clone(), pod)).collect(),
    ))
}

/// Each point's expert. The points are judged a few at a time, so that their copies stay in the cache.
fn winners(block: &Block, runs: &[usize], experts: &[Expert], judges: &[Scorer]) -> Vec<u8> {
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
