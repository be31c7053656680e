//! Progress bars and notices on standard error.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use nirom::{Event, Progress, TrainConfig, TrainError};

use super::note;

/// Trains with a progress bar, and passes on what the device has to say.
pub fn with_bar<T>(
    config: &TrainConfig,
    train: impl FnOnce(&TrainConfig) -> Result<T, TrainError>,
) -> Result<T> {
    let bar = Bar::new();
    let trained = train(&TrainConfig { progress: bar.progress(), ..config.clone() });
    drop(bar);
    config.device.take_notices().iter().for_each(note);
    Ok(trained?)
}

/// A bar that shows on a terminal only, and clears itself when dropped.
struct Bar(ProgressBar);

impl Bar {
    fn new() -> Self {
        let bar = ProgressBar::new_spinner();
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    fn progress(&self) -> Progress {
        let bar = self.0.clone();
        Progress::new(move |event| match event {
            Event::Step { name, parts } => {
                let template = match parts {
                    0 => "{spinner} {msg} ({elapsed})",
                    _ => "{spinner} {msg} [{bar:30}] {pos}/{len} ({elapsed})",
                };
                let style = ProgressStyle::with_template(template).expect("a fixed template");
                bar.set_style(style.progress_chars("=> "));
                bar.set_message(name.to_owned());
                bar.set_length(parts as u64);
                bar.set_position(0);
            }
            Event::Advance => bar.inc(1),
            Event::Notice(text) => bar.suspend(|| note(text)),
        })
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
