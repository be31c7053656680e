//! How VTK spells an array: as text, or as bytes that may be compressed and in base64.

use std::io::{self, Read};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytemuck::Pod;
use fast_float2::FastFloat;
use flate2::bufread::ZlibDecoder;

use crate::{
    error::{invalid, quoted, require},
    formats::guard::guarded,
    storage::{Kind, Numbers, Scalar},
};

/// Numbers separated by white space.
pub fn ascii(text: &[u8], kind: Kind) -> io::Result<Numbers> {
    // Singles are rounded as such, so that text and binary files agree.
    Ok(match kind {
        Kind::F32 => Numbers::all(parse_all::<f32>(text)?.into(), Scalar::F32),
        _ => Numbers::all(parse_all::<f64>(text)?.into(), Scalar::F64),
    })
}

fn parse_all<T: FastFloat + Pod>(text: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for word in text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
        let value: T = fast_float2::parse(word).map_err(|_| {
            invalid!("it is damaged: {} is not a number", quoted(&String::from_utf8_lossy(word)))
        })?;
        bytes.extend_from_slice(bytemuck::bytes_of(&value));
    }
    Ok(bytes)
}

#[derive(Clone, Copy)]
pub enum Compressor {
    Zlib,
    Lz4,
    Lzma,
}

/// How every binary array in an XML file is stored.
#[derive(Clone, Copy)]
pub struct Binary {
    /// The type of the sizes that precede the data.
    pub header: Scalar,
    pub compressor: Option<Compressor>,
}

impl Binary {
    /// The array at the start of `input`. Plain data follows its size. Compressed data follows
    /// the number of blocks, their size, the size of the last, and each one's compressed size.
    pub fn decode(self, input: &[u8], is_base64: bool, kind: Kind) -> io::Result<Numbers> {
        let mut input = Input { rest: input, is_base64, decoded: Vec::new() };
        let mut sizes = |count: usize| {
            let bytes = input.take(count.saturating_mul(self.header.size()))?;
            let sizes = Numbers::all(bytes.into(), self.header).to_vec()?;
            io::Result::Ok(sizes.into_iter().map(|size| size as usize).collect::<Vec<_>>())
        };
        let bytes = match self.compressor {
            None => {
                let len = sizes(1)?[0];
                input.take(len)?
            }
            Some(compressor) => {
                let counts = sizes(3)?;
                let (blocks, full_len, last_len) = (counts[0], counts[1], counts[2]);
                let mut bytes = Vec::new();
                for (block, packed_len) in sizes(blocks)?.into_iter().enumerate() {
                    let len = if block + 1 == blocks && last_len > 0 { last_len } else { full_len };
                    let unpacked = compressor.unpack(&input.take(packed_len)?, len);
                    let unpacked = unpacked.filter(|unpacked| unpacked.len() == len);
                    bytes.extend(
                        unpacked.ok_or_else(|| invalid!("its compressed data is damaged"))?,
                    );
                }
                bytes
            }
        };
        Ok(Numbers::all(bytes.into(), Scalar { kind, ..self.header }))
    }
}

impl Compressor {
    fn unpack(self, mut packed: &[u8], len: usize) -> Option<Vec<u8>> {
        /// LZ4 cannot shrink data by more than this factor.
        const MAX_LZ4_RATIO: usize = 255;
        let mut bytes = Vec::new();
        match self {
            Self::Zlib => {
                // Asking for a byte too many reaches the checksum.
                ZlibDecoder::new(packed)
                    .take((len as u64).saturating_add(1))
                    .read_to_end(&mut bytes)
                    .map(drop)
                    .ok()?
            }
            Self::Lz4 if len / MAX_LZ4_RATIO > packed.len() => return None,
            Self::Lz4 => bytes = lz4_flex::block::decompress(packed, len).ok()?,
            Self::Lzma => {
                guarded("VTK", || Ok(lzma_rs::xz_decompress(&mut packed, &mut bytes))).ok()?.ok()?
            }
        }
        Some(bytes)
    }
}

struct Input<'a> {
    rest: &'a [u8],
    is_base64: bool,
    decoded: Vec<u8>,
}

impl Input<'_> {
    /// Writers encode sizes and data together or apart. Decoding no more than is asked for
    /// serves both, since padding then always comes last.
    fn take(&mut self, len: usize) -> io::Result<Vec<u8>> {
        let missing = len.saturating_sub(self.decoded.len());
        let needed = if self.is_base64 { missing.div_ceil(3).saturating_mul(4) } else { missing };
        let held = self.rest.len();
        let next = self.rest.split_off(..needed).ok_or_else(|| {
            invalid!(
                "it is cut short or damaged: an array claims {needed} bytes where it holds {held}"
            )
        })?;
        if !self.is_base64 {
            return Ok(next.to_vec());
        }
        let decoded = STANDARD.decode_vec(next, &mut self.decoded);
        require!(decoded.is_ok() && self.decoded.len() >= len, "its base64 data is damaged");
        let extra = self.decoded.split_off(len);
        Ok(std::mem::replace(&mut self.decoded, extra))
    }
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, bufread::ZlibEncoder};

    use super::*;

    #[test]
    fn a_zlib_block_must_match_its_checksum() {
        let (bytes, mut packed) = ([7; 4096], Vec::new());
        ZlibEncoder::new(&bytes[..], Compression::none()).read_to_end(&mut packed).unwrap();
        assert_eq!(Compressor::Zlib.unpack(&packed, bytes.len()), Some(bytes.into()));
        packed[100] ^= 1;
        assert_eq!(Compressor::Zlib.unpack(&packed, bytes.len()), None);
    }
}
