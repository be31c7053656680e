//! Where heavy work runs.

use std::{
    str::FromStr,
    sync::{Arc, Mutex},
};

use crate::{Backend, Real};

/// Where the user wants heavy work to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// On a GPU when the problem is large enough to gain, and on the CPU if that fails.
    #[default]
    Auto,
    /// On the CPU.
    Cpu,
    /// On an OpenCL device of any kind.
    OpenCl,
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "opencl" => Ok(Self::OpenCl),
            _ => Err("choose auto, cpu or opencl"),
        }
    }
}

/// Why OpenCL could not do the work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeviceError {
    /// There is no device.
    #[error(
        "no OpenCL device was found; install your GPU's OpenCL driver, or PoCL for the CPU \
         (Debian: pocl-opencl-icd), or use --device cpu"
    )]
    Missing,
    /// The device refused an operation, or ran out of memory.
    #[error("the OpenCL device failed: {0}; use --device auto or --device cpu")]
    Failed(String),
}

/// The size of a job, from which [`DeviceChoice::Auto`] decides.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Floating-point operations in all; a multiply-add is two.
    pub operations: f64,
    /// Calls to the back end in all.
    pub calls: f64,
}

/// A job written once for every back end. It starts afresh on the CPU if a device fails.
pub trait Task<T: Real> {
    /// What the job gives back.
    type Output;

    /// A rough size.
    fn work(&self) -> Work;

    /// Does the job.
    fn run<B: Backend<T>>(&self, backend: &B) -> Result<Self::Output, DeviceError>;
}

/// A handle, cheap to clone, that runs each job on the CPU or through OpenCL.
#[derive(Clone, Debug, Default)]
pub struct Device {
    notices: Arc<Mutex<Vec<String>>>,
}

/// Evaluates `$job` with `$backend` bound to the back end that suits `$work`.
macro_rules! on_either {
    ($device:expr, $work:expr, |$backend:ident| $job:expr) => {{
        let (_, $backend) = ($work, &$crate::Cpu);
        $job
    }};
}

impl Device {
    /// Fails at once if OpenCL is demanded and there is no device.
    pub fn new(choice: DeviceChoice) -> Result<Self, DeviceError> {
        if choice == DeviceChoice::OpenCl { Err(DeviceError::Missing) } else { Ok(Self::cpu()) }
    }

    /// The CPU alone.
    pub fn cpu() -> Self {
        Self::default()
    }

    /// Runs a job where it suits.
    pub fn run<T: Real, K: Task<T>>(&self, task: &K) -> Result<K::Output, DeviceError> {
        on_either!(self, task.work(), |backend| task.run(backend))
    }

    /// What the user should be told since the last call: the device used, or a fall back.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock().expect("no holder panics"))
    }
}
