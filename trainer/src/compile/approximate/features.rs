//! What the sets of features have in common.

use nalgebra::DMatrix;

use crate::{
    compile::cost_model::{Cost, Price},
    data::{self, Domain},
    graph::{Program, Register, Warp},
};

/// A set of features that stages can compute.
pub trait Features: Send + Sync {
    fn count(&self) -> usize;

    /// Their values in f64 at the `unit` inputs: rows × features.
    fn values(&self, unit: &DMatrix<f64>) -> DMatrix<f64>;

    /// The cost of computing one more of them.
    fn cost_each(&self) -> Cost;

    /// The cost of what they all need.
    fn shared_cost(&self) -> Cost {
        Cost::zeros()
    }

    /// Adds the stages for the `used` features, at this `price`. Returns a register for every
    /// feature; those of unused ones mean nothing.
    fn emit(
        &self,
        program: &mut Program,
        domain: &Domain,
        used: &[bool],
        price: Price,
    ) -> Vec<Register>;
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

    fn cost_each(&self) -> Cost {
        self.0.iter().map(|part| part.cost_each()).fold(Cost::zeros(), |a, b| a.sup(&b))
    }

    fn emit(
        &self,
        program: &mut Program,
        domain: &Domain,
        mut used: &[bool],
        price: Price,
    ) -> Vec<Register> {
        let emitted = self.0.iter().flat_map(|part| {
            let own = used.split_off(..part.count()).expect("a flag for each feature");
            part.emit(program, domain, own, price)
        });
        emitted.collect()
    }
}

/// The warp stage's Chebyshev polynomials, up to `degree`, of `gain · warp(u) + offset`.
pub fn chebyshev_warp(
    domain: &Domain,
    input: usize,
    warp: data::Warp,
    gain_and_offset: [f64; 2],
    degree: u16,
) -> Warp {
    Warp::from(&domain.warp_record(input, warp, gain_and_offset, degree))
}
