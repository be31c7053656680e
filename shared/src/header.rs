//! The fixed-width start of a blob.

use core::fmt;

/// The first four bytes of every blob.
pub const MAGIC: [u8; 4] = *b"NIRM";

/// The format version of a blob with no sections.
pub const FIRST_VERSION: u32 = 1;

/// The newest format version that this release reads, and that of a blob with sections.
pub const FORMAT_VERSION: u32 = 2;

/// Why a blob cannot be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadError {
    /// The bytes do not start with [`MAGIC`].
    NotABlob,
    /// The blob has another format version.
    Version {
        /// The blob's version.
        found: u32,
        /// The newest version that this release reads.
        supported: u32,
    },
    /// The blob ends early.
    Truncated {
        /// Bytes that the blob should have.
        needed: usize,
        /// Bytes that it has.
        given: usize,
    },
    /// The blob does not start at a multiple of four bytes.
    Misaligned,
    /// The bytes do not match their checksum.
    Checksum,
    /// The checksum holds, but the contents contradict each other.
    Malformed,
    /// The blob has a section that only a later release knows.
    UnknownSection {
        /// The section's tag.
        tag: u8,
    },
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotABlob => f.write_str("not a nirom model"),
            Self::Version { found, supported } => write!(
                f,
                "the model has format version {found}, but this release reads version \
                 {FIRST_VERSION} up to {supported}"
            ),
            Self::Truncated { needed, given } => {
                write!(f, "the model is cut short: {given} bytes of {needed}")
            }
            Self::Misaligned => f.write_str("the model does not start at a multiple of 4 bytes"),
            Self::Checksum => f.write_str("the model is damaged: its checksum does not match"),
            Self::Malformed => f.write_str("the model is damaged: its contents are inconsistent"),
            Self::UnknownSection { tag } => {
                write!(f, "the model needs a later release of nirom: its section {tag} is unknown")
            }
        }
    }
}

impl core::error::Error for LoadError {}

/// The buffer lengths that a model needs, in `f32` values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Inputs of one prediction.
    pub inputs: usize,
    /// Points of the whole field.
    pub outputs: usize,
    /// Working memory of one prediction.
    pub scratch: usize,
}

impl Shape {
    /// Working memory of one extrapolation: that of a prediction, four sets of inputs, and room
    /// for a chunk of points.
    pub const fn extrapolation_scratch(&self) -> usize {
        self.scratch.saturating_add(self.inputs.saturating_mul(4)).saturating_add(128)
    }

    /// Reads a blob's shape from its header alone, also at compile time.
    pub const fn read(blob: &[u8]) -> Result<Self, LoadError> {
        match Header::read(blob) {
            Ok(header) => Ok(header.shape),
            Err(error) => Err(error),
        }
    }
}

/// Magic, version, shape and lengths: seven little-endian 32-bit words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The model's buffer lengths.
    pub shape: Shape,
    /// Length of the postcard payload and the list of sections, with their padding.
    pub payload_bytes: usize,
    /// Length of the blob, from magic to checksum.
    pub blob_bytes: usize,
}

impl Header {
    /// The header's length.
    pub const BYTES: usize = 28;

    /// Parses the start of a blob. The version is checked before anything that it governs.
    pub const fn read(blob: &[u8]) -> Result<Self, LoadError> {
        const fn word(bytes: [u8; 4]) -> usize {
            u32::from_le_bytes(bytes) as usize
        }
        match *blob.as_chunks::<4>().0 {
            [magic, ..] if word(magic) != word(MAGIC) => Err(LoadError::NotABlob),
            [_, version, ..]
                if !matches!(u32::from_le_bytes(version), FIRST_VERSION..=FORMAT_VERSION) =>
            {
                let found = u32::from_le_bytes(version);
                Err(LoadError::Version { found, supported: FORMAT_VERSION })
            }
            [_, _, inputs, outputs, scratch, payload_bytes, blob_bytes, ..] => Ok(Self {
                shape: Shape {
                    inputs: word(inputs),
                    outputs: word(outputs),
                    scratch: word(scratch),
                },
                payload_bytes: word(payload_bytes),
                blob_bytes: word(blob_bytes),
            }),
            _ => Err(LoadError::Truncated { needed: Self::BYTES, given: blob.len() }),
        }
    }

    /// The header's words; `None` if a length exceeds 32 bits.
    pub fn words_of_version(&self, version: u32) -> Option<[u32; 7]> {
        let word = |length: usize| u32::try_from(length).ok();
        Some([
            u32::from_le_bytes(MAGIC),
            version,
            word(self.shape.inputs)?,
            word(self.shape.outputs)?,
            word(self.shape.scratch)?,
            word(self.payload_bytes)?,
            word(self.blob_bytes)?,
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BYTES: &[u8] = b"NIRM\x01\0\0\0\x04\0\0\0\0\x04\0\0\x60\0\0\0\x10\0\0\0\0\0\x01\0";

    #[test]
    fn header_has_these_exact_bytes() {
        let shape = Shape { inputs: 4, outputs: 1024, scratch: 96 };
        let header = Header { shape, payload_bytes: 16, blob_bytes: 65536 };
        assert_eq!(Header::read(BYTES), Ok(header));
        assert_eq!(bytemuck::bytes_of(&header.words_of_version(1).unwrap()), BYTES);
    }

    #[test]
    fn a_newer_version_is_named_whatever_follows_it() {
        let error = LoadError::Version { found: 7, supported: FORMAT_VERSION };
        assert_eq!(Shape::read(b"NIRM\x07\0\0\0"), Err(error));
    }
}
