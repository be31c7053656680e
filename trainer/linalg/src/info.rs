//! What OpenCL devices there are.

use std::fmt;

use crate::{Real, opencl::processors};

/// What sort of hardware a device is, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU or another accelerator with its own memory.
    Gpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// The host's own cores.
    Cpu,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Gpu => "GPU",
            Self::IntegratedGpu => "integrated GPU",
            Self::Cpu => "CPU",
        })
    }
}

/// What a device says of itself.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The maker's name for it.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// Cores or multiprocessors.
    pub compute_units: u32,
    /// All its memory, in bytes.
    pub memory: u64,
    /// Whether it computes in f64.
    pub has_f64: bool,
    /// The f32 values in one SIMD register.
    #[cfg(feature = "opencl")]
    pub(crate) lanes: usize,
}

impl DeviceInfo {
    pub(crate) fn supports<T: Real>(&self) -> bool {
        size_of::<T>() == size_of::<f32>() || self.has_f64
    }
}

/// The OpenCL devices, best first. There are none without the `opencl` feature.
pub fn devices() -> Vec<DeviceInfo> {
    processors().iter().map(|processor| processor.info.clone()).collect()
}
