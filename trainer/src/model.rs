//! A blob on the host. Every prediction goes through the runtime, as on a device.

use std::io::{self, Read};

use nirom_runtime::{LoadError, Model};

/// The bytes of a compiled model, aligned as the runtime needs them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    words: Vec<u32>,
    len: usize,
}

impl Blob {
    /// Copies bytes, such as a file's. [`Self::load`] checks them.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut words = vec![0; bytes.len().div_ceil(4)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { words, len: bytes.len() }
    }

    /// [`Self::from_bytes`] for all that `reader` gives, with no second copy.
    pub fn read(mut reader: impl Read) -> io::Result<Self> {
        const PIECE_WORDS: usize = 1 << 14;
        let (mut words, mut len) = (Vec::new(), 0);
        loop {
            words.resize(len / 4 + PIECE_WORDS, 0);
            match reader.read(&mut bytemuck::cast_slice_mut(&mut words)[len..]) {
                Ok(0) => break,
                Ok(count) => len += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        words.truncate(len.div_ceil(4));
        Ok(Self { words, len })
    }

    pub(crate) fn from_words(words: Vec<u32>) -> Self {
        Self { len: size_of_val(&words[..]), words }
    }

    /// The bytes to store or flash.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    /// Validates the blob for prediction.
    pub fn load(&self) -> Result<Model<'_>, LoadError> {
        Model::load(self.bytes())
    }
}

/// The hash by which a blob's notes remember a training run's inputs.
pub fn fingerprint(inputs: impl IntoIterator<Item = f32>) -> u32 {
    // Adding zero turns −0 into 0.
    let words: Vec<[u8; 4]> = inputs.into_iter().map(|x| (x + 0.0).to_le_bytes()).collect();
    nirom_shared::checksum(words.as_flattened())
}
