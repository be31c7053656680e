//! Where heavy work runs.

use std::{
    str::FromStr,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use crate::{
    Backend, Cpu, DeviceKind, Real,
    opencl::{Processor, processors},
};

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
    /// On the OpenCL device with this index in [`crate::devices`].
    Numbered(usize),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "opencl" => Ok(Self::OpenCl),
            _ => {
                let number = name.strip_prefix("opencl:").and_then(|number| number.parse().ok());
                number
                    .map(Self::Numbered)
                    .ok_or("choose auto, cpu, opencl, or opencl:N from `nirom devices`")
            }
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
    /// The `opencl` feature was off.
    #[error("this build of nirom has no OpenCL; turn on its `opencl` feature, or use the CPU")]
    NotBuilt,
    /// There are devices, but not this one.
    #[error("there is no device opencl:{0}; `nirom devices` lists them")]
    Unknown(usize),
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

impl Work {
    /// Whether a GPU would win back its start, about a second, and some ten microseconds a call,
    /// from cores that do 10¹¹ operations a second. The real number of cores is left out, so that
    /// the thread count never changes a result.
    fn gains_from_a_gpu(self) -> bool {
        self.operations > 1e11 + 1e6 * self.calls
    }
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
#[derive(Clone)]
pub struct Device(Arc<State>);

#[derive(Default)]
struct State {
    /// Whether OpenCL takes only large jobs, and hands them back if it fails.
    automatic: bool,
    /// Unset until a job needs it, as loading OpenCL takes time.
    processor: OnceLock<Option<&'static Processor>>,
    launches: Arc<AtomicU64>,
    has_failed: AtomicBool,
    lacked_f64: AtomicBool,
    notices: Mutex<Vec<String>>,
}

/// Evaluates `$job` with `$backend` bound to the back end that suits `$work`.
macro_rules! on_either {
    ($device:expr, $real:ty, $work:expr, |$backend:ident| $job:expr) => {{
        #[cfg(feature = "opencl")]
        let on_opencl = |processor, launches| {
            let $backend = &$crate::opencl::Queue::<$real>::new(processor, launches)?;
            $job
        };
        #[cfg(not(feature = "opencl"))]
        let on_opencl = |_, _| Err($crate::DeviceError::NotBuilt);
        $device.place::<$real, _>($work, on_opencl, |$backend| $job)
    }};
}

impl Device {
    /// Fails at once if OpenCL is demanded and there is no such device.
    pub fn new(choice: DeviceChoice) -> Result<Self, DeviceError> {
        let number = match choice {
            DeviceChoice::Auto => {
                return Ok(Self(Arc::new(State { automatic: true, ..State::default() })));
            }
            DeviceChoice::Cpu => return Ok(Self::cpu()),
            DeviceChoice::OpenCl => 0,
            DeviceChoice::Numbered(number) => number,
        };
        match processors() {
            [] if cfg!(feature = "opencl") => Err(DeviceError::Missing),
            [] => Err(DeviceError::NotBuilt),
            all => Ok(Self::on(Some(all.get(number).ok_or(DeviceError::Unknown(number))?), false)),
        }
    }

    /// The CPU alone.
    pub fn cpu() -> Self {
        Self::on(None, false)
    }

    pub(crate) fn on(processor: Option<&'static Processor>, automatic: bool) -> Self {
        Self(Arc::new(State { automatic, processor: processor.into(), ..State::default() }))
    }

    /// Runs a job where it suits.
    pub fn run<T: Real, K: Task<T>>(&self, task: &K) -> Result<K::Output, DeviceError> {
        on_either!(self, T, task.work(), |backend| task.run(backend))
    }

    /// What the user should be told since the last call: the device used, or a fall back.
    pub fn take_notices(&self) -> Vec<String> {
        let mut notices = std::mem::take(&mut *self.0.notices.lock().expect("no holder panics"));
        let launches = self.0.launches.swap(0, Ordering::Relaxed);
        if let (Some(Some(processor)), 1..) = (self.0.processor.get(), launches) {
            notices.insert(0, format!("ran {launches} OpenCL kernels on {}", processor.info.name));
        }
        notices
    }

    fn notice_once(&self, given: &AtomicBool, notice: String) {
        if !given.swap(true, Ordering::Relaxed) {
            self.0.notices.lock().expect("no holder panics").push(notice);
        }
    }

    /// The OpenCL device, which this loads if need be.
    pub(crate) fn processor(&self) -> Option<&'static Processor> {
        *self.0.processor.get_or_init(|| best_gpu(processors()))
    }

    pub(crate) fn place<T: Real, R>(
        &self,
        work: Work,
        on_opencl: impl FnOnce(&'static Processor, Arc<AtomicU64>) -> Result<R, DeviceError>,
        on_cpu: impl FnOnce(&Cpu) -> Result<R, DeviceError>,
    ) -> Result<R, DeviceError> {
        let State { automatic, launches, has_failed, lacked_f64, .. } = &*self.0;
        let wanted = !automatic || work.gains_from_a_gpu() && !has_failed.load(Ordering::Relaxed);
        let Some(processor) = wanted.then(|| self.processor()).flatten() else {
            return on_cpu(&Cpu);
        };
        let name = &processor.info.name;
        if !processor.info.supports::<T>() {
            self.notice_once(
                lacked_f64,
                format!("{name} has no f64, so the f64 steps ran on the CPU"),
            );
            return on_cpu(&Cpu);
        }
        match on_opencl(processor, launches.clone()) {
            Err(DeviceError::Failed(cause)) if *automatic => {
                self.notice_once(
                    has_failed,
                    format!("{name} failed ({cause}), so the work finished on the CPU"),
                );
                on_cpu(&Cpu)
            }
            outcome => outcome,
        }
    }
}

/// The first of the `processors`, which are best first, unless it is the host's own cores.
pub(crate) fn best_gpu(processors: &[Processor]) -> Option<&Processor> {
    processors.first().filter(|best| best.info.kind != DeviceKind::Cpu)
}

impl Default for Device {
    fn default() -> Self {
        Self::cpu()
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Device")
            .field("automatic", &self.0.automatic)
            .finish_non_exhaustive()
    }
}
