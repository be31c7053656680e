//! Sequences that stay in flash.

use core::marker::PhantomData;

use serde::{Deserialize, Serialize};

/// Postcard-encoded items, one after another, decoded on demand so that they take no RAM.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct List<'b, T> {
    #[serde(deserialize_with = "crate::word::bytes")]
    bytes: &'b [u8],
    #[serde(skip)]
    item: PhantomData<T>,
}

impl<T> Clone for List<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<'_, T> {}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self { bytes: &[], item: PhantomData }
    }
}

impl<'b, T: Deserialize<'b>> List<'b, T> {
    /// A list over already encoded items.
    pub fn new(bytes: &'b [u8]) -> Self {
        Self { bytes, item: PhantomData }
    }

    /// The encoded items.
    pub fn bytes(&self) -> &'b [u8] {
        self.bytes
    }

    /// The items, up to the first that does not decode.
    pub fn iter(mut self) -> impl Iterator<Item = T> + use<'b, T> {
        core::iter::from_fn(move || self.pop())
    }

    /// Visits every item; `None` if one does not decode or `visit` refuses it.
    pub fn try_each(mut self, mut visit: impl FnMut(T) -> Option<()>) -> Option<()> {
        while !self.bytes.is_empty() {
            visit(self.pop()?)?;
        }
        Some(())
    }

    #[inline(never)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let (item, rest) = postcard::take_from_bytes(self.bytes).ok()?;
        self.bytes = rest;
        Some(item)
    }
}
