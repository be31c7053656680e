//! POD coefficients of sampled points: the values that a network learns.

use nalgebra::DMatrix;
use nirom_linalg::host;

use crate::{
    data::Block,
    reduce::{Standardised, Transform},
    regress::network::layers::least_squares,
};

/// A run that the scaling has not seen can lie any number of deviations out, at a point that
/// hardly varied in the others. This bounds its pull on the coefficients.
const FARTHEST: f64 = 30.0;

/// A linear basis for the standardised points of a block.
#[derive(Clone)]
pub struct Modes {
    scaling: Standardised,
    /// Points × modes.
    basis: DMatrix<f64>,
}

impl Modes {
    /// From the block's standardised values and a `projector`, as in `Region`.
    pub fn new(mut scaling: Standardised, projector: &DMatrix<f64>) -> Self {
        let basis = host::tr_mul(&std::mem::take(&mut scaling.values), projector);
        Self { scaling, basis }
    }

    /// The same for a block that is not yet standardised.
    pub fn of(block: &Block, transform: Transform, projector: &DMatrix<f64>) -> Self {
        Self::new(Standardised::new(block, transform), projector)
    }

    /// The coefficients that come closest to each row of field values.
    pub fn encode(&self, mut values: DMatrix<f64>) -> DMatrix<f64> {
        let Standardised { transform, means, scales, .. } = &self.scaling;
        transform.apply(values.as_mut_slice());
        for (point, mut column) in values.column_iter_mut().enumerate() {
            column.apply(|t| *t = ((*t - means[point]) / scales[point]).clamp(-FARTHEST, FARTHEST));
        }
        // A value outside the transform's domain says nothing of the coefficients.
        values.apply(|value| *value = if value.is_nan() { 0.0 } else { *value });
        least_squares(&self.basis, &values.transpose(), 1e-10).transpose()
    }

    /// The field values of each row of coefficients.
    pub fn decode(&self, coefficients: &DMatrix<f64>) -> DMatrix<f64> {
        self.scaling.restore(host::mul_tr(coefficients, &self.basis))
    }
}
