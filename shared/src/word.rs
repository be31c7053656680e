//! One copy of each varint decoder. Inlined at each field, they take 4 KB of a device's flash.

use core::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{Error, SeqAccess, Visitor},
};

use crate::{KernelShape, layer::Activation};

#[inline(never)]
pub(crate) fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    u32::deserialize(deserializer)
}

#[inline(never)]
pub(crate) fn bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'de [u8], D::Error> {
    Deserialize::deserialize(deserializer)
}

#[inline(never)]
pub(crate) fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'de str, D::Error> {
    str::from_utf8(bytes(deserializer)?).map_err(D::Error::custom)
}

/// Postcard writes a variant with no fields as a word: its position.
fn variant<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    at: impl FnOnce(u16) -> Option<T>,
) -> Result<T, D::Error> {
    let position = u16::try_from(word(deserializer)?).ok();
    position.and_then(at).ok_or_else(|| D::Error::custom("no such variant"))
}

pub(crate) fn activation<'de, D: Deserializer<'de>>(from: D) -> Result<Activation, D::Error> {
    variant(from, Activation::from_code)
}

pub(crate) fn kernel_shape<'de, D: Deserializer<'de>>(from: D) -> Result<KernelShape, D::Error> {
    use KernelShape::*;
    variant(from, |position| [Rbf, Matern52, Matern32].get(usize::from(position)).copied())
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Word(#[serde(deserialize_with = "word")] u32);

struct Words<const N: usize>;

impl<'de, const N: usize> Visitor<'de> for Words<N> {
    type Value = heapless::Vec<u32, N>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "at most {N} words")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        // A plain array is moved without `memcpy`.
        let (mut values, mut count) = ([0; N], 0);
        while let Some(Word(word)) = items.next_element()? {
            let too_many = || A::Error::invalid_length(N + 1, &self);
            *values.get_mut(core::hint::black_box(count)).ok_or_else(too_many)? = word;
            count += 1;
        }
        let mut words = heapless::Vec::from_array(values);
        words.truncate(count);
        Ok(words)
    }
}

pub(crate) fn words<'de, D: Deserializer<'de>, const N: usize>(
    deserializer: D,
) -> Result<heapless::Vec<u32, N>, D::Error> {
    deserializer.deserialize_seq(Words)
}
