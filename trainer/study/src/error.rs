//! Why files cannot be read or written.

use std::{
    fmt::Display,
    io,
    path::{Path, PathBuf},
};

/// Why a study cannot be used, or a result cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    /// Inputs and fields disagree about the number of runs.
    #[error("the inputs have {inputs} runs but the fields have {fields}")]
    RunCounts {
        /// Runs in the inputs.
        inputs: usize,
        /// Runs in the fields.
        fields: usize,
    },
    /// One file is at fault.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file, as the user named it.
        path: PathBuf,
        /// What is wrong with it, and where.
        problem: io::Error,
    },
    /// The files, options or model do not fit together.
    #[error("{0}")]
    Mismatch(String),
}

impl StudyError {
    /// Whether the reader of the output went away, as `head` does.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::File { problem, .. } if problem.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// Readers report [`io::Error`]s; their callers add the file's name.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T, StudyError>;
}

impl<T> InFile<T> for io::Result<T> {
    fn in_file(self, path: &Path) -> Result<T, StudyError> {
        self.map_err(|problem| StudyError::File { path: path.into(), problem })
    }
}

/// An [`io::Error`] about a file's contents, with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => {
        std::io::Error::new(std::io::ErrorKind::InvalidData, format!($($message)*))
    };
}

/// Returns [`invalid!`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::error::invalid!($($message)*));
        }
    };
}

pub(crate) use {invalid, require};

/// The first few `items`, separated by commas, for a message.
pub(crate) fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 24;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The start of a user's `text`, in quotes and with control characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
