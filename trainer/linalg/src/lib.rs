//! Dense linear algebra for the nirom trainer.
//!
//! Heavy work is written once on the [`Backend`] trait, and a [`Device`] decides where it runs.
//! Work that stays on the host is in [`host`], [`kernel`] and [`slices`].
//!
//! Without the default feature `opencl`, no device is found and everything runs on the CPU.

mod backend;
pub mod benchmark;
mod block;
mod cpu;
#[macro_use]
mod device;
mod gp;
pub mod host;
mod info;
pub mod kernel;
#[cfg_attr(not(feature = "opencl"), path = "no_opencl.rs")]
mod opencl;
mod parity;
mod real;
pub mod slices;
mod stream;

pub use backend::{AdamStep, Backend, Update};
pub use block::{Block, BlockMut, Resident};
pub use cpu::Cpu;
pub use device::{Device, DeviceChoice, DeviceError, Task, Work};
pub use gp::{GpError, GpSolution, GpSystem, GpTerm};
pub use info::{DeviceInfo, DeviceKind, devices};
pub use real::{Real, vectorised};
pub use stream::Stream;
