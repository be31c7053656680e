//! Turns a panic in another crate's parser into an error.

use std::{
    cell::Cell,
    io,
    panic::{self, AssertUnwindSafe},
};

use crate::error::invalid;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would become the error that a file is damaged.
///
/// The library installs no panic hook. A program's own hook can ask this, and print nothing.
pub fn panic_is_caught() -> bool {
    IS_GUARDED.get()
}

/// Runs `parse`, which reads a file in `format`.
pub fn guarded<T>(format: &str, parse: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let was_guarded = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_GUARDED.set(was_guarded);
    result.unwrap_or_else(|_| Err(invalid!("it is a damaged {format} file")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        assert!(guarded("test", || Ok(panic_is_caught())).unwrap());
        let error = guarded::<()>("test", || panic!("out of bounds")).unwrap_err();
        assert_eq!(error.to_string(), "it is a damaged test file");
        assert!(!panic_is_caught());
    }
}
