//! A dataset whose values are in its own file.

use std::{io, ops::Range, sync::Arc};

use hdf5_reader::{
    ByteOrder, Dataset, Datatype, StringSize,
    io::Cursor,
    messages::{HdfMessage, layout::DataLayout},
};

use super::{File, chunks::Chunks, damaged};
use crate::{
    array,
    error::{invalid, require},
    formats::{
        guard::guarded,
        variable::{Attribute, Rows, Values, Variable},
    },
    storage::{Bytes, Kind, Numbers, Scalar},
};

pub fn variable(file: &Arc<File>, dataset: &Dataset, name: &str) -> io::Result<Variable> {
    let shape = dataset.shape().iter().map(|&axis| axis as usize).collect();
    let mut variable = Variable::new(name, shape, Values::Other("no real numbers"));
    variable.attributes = dataset.attributes().iter().filter_map(attribute).collect();
    let is_text = matches!(dataset.dtype(), Datatype::String { size: StringSize::Fixed(1), .. });
    let scalar = if is_text { Some(Scalar::U8) } else { scalar(dataset.dtype()) };
    if let Some(scalar) = scalar.filter(|_| variable.text("MATLAB_class") != "char") {
        let store = store(file, dataset, scalar)?;
        if let Some(Store::Chunks(chunks)) = &store {
            let chunks = chunks.clone();
            variable.hash_chunks =
                Some(Arc::new(move |digest| guarded("HDF5", || chunks.digest(digest))));
        }
        variable.values = match store.map(|store| rows(store, dataset, &variable.shape, scalar)) {
            None => Values::Other("no values in this file"),
            Some(rows) if is_text => Values::Text(rows),
            Some(rows) => Values::Numbers(rows),
        };
    }
    Ok(variable)
}

pub fn attribute(attribute: &hdf5_reader::Attribute) -> Option<(String, Attribute)> {
    let value = match scalar(&attribute.datatype) {
        Some(scalar) => {
            let numbers = Numbers::all(attribute.raw_data.clone().into(), scalar).to_vec().ok()?;
            if scalar.is_float() {
                Attribute::Floats(numbers)
            } else {
                Attribute::Integers(numbers)
            }
        }
        None => Attribute::Text(attribute.read_string().ok()?),
    };
    Some((attribute.name.clone(), value))
}

/// The address of the dimension scale along each axis. A scale lies along itself. An axis with
/// none has the undefined address.
pub fn dimension_addresses(dataset: &Dataset) -> Vec<u64> {
    let Ok(list) = dataset.attribute("DIMENSION_LIST") else {
        let is_scale = dataset.ndim() == 1 && dataset.attribute("CLASS").is_ok();
        return Vec::from_iter(is_scale.then(|| dataset.address()));
    };
    let address = |reference: &[u8]| {
        let addresses = dataset.resolve_vlen_reference_bytes(reference, 8).ok()?;
        addresses.first_chunk().copied().map(u64::from_le_bytes)
    };
    let addresses = list.raw_data.chunks_exact(dataset.vlen_reference_size()).map(address);
    addresses.map(|address| address.unwrap_or(u64::MAX)).collect()
}

pub fn scalar(datatype: &Datatype) -> Option<Scalar> {
    let (letter, size, order) = match *datatype {
        Datatype::FixedPoint { size, signed, byte_order } => {
            (if signed { 'i' } else { 'u' }, size, byte_order)
        }
        Datatype::FloatingPoint { size, byte_order } => ('f', size, byte_order),
        Datatype::Enum { ref base, .. } => return scalar(base),
        _ => return None,
    };
    Some(Scalar { kind: Kind::of(letter, size.into())?, big_endian: order == ByteOrder::BigEndian })
}

/// [`Datatype`] leaves out where a number's bits lie, so that bfloat16 would pass for IEEE's half.
/// The message has the offset and the precision at bytes 8 and 10, and the exponent's size at 13.
fn check_bits(dataset: &Dataset, scalar: Scalar) -> io::Result<()> {
    if !matches!(dataset.dtype(), Datatype::FixedPoint { .. } | Datatype::FloatingPoint { .. }) {
        return Ok(());
    }
    let message = dataset.raw_datatype().map_err(damaged)?;
    let mut expected = vec![0, 0, 8 * scalar.size() as u8, 0];
    match scalar.kind {
        Kind::F16 => expected.extend([10, 5]),
        Kind::F32 => expected.extend([23, 8]),
        Kind::F64 => expected.extend([52, 11]),
        // The padding above an unsigned number is zeros.
        Kind::U8 | Kind::U16 | Kind::U32 | Kind::U64 => expected.truncate(2),
        _ => {}
    }
    require!(
        message.get(8..).is_some_and(|bits| bits.starts_with(&expected)),
        "{} has numbers in a layout of its own, such as bfloat16; save them as ordinary floats",
        dataset.name()
    );
    Ok(())
}

enum Store {
    Whole(Bytes),
    Chunks(Arc<Chunks>),
}

/// None if no room was ever made for the values.
fn store(file: &Arc<File>, dataset: &Dataset, scalar: Scalar) -> io::Result<Option<Store>> {
    let header = file.hdf5.get_or_parse_header(dataset.address()).map_err(damaged)?;
    let (mut layout, mut filters) = (None, Vec::new());
    for message in &header.messages {
        match message {
            HdfMessage::DataLayout(message) => layout = Some(message.layout.clone()),
            HdfMessage::FilterPipeline(pipeline) => filters.clone_from(&pipeline.filters),
            _ => {}
        }
    }
    let store = match layout.ok_or_else(|| invalid!("it has no layout"))? {
        DataLayout::Compact { data } => Store::Whole(data.into()),
        DataLayout::Contiguous { address, .. }
            if Cursor::is_undefined_offset(address, file.sizes().0) =>
        {
            return Ok(None);
        }
        DataLayout::Contiguous { address, .. } => Store::Whole(file.data.after(address)?),
        DataLayout::Chunked { address, chunk_indexing, .. } => {
            let index = (address, chunk_indexing);
            Store::Chunks(Chunks::new(file, dataset, index, filters, scalar.size())?.into())
        }
    };
    Ok(Some(store))
}

fn rows(store: Store, dataset: &Dataset, shape: &[usize], scalar: Scalar) -> Rows {
    let (dataset, count) = (dataset.clone(), array::count(shape));
    let row_len = array::count(shape.get(1..).unwrap_or_default());
    let read = move |rows: Range<usize>| {
        check_bits(&dataset, scalar)?;
        match &store {
            Store::Whole(bytes) => Numbers::new(bytes, scalar, count)?
                .slice(rows.start * row_len, rows.len() * row_len),
            Store::Chunks(chunks) => Ok(Numbers::all(chunks.read(rows)?, scalar)),
        }
    };
    Arc::new(move |rows| guarded("HDF5", || read(rows)))
}
