//! Scratch space for decoded data: memory while it is small, then a temporary file with no name.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use tempfile::{SpooledData, SpooledTempFile};

use super::{Bytes, Kind, Numbers, Scalar};

const MEMORY_BYTES: usize = 8 << 20;

/// Bytes that are written once and then read as [`Bytes`].
pub struct Spool {
    file: BufWriter<SpooledTempFile>,
    position: u64,
}

impl Spool {
    pub fn new() -> Self {
        Self { file: BufWriter::new(SpooledTempFile::new(MEMORY_BYTES)), position: 0 }
    }

    /// All that `reader` gives.
    pub fn copy(mut reader: impl Read) -> io::Result<Bytes> {
        let mut spool = Self::new();
        io::copy(&mut reader, &mut spool)?;
        spool.finish()
    }

    /// Where the next byte goes.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn move_to(&mut self, position: u64) -> io::Result<()> {
        if position != self.position {
            self.position = self.file.seek(SeekFrom::Start(position)).map_err(no_scratch_space)?;
        }
        Ok(())
    }

    /// Appends `values` as `scalar`, which is [`Scalar::F32`] or [`Scalar::F64`].
    pub fn push(&mut self, values: &[f64], scalar: Scalar) -> io::Result<()> {
        if scalar.kind == Kind::F64 {
            return self.write_all(bytemuck::cast_slice(values));
        }
        let singles: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        self.write_all(bytemuck::cast_slice(&singles))
    }

    pub fn finish(self) -> io::Result<Bytes> {
        let file = self.file.into_inner().map_err(|error| no_scratch_space(error.into_error()))?;
        match file.into_inner() {
            SpooledData::InMemory(cursor) => Ok(cursor.into_inner().into()),
            SpooledData::OnDisk(file) => Bytes::temporary(file),
        }
    }

    /// All that was pushed as `scalar`.
    pub fn into_numbers(self, scalar: Scalar) -> io::Result<Numbers> {
        Ok(Numbers::all(self.finish()?, scalar))
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes).map_err(no_scratch_space)?;
        self.position += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn no_scratch_space(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let folder = folder.display();
    let remedy = "set TMPDIR to a folder with room";
    io::Error::new(error.kind(), format!("cannot unpack it in {folder}: {error}; {remedy}"))
}
