//! The fitted model.

use std::fmt;

use nalgebra::DMatrix;

use crate::{
    TrainError,
    context::Context,
    regress::{Decoder, Surrogate},
    uncertainty::{Calibration, advice},
};

/// A fitted reduced-order model, in f64. It never changes.
///
/// It keeps its study, from which the basis of a large field is read again when it is needed.
///
/// ```
/// use nirom::{BlobConfig, TrainConfig, spill};
///
/// let study = spill::study(30, 0);
/// let (rom, _report) = TrainConfig::default().fit(&study)?;
/// assert_eq!(rom.predict(study.inputs())?.shape(), (30, 1024));
/// for flash in [12 << 10, 20 << 10] {
///     let blob = rom.compile(&BlobConfig { flash: Some(flash), ..BlobConfig::default() })?;
///     assert!(blob.bytes().len() <= flash);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Rom {
    pub(crate) surrogate: Surrogate,
    /// Of each region's sampled points.
    pub(crate) decoders: Vec<Decoder>,
    /// `None` if the error bars are the textbook's, or if no point varies.
    pub(crate) calibration: Option<Calibration>,
    pub(crate) seed: u64,
}

impl Rom {
    pub(crate) fn new(
        surrogate: Surrogate,
        seed: u64,
        context: &Context,
    ) -> Result<Self, TrainError> {
        let decoders = surrogate.sample_decoders(context)?;
        advice::give(&surrogate, &decoders, context);
        let is_calibrated = !surrogate.exact_variance && !decoders.is_empty();
        let calibration = is_calibrated.then(|| Calibration::new(&surrogate, &decoders, seed));
        Ok(Self { surrogate, decoders, calibration, seed })
    }

    /// `pod-gp` or `ae-nn`.
    pub fn family(&self) -> &'static str {
        self.surrogate.family
    }

    /// The whole field (rows × points) at `inputs` (rows × inputs).
    pub fn predict(&self, inputs: &DMatrix<f64>) -> Result<DMatrix<f64>, TrainError> {
        let needed = self.surrogate.data.domain.ranges.len();
        if inputs.ncols() != needed {
            return Err(TrainError::InputCount { needed, given: inputs.ncols() });
        }
        self.surrogate.predict(inputs, &Context::default())
    }
}

impl fmt::Debug for Rom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rom").field("family", &self.family()).finish_non_exhaustive()
    }
}
