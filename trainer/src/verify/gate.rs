//! Holding a verification to the user's limits.

use super::{FieldErrors, LargestError, Verification};

/// Why a verification does not pass.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Miss {
    /// Some runs were not compared.
    #[error("{skipped} of {all} runs are out of range and were not checked")]
    SkippedRuns {
        /// The runs that were left out.
        skipped: usize,
        /// The runs in the study.
        all: usize,
    },
    /// A prediction is infinite or NaN.
    #[error("some predictions are not finite")]
    NotFinite,
    /// There is no range to hold the errors against.
    #[error("NRMSE is undefined, as no point varies between the runs")]
    NothingVaries,
    /// A field's NRMSE is over the limit.
    #[error("the NRMSE of {field:?} is {value:.3e}, over {limit:e}")]
    Nrmse {
        /// The field's name.
        field: String,
        /// Its NRMSE.
        value: f64,
        /// The limit.
        limit: f64,
    },
    /// A field that is constant in the reference runs has a relative error over the limit of NRMSE.
    #[error("the relative error of {field:?} is {value:.3e}, over {limit:e}")]
    ConstantField {
        /// The field's name.
        field: String,
        /// Its largest error, over the value there.
        value: f64,
        /// The limit.
        limit: f64,
    },
    /// A field's largest error is over the limit.
    #[error("the largest error is {value:.3e} at {point} in run {}, over {limit:e}", run_index + 1)]
    LargestError {
        /// The point, as [`FieldErrors::point_name`] gives it.
        point: String,
        /// The run's place in the study, from 0.
        run_index: usize,
        /// The error, in the field's unit.
        value: f64,
        /// The limit.
        limit: f64,
    },
}

/// No value passes a limit that is NaN.
fn exceeds(value: f64, limit: f64) -> bool {
    value > limit || limit.is_nan()
}

impl Verification {
    /// Passes if every run was compared and every field's NRMSE is at most `limit`.
    pub fn check(&self, limit: f64) -> Result<(), Miss> {
        self.check_complete()?;
        if self.errors.nrmse.is_nan() {
            return Err(Miss::NothingVaries);
        }
        for FieldErrors { name, errors, .. } in &self.fields {
            let (field, LargestError { error, truth, .. }) = (name.clone(), errors.largest_error);
            if errors.worst_point.is_some() {
                if exceeds(errors.nrmse, limit) {
                    return Err(Miss::Nrmse { field, value: errors.nrmse, limit });
                }
            } else if error > 0.0 && exceeds(error / truth.abs(), limit) {
                return Err(Miss::ConstantField { field, value: error / truth.abs(), limit });
            }
        }
        Ok(())
    }

    /// Passes if every run was compared and no field's largest error is over its limit.
    ///
    /// `limit_of` takes a field's name, and gives its limit in the field's unit if it has one.
    pub fn check_largest_error(&self, limit_of: impl Fn(&str) -> Option<f64>) -> Result<(), Miss> {
        self.check_complete()?;
        for field in &self.fields {
            let LargestError { error: value, run_index, point_index, .. } =
                field.errors.largest_error;
            if let Some(limit) = limit_of(&field.name).filter(|&limit| exceeds(value, limit)) {
                let point = field.point_name(point_index);
                return Err(Miss::LargestError { point, run_index, value, limit });
            }
        }
        Ok(())
    }

    fn check_complete(&self) -> Result<(), Miss> {
        match self.runs_skipped {
            0 if self.fields.iter().all(|field| field.errors.rmse.is_finite()) => Ok(()),
            0 => Err(Miss::NotFinite),
            skipped => Err(Miss::SkippedRuns { skipped, all: skipped + self.runs }),
        }
    }
}
