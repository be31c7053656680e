//! Every operation on awkward sizes, to compare a device with the CPU.

use nalgebra::DMatrix;
use rand::{Rng, SeedableRng};

use crate::{
    AdamStep, Backend, Device, DeviceError, GpError, GpSystem, GpTerm, Real, Resident, Stream,
    Task, Update, Work, kernel::Shape,
};

/// The largest relative difference that rounding explains in the checks below, whose sums have at
/// most a few thousand terms and whose kernel matrices have condition numbers near 10⁴.
pub fn tolerance<T: Real>() -> f64 {
    if size_of::<T>() == size_of::<f32>() { 1e-5 } else { 1e-10 }
}

/// Uniform values in [−1, 1).
pub fn random<T: Real>(rows: usize, columns: usize, seed: usize) -> DMatrix<T> {
    let mut generator = rand_chacha::ChaCha8Rng::seed_from_u64(seed as u64);
    DMatrix::from_fn(rows, columns, |_, _| T::of(generator.random_range(-1.0..1.0)))
}

/// ‖found − expected‖ / ‖expected‖.
pub fn difference<T: Real>(found: &[T], expected: &[T]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let pairs = found.iter().zip(expected).map(|(a, b)| (a.widen() - b.widen(), b.widen()));
    let (error, norm) = pairs.fold((0.0, 0.0), |(e, n), (gap, b)| (e + gap * gap, n + b * b));
    (error / (norm + f64::MIN_POSITIVE)).sqrt()
}

/// The largest [`difference`] between matching matrices; NaN if any is.
pub fn worst_difference<T: Real>(found: &[DMatrix<T>], expected: &[DMatrix<T>]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let differences =
        found.iter().zip(expected).map(|(a, b)| difference(a.as_slice(), b.as_slice()).abs());
    differences.max_by(f64::total_cmp).expect("something is compared")
}

#[cfg(test)]
pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// The results of every [`Backend`] operation.
pub struct Operations;

impl<T: Real> Task<T> for Operations {
    type Output = Vec<DMatrix<T>>;

    fn work(&self) -> Work {
        Work { operations: f64::INFINITY, calls: 0.0 }
    }

    fn run<B: Backend<T>>(&self, backend: &B) -> Result<Self::Output, DeviceError> {
        let mut results = Vec::new();
        let sizes =
            [(1, 1, 1), (5, 3, 0), (0, 0, 4), (33, 31, 65), (301, 259, 263), (2, 70_001, 3)];
        for (rows, columns, depth) in sizes {
            products(backend, rows, columns, depth, &mut results);
            entrywise(backend, rows, columns, &mut results)?;
        }
        results.iter().map(|matrix| backend.download(matrix)).collect()
    }
}

/// Operands lie inside larger matrices, so that a stray read or write changes the result.
fn products<T: Real, B: Backend<T>>(
    backend: &B,
    rows: usize,
    columns: usize,
    depth: usize,
    results: &mut Vec<B::Matrix>,
) {
    let updates = [Update::SET, Update::SUBTRACT, Update { keep: 0.75, factor: 2.0 }, Update::ADD];
    for (case, update) in updates.into_iter().enumerate() {
        let stored = |rows: usize, columns: usize, transposed| {
            let (rows, columns) = if transposed { (columns, rows) } else { (rows, columns) };
            backend.upload(&random(rows + 3, columns + 2, case + rows))
        };
        let (a, b) = (stored(rows, depth, case % 2 == 1), stored(depth, columns, case >= 2));
        let (a, b) = (inside(&a, case % 2 == 1), inside(&b, case >= 2));
        for lower in [false, true].into_iter().filter(|lower| !lower || rows >= columns) {
            let mut out = stored(rows, columns, false);
            let block = out.block_mut(1..rows + 1, 1..columns + 1);
            backend.product(if lower { block.lower() } else { block }, update, a, b);
            results.push(out);
        }
        let mut out = backend.zeros(depth + 1, columns + 1);
        backend.copy(out.block_mut(1..depth + 1, 0..columns), b);
        results.push(out);
    }
}

fn inside<M: Resident>(matrix: &M, transposed: bool) -> crate::Block<'_, M> {
    let (rows, columns) = matrix.size();
    let block = matrix.block(2..rows - 1, 1..columns - 1);
    if transposed { block.t() } else { block }
}

fn entrywise<T: Real, B: Backend<T>>(
    backend: &B,
    rows: usize,
    columns: usize,
    results: &mut Vec<B::Matrix>,
) -> Result<(), DeviceError> {
    let [mut z, mut weights, mut mean, gradient] =
        [1, 2, 3, 4].map(|seed| backend.upload(&random(rows, columns, seed)));
    let mut mean_square = backend.upload(&DMatrix::repeat(rows, columns, T::of(f64::NAN)));
    backend.combine(&mut mean_square, T::of(0.0), &gradient, T::of(0.5));
    backend.multiply(&mut mean_square, &gradient);
    let step =
        AdamStep { rate: 0.1, beta1: 0.9, beta2: 0.99, epsilon: 0.01, weight_decay: 0.2, step: 3 };
    backend.adam(&mut weights, &gradient, &mut mean, &mut mean_square, &step);
    backend.combine(&mut z, T::of(4.0), &gradient, T::of(-3.0));
    let mut activations = backend.upload(&random(rows, columns + 1, 5));
    backend.silu(&mut activations, &mut z);
    let sum = backend.upload(&DMatrix::repeat(1, 1, T::of(backend.sum_of_squares(&gradient)?)));
    results.extend([z, weights, mean, mean_square, activations, sum]);
    Ok(())
}

/// Two terms of a kernel, of different sizes.
pub fn random_terms(runs: usize, shape: Shape) -> [GpTerm; 2] {
    [(6, 2, shape), (3, 1, Shape::Matern52)].map(|(inputs, factors, shape)| GpTerm {
        inputs: random(runs, inputs, inputs),
        factors: random(runs, factors, factors),
        shape,
    })
}

/// A GP's weights, inverse diagonal and log determinant, on random runs.
pub fn gp(
    device: &Device,
    runs: usize,
    outputs: usize,
    shape: Shape,
) -> Result<Vec<DMatrix<f64>>, DeviceError> {
    let terms = &random_terms(runs, shape);
    let (noise, targets) = (1e-4 * runs as f64, &random(runs, outputs, 4));
    match device.solve_gp(&GpSystem { terms, noise, targets }) {
        Ok(solution) => Ok(vec![
            solution.weights,
            DMatrix::from_vec(runs, 1, solution.inverse_diagonal),
            DMatrix::repeat(1, 1, solution.log_determinant),
        ]),
        Err(GpError::Device(error)) => Err(error),
        Err(wrong) => Err(DeviceError::Failed(wrong.to_string())),
    }
}

/// The results of every algorithm: Gram matrices, projections and GPs.
pub fn algorithms(device: &Device) -> Result<Vec<DMatrix<f64>>, DeviceError> {
    let stream = Stream { runs: 131, points: 0, regions: 2, blocks: 19 };
    let produce =
        |block| Ok(vec![random(131, 7 + 13 * block, block), random(131, block % 3, 50 + block)]);
    let mut results = device.grams::<DeviceError>(stream, None, produce)?;
    results.extend(device.grams(stream, Some(&random(stream.runs, 11, 7)), produce)?);
    let bases = [random(131, 9, 1), random(131, 1, 2)];
    let produce = |block| produce(block).map(|matrices| (matrices, ()));
    results
        .extend(device.project(stream, &bases, produce, |(), projections| projections)?.concat());
    for (runs, shape) in
        [(1, Shape::Rbf), (64, Shape::Matern32), (65, Shape::Rbf), (331, Shape::Matern52)]
    {
        results.extend(gp(device, runs, 3, shape)?);
    }
    Ok(results)
}
