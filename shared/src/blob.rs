//! Splitting a blob into its checked parts.

use crate::{Arena, FIRST_VERSION, Header, List, LoadError, Payload, Sections};

// Firmware spends 1 KB on one table; a host reads large blobs five times faster with sixteen.
#[cfg(target_os = "none")]
type Table = crc::Table<1>;
#[cfg(not(target_os = "none"))]
type Table = crc::Table<16>;

static CRC: crc::Crc<u32, Table> = crc::Crc::<u32, Table>::new(&crc::CRC_32_ISO_HDLC);

/// The CRC-32 of zip and PNG. A blob ends with that of all its earlier bytes.
pub fn checksum(bytes: &[u8]) -> u32 {
    CRC.checksum(bytes)
}

/// A blob whose length, alignment and checksum hold.
#[derive(Clone, Copy, Debug)]
pub struct Blob<'b> {
    /// The format version.
    pub version: u32,
    /// The CRC-32 that ends the blob.
    pub checksum: u32,
    /// Shape and lengths.
    pub header: Header,
    /// The model's structure.
    pub payload: Payload<'b>,
    /// The model's optional parts.
    pub sections: Sections<'b>,
    /// The model's weights.
    pub arena: Arena<'b>,
}

impl<'b> Blob<'b> {
    /// Opens the blob at the start of `bytes`, which may be a larger flash partition.
    pub fn open(bytes: &'b [u8]) -> Result<Self, LoadError> {
        let header = Header::read(bytes)?;
        let needed = header.blob_bytes;
        let blob =
            bytes.get(..needed).ok_or(LoadError::Truncated { needed, given: bytes.len() })?;
        if !blob.as_ptr().cast::<u32>().is_aligned() {
            return Err(LoadError::Misaligned);
        }
        let (body, stored) = blob.split_last_chunk().ok_or(LoadError::Malformed)?;
        let stored = u32::from_le_bytes(*stored);
        if checksum(body) != stored {
            return Err(LoadError::Checksum);
        }
        let split = || {
            let version = u32::from_le_bytes(*body.as_chunks().0.get(1)?);
            let (payload, arena) =
                body.get(Header::BYTES..)?.split_at_checked(header.payload_bytes)?;
            let (payload, rest) = postcard::take_from_bytes(payload).ok()?;
            let sections = match version {
                FIRST_VERSION => List::default(),
                _ => postcard::from_bytes(rest).ok()?,
            };
            Some((version, payload, sections, Arena(bytemuck::try_cast_slice(arena).ok()?)))
        };
        let (version, payload, sections, arena) = split().ok_or(LoadError::Malformed)?;
        let sections = Sections::read(sections)?;
        Ok(Self { version, checksum: stored, header, payload, sections, arena })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn checksum_has_the_standard_check_value() {
        assert_eq!(super::checksum(b"123456789"), 0xCBF4_3926);
    }
}
