//! Clusters of a region's points. A field is locally low-rank, so a cluster needs fewer
//! coordinates than the whole region.

use std::sync::OnceLock;

use nalgebra::DMatrix;
use nirom_linalg::host::{self, Cholesky};

use crate::{compile::approximate::ForwardSelection, jitter::factorise};

/// Points as `offset + weights · latents`, before the inverse of their transform.
#[derive(Clone, Debug)]
pub struct AffinePoints {
    /// Ascending.
    pub indices: Vec<u32>,
    pub offsets: Vec<f64>,
    /// Points × latent values.
    pub weights: DMatrix<f64>,
    /// Each point's distortion for a squared error of 1.
    pub importance: Vec<f64>,
}

impl AffinePoints {
    pub fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row]).collect()
        }
        Self {
            indices: pick(&self.indices, rows),
            offsets: pick(&self.offsets, rows),
            weights: self.weights.select_rows(rows),
            importance: pick(&self.importance, rows),
        }
    }

    /// The weights in units of distortion: latent values × points.
    pub fn weighted(&self) -> DMatrix<f64> {
        let mut weighted = self.weights.transpose();
        weighted
            .column_iter_mut()
            .zip(&self.importance)
            .for_each(|(mut point, rho)| point *= rho.sqrt());
        weighted
    }
}

/// A cluster, with its principal coordinates. The latent values must be whitened.
pub struct Cluster {
    pub points: AffinePoints,
    /// Latent values × coordinates, orthonormal.
    pub directions: DMatrix<f64>,
    /// The distortion of dropping each coordinate, largest first.
    pub energies: Vec<f64>,
    /// Points × coordinates.
    pub basis: DMatrix<f64>,
    /// The distortion of the negligible coordinates, which are not listed.
    pub remainder: f64,
    /// Filled on demand: each coordinate's largest size, and an order for each set of features.
    pub peaks: OnceLock<Vec<f64>>,
    pub selections: Vec<OnceLock<ForwardSelection>>,
    halves: OnceLock<Option<Box<Halves>>>,
}

/// A cluster split in two.
pub struct Halves {
    pub clusters: [Cluster; 2],
    /// The covariance of each side's weighted points.
    covariances: [Cholesky; 2],
}

/// The fewest points that are worth a tile.
const SMALLEST: usize = 12;
/// The most rounds of expectation-maximisation.
const ROUNDS: usize = 6;

impl Cluster {
    /// Coordinates that hold less than `negligible` are left out.
    pub fn new(points: AffinePoints, feature_sets: usize, negligible: f64) -> Self {
        let (mut energies, directions) = host::symmetric_eigen(&host::row_gram(&points.weighted()));
        let rank = energies.partition_point(|&energy| energy > negligible);
        let remainder = energies.split_off(rank).iter().sum::<f64>().max(0.0);
        let directions = directions.columns(0, rank).into_owned();
        Self {
            basis: host::mul(&points.weights, &directions),
            points,
            directions,
            energies,
            remainder,
            peaks: OnceLock::new(),
            selections: (0..feature_sets).map(|_| OnceLock::new()).collect(),
            halves: OnceLock::new(),
        }
    }

    /// Splits the points between two Gaussians, by hard expectation-maximisation. Variance under
    /// `floor` takes no bits to store, so it does not count.
    pub fn halves(&self, floor: f64, negligible: f64) -> Option<&Halves> {
        self.halves.get_or_init(|| self.split(floor, negligible).map(Box::new)).as_deref()
    }

    fn split(&self, floor: f64, negligible: f64) -> Option<Halves> {
        let count = self.points.indices.len();
        if count < 2 * SMALLEST || self.energies.len() < 2 {
            return None;
        }
        let weighted = self.own_coordinates(&self.points);
        // Start from the angle in the plane of the two leading coordinates.
        let angle = |point: usize| (weighted[(1, point)] / weighted[(0, point)]).atan();
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|&a, &b| angle(a).total_cmp(&angle(b)));
        let mut sides = [order[..count / 2].to_vec(), order[count / 2..].to_vec()];
        let mut found = None;
        for _ in 0..ROUNDS {
            let covariances = sides.each_ref().map(|side| {
                let covariance = host::row_gram(&weighted.select_columns(side)) / side.len() as f64;
                factorise(&covariance, floor + 1e-14 * covariance.trace())
            });
            let next = assign(&covariances, &weighted);
            if next.iter().any(|side| side.len() < SMALLEST) {
                break;
            }
            let settled = next == sides;
            (sides, found) = (next, Some(covariances));
            if settled {
                break;
            }
        }
        let cluster = |side: Vec<usize>| {
            Self::new(self.points.select(&side), self.selections.len(), negligible)
        };
        Some(Halves { covariances: found?, clusters: sides.map(cluster) })
    }

    fn own_coordinates(&self, points: &AffinePoints) -> DMatrix<f64> {
        host::tr_mul(&self.directions, &points.weighted())
    }

    /// Each point's distortion if only the first `rank` coordinates are kept.
    pub fn missed(&self, points: &AffinePoints, rank: usize) -> Vec<f64> {
        let weighted = points.weighted();
        let kept = host::tr_mul(&self.directions.columns(0, rank).into(), &weighted);
        let pairs = weighted.column_iter().zip(kept.column_iter());
        pairs.map(|(all, kept)| all.norm_squared() - kept.norm_squared()).collect()
    }

    /// Shares other points between the halves, as this cluster's own were.
    pub fn divide(&self, halves: &Halves, points: &AffinePoints) -> [AffinePoints; 2] {
        assign(&halves.covariances, &self.own_coordinates(points)).map(|side| points.select(&side))
    }
}

/// The columns that are likelier under each zero-mean Gaussian.
fn assign(covariances: &[Cholesky; 2], points: &DMatrix<f64>) -> [Vec<usize>; 2] {
    let [first, second] = covariances.each_ref().map(|covariance| {
        let (whitened, size) = (covariance.whiten(points.clone()), covariance.log_determinant());
        whitened.column_iter().map(|point| point.norm_squared() + size).collect::<Vec<f64>>()
    });
    let (first, second): (Vec<_>, Vec<_>) =
        (0..points.ncols()).partition(|&p| first[p] <= second[p]);
    [first, second]
}
