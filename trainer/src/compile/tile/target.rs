//! One region's function, ready to be planned at any price.

use nalgebra::{DMatrix, DVector};
use nirom_linalg::host;

use super::cluster::{AffinePoints, Cluster};
use crate::{
    compile::approximate::{Design, Features, NormalEquations},
    reduce::Transform,
};

/// Takes latent values to uncorrelated ones with zero mean and unit variance.
pub struct Whitening {
    means: DVector<f64>,
    /// latents − means = whitened · root
    root: DMatrix<f64>,
    /// The whitened values on the design, centred and weighted.
    pub weighted: DMatrix<f64>,
    /// The same without the weights.
    pub values: DMatrix<f64>,
}

impl Whitening {
    pub fn new(design: &Design, mut latents: DMatrix<f64>) -> Self {
        let means = design.centre(&mut latents).into();
        // Latent values span many orders of magnitude, so it is their correlation that is factored.
        let norms: Vec<f64> =
            latents.column_iter().map(|column| column.norm().max(1e-150)).collect();
        latents.column_iter_mut().zip(&norms).for_each(|(mut column, norm)| column /= *norm);
        let (variances, axes) = host::symmetric_eigen(&host::column_gram(&latents));
        let rank = variances.partition_point(|&variance| variance > 1e-14).max(1);
        let deviation = |k: usize| variances[k].max(1e-14).sqrt();
        let root =
            DMatrix::from_fn(rank, norms.len(), |k, j| deviation(k) * axes[(j, k)] * norms[j]);
        let inverse = DMatrix::from_fn(norms.len(), rank, |j, k| axes[(j, k)] / deviation(k));
        let weighted = host::mul(&latents, &inverse);
        let values =
            DMatrix::from_fn(weighted.nrows(), rank, |i, k| weighted[(i, k)] / design.roots[i]);
        Self { means, root, weighted, values }
    }

    /// The same points, on the whitened values.
    pub fn apply(&self, mut points: AffinePoints) -> AffinePoints {
        let shifts = &points.weights * &self.means;
        points.offsets.iter_mut().zip(&shifts).for_each(|(offset, shift)| *offset += shift);
        AffinePoints { weights: host::mul_tr(&points.weights, &self.root), ..points }
    }
}

/// A sample of a region's points, with the sets of features that could compute them.
pub struct Target {
    /// The points are this transform of the output; a logarithm is to base 2.
    pub transform: Transform,
    pub whitening: Whitening,
    pub root: Cluster,
    pub features: Vec<Box<dyn Features>>,
    /// Of each set of features, and last of the root's own coordinates.
    pub equations: Vec<NormalEquations>,
    /// How many points each one of the sample stands for.
    pub multiplicity: f64,
    /// The basis of a tile for unseen points that fit no cluster of the sample. It has every latent
    /// value. `None` if the sample holds every point.
    pub fallback: Option<Cluster>,
    /// A distortion that is too small to matter.
    pub negligible: f64,
    /// The allowance for each sampled point: about what rounding one weight may add.
    pub rounding_budget: f64,
}

/// What a [`Target`] is made from.
pub struct TargetSpec {
    pub transform: Transform,
    pub design: Design,
    /// On the design.
    pub latents: DMatrix<f64>,
    pub sample: AffinePoints,
    /// `None` if the sample holds every point.
    pub unseen: Option<Unseen>,
    /// The distortion that the whole region is likely to be allowed.
    pub allowance: f64,
}

/// The points that a sample leaves out.
#[derive(Clone, Copy)]
pub struct Unseen {
    /// How many points each one of the sample stands for.
    pub multiplicity: f64,
    /// The importance of a typical point, if it were scaled to a variance of 1.
    pub importance: f64,
}

/// Hypothetical points to plan the fallback tile on, as its real points are not yet known.
///
/// Their weights are the rows of a Hadamard matrix, so that they span the latent values evenly.
fn fallback_points(latents: &DMatrix<f64>, importance: f64) -> AffinePoints {
    let (count, rows) = (latents.ncols(), latents.ncols().next_power_of_two());
    // A standardised point has a weight of at most 1 on a mode, and a variance of at most 1.
    let sizes: Vec<f64> =
        latents.column_iter().map(|z| 0.5 / z.variance().sqrt().max(1.0)).collect();
    let sign =
        |row: usize, k: usize| if (row & k).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
    AffinePoints {
        indices: (0..rows as u32).collect(),
        offsets: vec![0.0; rows],
        weights: DMatrix::from_fn(rows, count, |row, k| sign(row, k) * sizes[k]),
        importance: vec![importance; rows],
    }
}

impl Target {
    /// `features` gets the design and the root's coordinates on it, each scaled so that its squared
    /// error is a distortion. It returns the sets of features to choose from.
    pub fn new(
        spec: TargetSpec,
        features: impl FnOnce(&Design, &DMatrix<f64>) -> Vec<Box<dyn Features>>,
    ) -> Self {
        let TargetSpec { transform, design, latents, sample, unseen, allowance } = spec;
        let fallback = unseen.map(|unseen| fallback_points(&latents, unseen.importance));
        let (sampled, negligible) = (sample.indices.len(), 1e-4 * allowance);
        let whitening = Whitening::new(&design, latents);
        let mut root = Cluster::new(whitening.apply(sample), 0, negligible);
        let mut coordinates = host::mul(&whitening.weighted, &root.directions);
        for (mut column, energy) in coordinates.column_iter_mut().zip(&root.energies) {
            column *= energy.sqrt();
        }
        let features = features(&design, &coordinates);
        let values = features.iter().map(|set| set.values(&design.unit));
        let values = values.chain([host::mul(&whitening.values, &root.directions)]);
        let equations: Vec<_> = values
            .map(|values| NormalEquations::new(values, &design, &whitening.weighted))
            .collect();
        root.selections.resize_with(equations.len(), Default::default);
        let cluster = |points| Cluster::new(whitening.apply(points), equations.len(), negligible);
        Self {
            fallback: fallback.map(cluster),
            transform,
            whitening,
            root,
            features,
            equations,
            multiplicity: unseen.map_or(1.0, |unseen| unseen.multiplicity),
            negligible,
            rounding_budget: allowance / sampled.max(1) as f64,
        }
    }
}
