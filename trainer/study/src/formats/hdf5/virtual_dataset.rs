//! A virtual dataset, which maps parts of other datasets to parts of itself.
//!
//! The structures are those of the HDF5 File Format Specification, version 3: "Data Object
//! Headers" and "Global Heap Block for Virtual Datasets".

use std::{
    collections::{HashMap, hash_map::Entry},
    io,
    ops::Range,
    sync::Arc,
};

use hdf5_reader::{
    Attribute,
    error::{Error, Result},
    global_heap::GlobalHeapCollection,
    io::Cursor,
    messages::{HdfMessage, MSG_CONTINUATION, MSG_DATA_LAYOUT, parse_message},
};

use super::{File, damaged, dataset};
use crate::{
    array::{count, position},
    error::{invalid, require},
    formats::{
        guard::guarded,
        variable::{Values, Variable},
    },
    limits::{self, BATCH_VALUES, MAX_ARRAYS, MAX_LINKS, MAX_VIRTUAL_VALUES},
    source::batches,
    storage::{Numbers, Scalar, Spool},
};

/// `depth` is the number of virtual datasets that led to this one.
pub fn variable(file: &Arc<File>, address: u64, name: &str, depth: usize) -> io::Result<Variable> {
    require!(
        depth == 0,
        "{name} is a virtual dataset inside another; copy it with h5repack -l CONTI"
    );
    let mut variable = Variable::new(name, Vec::new(), Values::Other("no real numbers"));
    let (mut scalar, mut layout, (offset, length)) = (None, Vec::new(), file.sizes());
    for (kind, bytes) in messages(file, address).map_err(damaged)? {
        match parse_message(kind, bytes.len(), &mut Cursor::new(&bytes), offset, length) {
            Ok(HdfMessage::Dataspace(space)) => {
                variable.shape = space.dims.iter().map(|&len| len as usize).collect()
            }
            Ok(HdfMessage::Datatype(message)) => scalar = dataset::scalar(&message.datatype),
            Ok(HdfMessage::Attribute(message)) => {
                variable.attributes.extend(dataset::attribute(&Attribute::from_message(message)));
            }
            _ if kind == MSG_DATA_LAYOUT => layout = bytes,
            _ => {}
        }
    }
    if let Some(scalar) = scalar {
        let (file, shape) = (file.clone(), variable.shape.clone());
        let row_len = count(shape.get(1..).unwrap_or_default());
        variable.values = Values::Numbers(Arc::new(move |rows: Range<usize>| {
            let mappings = guarded("HDF5", || mappings(&file, &layout).map_err(damaged))?;
            gather(&file, &mappings, &shape, scalar.as_float())?
                .slice(rows.start * row_len, rows.len() * row_len)
        }));
    }
    Ok(variable)
}

/// The type and the bytes of each message in an object's header.
fn messages(file: &File, address: u64) -> Result<Vec<(u16, Vec<u8>)>> {
    let (storage, (offset, length)) = (file.hdf5.storage(), file.sizes());
    let prefix = file.data.after(address)?.head(40)?;
    let (mut prefix, is_old) = (Cursor::new(&prefix), !prefix.starts_with(b"OHDR"));
    let flags = if is_old { 0 } else { prefix.at_offset(5)?.read_u8()? };
    let is_set = |bit: u8| usize::from(flags >> bit & 1);
    prefix.skip(if is_old { 8 } else { 6 + 16 * is_set(5) + 4 * is_set(4) })?;
    let len = prefix.read_uvar(if is_old { 4 } else { 1 << (flags & 3) })?;
    let mut blocks = vec![(address + if is_old { 16 } else { prefix.position() }, len)];
    let mut messages = Vec::new();
    for _ in 0..MAX_LINKS {
        let Some((start, len)) = blocks.pop() else { return Ok(messages) };
        let block = storage.read_range(start, len as usize)?;
        let mut block = Cursor::new(block.as_ref());
        while block.remaining() >= 8 {
            let kind = block.read_uvar(if is_old { 2 } else { 1 })? as u16;
            let len = block.read_u16_le()?;
            block.skip(if is_old { 4 } else { 1 + 2 * is_set(2) })?;
            let bytes = block.read_bytes(len.into())?;
            if kind == MSG_CONTINUATION {
                // A new block has a signature before its messages, and a checksum after them.
                let (mut next, frame) = (Cursor::new(bytes), if is_old { 0 } else { 4 });
                let start = next.read_offset(offset)?.saturating_add(frame);
                blocks.push((start, next.read_length(length)?.saturating_sub(2 * frame)));
            }
            messages.push((kind, bytes.to_vec()));
        }
    }
    Err(Error::Other("a header has too many blocks".into()))
}

struct Mapping {
    /// `.` is the virtual dataset's own file.
    file: String,
    dataset: String,
    from: Selection,
    to: Selection,
}

fn mappings(file: &File, layout: &[u8]) -> Result<Vec<Mapping>> {
    let (mut layout, (offset, length)) = (Cursor::new(layout).at_offset(2)?, file.sizes());
    let (heap, index) = (layout.read_offset(offset)?, layout.read_u32_le()?);
    if Cursor::is_undefined_offset(heap, offset) {
        return Ok(Vec::new());
    }
    let heap = GlobalHeapCollection::parse_at_storage(file.hdf5.storage(), heap, offset, length)?;
    let absent = || Error::Other("a virtual dataset's list of sources is damaged".into());
    let mut block = Cursor::new(&heap.get_object(index as u16).ok_or_else(absent)?.data);
    let (version, mut mappings) = (block.read_u8()?, Vec::<Mapping>::new());
    for _ in 0..block.read_length(length)? {
        // From version 1, a name may be the index of an earlier mapping that has it.
        let flags = if version > 0 { block.read_u8()? } else { 0 };
        let mut name = |is_shared: bool, of: fn(&Mapping) -> &String| match is_shared {
            true => mappings
                .get(block.read_length(length)? as usize)
                .map(of)
                .cloned()
                .ok_or_else(absent),
            false => block.read_null_terminated_string(),
        };
        let file =
            if flags & 4 != 0 { ".".into() } else { name(flags & 1 != 0, |other| &other.file)? };
        let dataset = name(flags & 2 != 0, |other| &other.dataset)?;
        let (from, to) = (Selection::read(&mut block)?, Selection::read(&mut block)?);
        mappings.push(Mapping { file, dataset, from, to });
    }
    Ok(mappings)
}

/// Along one axis: `count` blocks of `len` values, `stride` apart from `start`.
type Slab = [usize; 4];

/// The union of some hyperslabs, or the whole dataset if there is no list.
struct Selection(Option<Vec<Vec<Slab>>>);

impl Selection {
    fn read(block: &mut Cursor) -> Result<Self> {
        let (kind, version) = (block.read_u32_le()?, block.read_u32_le()?);
        let (is_regular, size) = match (kind, version) {
            (0 | 3, 1) => return block.skip(8).map(|()| Self((kind == 0).then(Vec::new))),
            (2, 1) => block.skip(8).map(|()| (false, 4))?,
            (2, 2) => block.skip(5).map(|()| (true, 8))?,
            (2, 3) => (block.read_u8()? & 1 != 0, block.read_u8()?.into()),
            _ => return Err(Error::Other("a virtual dataset selects single points".into())),
        };
        let rank = (block.read_u32_le()? as usize).max(1);
        let mut numbers = |count: usize| -> Result<Vec<usize>> {
            (0..count).map(|_| Ok(block.read_uvar(size)? as usize)).collect()
        };
        if is_regular {
            return Ok(Self(Some(vec![numbers(4 * rank)?.as_chunks().0.to_vec()])));
        }
        let slabs = (0..numbers(1)?[0]).map(|_| {
            let (firsts, lasts) = (numbers(rank)?, numbers(rank)?);
            let slab = |(first, last): (usize, usize)| {
                [first, 1, 1, last.saturating_add(1).saturating_sub(first)]
            };
            Ok(firsts.into_iter().zip(lasts).map(slab).collect())
        });
        Ok(Self(Some(slabs.collect::<Result<_>>()?)))
    }

    /// The selected values of a dataset of `shape`, as ranges in C order.
    fn ranges(&self, shape: &[usize]) -> io::Result<Vec<Range<usize>>> {
        let Some(hyperslabs) = &self.0 else { return Ok(Vec::from_iter(Some(0..count(shape)))) };
        let mut ranges = Vec::new();
        for slabs in hyperslabs {
            let fits = |(&[start, stride, count, len], &axis): (&Slab, &usize)| {
                let last = count.saturating_sub(1).saturating_mul(stride).saturating_add(start);
                len > 0 && last.saturating_add(len) <= axis
            };
            require!(
                slabs.len() == shape.len() && slabs.iter().zip(shape).all(fits),
                "a virtual dataset is unlimited or exceeds its source; copy it with h5repack -l CONTI"
            );
            // Whole axes at the end of the shape join the range of the last axis that is cut.
            let cut = (0..shape.len()).rfind(|&axis| slabs[axis][3] < shape[axis]).unwrap_or(0);
            let (inner, [_, _, blocks, len]) = (count(&shape[cut + 1..]), slabs[cut]);
            let mut counts: Vec<usize> =
                slabs[..cut].iter().map(|slab| count(&slab[2..])).collect();
            counts.push(blocks);
            limits::check(
                count(&counts).saturating_add(ranges.len()),
                16 * MAX_ARRAYS,
                "stretches in a virtual dataset",
            )?;
            for index in 0..count(&counts) {
                let mut picks = position(index, &counts);
                picks[cut] *= len;
                let along = |axis: usize, [start, stride, _, len]: Slab| {
                    start + picks[axis] / len * stride + picks[axis] % len
                };
                let first = (0..=cut)
                    .fold(0, |at, axis| at * shape[axis] + along(axis, slabs[axis]))
                    * inner;
                ranges.push(first..first + len * inner);
            }
        }
        ranges.sort_by_key(|range| range.start);
        Ok(ranges)
    }
}

/// All the values. Those that no mapping gives are missing.
fn gather(
    file: &Arc<File>,
    mappings: &[Mapping],
    shape: &[usize],
    scalar: Scalar,
) -> io::Result<Numbers> {
    limits::check(count(shape), MAX_VIRTUAL_VALUES, "values in a virtual dataset")?;
    let (mut spool, mut written) = (Spool::new(), Vec::new());
    let mut sources = HashMap::new();
    for Mapping { file: name, dataset, from, to } in mappings {
        if sources.len() == MAX_LINKS {
            sources.clear();
        }
        let (source_shape, numbers) = match sources.entry((name, dataset)) {
            Entry::Occupied(source) => source.into_mut(),
            Entry::Vacant(slot) => {
                let holder =
                    if name == "." { file.clone() } else { File::beside(&file.path, name)? };
                let source = holder.variable_at_depth(dataset, 1)?;
                let numbers = source.all()?;
                slot.insert((source.shape, numbers))
            }
        };
        let (mut from, to) = (from.ranges(source_shape)?, to.ranges(shape)?);
        let total = |ranges: &[Range<usize>]| ranges.iter().map(Range::len).sum::<usize>();
        require!(
            total(&from) == total(&to),
            "{dataset} in {name} does not fit the virtual dataset"
        );
        from.reverse();
        for range in &to {
            spool.move_to((range.start * scalar.size()) as u64)?;
            let mut left = range.len();
            while let Some(next) = from.pop_if(|_| left > 0) {
                let end = next.end.min(next.start + left.min(BATCH_VALUES));
                spool.push(&numbers.get(next.start..end)?, scalar)?;
                left -= end - next.start;
                from.extend(Some(end..next.end).filter(|rest| !rest.is_empty()));
            }
        }
        written.extend(to);
    }
    written.sort_by_key(|range| range.start);
    let covered = written.iter().map(Range::len).fold(0, usize::saturating_add);
    if covered < count(shape) / limits::MAX_DEFLATE_RATIO as usize {
        return Err(invalid!(
            "a virtual dataset of {} values has sources for {covered}",
            count(shape)
        ));
    }
    let mut end = 0;
    for range in written.into_iter().chain(Some(count(shape)..count(shape))) {
        for gap in batches(end..range.start.max(end), BATCH_VALUES) {
            spool.move_to((gap.start * scalar.size()) as u64)?;
            spool.push(&vec![f64::NAN; gap.len()], scalar)?;
        }
        end = end.max(range.end);
    }
    spool.into_numbers(scalar)
}
