//! Proper orthogonal decomposition by the method of snapshots.

use nalgebra::DMatrix;
use nirom_linalg::host;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::jitter::factorise;

const FEWEST_SKETCHED: usize = 1500;

/// Y ≈ U Σ Vᵀ for standardised fields Y (runs × points), from the eigenvectors of Y Yᵀ.
///
/// V is never held: a point's row of V Σ is its column of Y times U.
#[derive(Clone, Debug)]
pub struct Pod {
    /// U: runs × modes, orthonormal.
    pub vectors: DMatrix<f64>,
    /// σ² of each mode, largest first.
    pub energies: Vec<f64>,
    /// The sum of all σ², of dropped modes too.
    pub total: f64,
}

impl Pod {
    /// The leading modes, at most `most`, of the Gram matrix Y Yᵀ.
    pub fn from_gram(gram: &DMatrix<f64>, most: usize) -> Self {
        Self::from_eigenpairs(leading_eigenvectors(gram, most), most, gram.trace())
    }

    /// A random Ω (runs × a few more than `most`), if Y Yᵀ Ω is far less work than a large Y Yᵀ.
    ///
    /// A sketch blurs the last modes of a slowly falling spectrum, so it is only for many runs.
    pub fn test_matrix(runs: usize, points: usize, most: usize) -> Option<DMatrix<f64>> {
        let width = most.min(points) * 3 / 2 + 16;
        let is_large = runs * runs * points.max(runs) > 1 << 32;
        (is_large && runs > FEWEST_SKETCHED.max(5 * width)).then(|| {
            let mut random = ChaCha8Rng::seed_from_u64(0);
            host::orthonormal(&DMatrix::from_fn(runs, width, |_, _| random.random_range(-1.0..1.0)))
        })
    }

    /// The same from W = Y Yᵀ Ω and the `total` energy, by Nyström's Y Yᵀ ≈ W (Ωᵀ W)⁻¹ Wᵀ.
    ///
    /// With W = Q R, that is Q Bᵀ B Qᵀ for B = L⁻¹ Rᵀ, where L Lᵀ = Ωᵀ W.
    pub fn from_sketch(
        sketch: &DMatrix<f64>,
        test_matrix: &DMatrix<f64>,
        most: usize,
        total: f64,
    ) -> Self {
        let (core, basis) = (host::tr_mul(test_matrix, sketch), host::orthonormal(sketch));
        // The ridge is the size of the round-off in Ωᵀ W, which may have a lower rank than Ω.
        let root = factorise(&core, 1e-15 * core.trace()).whiten(host::tr_mul(sketch, &basis));
        let (energies, rotation) = host::symmetric_eigen(&host::column_gram(&root));
        Self::from_eigenpairs((energies, host::mul(&basis, &rotation)), most, total)
    }

    fn from_eigenpairs(
        (energies, vectors): (Vec<f64>, DMatrix<f64>),
        most: usize,
        total: f64,
    ) -> Self {
        // Below ε σ₁², an eigenvalue is round-off. Centring leaves at most runs − 1 modes.
        let real = energies.iter().take_while(|&&energy| energy > 3e-16 * energies[0]).count();
        let rank = real.min(most).min(vectors.nrows() - 1).max(1);
        let energies = energies[..rank].iter().map(|energy| energy.max(1e-300)).collect();
        Self { vectors: vectors.columns(0, rank).into_owned(), energies, total }
    }

    /// The leading modes of standardised fields.
    pub fn of(values: &DMatrix<f64>, most: usize) -> Self {
        Self::from_gram(&host::row_gram(values), most)
    }

    /// The fewest modes that hold `share` of the sum of squared singular values.
    pub fn rank_for_energy(&self, share: f64) -> usize {
        let mut held = 0.0;
        let short = self.energies.iter().take_while(|&energy| {
            held += energy;
            held < share * self.total
        });
        (short.count() + 1).min(self.energies.len())
    }

    pub fn truncate(&mut self, rank: usize) {
        self.energies.truncate(rank);
        self.vectors = self.vectors.columns(0, self.energies.len()).into_owned();
    }

    /// σ of each mode.
    pub fn singular_values(&self) -> Vec<f64> {
        self.energies.iter().map(|energy| energy.sqrt()).collect()
    }

    /// U Σ: each run's coefficient on each mode.
    pub fn coefficients(&self) -> DMatrix<f64> {
        self.scaled(f64::sqrt)
    }

    /// U Σ⁻¹, which takes a point's standardised values to its row of V.
    pub fn projector(&self) -> DMatrix<f64> {
        self.scaled(|energy| energy.sqrt().recip())
    }

    fn scaled(&self, factor: impl Fn(f64) -> f64) -> DMatrix<f64> {
        let mut scaled = self.vectors.clone();
        for (mut column, &energy) in scaled.column_iter_mut().zip(&self.energies) {
            column *= factor(energy);
        }
        scaled
    }
}

/// At least `count` eigenpairs of a positive semi-definite matrix, largest first.
///
/// A large matrix is first reduced to L Lᵀ by Cholesky steps on its largest diagonal entries, so
/// that the cost grows with its size, not with the cube of that.
fn leading_eigenvectors(matrix: &DMatrix<f64>, count: usize) -> (Vec<f64>, DMatrix<f64>) {
    let (size, width) = (matrix.nrows(), count.saturating_mul(2).saturating_add(16));
    if size <= width {
        return host::symmetric_eigen(matrix);
    }
    let mut remaining = matrix.diagonal();
    let floor = 1e-15 * remaining.max();
    let mut lower = DMatrix::<f64>::zeros(size, width);
    let mut rank = 0;
    while rank < width && remaining.max() > floor {
        let pivot = remaining.imax();
        let mut column = matrix.column(pivot).into_owned();
        for earlier in 0..rank {
            column.axpy(-lower[(pivot, earlier)], &lower.column(earlier), 1.0);
        }
        column /= remaining[pivot].sqrt();
        remaining -= column.component_mul(&column);
        lower.set_column(rank, &column);
        rank += 1;
    }
    let basis = host::orthonormal(&lower.columns(0, rank.max(1)).into_owned());
    // One power step, then the best approximation within that span.
    let basis = host::orthonormal(&host::mul(matrix, &basis));
    let (values, rotation) =
        host::symmetric_eigen(&host::tr_mul(&basis, &host::mul(matrix, &basis)));
    (values, host::mul(&basis, &rotation))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Y = Σ σₖ uₖ vₖᵀ for orthonormal sine vectors and σₖ = 2⁻ᵏ.
    fn known(runs: usize, points: usize, rank: usize) -> DMatrix<f64> {
        let sine = |k: usize, i: usize, n: usize| {
            let step = std::f64::consts::PI / (n + 1) as f64;
            (2.0 / (n + 1) as f64).sqrt() * (((k + 1) * (i + 1)) as f64 * step).sin()
        };
        DMatrix::from_fn(runs, points, |i, p| {
            (0..rank).map(|k| 0.5_f64.powi(k as i32) * sine(k, i, runs) * sine(k, p, points)).sum()
        })
    }

    #[test]
    fn energies_and_modes_match_a_known_decomposition() {
        // The second size takes the reduced path.
        for runs in [20, 150] {
            let values = known(runs, 70, 12);
            let pod = Pod::of(&values, 8);
            assert_eq!(pod.energies.len(), 8);
            for (k, energy) in pod.energies.iter().enumerate() {
                assert!((energy / 0.25_f64.powi(k as i32) - 1.0).abs() < 1e-9, "{runs}: mode {k}");
            }
            let modes = host::tr_mul(&values, &pod.projector());
            let rebuilt = host::mul_tr(&pod.coefficients(), &modes);
            assert!((rebuilt - known(runs, 70, 8)).amax() < 1e-10);
        }
    }

    #[test]
    fn sketched_modes_leave_no_more_of_the_fields_than_exact_ones() {
        let (clean, most) = (known(1600, 90, 30), 20);
        let test_matrix = Pod::test_matrix(1600, 1 << 20, most).expect("many runs and points");
        assert_eq!(Pod::test_matrix(500, 1 << 20, most), None);
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for noise in [0.0, 1e-7, 1e-4] {
            let values = clean.map(|y| y + noise * random.random_range(-1.0..1.0));
            let gram = host::row_gram(&values);
            let sketch =
                Pod::from_sketch(&host::mul(&gram, &test_matrix), &test_matrix, most, gram.trace());
            let [exact, sketch] = [Pod::from_gram(&gram, most), sketch].map(|pod| {
                assert!((pod.energies[2] * 16.0 - 1.0).abs() < 1e-2);
                (host::mul(&pod.vectors, &host::tr_mul(&pod.vectors, &values)) - &values).norm()
            });
            assert!(sketch < 1.05 * exact, "noise {noise}: {sketch} against {exact}");
        }
    }

    #[test]
    fn the_energy_share_counts_squared_singular_values() {
        let pod = Pod::of(&known(20, 70, 12), 19);
        // k modes leave 4⁻ᵏ of the energy.
        assert_eq!([0.7, 0.9, 0.9999].map(|share| pod.rank_for_energy(share)), [1, 2, 7]);
    }
}
