//! A fitted model in f64: regions of points, each with a regression and a linear basis.

use nalgebra::DMatrix;

use super::{
    HeldOut,
    gp::{Gp, Kernel},
    network::Network,
};
use crate::{
    data::{Data, Warp},
    matrices::beside,
    reduce::Transform,
};

/// `field = undo(mean + scale · basis · regression(inputs))`, region by region.
#[derive(Clone)]
pub struct Surrogate {
    pub data: Data,
    pub family: &'static str,
    /// Each point's region, or [`CONSTANT`](crate::reduce::CONSTANT).
    pub membership: Vec<u8>,
    pub regions: Vec<Region>,
    /// Error bars are the processes' own variance, not calibrated ones.
    pub exact_variance: bool,
}

/// Points that share a transform, modes and a regression.
#[derive(Clone, Debug)]
pub struct Region {
    pub transform: Transform,
    pub regression: Regression,
    /// Runs × latent values. A point's weights are its standardised training values times this,
    /// so a large basis is never held.
    pub projector: DMatrix<f64>,
    /// Runs × latent values: what the regression was fitted to.
    pub coefficients: DMatrix<f64>,
    pub held_out: HeldOut,
    /// Runs × latent values: each run as the regression itself predicts it from the others, if it can.
    /// That shows how smooth the fit is among the runs, but understates the error elsewhere.
    pub left_out: Option<DMatrix<f64>>,
    /// The metric in which the region is smooth. It shapes the series and the error bars.
    pub kernel: Kernel,
    /// The POD singular values.
    pub spectrum: Vec<f64>,
}

/// From unit inputs to latent values.
#[derive(Clone, Debug)]
pub enum Regression {
    /// One for each of some consecutive ranges of modes.
    Gps(Vec<Gp>),
    /// The latent network and the decoder, as one.
    Network(Network),
}

impl Regression {
    /// Rows × latent values.
    pub fn predict(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        match self {
            Self::Network(network) => network.predict(unit),
            Self::Gps(gps) => beside(&gps.iter().map(|gp| gp.predict(unit)).collect::<Vec<_>>()),
        }
    }

    /// The warps that it applies to one input.
    fn warps(&self, input: usize) -> Vec<Warp> {
        match self {
            Self::Network(network) => vec![Warp::new(network.warps[input])],
            Self::Gps(gps) => gps.iter().map(|gp| gp.kernel.warp(input)).collect(),
        }
    }
}

impl Surrogate {
    /// The model is valid only as far as all its warps reach.
    pub fn new(
        mut data: Data,
        family: &'static str,
        membership: Vec<u8>,
        regions: Vec<Region>,
    ) -> Self {
        for region in &regions {
            for input in 0..data.unit.ncols() {
                let warps =
                    region.regression.warps(input).into_iter().chain([region.kernel.warp(input)]);
                warps.for_each(|warp| data.domain.restrict(input, warp));
            }
        }
        Self { data, family, membership, regions, exact_variance: false }
    }
}
