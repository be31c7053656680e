//! The second pass over the fields: each point joins a region, and each region gets its POD.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::{Pod, Standardised, Transform};
use crate::{
    TrainError,
    context::Context,
    data::{Block, Data, Point},
};

/// The region of a point that does not vary.
pub const CONSTANT: u8 = u8::MAX;

/// The points, divided into regions that each have a transform and modes of their own.
pub struct Reduction {
    /// Each point's place in `regions`, or [`CONSTANT`].
    pub membership: Vec<u8>,
    /// For each of the given transforms that got a point: its place among them, and the POD.
    pub regions: Vec<(usize, Pod)>,
}

impl Reduction {
    /// All points that vary as one region.
    pub fn whole(
        data: &Data,
        transform: Transform,
        most_modes: usize,
        context: &Context,
    ) -> Result<Self, TrainError> {
        Self::new(data, &[transform], most_modes, context, |block| vec![0; block.points.len()])
    }

    /// `assign` gives each point of a block its place in `transforms`.
    pub fn new(
        data: &Data,
        transforms: &[Transform],
        most_modes: usize,
        context: &Context,
        assign: impl Fn(&Block) -> Vec<u8> + Sync,
    ) -> Result<Self, TrainError> {
        let membership: Vec<_> = data.points.iter().map(|_| AtomicU8::new(CONSTANT)).collect();
        let stream = data.stream(transforms.len());
        context.step("Decomposing the fields", stream.blocks)?;
        let test_matrix = Pod::test_matrix(stream.runs, stream.points, most_modes);
        let grams = context.device.grams(stream, test_matrix.as_ref(), |index| {
            let block = data.block(index)?;
            for (point, region) in block.points.iter().zip(assign(&block)) {
                let region = if point.varies() { region } else { CONSTANT };
                membership[point.index as usize].store(region, Relaxed);
            }
            let region_of = |point: &Point| membership[point.index as usize].load(Relaxed).into();
            let shares = block.split(transforms.len(), region_of).into_iter().zip(transforms);
            let matrices =
                shares.map(|(own, &transform)| Standardised::in_place(own, transform).values);
            context.advance().map(|()| matrices.collect())
        })?;

        let mut membership: Vec<u8> = membership.into_iter().map(AtomicU8::into_inner).collect();
        let mut regions = Vec::new();
        for (place, gram) in grams.into_iter().enumerate() {
            let (mut points, mut total) = (0, 0.0);
            for (region, point) in membership.iter_mut().zip(data.points.iter()) {
                if *region == place as u8 {
                    (*region, points) = (regions.len() as u8, points + 1);
                    total += stream.runs as f64 * point.standardised_std().powi(2);
                }
            }
            if points > 0 {
                let most = most_modes.min(points);
                let pod = match &test_matrix {
                    Some(test_matrix) => Pod::from_sketch(&gram, test_matrix, most, total),
                    None => Pod::from_gram(&gram, most),
                };
                regions.push((place, pod));
            }
        }
        Ok(Self { membership, regions })
    }
}
