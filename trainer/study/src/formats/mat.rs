//! MATLAB's .mat, versions 5 to 7: numeric arrays, alone or in structs. Version 7.3 is HDF5.
//!
//! A file is a list of tagged elements. A variable is a matrix element, which may be compressed
//! and holds elements for its flags, shape, name and values.

use std::io::{self, Read};

use flate2::bufread::ZlibDecoder;

use crate::{
    array::Array,
    error::{invalid, require},
    limits::MAX_DEFLATE_RATIO,
    storage::{Bytes, Kind, Numbers, Scalar, Spool},
};

const HEADER_BYTES: u64 = 128;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const STRUCT_CLASS: u32 = 2;
const OPAQUE_CLASS: u32 = 17;
const COMPLEX_FLAG: u32 = 0x800;
const MAX_STRUCT_DEPTH: usize = 8;

pub fn is_mat(head: &[u8]) -> bool {
    matches!(head.get(124..128), Some(b"\x00\x01IM" | b"\x01\x00MI"))
}

pub fn read(bytes: &Bytes) -> io::Result<Vec<Array>> {
    let big_endian = bytes.array(HEADER_BYTES - 2)? == *b"MI";
    let mut elements = Elements { bytes: bytes.after(HEADER_BYTES)?, big_endian };
    let mut arrays = Vec::new();
    while elements.bytes.len() >= 8 {
        match elements.next()? {
            (MATRIX, body) => Matrix::read(body, big_endian)?.list("", 0, &mut arrays)?,
            (COMPRESSED, packed) => list_compressed(packed, big_endian, &mut arrays)?,
            (other, _) => return Err(invalid!("it is damaged: a variable has the type {other}")),
        }
    }
    // MATLAB keeps the insides of objects in a variable with no name.
    arrays.retain(|array| !array.name.is_empty());
    Ok(arrays)
}

/// Unpacks only the start of a plain array until it is chosen.
fn list_compressed(packed: Bytes, big_endian: bool, arrays: &mut Vec<Array>) -> io::Result<()> {
    let most_values = packed.len().saturating_mul(MAX_DEFLATE_RATIO);
    let unpack = move |limit| {
        let element = Spool::copy(ZlibDecoder::new(packed.reader()).take(limit))?;
        Matrix::read(element.after(8)?, big_endian)
    };
    let start = unpack(1024)?;
    if start.is_one_struct() {
        return unpack(u64::MAX)?.list("", 0, arrays);
    }
    let array = start.array(&start.name, move || unpack(u64::MAX)?.numbers());
    let is_held = !array.is_numeric() || array.len() as u64 <= most_values;
    require!(is_held, "it is damaged: it is too small to hold {array}");
    arrays.push(array);
    Ok(())
}

#[derive(Clone)]
struct Elements {
    bytes: Bytes,
    big_endian: bool,
}

impl Elements {
    fn word(&self, at: u64) -> io::Result<u32> {
        let bytes = self.bytes.array(at)?;
        Ok(if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    /// The next element's type and contents.
    fn next(&mut self) -> io::Result<(u32, Bytes)> {
        let tag = self.word(0)?;
        // Up to four bytes of contents share eight bytes with their type and size.
        let (kind, start, len) = match tag >> 16 {
            0 => (tag, 8, u64::from(self.word(4)?)),
            len => (tag & 0xffff, 4, u64::from(len)),
        };
        let contents = self.bytes.slice(start, len)?;
        let end = (start + len).next_multiple_of(if kind == COMPRESSED { 1 } else { 8 });
        self.bytes = self.bytes.after(end.min(self.bytes.len()))?;
        Ok((kind, contents))
    }

    /// The next element as numbers. MATLAB stores them in the smallest type that holds them.
    fn numbers(&mut self) -> io::Result<Numbers> {
        let (kind, contents) = self.next()?;
        let kind = match kind {
            1 => Kind::I8,
            2 => Kind::U8,
            3 => Kind::I16,
            4 => Kind::U16,
            5 => Kind::I32,
            6 => Kind::U32,
            7 => Kind::F32,
            9 => Kind::F64,
            12 => Kind::I64,
            13 => Kind::U64,
            other => return Err(invalid!("it is damaged: numbers have the type {other}")),
        };
        Ok(Numbers::all(contents, Scalar { kind, big_endian: self.big_endian }))
    }

    fn sizes(&mut self) -> io::Result<Vec<usize>> {
        let numbers = self.numbers()?;
        require!((1..=64).contains(&numbers.len()), "it is damaged: a variable has no shape");
        Ok(numbers.to_vec()?.into_iter().map(|size| size as usize).collect())
    }
}

#[derive(Clone)]
struct Matrix {
    flags: u32,
    shape: Vec<usize>,
    name: String,
    values: Elements,
}

impl Matrix {
    fn read(bytes: Bytes, big_endian: bool) -> io::Result<Self> {
        let mut elements = Elements { bytes, big_endian };
        let flags = elements.sizes()?[0] as u32;
        let shape = if flags & 0xff == OPAQUE_CLASS { Vec::new() } else { elements.sizes()? };
        let name = text(&elements.next()?.1.head(256)?);
        Ok(Self { flags, shape, name, values: elements })
    }

    fn is_one_struct(&self) -> bool {
        self.flags & 0xff == STRUCT_CLASS && self.shape.iter().all(|&axis| axis == 1)
    }

    fn numbers(&self) -> io::Result<Numbers> {
        self.values.clone().numbers()
    }

    fn array(
        &self,
        name: &str,
        load: impl Fn() -> io::Result<Numbers> + Send + Sync + 'static,
    ) -> Array {
        let holds = match self.flags & 0xff {
            6..=15 if self.flags & COMPLEX_FLAG == 0 => {
                return Array::new(name, self.shape.clone(), load).in_fortran_order(true);
            }
            6..=15 => "complex numbers",
            1 => "cells",
            STRUCT_CLASS => "structs",
            4 => "text",
            5 => "a sparse matrix",
            _ => "an object",
        };
        Array::unusable(name, self.shape.clone(), holds)
    }

    /// Adds this array, or each member of this struct as `struct/member`.
    fn list(mut self, parent: &str, depth: usize, arrays: &mut Vec<Array>) -> io::Result<()> {
        let name = format!("{parent}{}", self.name);
        if !self.is_one_struct() || depth == MAX_STRUCT_DEPTH {
            arrays.push(self.clone().array(&name, move || self.numbers()));
            return Ok(());
        }
        let name_len = self.values.sizes()?[0].max(1);
        for member in self.values.next()?.1.head(1 << 20)?.chunks(name_len) {
            let (_, body) = self.values.next()?;
            if body.len() > 0 {
                let matrix =
                    Self { name: text(member), ..Self::read(body, self.values.big_endian)? };
                matrix.list(&format!("{name}/"), depth + 1, arrays)?;
            }
        }
        Ok(())
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
