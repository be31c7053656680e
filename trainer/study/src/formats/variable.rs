//! An HDF5 dataset or a NetCDF variable: an array with attributes and named dimensions.

use std::{collections::HashMap, io, ops::Range, sync::Arc};

use crate::{
    array::{Array, HashStored},
    error::{invalid, require},
    storage::{Digest, Kind, Numbers, Packing, Scalar},
};

/// Gives the stored numbers of a range along the first axis.
pub type Rows = Arc<dyn Fn(Range<usize>) -> io::Result<Numbers> + Send + Sync>;

#[derive(Clone)]
pub enum Attribute {
    Text(String),
    Integers(Vec<f64>),
    Floats(Vec<f64>),
}

#[derive(Clone)]
pub enum Values {
    Numbers(Rows),
    /// Characters, whose last axis runs along a string.
    Text(Rows),
    /// What it holds in place of numbers.
    Other(&'static str),
    /// Why it cannot be read.
    Unread(String),
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub shape: Vec<usize>,
    /// A name for each axis, or none.
    pub dimensions: Vec<String>,
    pub attributes: HashMap<String, Attribute>,
    pub values: Values,
    pub hash_chunks: Option<HashStored>,
    /// Whether NetCDF's default fill value marks what was never written.
    pub is_netcdf: bool,
}

impl Variable {
    pub fn new(name: &str, shape: Vec<usize>, values: Values) -> Self {
        let (dimensions, attributes) = Default::default();
        Self {
            name: name.into(),
            shape,
            dimensions,
            attributes,
            values,
            hash_chunks: None,
            is_netcdf: false,
        }
    }

    /// An attribute's text, which is empty if there is none.
    pub fn text(&self, attribute: &str) -> &str {
        match self.attributes.get(attribute) {
            Some(Attribute::Text(text)) => text.trim_matches(['\0', ' ']),
            _ => "",
        }
    }

    fn numbers(&self, attribute: &str) -> Vec<f64> {
        match self.attributes.get(attribute) {
            Some(Attribute::Integers(numbers) | Attribute::Floats(numbers)) => numbers.clone(),
            _ => Vec::from_iter(self.text(attribute).parse()),
        }
    }

    /// The length of the first axis. A lone number is one row.
    pub fn row_count(&self) -> usize {
        self.shape.first().copied().unwrap_or(1)
    }

    /// The values of a range along the first axis, unpacked.
    pub fn rows(&self, rows: Range<usize>) -> io::Result<Numbers> {
        require!(rows.end <= self.row_count(), "{} has only {} rows", self.name, self.row_count());
        match &self.values {
            Values::Numbers(read) => self.unpacked(read(rows)?),
            Values::Text(read) => read(rows),
            Values::Other(holds) => Err(invalid!("{} holds {holds}", self.name)),
            Values::Unread(reason) => Err(invalid!("{} cannot be read: {reason}", self.name)),
        }
    }

    pub fn all(&self) -> io::Result<Numbers> {
        self.rows(0..self.row_count())
    }

    pub fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        match &self.hash_chunks {
            // No rows still have a type and a packing.
            Some(hash) => self.rows(0..0)?.digest(digest).and_then(|()| hash(digest)),
            None => self.all()?.digest(digest),
        }
    }

    pub fn array(self: &Arc<Self>) -> Array {
        let (variable, shape) = (self.clone(), self.shape.clone());
        match &self.values {
            Values::Numbers(_) => Array::new(&self.name, shape, move || variable.all()),
            Values::Text(_) => Array::unusable(&self.name, shape, "text"),
            Values::Other(holds) => Array::unusable(&self.name, shape, holds),
            Values::Unread(reason) => Array::unread(&self.name, reason),
        }
    }

    /// Applies sections 2.5.1 and 8.1 of the CF conventions: missing data and packed data.
    fn unpacked(&self, numbers: Numbers) -> io::Result<Numbers> {
        let stored = numbers.scalar();
        let unsigned = Kind::of('u', stored.size() as u64)
            .filter(|_| self.text("_Unsigned").eq_ignore_ascii_case("true") && !stored.is_float());
        // An attribute may have another type than its variable.
        let as_stored = |value: f64| match (stored.kind, unsigned) {
            (Kind::F32, _) => f64::from(value as f32),
            (_, Some(_)) if value < 0.0 => value + 256_f64.powi(stored.size() as i32),
            _ => value,
        };
        let one = |attribute: &str, default: f64| match self.numbers(attribute)[..] {
            [] => Ok(default),
            [value] => Ok(value),
            _ => Err(invalid!("{} has more than one {attribute}", self.name)),
        };
        let (scale, offset) = (one("scale_factor", 1.0)?, one("add_offset", 0.0)?);
        let mut packing = Packing { scale, offset, ..Packing::default() };

        let mut missing = self.numbers("_FillValue");
        if missing.is_empty() && self.is_netcdf {
            missing.extend(default_fill(stored.kind));
        }
        missing.extend(self.numbers("missing_value"));
        crate::limits::check(
            missing.len(),
            crate::limits::MAX_MISSING_MARKS,
            "marks for missing values",
        )?;
        packing.missing =
            missing.into_iter().map(as_stored).filter(|mark| !mark.is_nan()).collect();

        // Floats cannot bound packed integers: their writer meant the unpacked values.
        let bounds = |attribute: &str| match self.attributes.get(attribute) {
            Some(Attribute::Floats(_)) if packing.is_scaled() && !stored.is_float() => Vec::new(),
            _ => self.numbers(attribute).into_iter().map(as_stored).collect(),
        };
        let least = bounds("valid_min").pop().unwrap_or(f64::NEG_INFINITY);
        let most = bounds("valid_max").pop().unwrap_or(f64::INFINITY);
        packing.valid = match bounds("valid_range")[..] {
            [least, most] => least..=most,
            _ => least..=most,
        };
        let scalar = Scalar { kind: unsigned.unwrap_or(stored.kind), ..stored };
        Ok(numbers.packed(scalar, packing))
    }
}

/// `NC_FILL_*` in netcdf.h. NetCDF's guide advises against assuming one for bytes.
fn default_fill(kind: Kind) -> Option<f64> {
    Some(match kind {
        Kind::I8 | Kind::U8 | Kind::F16 => return None,
        Kind::I16 => -32_767.0,
        Kind::U16 => 65_535.0,
        Kind::I32 => -2_147_483_647.0,
        Kind::U32 => 4_294_967_295.0,
        Kind::I64 => i64::MIN as f64,
        Kind::U64 => u64::MAX as f64,
        Kind::F32 | Kind::F64 => 9.969_209_968_386_869e36,
    })
}
