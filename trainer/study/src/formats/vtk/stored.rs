//! Where and how an array is stored in a VTK file.

use std::{
    hash::Hash,
    io,
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::encoding::{self, Binary};
use crate::{
    error::invalid,
    storage::{Digest, Kind, Numbers, Scalar},
};

/// An array that is decoded when it is needed.
#[derive(Clone)]
pub struct Stored {
    pub file: Arc<Vec<u8>>,
    pub kind: Kind,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Text(Range<usize>),
    /// The big-endian numbers of a legacy file.
    Raw(Range<usize>),
    Base64(Range<usize>, Binary),
    /// At an offset in the appended data, which comes after the arrays' tags.
    Appended(usize, Binary, Arc<OnceLock<Appended>>),
}

pub struct Appended {
    pub start: usize,
    pub is_base64: bool,
    /// Those of all arrays, in order.
    pub offsets: Vec<usize>,
}

impl Stored {
    /// The array's bytes, and whether they are base64.
    fn bytes(&self) -> io::Result<(&[u8], bool)> {
        let (offset, appended) = match &self.form {
            Form::Text(range) | Form::Raw(range) => return Ok((&self.file[range.clone()], false)),
            Form::Base64(range, _) => return Ok((self.file[range.clone()].trim_ascii(), true)),
            Form::Appended(offset, _, appended) => (*offset, appended.get()),
        };
        let found = appended.and_then(|Appended { start, is_base64, offsets }| {
            let (all, next) =
                (&self.file[*start..], offsets.partition_point(|&other| other <= offset));
            let end = offsets.get(next).map_or(all.len(), |&end| end.min(all.len()));
            Some((all.get(offset..end)?, *is_base64))
        });
        found.ok_or_else(|| invalid!("its appended data is cut short"))
    }

    pub fn load(&self) -> io::Result<Numbers> {
        let ((bytes, is_base64), kind) = (self.bytes()?, self.kind);
        match &self.form {
            Form::Text(_) => encoding::ascii(bytes, kind),
            Form::Raw(_) => {
                Ok(Numbers::all(bytes.to_vec().into(), Scalar { kind, big_endian: true }))
            }
            Form::Base64(_, binary) if memchr::memchr3(b'\n', b'\r', b' ', bytes).is_some() => {
                let lines: Vec<&[u8]> = bytes.split(u8::is_ascii_whitespace).collect();
                binary.decode(&lines.concat(), true, kind)
            }
            Form::Base64(_, binary) | Form::Appended(_, binary, _) => {
                binary.decode(bytes, is_base64, kind)
            }
        }
    }

    pub fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        (self.kind, self.bytes()?).hash(digest);
        Ok(())
    }
}
