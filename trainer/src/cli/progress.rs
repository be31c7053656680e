//! Progress bars and notices on standard error.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use nirom::{Event, Progress};

use super::notice;

/// A bar that shows on a terminal only, and clears itself when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let bar = ProgressBar::new_spinner();
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub fn progress(&self) -> Progress {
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
            Event::Notice(text) => bar.suspend(|| notice(format_args!("note: {text}"))),
        })
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
