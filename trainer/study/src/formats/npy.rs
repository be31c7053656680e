//! NumPy's .npy: a header, then the raw numbers.

use std::io::{self, Read};

use npyz::{DType, Endianness, NpyFile, NpyHeader, Order, TypeChar};

use super::guard::guarded;
use crate::{
    array::{self, Array},
    error::{invalid, require},
    storage::{Bytes, Kind, Numbers, Scalar},
};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy itself refuses headers of more than 10,000 bytes.
const MAX_HEADER_BYTES: u64 = 1 << 14;

/// What precedes the numbers.
pub struct Header {
    parsed: NpyHeader,
    len: u64,
}

impl Header {
    pub fn read(reader: impl Read) -> io::Result<Self> {
        let mut head = Vec::new();
        reader.take(MAX_HEADER_BYTES).read_to_end(&mut head)?;
        let len = match head.strip_prefix(MAGIC) {
            Some(&[1, _, a, b, ..]) => 10 + u64::from(u16::from_le_bytes([a, b])),
            Some(&[_, _, a, b, c, d, ..]) => 12 + u64::from(u32::from_le_bytes([a, b, c, d])),
            _ => u64::MAX,
        };
        require!(len <= head.len() as u64, "its .npy header is cut short or damaged");
        let head = &head[..len as usize];
        // The parser's time doubles with each level of brackets, and a plain array has two.
        let depths = head[10..].iter().scan(0, |depth, byte| {
            *depth +=
                i32::from(b"([{".contains(byte)) - i32::from(*depth > 0 && b")]}".contains(byte));
            Some(*depth)
        });
        require!(depths.max() <= Some(5), "its .npy header is damaged");
        let parsed = guarded(".npy", || {
            NpyHeader::from_reader(head).map_err(|_| invalid!("its .npy header is damaged"))
        })?;
        Ok(Self { parsed, len })
    }

    fn scalar(&self) -> Result<Scalar, &'static str> {
        let DType::Plain(dtype) = self.parsed.dtype() else { return Err("records") };
        let letter = match dtype.type_char() {
            TypeChar::Int => 'i',
            TypeChar::Uint | TypeChar::Bool => 'u',
            TypeChar::Float => 'f',
            TypeChar::Complex => return Err("complex numbers"),
            TypeChar::Object => return Err("Python objects"),
            TypeChar::ByteStr | TypeChar::UnicodeStr => return Err("text"),
            _ => return Err("times or raw bytes"),
        };
        let kind = Kind::of(letter, dtype.size_field());
        let kind = kind.ok_or("long doubles, whose layout the file does not give")?;
        Ok(Scalar { kind, big_endian: dtype.endianness() == Endianness::Big })
    }

    /// The array in a file of `file_len` bytes, which `open` gives when they are needed.
    pub fn array(
        &self,
        name: &str,
        file_len: u64,
        open: impl Fn() -> io::Result<Bytes> + Send + Sync + 'static,
    ) -> io::Result<Array> {
        let axis = |&axis: &u64| usize::try_from(axis).unwrap_or(usize::MAX);
        let shape: Vec<usize> = self.parsed.shape().iter().map(axis).collect();
        let scalar = match self.scalar() {
            Ok(scalar) => scalar,
            Err(holds) => return Ok(Array::unusable(name, shape, holds)),
        };
        let (start, count) = (self.len, array::count(&shape));
        let array =
            Array::new(name, shape, move || Numbers::new(&open()?.after(start)?, scalar, count));
        let held = file_len.saturating_sub(start) / scalar.size() as u64;
        require!(
            count as u64 <= held,
            "it is cut short or damaged: its header claims {array}, but it holds {held} values"
        );
        Ok(array.in_fortran_order(self.parsed.order() == Order::Fortran))
    }

    /// The array's items, if they are a few strings. `reader` starts at the header.
    pub fn strings(self, reader: impl Read) -> Option<Vec<String>> {
        let len = self.parsed.len().checked_mul(self.parsed.dtype().num_bytes()? as u64)?;
        if !(1..1 << 16).contains(&len) {
            return None;
        }
        guarded(".npy", || NpyFile::new(reader)?.into_vec()).ok()
    }
}

pub fn read(bytes: &Bytes) -> io::Result<Array> {
    let file = bytes.clone();
    Header::read(bytes.reader())?.array("", bytes.len(), move || Ok(file.clone()))
}
