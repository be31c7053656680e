//! What training needs beside its data: a device, a listener and a way to be stopped.

use std::fmt;

use nirom_linalg::Device;

use crate::{Cancel, Event, Progress, TrainError};

/// The default computes on the CPU, reports nothing and is never cancelled.
#[derive(Clone, Debug)]
pub struct Context {
    pub device: Device,
    pub progress: Progress,
    pub cancel: Cancel,
}

impl Default for Context {
    fn default() -> Self {
        Self { device: Device::cpu(), progress: Progress::default(), cancel: Cancel::default() }
    }
}

impl Context {
    /// The same with no listener.
    pub fn quiet(&self) -> Self {
        Self { progress: Progress::default(), ..self.clone() }
    }

    /// Begins a step of at most this many `parts`, or of an unknown number if that is 0.
    pub fn step(&self, name: &str, parts: usize) -> Result<(), TrainError> {
        self.progress.send(Event::Step { name, parts });
        self.check()
    }

    /// Ends one part of the step.
    pub fn advance(&self) -> Result<(), TrainError> {
        self.progress.send(Event::Advance);
        self.check()
    }

    pub fn notice(&self, text: impl fmt::Display) {
        self.progress.send(Event::Notice(&text.to_string()));
    }

    /// Fails once the caller has cancelled.
    pub fn check(&self) -> Result<(), TrainError> {
        if self.cancel.is_cancelled() { Err(TrainError::Cancelled) } else { Ok(()) }
    }
}
