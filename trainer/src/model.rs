//! A blob on the host. Every prediction goes through the runtime, as on a device.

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

    /// The bytes to store or flash.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    /// Validates the blob for prediction.
    pub fn load(&self) -> Result<Model<'_>, LoadError> {
        Model::load(self.bytes())
    }
}
