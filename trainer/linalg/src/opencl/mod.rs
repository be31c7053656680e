//! The back end on an OpenCL device.

#![allow(unsafe_code)]

mod operations;
mod processor;
mod program;
mod queue;
#[cfg(test)]
mod tests;
mod transfer;

pub(crate) use processor::{Processor, processors};
pub(crate) use queue::Queue;

use crate::DeviceError;

/// An error's status or build log, without `ocl`'s banners.
fn cause(error: &ocl::core::Error) -> String {
    error
        .api_status()
        .map_or_else(|| error.to_string().trim().into(), |status| format!("{status:?}"))
}

fn failed(error: ocl::core::Error) -> DeviceError {
    DeviceError::Failed(cause(&error))
}
