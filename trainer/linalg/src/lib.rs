//! Dense linear algebra for the nirom trainer.
//!
//! Heavy work is written once on the [`Backend`] trait, and a [`Device`] decides where it runs.
//! Work that stays on the host is in [`host`], [`kernel`] and [`slices`].

mod backend;
pub mod benchmark;
mod block;
mod cpu;
#[macro_use]
mod device;
mod gp;
pub mod host;
pub mod kernel;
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
pub use opencl::{DeviceInfo, DeviceKind, devices};
pub use real::{Real, vectorised};
pub use stream::Stream;
