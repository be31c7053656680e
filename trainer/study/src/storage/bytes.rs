//! A stretch of a file or of memory that several threads can read at once.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Digest, Spool};
use crate::error::{invalid, require};

enum Store {
    Memory(Vec<u8>),
    Floats(Vec<f64>),
    Open(File, Option<PathBuf>),
    /// Opened for each read, since a study can have more run files than a process has handles.
    Closed(PathBuf),
}

/// Read-only bytes. Cloning and slicing copy nothing.
#[derive(Clone)]
pub struct Bytes {
    store: Arc<Store>,
    start: u64,
    len: u64,
}

impl Bytes {
    /// The file at `path`. Pipes, and `-` for standard input, are read to their end first.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Spool::copy(io::stdin().lock());
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        require!(!metadata.is_dir(), "it is a folder, not a file");
        if !metadata.is_file() {
            return Spool::copy(file);
        }
        Ok(Self::whole(Store::Open(file, Some(path.into())), metadata.len()))
    }

    pub(super) fn temporary(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        Ok(Self::whole(Store::Open(file, None), len))
    }

    pub(super) fn of_floats(values: Vec<f64>) -> Self {
        let len = size_of_val(&values[..]) as u64;
        Self::whole(Store::Floats(values), len)
    }

    fn whole(store: Store, len: u64) -> Self {
        Self { store: Arc::new(store), start: 0, len }
    }

    /// The same bytes without an open handle, if they lie in a file that has a name.
    pub fn closed(&self) -> Option<Self> {
        let (Store::Open(_, Some(path)) | Store::Closed(path)) = &*self.store else { return None };
        Some(Self { store: Arc::new(Store::Closed(path.clone())), ..*self })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// The `len` bytes from `start`. Every size that a header claims passes through this check.
    pub fn slice(&self, start: u64, len: u64) -> io::Result<Self> {
        let held = self.len.saturating_sub(start);
        require!(
            start <= self.len && len <= held,
            "it is cut short or damaged: it claims {len} bytes of data where it holds {held}"
        );
        Ok(Self { store: self.store.clone(), start: self.start + start, len })
    }

    /// The bytes from `start` on.
    pub fn after(&self, start: u64) -> io::Result<Self> {
        self.slice(start, self.len.saturating_sub(start))
    }

    /// At most the first `len` bytes.
    pub fn head(&self, len: u64) -> io::Result<Vec<u8>> {
        let mut head = vec![0; len.min(self.len) as usize];
        self.read_at(0, &mut head)?;
        Ok(head)
    }

    /// The `N` bytes from `start`.
    pub fn array<const N: usize>(&self, start: u64) -> io::Result<[u8; N]> {
        let mut array = [0; N];
        self.read_at(start, &mut array).map(|()| array)
    }

    /// Fills `out` with the bytes from `start`.
    pub fn read_at(&self, start: u64, out: &mut [u8]) -> io::Result<()> {
        require!(start.saturating_add(out.len() as u64) <= self.len, "it is cut short or damaged");
        let start = self.start + start;
        let bytes: &[u8] = match &*self.store {
            Store::Memory(bytes) => bytes,
            Store::Floats(values) => bytemuck::cast_slice(values),
            Store::Open(file, _) => return read_file_at(file, start, out),
            Store::Closed(path) => return read_file_at(&File::open(path)?, start, out),
        };
        out.copy_from_slice(&bytes[start as usize..][..out.len()]);
        Ok(())
    }

    pub fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        digest.update(&self.len.to_le_bytes());
        let mut reader = self.reader();
        while let bytes @ [_, ..] = reader.fill_buf()? {
            let len = bytes.len();
            digest.update(bytes);
            reader.consume(len);
        }
        Ok(())
    }

    /// A buffered stream of the bytes, with its own position.
    pub fn reader(&self) -> BufReader<Reader> {
        let capacity = self.len.clamp(1, 1 << 16) as usize;
        BufReader::with_capacity(capacity, Reader { bytes: self.clone(), position: 0 })
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        let len = bytes.len() as u64;
        Self::whole(Store::Memory(bytes), len)
    }
}

#[cfg(unix)]
fn read_file_at(file: &File, start: u64, out: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, start)
}

#[cfg(windows)]
fn read_file_at(file: &File, start: u64, out: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < out.len() {
        let at = start + done as u64;
        match std::os::windows::fs::FileExt::seek_read(file, &mut out[done..], at)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// See [`Bytes::reader`].
pub struct Reader {
    bytes: Bytes,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.len.saturating_sub(self.position).min(out.len() as u64) as usize;
        if count > 0 {
            self.bytes.read_at(self.position, &mut out[..count])?;
            self.position += count as u64;
        }
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.bytes.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or_else(|| invalid!("it points outside itself"))?;
        Ok(self.position)
    }
}
