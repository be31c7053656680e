//! Models named on the command line.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use nirom::{Blob, runtime::Model};

/// A model's bytes, and where they came from.
pub struct ModelFile {
    path: PathBuf,
    pub blob: Blob,
}

impl ModelFile {
    pub fn read(path: &Path) -> Result<Self> {
        let blob = File::open(path).and_then(Blob::read);
        let blob = blob.with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.into(), blob })
    }

    pub fn load(&self) -> Result<Model<'_>> {
        self.blob.load().with_context(|| format!("cannot load {}", self.path.display()))
    }
}
