//! NumPy's .npz: a zip archive of .npy files.

use std::io::{self, BufReader, ErrorKind};

use zip::{CompressionMethod, ZipArchive, result::ZipError};

use super::{ArrayFile, NAMES, npy::Header};
use crate::{
    error::{invalid, require},
    limits::MAX_DEFLATE_RATIO,
    names::is_one_of,
    storage::{Bytes, Reader, Spool},
};

pub struct Archive {
    bytes: Bytes,
    zip: ZipArchive<BufReader<Reader>>,
}

pub fn damaged(error: ZipError) -> io::Error {
    invalid!("it is a damaged or unsupported zip archive: {error}")
}

impl Archive {
    pub fn open(bytes: &Bytes) -> io::Result<Self> {
        Ok(Self { bytes: bytes.clone(), zip: ZipArchive::new(bytes.reader()).map_err(damaged)? })
    }

    pub fn has(&self, member: &str) -> bool {
        self.zip.index_for_name(member).is_some()
    }

    pub fn arrays(mut self) -> io::Result<ArrayFile> {
        let mut file = ArrayFile::default();
        for index in 0..self.zip.len() {
            let mut member = self.zip.by_index(index).map_err(damaged)?;
            let name = member.name().map_err(damaged)?.into_owned();
            let Some(name) = name.strip_suffix(".npy") else { continue };
            let header = Header::read(&mut member)?;
            let stored =
                self.bytes.slice(member.data_start().unwrap_or(0), member.compressed_size())?;
            let (bytes, len) = (self.bytes.clone(), member.size());
            let is_stored = member.compression() == CompressionMethod::Stored;
            require!(
                len <= stored.len().saturating_mul(MAX_DEFLATE_RATIO),
                "it is damaged: {name} claims {len} bytes where the archive holds {}",
                stored.len()
            );
            let open = move || {
                let mut zip = Self::open(&bytes)?.zip;
                // A member's checksum is verified when it is read to its end.
                let member = zip.by_index(index).map_err(damaged)?;
                let mut member = BufReader::with_capacity(len.min(1 << 18) as usize + 1, member);
                match is_stored {
                    true => io::copy(&mut member, &mut io::sink()).map(|_| stored.clone()),
                    false => Spool::copy(member),
                }
            };
            let title = name.to_owned();
            let explain = move |error: io::Error| match error.kind() {
                ErrorKind::InvalidData | ErrorKind::InvalidInput => {
                    invalid!("its array {title} is damaged: {error}")
                }
                _ => error,
            };
            file.arrays.push(header.array(name, len, move || open().map_err(&explain))?);
            drop(member);
            if is_one_of(name, NAMES) {
                file.names = header.strings(self.zip.by_index(index).map_err(damaged)?);
            }
        }
        require!(!file.arrays.is_empty(), "it is a zip archive with no .npy arrays");
        Ok(file)
    }
}
