//! The fitted model.

use std::fmt;

use nalgebra::DMatrix;

use crate::{
    TrainError,
    context::Context,
    regress::Surrogate,
    uncertainty::{Calibrated, Calibration, restrain},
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
    pub(crate) sample: Vec<Calibrated>,
    pub(crate) calibration: Calibration,
    pub(crate) seed: u64,
}

impl Rom {
    pub(crate) fn new(
        mut surrogate: Surrogate,
        seed: u64,
        context: &Context,
    ) -> Result<Self, TrainError> {
        let calibrate = |surrogate: &Surrogate| {
            let decoders = surrogate.decoders(&surrogate.data.sample, context)?;
            let calibration = Calibration::new(surrogate, &decoders, seed);
            Ok::<_, TrainError>((calibration.apply(decoders), calibration))
        };
        let (mut sample, mut calibration) = calibrate(&surrogate)?;
        if restrain(&mut surrogate, &calibration, &sample, seed) {
            (sample, calibration) = calibrate(&surrogate)?;
        }
        Ok(Self { surrogate, sample, calibration, seed })
    }

    /// `work` on each region's points in every block of the study, in order.
    pub(crate) fn map_points<R: Send>(
        &self,
        context: &Context,
        work: impl Fn(&[Calibrated]) -> R + Sync,
    ) -> Result<Vec<R>, TrainError> {
        if self.surrogate.data.is_in_memory() {
            return Ok(vec![work(&self.sample)]);
        }
        self.surrogate.stream_decoders(context, |decoders| work(&self.calibration.apply(decoders)))
    }

    /// `pod-gp` or `ae-nn`.
    pub fn family(&self) -> &'static str {
        self.surrogate.family
    }

    /// The whole field (rows × points) at `inputs` (rows × inputs).
    ///
    /// It refuses inputs that a blob of it would refuse, and has that blob's codes of categories.
    /// A missing point is NaN.
    pub fn predict(&self, inputs: &DMatrix<f64>) -> Result<DMatrix<f64>, TrainError> {
        let Surrogate { data, regions, .. } = &self.surrogate;
        let needed = data.domain.ranges.len();
        if inputs.ncols() != needed {
            return Err(TrainError::InputCount { needed, given: inputs.ncols() });
        }
        for (row, values) in inputs.clone().cast::<f32>().transpose().column_iter().enumerate() {
            if !data.domain.accepts(values.as_slice()) {
                return Err(TrainError::NotAccepted { row });
            }
        }
        let unit = data.domain.to_unit(inputs);
        let latents: Vec<_> =
            regions.iter().map(|region| region.regression.predict(&unit)).collect();
        let mut field = DMatrix::from_fn(unit.nrows(), data.points.len(), |_, point| {
            data.points[point].low.into()
        });
        data.study
            .missing_points()
            .iter()
            .for_each(|&point| field.column_mut(point).fill(f64::NAN));
        let decode = |regions: &[Calibrated]| -> Vec<_> {
            let pairs = regions.iter().zip(&latents);
            pairs
                .map(|(own, latents)| (self.surrogate.decode(own, latents), own.points.clone()))
                .collect()
        };
        for (values, points) in self.map_points(&Context::default(), decode)?.into_iter().flatten()
        {
            for (point, values) in points.iter().zip(values.column_iter()) {
                field.set_column(point.index as usize, &values);
            }
        }
        Ok(field)
    }
}

impl fmt::Debug for Rom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rom").field("family", &self.family()).finish_non_exhaustive()
    }
}
