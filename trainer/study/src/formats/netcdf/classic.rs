//! NetCDF 3, in its three sizes of offset. `netcdf-reader` parses the header, and the values stay
//! in place.

use std::{io, ops::Range, sync::Arc};

use netcdf_reader::{
    NcAttrValue, NcAttribute, NcFormat, NcType, NcVariable,
    classic::{
        data::compute_record_stride,
        header::{ClassicHeader, parse_header},
    },
};

use crate::{
    array,
    error::{invalid, require},
    formats::{
        guard::guarded,
        variable::{Attribute, Values, Variable},
    },
    limits::MAX_HEADER_BYTES,
    storage::{Bytes, Kind, Numbers, Scalar, Spool},
};

pub fn format(head: &[u8]) -> Option<NcFormat> {
    match head.strip_prefix(b"CDF")?.first()? {
        1 => Some(NcFormat::Classic),
        2 => Some(NcFormat::Offset64),
        5 => Some(NcFormat::Cdf5),
        _ => None,
    }
}

fn damaged(error: netcdf_reader::Error) -> io::Error {
    invalid!("it is a damaged NetCDF file: {error}")
}

pub fn variables(bytes: &Bytes, format: NcFormat) -> io::Result<Vec<Variable>> {
    require!(
        bytes.array(4)? != [0xff; 4],
        "its writer never recorded the number of records; copy it with nccopy"
    );
    let header = guarded("NetCDF", || header(bytes, format))?;
    let stride = compute_record_stride(&header.variables).map_err(damaged)?;
    header.variables.iter().map(|stored| variable(bytes, stored, stride)).collect()
}

/// The header does not give its own length, so ever longer starts of the file are tried.
fn header(bytes: &Bytes, format: NcFormat) -> io::Result<ClassicHeader> {
    let mut len = 1 << 12;
    loop {
        match parse_header(&bytes.head(len)?, format) {
            Err(_) if len < bytes.len().min(MAX_HEADER_BYTES) => len *= 4,
            header => return header.map_err(damaged),
        }
    }
}

/// The records of all variables along the unlimited dimension alternate, `stride` bytes apart.
fn variable(bytes: &Bytes, stored: &NcVariable, stride: u64) -> io::Result<Variable> {
    let letter = match stored.dtype {
        NcType::Float | NcType::Double => 'f',
        NcType::Byte | NcType::Short | NcType::Int | NcType::Int64 => 'i',
        _ => 'u',
    };
    let kind = stored.dtype.size().ok().and_then(|size| Kind::of(letter, size as u64));
    let kind = kind.ok_or_else(|| invalid!("it is damaged: {} has no type", stored.name))?;
    let scalar = Scalar { kind, big_endian: true };
    let shape: Vec<usize> = stored.dimensions.iter().map(|axis| axis.size as usize).collect();
    let row_len = array::count(shape.get(1..).unwrap_or_default());
    let row_bytes = row_len.saturating_mul(scalar.size()) as u64;
    let stride = if stored.is_record_var { stride } else { row_bytes };
    let span = move |rows: usize| match rows as u64 {
        0 => 0,
        rows => stride.saturating_mul(rows - 1).saturating_add(row_bytes),
    };
    let len = span(shape.first().copied().unwrap_or(1));
    let bytes = bytes.slice(if len == 0 { 0 } else { stored.data_offset }, len)?;
    let rows = Arc::new(move |rows: Range<usize>| {
        let from = |row: usize, count| bytes.slice(row as u64 * stride, span(count));
        if rows.len() <= 1 || stride == row_bytes {
            return Ok(Numbers::all(from(rows.start, rows.len())?, scalar));
        }
        let mut spool = Spool::new();
        for row in rows {
            io::copy(&mut from(row, 1)?.reader(), &mut spool)?;
        }
        spool.into_numbers(scalar)
    });
    let values =
        if stored.dtype == NcType::Char { Values::Text(rows) } else { Values::Numbers(rows) };
    Ok(Variable {
        dimensions: stored.dimensions.iter().map(|axis| axis.name.clone()).collect(),
        attributes: stored.attributes.iter().filter_map(attribute).collect(),
        is_netcdf: true,
        ..Variable::new(&stored.name, shape, values)
    })
}

fn attribute(NcAttribute { name, value }: &NcAttribute) -> Option<(String, Attribute)> {
    let value = match value {
        NcAttrValue::Chars(text) => Attribute::Text(text.clone()),
        NcAttrValue::Floats(_) | NcAttrValue::Doubles(_) => Attribute::Floats(value.as_f64_vec()?),
        _ => Attribute::Integers(value.as_f64_vec()?),
    };
    Some((name.clone(), value))
}
