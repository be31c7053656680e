//! Uncertainty: from held-out errors to the error to expect, and to error bars.

mod calibration;
mod claims;
mod overshoot;
mod relative_std;

pub use self::{
    calibration::{Calibrated, Calibration, INTERVAL, RegionCalibration},
    claims::{Claims, FieldClaim},
    overshoot::restrain,
};
