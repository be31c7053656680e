//! Gram matrices and projections of fields that arrive in blocks of points.
//!
//! Block i belongs to lane i mod the number of lanes. Lanes run in parallel, each producing,
//! sending and multiplying one block at a time, so one lane's transfer overlaps another's work.
//! Their number depends on the sizes alone, which fixes the order of every sum.

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::{Device, DeviceError, Resident, Update, Work, backend::Solver};

const MOST_LANES: usize = 16;

/// The size of a streamed field.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// Rows in every matrix.
    pub runs: usize,
    /// Columns over all blocks and regions. It only decides whether a GPU would gain.
    pub points: usize,
    /// Matrices in each block. A matrix may have no columns.
    pub regions: usize,
    /// How many blocks there are.
    pub blocks: usize,
}

impl Stream {
    fn work(&self, operations_per_value: usize) -> Work {
        let values = self.runs as f64 * self.points as f64;
        // Sending a value takes about as long as the host's cores need for this many operations.
        let transfer = 200.0;
        Work {
            operations: values * (operations_per_value as f64 - transfer),
            calls: 2.0 * (self.blocks * self.regions) as f64,
        }
    }
}

impl Device {
    /// For each region, Σ Y Yᵀ over that region's runs × points matrix Y in every block. Given
    /// a narrow `probe` Ω, it is Σ Y Yᵀ Ω, in time and memory that grow with the runs, not their square.
    ///
    /// `produce` is called from several threads, and again for the same block if a device fails.
    pub fn grams<E: From<DeviceError> + Send>(
        &self,
        stream: Stream,
        probe: Option<&DMatrix<f64>>,
        produce: impl Fn(usize) -> Result<Vec<DMatrix<f64>>, E> + Sync,
    ) -> Result<Vec<DMatrix<f64>>, E> {
        let work = stream.work(probe.map_or(stream.runs, |probe| 4 * probe.ncols()));
        on_either!(self, f64, work, |backend| split(grams(backend, stream, probe, &produce)))?
    }

    /// For each block, in order, `consume(kept, projections)`. `produce` gives the block's matrices
    /// and anything to be `kept`; each region's projection is Yᵀ B (points × K) for that region's
    /// runs × K matrix B in `bases`.
    ///
    /// Both closures are called from several threads, and again if a device fails.
    pub fn project<K, R: Send, E: From<DeviceError> + Send>(
        &self,
        stream: Stream,
        bases: &[DMatrix<f64>],
        produce: impl Fn(usize) -> Result<(Vec<DMatrix<f64>>, K), E> + Sync,
        consume: impl Fn(K, Vec<DMatrix<f64>>) -> R + Sync,
    ) -> Result<Vec<R>, E> {
        let rank = bases.iter().map(DMatrix::ncols).max().unwrap_or(0);
        on_either!(self, f64, stream.work(2 * rank), |backend| {
            split(project(backend, stream, bases, &produce, &consume))
        })?
    }
}

/// Only a device's failure is worth another try on the CPU.
enum Stop<E> {
    Device(DeviceError),
    Caller(E),
}

impl<E> From<DeviceError> for Stop<E> {
    fn from(error: DeviceError) -> Self {
        Self::Device(error)
    }
}

fn split<R, E>(result: Result<R, Stop<E>>) -> Result<Result<R, E>, DeviceError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Caller(error)) => Ok(Err(error)),
        Err(Stop::Device(error)) => Err(error),
    }
}

/// Gives every block to its lane. The first error in block order ends the stream.
fn drive<L: Send, R: Send, E: Send>(
    lanes: &mut [L],
    blocks: usize,
    step: impl Fn(&mut L, usize) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let mut results = Vec::with_capacity(blocks);
    for first in (0..blocks).step_by(lanes.len()) {
        let round = lanes.par_iter_mut().zip(first..blocks).with_max_len(1);
        for result in round.map(|(lane, block)| step(lane, block)).collect::<Vec<_>>() {
            results.push(result?);
        }
    }
    Ok(results)
}

fn grams<B: Solver, E: Send>(
    backend: &B,
    Stream { runs, regions, blocks, .. }: Stream,
    probe: Option<&DMatrix<f64>>,
    produce: &(impl Fn(usize) -> Result<Vec<DMatrix<f64>>, E> + Sync),
) -> Result<Vec<DMatrix<f64>>, Stop<E>> {
    let width = probe.map_or(runs, DMatrix::ncols);
    let probe = probe.map(|probe| backend.upload(&probe.transpose()));
    backend.finish()?;
    let affordable = backend.spare_bytes() / (regions * runs * width * size_of::<f64>()).max(1);
    let mut lanes = Vec::new();
    for _ in 0..affordable.min(blocks).clamp(1, MOST_LANES) {
        let lane = backend.lane()?;
        let sums: Vec<_> = (0..regions).map(|_| lane.zeros(runs, width)).collect();
        lanes.push((lane, sums));
    }
    drive(&mut lanes, blocks, |(lane, sums), block| {
        let matrices = produce(block).map_err(Stop::Caller)?;
        assert_eq!(matrices.len(), regions);
        for (matrix, sum) in matrices.iter().zip(sums) {
            lane.with_uploaded(matrix, |y| match &probe {
                None => lane.product(sum.all_mut().lower(), Update::ADD, y.all(), y.all().t()),
                Some(probe) => {
                    let mut probed = lane.zeros(width, matrix.ncols());
                    lane.product(probed.all_mut(), Update::SET, probe.all(), y.all());
                    lane.product(sum.all_mut(), Update::ADD, y.all(), probed.all().t());
                }
            })?;
        }
        Ok::<_, Stop<E>>(())
    })?;

    lanes.iter().try_for_each(|(lane, _)| lane.finish())?;
    let (_, mut totals) = lanes.remove(0);
    for (_, sums) in lanes {
        for (total, sum) in totals.iter_mut().zip(&sums) {
            backend.combine(total, 1.0, sum, 1.0);
        }
    }
    let download = |total| {
        let mut gram = backend.download(&total)?;
        if probe.is_none() {
            gram.fill_upper_triangle_with_lower_triangle();
        }
        Ok(gram)
    };
    totals.into_iter().map(download).collect()
}

fn project<B: Solver, K, R: Send, E: Send>(
    backend: &B,
    stream: Stream,
    bases: &[DMatrix<f64>],
    produce: &(impl Fn(usize) -> Result<(Vec<DMatrix<f64>>, K), E> + Sync),
    consume: &(impl Fn(K, Vec<DMatrix<f64>>) -> R + Sync),
) -> Result<Vec<R>, Stop<E>> {
    let bases: Vec<_> = bases.iter().map(|basis| backend.upload(&basis.transpose())).collect();
    backend.finish()?;
    let lanes = (0..stream.blocks.clamp(1, MOST_LANES)).map(|_| backend.lane());
    drive(&mut lanes.collect::<Result<Vec<_>, _>>()?, stream.blocks, |lane, block| {
        let (matrices, kept) = produce(block).map_err(Stop::Caller)?;
        assert_eq!(matrices.len(), bases.len());
        // (Bᵀ Y)ᵀ reads the large operand along its columns, which is a third faster.
        let projections = matrices.into_iter().zip(&bases).map(|(matrix, basis)| {
            let mut out = lane.zeros(basis.size().0, matrix.ncols());
            lane.with_uploaded(&matrix, |y| {
                lane.product(out.all_mut(), Update::SET, basis.all(), y.all());
            })?;
            Ok(lane.download(&out)?.transpose())
        });
        Ok(consume(kept, projections.collect::<Result<_, DeviceError>>()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parity::{difference, on_threads, random};

    const STREAM: Stream = Stream { runs: 37, points: 0, regions: 2, blocks: 21 };

    fn block(index: usize) -> Result<Vec<DMatrix<f64>>, DeviceError> {
        Ok(vec![random(37, 50, index), random(37, index % 3, 100 + index)])
    }

    #[test]
    fn grams_sum_every_block_with_the_same_bits_on_any_number_of_threads() {
        let grams = on_threads(1, || Device::cpu().grams(STREAM, None, block).unwrap());
        assert_eq!(grams, on_threads(3, || Device::cpu().grams(STREAM, None, block).unwrap()));
        let probe = random(37, 6, 9);
        let probed = Device::cpu().grams(STREAM, Some(&probe), block).unwrap();
        for (region, gram) in grams.iter().enumerate() {
            let matrices = (0..STREAM.blocks).map(|index| block(index).unwrap().remove(region));
            let expected: DMatrix<f64> = matrices.map(|y| &y * y.transpose()).sum();
            assert!(difference(gram.as_slice(), expected.as_slice()) < 1e-14);
            assert!(difference(probed[region].as_slice(), (expected * &probe).as_slice()) < 1e-14);
        }
    }

    #[test]
    fn projections_come_back_in_block_order() {
        let bases = [random(37, 5, 1), random(37, 2, 2)];
        let produce = |index| block(index).map(|matrices| (matrices, ()));
        let all = Device::cpu().project(STREAM, &bases, produce, |(), projections| projections);
        for (index, projections) in all.unwrap().iter().enumerate() {
            for (region, y) in block(index).unwrap().iter().enumerate() {
                let expected = y.tr_mul(&bases[region]);
                assert!(difference(projections[region].as_slice(), expected.as_slice()) < 1e-14);
            }
        }
    }

    #[test]
    fn the_earliest_bad_block_is_the_one_reported() {
        let produce = |index| {
            if index < 3 { block(index) } else { Err(DeviceError::Failed(index.to_string())) }
        };
        assert_eq!(
            Device::cpu().grams(STREAM, None, produce),
            Err(DeviceError::Failed("3".into()))
        );
    }
}
