//! Functions of the inputs that a device computes. A region's latent values are refitted as
//! linear combinations of them, by least squares on fresh points.

mod kernel;
mod network;
mod series;

use nalgebra::DMatrix;
use nirom_shared::Warp;

pub use self::{kernel::Centres, network::Hidden, series::Series};
use super::{
    builder::{Builder, input_register},
    price::{Cost, Price},
};
use crate::data::{self, Domain};

/// A set of features that stages can compute.
pub trait Features: Send + Sync {
    fn count(&self) -> usize;

    /// Their values in f64 at the `unit` inputs: rows × features.
    fn values(&self, unit: &DMatrix<f64>) -> DMatrix<f64>;

    /// The cost of computing one more of them.
    fn unit_cost(&self) -> Cost;

    /// The cost of what they all need.
    fn shared_cost(&self) -> Cost {
        Cost::zeros()
    }

    /// Adds the stages for the `used` features, at this `price`. Returns a
    /// register for every feature; those of unused ones mean nothing.
    fn emit(&self, builder: &mut Builder, domain: &Domain, used: &[bool], price: Price)
    -> Vec<u16>;
}

/// Several sets, one after another.
pub struct Union(pub Vec<Box<dyn Features>>);

impl Features for Union {
    fn count(&self) -> usize {
        self.0.iter().map(|part| part.count()).sum()
    }

    fn values(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        let parts = self.0.iter().map(|part| Vec::from(part.values(unit).data));
        DMatrix::from_vec(unit.nrows(), self.count(), parts.collect::<Vec<_>>().concat())
    }

    fn unit_cost(&self) -> Cost {
        self.0.iter().map(|part| part.unit_cost()).fold(Cost::zeros(), |a, b| a.sup(&b))
    }

    fn emit(
        &self,
        builder: &mut Builder,
        domain: &Domain,
        mut used: &[bool],
        price: Price,
    ) -> Vec<u16> {
        let emitted = self.0.iter().flat_map(|part| {
            let own = used.split_off(..part.count()).expect("a flag for each feature");
            part.emit(builder, domain, own, price)
        });
        emitted.collect()
    }
}

/// The record for Chebyshev polynomials, up to `degree`, of `gain · warp(u) + offset`.
pub fn warp_record(
    domain: &Domain,
    input: usize,
    warp: data::Warp,
    [gain, offset]: [f64; 2],
    degree: usize,
) -> Warp {
    let (origin, width) = domain.interval(input);
    // With a floor of −1 in f32, the logarithm would be infinite.
    let floor = warp.floor.max(-1.0 + 2e-7);
    let constants = [origin, warp.slope / width, floor, gain / warp.theta, offset];
    Warp {
        source: input_register(domain.active[input]),
        degree: degree as u16,
        constants: constants.map(|constant| constant as f32),
    }
}
