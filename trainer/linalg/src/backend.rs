//! What the CPU and an OpenCL device both do.

use nalgebra::DMatrix;

use crate::{Block, BlockMut, DeviceError, Real, Resident, kernel::Shape};

/// What a product does to its output: C = keep × C + factor × A B.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Update {
    /// Zero overwrites C, whatever it held.
    pub keep: f64,
    /// The product's multiplier.
    pub factor: f64,
}

impl Update {
    /// C = A B.
    pub const SET: Self = Self { keep: 0.0, factor: 1.0 };
    /// C += A B.
    pub const ADD: Self = Self { keep: 1.0, factor: 1.0 };
    /// C −= A B.
    pub const SUBTRACT: Self = Self { keep: 1.0, factor: -1.0 };
}

/// The constants of one step of Adam (Kingma and Ba, 2015), with decoupled weight decay.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate.
    pub rate: f64,
    /// The decay of the gradient's mean.
    pub beta1: f64,
    /// The decay of the gradient's mean square.
    pub beta2: f64,
    /// Added to the root mean square.
    pub epsilon: f64,
    /// Weights shrink by the factor 1 − `rate` × `weight_decay`.
    pub weight_decay: f64,
    /// The step's number, from 1.
    pub step: u32,
}

impl AdamStep {
    /// β₁, 1 − β₁, β₂, 1 − β₂, and the s, a, e of w ← s w − a m / (√v + e), which absorb both
    /// bias corrections.
    pub(crate) fn coefficients<T: Real>(&self) -> [T; 7] {
        let Self { rate, beta1, beta2, epsilon, weight_decay, step } = *self;
        let root = (1.0 - beta2.powf(step.into())).sqrt();
        let size = rate * root / (1.0 - beta1.powf(step.into()));
        let shrink = 1.0 - rate * weight_decay;
        [beta1, 1.0 - beta1, beta2, 1.0 - beta2, shrink, size, epsilon * root].map(T::of)
    }
}

/// Matrices that stay in one place, and the operations on them.
///
/// Operations run in order but may run later. A failure is kept and returned by the next
/// operation that returns a `Result`. Sizes that do not match are a bug, and panic.
/// In a network, a row is a sample and a column is a unit.
pub trait Backend<T: Real>: Sized + Send {
    /// A matrix in this back end's memory.
    type Matrix: Resident;

    /// A matrix of zeros.
    fn zeros(&self, rows: usize, columns: usize) -> Self::Matrix;

    /// Copies a matrix from the host.
    fn upload(&self, values: &DMatrix<T>) -> Self::Matrix {
        let mut matrix = self.zeros(values.nrows(), values.ncols());
        self.write(&mut matrix, values);
        matrix
    }

    /// Copies a matrix from the host over one of the same size.
    fn write(&self, out: &mut Self::Matrix, values: &DMatrix<T>);

    /// Copies a matrix to the host.
    fn download(&self, matrix: &Self::Matrix) -> Result<DMatrix<T>, DeviceError>;

    /// out = source.
    fn copy(&self, out: BlockMut<Self::Matrix>, source: Block<Self::Matrix>);

    /// Updates `out` with A B.
    fn product(
        &self,
        out: BlockMut<Self::Matrix>,
        update: Update,
        a: Block<Self::Matrix>,
        b: Block<Self::Matrix>,
    );

    /// out = keep × out + factor × other. A `keep` of zero overwrites, whatever `out` held.
    fn combine(&self, out: &mut Self::Matrix, keep: T, other: &Self::Matrix, factor: T);

    /// outᵢⱼ ×= otherᵢⱼ. With the slopes of [`Self::silu`] this is SiLU's backward pass.
    fn multiply(&self, out: &mut Self::Matrix, other: &Self::Matrix);

    /// Writes silu(z) = z / (1 + e⁻ᶻ) to the first columns of `out`, and replaces z by silu′(z).
    fn silu(&self, out: &mut Self::Matrix, z: &mut Self::Matrix);

    /// Σᵢⱼ matrixᵢⱼ². It waits for the device, so call it sparingly.
    fn sum_of_squares(&self, matrix: &Self::Matrix) -> Result<f64, DeviceError>;

    /// Updates the gradient's running mean and mean square, and then the weights.
    fn adam(
        &self,
        weights: &mut Self::Matrix,
        gradient: &Self::Matrix,
        mean: &mut Self::Matrix,
        mean_square: &mut Self::Matrix,
        step: &AdamStep,
    );
}

/// The further f64 steps that streaming and the GP are built from.
pub(crate) trait Solver: Backend<f64> {
    /// The widest triangle that `factor` and `divide` take.
    const PANEL: usize;

    /// The memory that streams may spend on partial sums, in bytes.
    fn spare_bytes(&self) -> usize;

    /// A back end on the same memory whose operations overlap with this one's.
    /// A matrix passes from one to the other only after `finish`.
    fn lane(&self) -> Result<Self, DeviceError>;

    /// Waits for every operation so far.
    fn finish(&self) -> Result<(), DeviceError>;

    /// Lends `values` as a matrix of this back end, reusing memory from call to call.
    fn with_uploaded(
        &self,
        values: &DMatrix<f64>,
        work: impl FnOnce(&Self::Matrix),
    ) -> Result<(), DeviceError>;

    /// For j ≤ i < runs: outᵢⱼ += shape(|inputsᵢ − inputsⱼ|) (factorsᵢ · factorsⱼ) + noise × [i = j].
    fn add_term(
        &self,
        out: &mut Self::Matrix,
        inputs: &Self::Matrix,
        factors: &Self::Matrix,
        shape: Shape,
        noise: f64,
    );

    /// Replaces a lower triangle by its Cholesky factor L and returns L's diagonal, which holds
    /// NaN or zero unless the matrix is positive definite.
    fn factor(&self, square: BlockMut<Self::Matrix>) -> Result<Vec<f64>, DeviceError>;

    /// out = out L⁻¹ or, for a transposed block, out L⁻ᵀ; by substitution.
    fn divide(&self, out: BlockMut<Self::Matrix>, lower: Block<Self::Matrix>);

    /// outᵢ += Σⱼ blockᵢⱼ².
    fn add_row_squares(&self, out: &mut Self::Matrix, block: Block<Self::Matrix>);
}
