//! HDF5, which includes MATLAB's version 7.3 and netCDF-4.

use std::{collections::HashSet, io, io::Write, ops::Range, sync::Arc};

use bytemuck::{Pod, Zeroable};
use hdf5_reader::{
    ByteOrder, Dataset, Datatype, H5Type, Hdf5File, OpenOptions, RangeRequestStorage, SliceInfo,
    SliceInfoElem,
    error::Error,
    messages::{HdfMessage, layout::DataLayout},
};

use super::{ArrayFile, NAMES, guard::guarded};
use crate::{
    array::{self, Array},
    error::{invalid, require},
    limits::{BATCH_VALUES, MAX_DEFLATE_RATIO},
    names::is_one_of,
    storage::{Bytes, Kind, Numbers, Scalar, Spool},
};

/// The signature is at the start, or after a user block of 512 bytes or a multiple of that.
pub fn is_hdf5(head: &[u8]) -> bool {
    head.chunks(512).any(|block| block.starts_with(b"\x89HDF\r\n\x1a\n"))
}

fn damaged(error: Error) -> io::Error {
    invalid!("it is a damaged or unsupported HDF5 file: {error}")
}

/// Every dataset, named by its path. MATLAB stores the axes in reverse.
pub fn read(bytes: &Bytes, is_matlab: bool) -> io::Result<ArrayFile> {
    guarded("HDF5", || {
        let source = bytes.clone();
        let storage = RangeRequestStorage::new(bytes.len(), move |start, len| {
            Ok(source.slice(start, len as u64)?.head(u64::MAX)?)
        });
        // Each chunk is read once, so a cache would only hold memory.
        let options = OpenOptions { chunk_cache_bytes: 0, ..OpenOptions::default() };
        let hdf5 =
            Hdf5File::from_storage_with_options(Arc::new(storage), options).map_err(damaged)?;
        let data = bytes.after(hdf5.superblock().base_address)?;
        let mut file = ArrayFile::default();
        let mut groups = vec![(String::new(), hdf5.root_group().map_err(damaged)?)];
        // Links can make the groups a cycle.
        let mut seen = HashSet::from([groups[0].1.address()]);
        while let Some((path, group)) = groups.pop() {
            let (children, datasets) = group.members().map_err(damaged)?;
            for child in children.into_iter().rev() {
                if seen.insert(child.address()) && !(is_matlab && child.name().starts_with('#')) {
                    groups.push((format!("{path}{}/", child.name()), child));
                }
            }
            for dataset in datasets {
                if is_one_of(dataset.name(), NAMES)
                    && dataset.num_elements().is_ok_and(|n| n <= 1024)
                {
                    file.names = dataset.read_strings().ok();
                }
                let name = format!("{path}{}", dataset.name());
                file.arrays.push(to_array(&name, &hdf5, dataset, &data, is_matlab)?);
            }
        }
        Ok(file)
    })
}

fn to_array(
    name: &str,
    hdf5: &Hdf5File,
    dataset: Dataset,
    data: &Bytes,
    is_matlab: bool,
) -> io::Result<Array> {
    let stored: Vec<usize> = dataset.shape().iter().map(|&axis| axis as usize).collect();
    let shape = if is_matlab { stored.iter().rev().copied().collect() } else { stored.clone() };
    let class = dataset.attribute("MATLAB_class").and_then(|class| class.read_string());
    let Some(scalar) =
        scalar(dataset.dtype()).filter(|_| !class.is_ok_and(|class| class == "char"))
    else {
        return Ok(Array::unusable(name, shape, "no real numbers"));
    };
    let header = hdf5.get_or_parse_header(dataset.address()).map_err(damaged)?;
    let start = header.messages.iter().find_map(|message| match message {
        HdfMessage::DataLayout(message) => match message.layout {
            DataLayout::Contiguous { address, .. } => Some(address),
            _ => None,
        },
        _ => None,
    });
    let is_virtual =
        !header.messages.iter().any(|message| matches!(message, HdfMessage::DataLayout(_)));
    if start == Some(u64::MAX) || is_virtual {
        return Ok(Array::unusable(name, shape, "no values in this file"));
    }
    let (data, count) = (data.clone(), array::count(&stored));
    let load = move || match start {
        Some(start) => Numbers::new(&data.after(start)?, scalar, count),
        None => {
            require!(
                count as u64 <= data.len().saturating_mul(MAX_DEFLATE_RATIO) / scalar.size() as u64,
                "it claims {count} values in {}, more than its {} bytes can hold",
                dataset.name(),
                data.len()
            );
            let bytes = guarded("HDF5", || match scalar.size() {
                1 => unpack::<1>(&dataset, &stored),
                2 => unpack::<2>(&dataset, &stored),
                4 => unpack::<4>(&dataset, &stored),
                _ => unpack::<8>(&dataset, &stored),
            });
            Ok(Numbers::all(bytes?, scalar))
        }
    };
    Ok(Array::new(name, shape, load).in_fortran_order(is_matlab))
}

fn scalar(datatype: &Datatype) -> Option<Scalar> {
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

/// Copies a chunked dataset into a spool in C order. It goes by tiles of whole chunks, so that
/// each chunk is decompressed once and memory stays bounded.
fn unpack<const SIZE: usize>(dataset: &Dataset, shape: &[usize]) -> io::Result<Bytes> {
    let chunk = dataset.chunks().unwrap_or_default();
    let chunk_len =
        |axis: usize| chunk.get(axis).map_or(1, |&len| len as usize).clamp(1, shape[axis]);
    let mut tile: Vec<usize> = (0..shape.len()).map(chunk_len).collect();
    for axis in (0..shape.len()).rev() {
        let room = (BATCH_VALUES / 2 / array::count(&tile)).max(1);
        tile[axis] = shape[axis].min(tile[axis].saturating_mul(room));
    }
    let tiles: Vec<usize> =
        shape.iter().zip(&tile).map(|(len, tile)| len.div_ceil(*tile)).collect();
    let mut spool = Spool::new();
    for index in 0..array::count(&tiles) {
        let range =
            |(axis, at): (usize, usize)| at * tile[axis]..shape[axis].min((at + 1) * tile[axis]);
        let ranges: Vec<Range<usize>> =
            position(index, &tiles).into_iter().enumerate().map(range).collect();
        let slice = |range: &Range<usize>| SliceInfoElem::Slice {
            start: range.start as u64,
            end: range.end as u64,
            step: 1,
        };
        let selection = SliceInfo { selections: ranges.iter().map(slice).collect() };
        let values = dataset.read_slice::<Raw<SIZE>>(&selection).map_err(damaged)?;
        let values = values.as_standard_layout();
        let bytes: &[u8] = bytemuck::cast_slice(values.as_slice().unwrap_or_default());
        let lens: Vec<usize> = ranges.iter().map(Range::len).collect();
        // Values lie together from the last axis that the tile cuts.
        let cut = lens.iter().zip(shape).rposition(|(len, whole)| len < whole).unwrap_or(0);
        let row_len = array::count(&lens[cut..]);
        for (row, bytes) in bytes.chunks(row_len * SIZE).enumerate() {
            let within = position(row * row_len, &lens);
            let at = (0..shape.len())
                .fold(0, |at, axis| at * shape[axis] + ranges[axis].start + within[axis]);
            spool.move_to((at * SIZE) as u64)?;
            spool.write_all(bytes)?;
        }
    }
    spool.finish()
}

/// The position along each axis of the value at `index` in C order.
fn position(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut position = vec![0; shape.len()];
    for (at, len) in position.iter_mut().zip(shape).rev() {
        (*at, index) = (index % len, index / len);
    }
    position
}

/// A number as it is stored, which [`Scalar`] decodes later.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Raw<const SIZE: usize>([u8; SIZE]);

impl<const SIZE: usize> H5Type for Raw<SIZE> {
    fn hdf5_type() -> Datatype {
        Datatype::Opaque { size: SIZE as u32, tag: String::new() }
    }

    fn from_bytes(bytes: &[u8], _: &Datatype) -> Result<Self, Error> {
        let raw = bytes.first_chunk().copied().map(Self);
        raw.ok_or_else(|| Error::InvalidData("a number is cut short".into()))
    }

    fn element_size(_: &Datatype) -> usize {
        SIZE
    }

    fn decode_vec(bytes: &[u8], _: &Datatype, count: usize) -> Option<Result<Vec<Self>, Error>> {
        Some(Ok(bytes.as_chunks().0.get(..count)?.iter().copied().map(Self).collect()))
    }
}
