//! The back end on the host's cores.

pub(crate) mod product;
mod solver;

use faer::{MatMut, MatRef};
use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::{
    AdamStep, Backend, Block, BlockMut, DeviceError, Real, Resident, Update, real::vectorised,
    slices::interleaved,
};

/// The back end on the host's cores. Its matrices are nalgebra's, and it never fails.
/// Results have the same bits on any number of threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;

impl<T: Real> Resident for DMatrix<T> {
    fn size(&self) -> (usize, usize) {
        self.shape()
    }
}

fn view<T: Real>(block: Block<'_, DMatrix<T>>) -> MatRef<'_, T> {
    let Block { matrix, area, transposed } = block;
    let whole = MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols());
    let part = whole.submatrix(area.row, area.column, area.rows, area.columns);
    if transposed { part.transpose() } else { part }
}

fn view_mut<T: Real>(block: BlockMut<'_, DMatrix<T>>) -> MatMut<'_, T> {
    let BlockMut { matrix, area, .. } = block;
    let (rows, columns) = matrix.shape();
    let whole = MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns);
    whole.submatrix_mut(area.row, area.column, area.rows, area.columns)
}

/// About how many entries one thread takes at a time.
const CHUNK: usize = 1 << 16;

/// Calls `work` on matching chunks of the slices, with the index of the chunk's first entry.
/// Long slices are cut at multiples of `unit` and shared among the threads.
fn in_chunks<T: Real, const N: usize>(
    slices: [&mut [T]; N],
    unit: usize,
    work: impl Fn(usize, [&mut [T]; N]) + Sync,
) {
    let entries = slices[0].len();
    assert!(slices.iter().all(|slice| slice.len() == entries));
    if entries <= 2 * CHUNK || rayon::current_num_threads() == 1 {
        return work(0, slices);
    }
    let length = CHUNK.next_multiple_of(unit);
    let mut chunks = slices.map(|slice| slice.chunks_mut(length));
    let shares: Vec<[&mut [T]; N]> = (0..entries.div_ceil(length))
        .map(|_| chunks.each_mut().map(|chunks| chunks.next().unwrap_or_default()))
        .collect();
    shares.into_par_iter().enumerate().for_each(|(index, share)| work(index * length, share));
}

/// outᵢⱼ = entry(outᵢⱼ, otherᵢⱼ).
fn pairwise<T: Real>(
    out: &mut DMatrix<T>,
    other: &DMatrix<T>,
    entry: impl Fn(T, T) -> T + Sync + Copy,
) {
    assert_eq!(out.shape(), other.shape());
    in_chunks([out.as_mut_slice()], 1, |first, [out]| {
        let other = &other.as_slice()[first..];
        vectorised(
            #[inline(always)]
            move || {
                for (out, &other) in out.iter_mut().zip(other) {
                    *out = entry(*out, other);
                }
            },
        );
    });
}

fn scale<T: Real>(BlockMut { matrix, area, lower }: &mut BlockMut<DMatrix<T>>, factor: T) {
    let rows = matrix.nrows();
    for j in 0..area.columns {
        let column = &mut matrix.as_mut_slice()[(area.column + j) * rows + area.row..];
        column[if *lower { j } else { 0 }..area.rows].iter_mut().for_each(|value| *value *= factor);
    }
}

impl<T: Real> Backend<T> for Cpu {
    type Matrix = DMatrix<T>;

    fn zeros(&self, rows: usize, columns: usize) -> DMatrix<T> {
        DMatrix::from_vec(rows, columns, vec![T::of(0.0); rows * columns])
    }

    fn write(&self, out: &mut DMatrix<T>, values: &DMatrix<T>) {
        assert_eq!(out.shape(), values.shape());
        out.as_mut_slice().copy_from_slice(values.as_slice());
    }

    fn download(&self, matrix: &DMatrix<T>) -> Result<DMatrix<T>, DeviceError> {
        Ok(matrix.clone())
    }

    fn copy(&self, out: BlockMut<DMatrix<T>>, source: Block<DMatrix<T>>) {
        view_mut(out).copy_from(view(source));
    }

    fn product(
        &self,
        mut out: BlockMut<DMatrix<T>>,
        update: Update,
        a: Block<DMatrix<T>>,
        b: Block<DMatrix<T>>,
    ) {
        assert_eq!((out.size(), a.size().1), ((a.size().0, b.size().1), b.size().0));
        if update.keep != 0.0 && update.keep != 1.0 {
            scale(&mut out, T::of(update.keep));
        }
        let multiply = if out.lower { product::lower } else { product::full };
        multiply(view_mut(out), update, view(a), view(b));
    }

    fn combine(&self, out: &mut DMatrix<T>, keep: T, other: &DMatrix<T>, factor: T) {
        if keep == T::of(0.0) {
            pairwise(out, other, move |_, other| factor * other);
        } else {
            pairwise(out, other, move |out, other| keep * out + factor * other);
        }
    }

    fn multiply(&self, out: &mut DMatrix<T>, other: &DMatrix<T>) {
        pairwise(out, other, |out, other| out * other);
    }

    fn silu(&self, out: &mut DMatrix<T>, z: &mut DMatrix<T>) {
        assert_eq!(out.nrows(), z.nrows());
        in_chunks([&mut out.as_mut_slice()[..z.len()], z.as_mut_slice()], 1, |_, [out, z]| {
            vectorised(
                #[inline(always)]
                move || {
                    let one = T::of(1.0);
                    for (out, z) in out.iter_mut().zip(z) {
                        let sigmoid = one / (one + (-*z).exponential());
                        let value = *z * sigmoid;
                        (*out, *z) = (value, sigmoid + value * (one - sigmoid));
                    }
                },
            );
        });
    }

    fn sum_of_squares(&self, matrix: &DMatrix<T>) -> Result<f64, DeviceError> {
        let add = |sum, value: T| sum + value.widen() * value.widen();
        Ok(interleaved(matrix.as_slice(), 0.0, add).iter().sum())
    }

    fn adam(
        &self,
        weights: &mut DMatrix<T>,
        gradient: &DMatrix<T>,
        mean: &mut DMatrix<T>,
        mean_square: &mut DMatrix<T>,
        step: &AdamStep,
    ) {
        assert_eq!(weights.shape(), gradient.shape());
        let [beta1, rest1, beta2, rest2, shrink, size, epsilon] = step.coefficients::<T>();
        let state = [weights, mean, mean_square].map(|matrix| matrix.as_mut_slice());
        in_chunks(state, 1, |first, [weights, mean, mean_square]| {
            let gradient = &gradient.as_slice()[first..];
            vectorised(
                #[inline(always)]
                move || {
                    let moments = mean.iter_mut().zip(mean_square);
                    for ((w, &g), (m, v)) in weights.iter_mut().zip(gradient).zip(moments) {
                        *m = beta1 * *m + rest1 * g;
                        *v = beta2 * *v + rest2 * g * g;
                        *w = shrink * *w - size * *m / (v.root() + epsilon);
                    }
                },
            );
        });
    }
}
