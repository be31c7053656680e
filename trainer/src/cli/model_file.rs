//! Models named on the command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nirom::{Blob, runtime::Model};

/// A model's bytes, and where they came from.
pub struct ModelFile {
    pub path: PathBuf,
    pub blob: Blob,
}

impl ModelFile {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.into(), blob: Blob::from_bytes(&bytes) })
    }

    pub fn load(&self) -> Result<Model<'_>> {
        self.blob.load().with_context(|| format!("cannot load {}", self.path.display()))
    }
}
