//! A Gaussian process solved on all its runs: kernel matrix, blocked Cholesky and inverse.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::{Device, DeviceError, Resident, Update, Work, backend::Solver, host, kernel::Shape};

/// The covariance shape(|Gᵢ − Gⱼ|) (Hᵢ · Hⱼ). Each matrix has a row per run.
#[derive(Clone, Debug)]
pub struct GpTerm {
    /// G: the inputs over their length scales.
    pub inputs: DMatrix<f64>,
    /// H: a constant column for a stationary kernel.
    pub factors: DMatrix<f64>,
    /// The stationary part.
    pub shape: Shape,
}

impl GpTerm {
    /// The covariance of these runs with the same term's `others`, on the host.
    pub fn cross(&self, others: &Self) -> DMatrix<f64> {
        let mut matrix = self.shape.cross(&self.inputs, &others.inputs);
        matrix.component_mul_assign(&host::mul_tr(&self.factors, &others.factors));
        matrix
    }
}

/// The system K A = Z, where K is the sum of some terms and of noise on the diagonal.
#[derive(Clone, Copy, Debug)]
pub struct GpSystem<'a> {
    /// At least one.
    pub terms: &'a [GpTerm],
    /// The variance added to the diagonal.
    pub noise: f64,
    /// Z: a column per output.
    pub targets: &'a DMatrix<f64>,
}

/// What prediction, leave-one-out errors and the likelihood need.
#[derive(Clone, Debug, PartialEq)]
pub struct GpSolution {
    /// K⁻¹ Z.
    pub weights: DMatrix<f64>,
    /// The diagonal of K⁻¹.
    pub inverse_diagonal: Vec<f64>,
    /// ln det K.
    pub log_determinant: f64,
}

/// Why a [`GpSystem`] has no solution.
#[derive(Clone, Debug, thiserror::Error)]
pub enum GpError {
    /// More noise is needed.
    #[error("the kernel matrix is not positive definite")]
    NotPositiveDefinite,
    /// The device failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

impl Device {
    /// Solves a GP on all its runs, in ⅔ runs³ operations and one runs × runs matrix.
    pub fn solve_gp(&self, system: &GpSystem) -> Result<GpSolution, GpError> {
        let runs = system.targets.nrows() as f64;
        let work = Work { operations: runs.powi(3) * 2.0 / 3.0, calls: runs / 5.0 };
        on_either!(self, f64, work, |backend| solve(backend, system))?
            .ok_or(GpError::NotPositiveDefinite)
    }
}

/// K's lower triangle with zeros above it and Zᵀ below it.
fn assemble<B: Solver>(backend: &B, system: &GpSystem) -> B::Matrix {
    let (runs, outputs) = system.targets.shape();
    let mut table = backend.zeros(runs + outputs, runs);
    for (index, GpTerm { inputs, factors, shape }) in system.terms.iter().enumerate() {
        assert_eq!([inputs.nrows(), factors.nrows()], [runs; 2]);
        let noise = if index == 0 { system.noise } else { 0.0 };
        backend.add_term(
            &mut table,
            &backend.upload(inputs),
            &backend.upload(factors),
            *shape,
            noise,
        );
    }
    let targets = backend.upload(system.targets);
    backend.copy(table.block_mut(runs..runs + outputs, 0..runs), targets.all().t());
    table
}

fn panels<B: Solver>(runs: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..runs).step_by(B::PANEL).map(move |start| start..runs.min(start + B::PANEL))
}

/// Right-looking Cholesky, K = L Lᵀ, which multiplies any rows that ride along by L⁻ᵀ. Zᵀ rides
/// below K, and the identity rides in the unused upper triangle, where it turns into L⁻ᵀ; the
/// squared norms of its rows are the diagonal of K⁻¹. `None` unless K is positive definite.
///
/// Triangles are divided by, never inverted and multiplied: with a condition number of 10¹², that
/// would lose the digits that predictions depend on.
pub(crate) fn solve<B: Solver>(
    backend: &B,
    system: &GpSystem,
) -> Result<Option<GpSolution>, DeviceError> {
    let mut table = assemble(backend, system);
    let (rows, runs) = table.size();
    let widest = B::PANEL.min(runs);
    let identity = backend.upload(&DMatrix::identity(widest, widest));
    let mut triangles = backend.zeros(widest, runs);
    let mut panel = backend.zeros(rows, widest);
    let mut inverse_diagonal = backend.zeros(runs, 1);
    let mut log_determinant = 0.0;

    for columns in panels::<B>(runs) {
        let (at, width, end) = (|| columns.clone(), columns.len(), columns.end);
        backend.copy(triangles.block_mut(0..width, at()), table.block(at(), at()));
        let pivots = backend.factor(triangles.block_mut(0..width, at()))?;
        log_determinant += 2.0 * pivots.iter().map(|pivot| pivot.ln()).sum::<f64>();
        if !log_determinant.is_finite() {
            return Ok(None);
        }
        backend.copy(panel.block_mut(0..rows, 0..width), table.block(0..rows, at()));
        backend.copy(panel.block_mut(at(), 0..width), identity.block(0..width, 0..width));
        backend.divide(panel.block_mut(0..rows, 0..width), triangles.block(0..width, at()).t());

        let (above, below) = (panel.block(0..end, 0..width), panel.block(end..rows, 0..width));
        let across = panel.block(end..runs, 0..width).t();
        backend.copy(table.block_mut(end..rows, at()), below);
        backend.add_row_squares(&mut inverse_diagonal, above);
        backend.product(
            table.block_mut(end..rows, end..runs).lower(),
            Update::SUBTRACT,
            below,
            across,
        );
        backend.product(table.block_mut(0..end, end..runs), Update::SUBTRACT, above, across);
    }

    Ok(Some(GpSolution {
        weights: back_substitute(backend, &table, &triangles)?,
        inverse_diagonal: backend.download(&inverse_diagonal)?.data.into(),
        log_determinant,
    }))
}

/// Solves Aᵀ L = Zᵀ L⁻ᵀ, which is in the table's last rows, for A.
fn back_substitute<B: Solver>(
    backend: &B,
    table: &B::Matrix,
    triangles: &B::Matrix,
) -> Result<DMatrix<f64>, DeviceError> {
    let (rows, runs) = table.size();
    let outputs = rows - runs;
    let mut weights = backend.zeros(outputs, runs);
    let mut solved = backend.zeros(outputs, triangles.size().0);
    backend.copy(weights.all_mut(), table.block(runs..rows, 0..runs));
    for columns in panels::<B>(runs).rev() {
        let (at, width, start) = (|| columns.clone(), columns.len(), columns.start);
        backend.divide(weights.block_mut(0..outputs, at()), triangles.block(0..width, at()));
        backend.copy(solved.block_mut(0..outputs, 0..width), weights.block(0..outputs, at()));
        let (solved, left) = (solved.block(0..outputs, 0..width), table.block(at(), 0..start));
        backend.product(weights.block_mut(0..outputs, 0..start), Update::SUBTRACT, solved, left);
    }
    Ok(backend.download(&weights)?.transpose())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        host::Cholesky,
        parity::{difference, on_threads, random, random_terms},
    };

    #[test]
    fn the_blocked_solution_matches_a_direct_one_on_any_number_of_threads() {
        for (runs, shape) in [(1, Shape::Rbf), (193, Shape::Matern32), (701, Shape::Matern52)] {
            let (terms, targets) = (&random_terms(runs, shape), &random(runs, 5, 4));
            let system = GpSystem { terms, noise: 1e-3, targets };
            let solve = || Device::cpu().solve_gp(&system).unwrap();
            let solution = on_threads(1, solve);
            assert_eq!(solution, on_threads(3, solve));

            let kernel = terms.iter().map(|term| term.cross(term)).sum::<DMatrix<f64>>()
                + DMatrix::identity(runs, runs) * system.noise;
            let direct = Cholesky::new(kernel).unwrap();
            assert!(
                difference(solution.weights.as_slice(), direct.solve(targets.clone()).as_slice())
                    < 1e-9
            );
            assert!(
                difference(&solution.inverse_diagonal, direct.inverse().diagonal().as_slice())
                    < 1e-9
            );
            assert!(difference(&[solution.log_determinant], &[direct.log_determinant()]) < 1e-11);
        }
    }
}
