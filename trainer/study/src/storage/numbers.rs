//! A flat sequence of binary numbers of any type and byte order.

use std::{io, ops::Range, sync::Arc};

use half::f16;

use super::{Bytes, Digest, Packing};
use crate::error::invalid;

/// A type of number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

impl Kind {
    /// From NumPy's letter (`i`, `u` or `f`) and the size in bytes.
    pub fn of(letter: char, size: u64) -> Option<Self> {
        Some(match (letter, size) {
            ('i', 1) => Self::I8,
            ('i', 2) => Self::I16,
            ('i', 4) => Self::I32,
            ('i', 8) => Self::I64,
            ('u', 1) => Self::U8,
            ('u', 2) => Self::U16,
            ('u', 4) => Self::U32,
            ('u', 8) => Self::U64,
            ('f', 2) => Self::F16,
            ('f', 4) => Self::F32,
            ('f', 8) => Self::F64,
            _ => return None,
        })
    }
}

/// How one number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: Kind,
    pub big_endian: bool,
}

impl Scalar {
    pub const F32: Self = Self { kind: Kind::F32, big_endian: cfg!(target_endian = "big") };
    pub const F64: Self = Self { kind: Kind::F64, ..Self::F32 };
    pub const U8: Self = Self { kind: Kind::U8, ..Self::F32 };

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::F16 | Kind::F32 | Kind::F64)
    }

    pub fn size(self) -> usize {
        match self.kind {
            Kind::I8 | Kind::U8 => 1,
            Kind::I16 | Kind::U16 | Kind::F16 => 2,
            Kind::I32 | Kind::U32 | Kind::F32 => 4,
            Kind::I64 | Kind::U64 | Kind::F64 => 8,
        }
    }

    /// The smaller native float that holds numbers of this type.
    pub fn as_float(self) -> Self {
        if self.size() < 4 || self.kind == Kind::F32 { Self::F32 } else { Self::F64 }
    }

    /// Fills `out` from `bytes`.
    pub fn decode(self, bytes: &[u8], out: &mut [f64]) {
        macro_rules! decode {
            ($type:ty, $widen:expr) => {{
                let pairs = out.iter_mut().zip(bytes.as_chunks().0);
                if self.big_endian {
                    pairs.for_each(|(out, bytes)| *out = $widen(<$type>::from_be_bytes(*bytes)));
                } else {
                    pairs.for_each(|(out, bytes)| *out = $widen(<$type>::from_le_bytes(*bytes)));
                }
            }};
        }
        match self.kind {
            Kind::I8 => decode!(i8, f64::from),
            Kind::I16 => decode!(i16, f64::from),
            Kind::I32 => decode!(i32, f64::from),
            Kind::I64 => decode!(i64, |value| value as f64),
            Kind::U8 => decode!(u8, f64::from),
            Kind::U16 => decode!(u16, f64::from),
            Kind::U32 => decode!(u32, f64::from),
            Kind::U64 => decode!(u64, |value| value as f64),
            Kind::F16 => decode!(f16, f64::from),
            Kind::F32 => decode!(f32, f64::from),
            Kind::F64 => decode!(f64, f64::from),
        }
    }
}

/// Binary numbers, read as `f64`.
#[derive(Clone)]
pub struct Numbers {
    bytes: Bytes,
    scalar: Scalar,
    packing: Option<Arc<Packing>>,
}

impl Numbers {
    /// The first `count` numbers in `bytes`; an error if there are fewer.
    pub fn new(bytes: &Bytes, scalar: Scalar, count: usize) -> io::Result<Self> {
        let len = (count as u64).checked_mul(scalar.size() as u64);
        let len = len.ok_or_else(|| invalid!("it is damaged: it claims {count} numbers"))?;
        Ok(Self::all(bytes.slice(0, len)?, scalar))
    }

    /// As many numbers as `bytes` holds.
    pub fn all(bytes: Bytes, scalar: Scalar) -> Self {
        Self { bytes, scalar, packing: None }
    }

    /// The same bytes as `scalar`s that stand for other values.
    pub fn packed(self, scalar: Scalar, packing: Packing) -> Self {
        Self { scalar, packing: (packing != Packing::default()).then(|| packing.into()), ..self }
    }

    pub fn len(&self) -> usize {
        (self.bytes.len() / self.scalar.size() as u64) as usize
    }

    /// A type that holds the values.
    pub fn scalar(&self) -> Scalar {
        if self.packing.as_ref().is_some_and(|packing| packing.is_scaled()) {
            Scalar::F64
        } else {
            self.scalar
        }
    }

    /// The numbers from index `first` on.
    pub fn after(&self, first: usize) -> io::Result<Self> {
        self.slice(first, self.len().saturating_sub(first))
    }

    /// The `count` numbers from index `first`.
    pub fn slice(&self, first: usize, count: usize) -> io::Result<Self> {
        let [start, len] =
            [first, count].map(|count| (count as u64).saturating_mul(self.scalar.size() as u64));
        Ok(Self { bytes: self.bytes.slice(start, len)?, ..self.clone() })
    }

    /// See [`Bytes::closed`].
    pub fn closed(&self) -> Option<Self> {
        Some(Self { bytes: self.bytes.closed()?, ..self.clone() })
    }

    /// Fills `out` with the numbers from index `first`.
    pub fn read(&self, first: usize, out: &mut [f64]) -> io::Result<()> {
        /// Numbers per system call: their bytes stay in the second-level cache.
        const PIECE: usize = 1 << 15;
        let size = self.scalar.size();
        if self.scalar == Scalar::F64 && self.packing.is_none() {
            return self.bytes.read_at(first as u64 * 8, bytemuck::cast_slice_mut(out));
        }
        let mut bytes = vec![0; out.len().min(PIECE) * size];
        for (first, out) in (first..).step_by(PIECE).zip(out.chunks_mut(PIECE)) {
            let bytes = &mut bytes[..out.len() * size];
            self.bytes.read_at(first as u64 * size as u64, bytes)?;
            self.scalar.decode(bytes, out);
            self.packing.iter().for_each(|packing| packing.unpack(out));
        }
        Ok(())
    }

    /// The numbers at `indices`.
    pub fn get(&self, indices: Range<usize>) -> io::Result<Vec<f64>> {
        let mut values = vec![0.0; indices.len()];
        self.read(indices.start, &mut values).map(|()| values)
    }

    pub fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        digest.update(format!("{:?} {:?}", self.scalar, self.packing).as_bytes());
        self.bytes.digest(digest)
    }

    pub fn to_vec(&self) -> io::Result<Vec<f64>> {
        self.get(0..self.len())
    }
}

impl From<Vec<f64>> for Numbers {
    fn from(values: Vec<f64>) -> Self {
        Self::all(Bytes::of_floats(values), Scalar::F64)
    }
}

impl From<&[f64]> for Numbers {
    fn from(values: &[f64]) -> Self {
        values.to_vec().into()
    }
}
