//! Splitting a blob into its checked parts.

use crate::{Arena, Header, LoadError, Payload};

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
    /// Shape and lengths.
    pub header: Header,
    /// The model's structure.
    pub payload: Payload<'b>,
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
        if checksum(body) != u32::from_le_bytes(*stored) {
            return Err(LoadError::Checksum);
        }
        Self::parse(header, body).ok_or(LoadError::Malformed)
    }

    fn parse(header: Header, body: &'b [u8]) -> Option<Self> {
        let (payload, arena) = body.get(Header::BYTES..)?.split_at_checked(header.payload_bytes)?;
        let payload = postcard::from_bytes(payload).ok()?;
        Some(Self { header, payload, arena: Arena(bytemuck::try_cast_slice(arena).ok()?) })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn checksum_has_the_standard_check_value() {
        assert_eq!(super::checksum(b"123456789"), 0xCBF4_3926);
    }
}
