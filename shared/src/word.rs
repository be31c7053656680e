//! One copy of the varint decoder. Inlined at each field, it takes 3 KB of a device's flash.

use serde::{Deserialize, Deserializer};

#[inline(never)]
pub(crate) fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    u32::deserialize(deserializer)
}

pub(crate) fn words<'de, D: Deserializer<'de>, const N: usize>(
    deserializer: D,
) -> Result<heapless::Vec<u32, N>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent)]
    struct Word(#[serde(deserialize_with = "word")] u32);

    let mut plain = heapless::Vec::new();
    for word in &heapless::Vec::<Word, N>::deserialize(deserializer)? {
        // Both have one capacity. `collect` would link a panic, and a plain copy is unrolled.
        _ = plain.push(core::hint::black_box(word.0));
    }
    Ok(plain)
}
