//! Telling the caller what training is doing, and letting the caller stop it.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

/// Something that training has to say.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A step begins.
    Step {
        /// What it does.
        name: &'a str,
        /// How many [`Event::Advance`] to expect at most, or 0 if that is unknown.
        parts: usize,
    },
    /// One part of the step is done.
    Advance,
    /// Something that the user should know, such as a setting that was capped.
    Notice(&'a str),
}

type Listener = dyn Fn(Event) + Send + Sync;

/// A listener for [`Event`]s, from any thread. The default hears nothing.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Listener>>);

impl Progress {
    /// Passes every event to `listener`.
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    /// For one of several rounds of training: steps carry its `label`, and notices do not repeat.
    pub(crate) fn within(&self, label: String) -> Self {
        let outer = self.clone();
        Self::new(move |event| match event {
            Event::Step { name, parts } => {
                outer.send(Event::Step { name: &format!("{label}: {name}"), parts })
            }
            Event::Advance => outer.send(event),
            Event::Notice(_) => {}
        })
    }

    pub(crate) fn send(&self, event: Event) {
        if let Some(listener) = &self.0 {
            listener(event);
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}

/// Stops training from any thread. Its clones share one flag.
///
/// ```
/// let config = nirom::TrainConfig::default();
/// config.cancel.clone().cancel();
/// let outcome = config.train(&nirom::spill::study(30, 0));
/// assert!(matches!(outcome, Err(nirom::TrainError::Cancelled)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes training end soon with [`TrainError::Cancelled`](crate::TrainError::Cancelled).
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`Self::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}
