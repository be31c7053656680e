//! Dense linear algebra for the nirom trainer.
//!
//! Heavy work is written once on the [`Backend`] trait, and a [`Device`] decides where it runs.
//! Small work on the calling thread is in [`host`] and [`kernel`].

mod backend;
mod block;
mod cpu;
#[macro_use]
mod device;
mod gp;
pub mod host;
pub mod kernel;
mod real;
mod stream;
#[cfg(test)]
mod testing;

pub use backend::{AdamStep, Backend, Update};
pub use block::{Block, BlockMut, Resident};
pub use cpu::Cpu;
pub use device::{Device, DeviceChoice, DeviceError, Task, Work};
pub use gp::{GpError, GpSolution, GpSystem};
pub use real::Real;
pub use stream::Stream;
