//! A chunked dataset, copied into C order.

use std::{
    collections::BTreeMap,
    hash::Hash,
    io::{self, Write},
    ops::Range,
    sync::{Arc, OnceLock},
};

use hdf5_reader::{
    Dataset, FilterRegistry,
    btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage},
    chunk_index::{self, ChunkEntry},
    error::Error,
    extensible_array::collect_extensible_array_chunk_entries_storage,
    filters::apply_pipeline_with_limit,
    fixed_array::collect_fixed_array_chunk_entries_storage,
    io::Cursor,
    messages::{filter_pipeline::FilterDescription, layout::ChunkIndexing},
};

use super::{
    File, damaged, lzf,
    tiles::{cut, lens, stretches},
};
use crate::{
    array::count,
    error::{invalid, require},
    limits::{BATCH_VALUES, MAX_DEFLATE_RATIO},
    storage::{Bytes, Digest, Spool},
};

pub struct Chunks {
    file: Arc<File>,
    dataset: Dataset,
    shape: Vec<usize>,
    chunk: Vec<usize>,
    /// The bytes of a value.
    size: usize,
    /// The address and the kind of the index.
    index: (u64, Option<ChunkIndexing>),
    filters: Vec<FilterDescription>,
    /// The chunks that were written, by the position of their first value.
    entries: OnceLock<BTreeMap<Vec<usize>, ChunkEntry>>,
}

impl Chunks {
    pub fn new(
        file: &Arc<File>,
        dataset: &Dataset,
        index: (u64, Option<ChunkIndexing>),
        filters: Vec<FilterDescription>,
        size: usize,
    ) -> io::Result<Self> {
        let shape: Vec<usize> = dataset.shape().iter().map(|&len| len as usize).collect();
        let chunk: Vec<usize> =
            dataset.chunks().iter().flatten().map(|&len| len as usize).collect();
        let fits = chunk.len() == shape.len() && !chunk.is_empty() && !chunk.contains(&0);
        require!(fits, "it is damaged: its chunks do not fit its shape");
        let (file, dataset) = (file.clone(), dataset.clone());
        Ok(Self { file, dataset, shape, chunk, size, index, filters, entries: OnceLock::new() })
    }

    fn list(&self) -> Result<Vec<ChunkEntry>, Error> {
        let (storage, (offset, length)) = (self.file.hdf5.storage(), self.file.sizes());
        let (at, chunk) = (self.index.0, &self.dataset.chunks().unwrap_or_default()[..]);
        let (shape, most, rank) = (self.dataset.shape(), self.dataset.max_dims(), chunk.len());
        if Cursor::is_undefined_offset(at, offset) {
            return Ok(Vec::new());
        }
        // An array of chunks is laid out for the largest shape that the dataset may grow to.
        let largest = most.unwrap_or(shape);
        match self.index.1 {
            None => {
                let entry = |(key, address)| match key {
                    BTreeV1Key::RawData { chunk_size, filter_mask, offsets } => {
                        Ok(ChunkEntry { address, size: chunk_size.into(), filter_mask, offsets })
                    }
                    BTreeV1Key::Group { .. } => Err(Error::InvalidBTreeSignature),
                };
                let leaves = collect_btree_v1_leaves_storage(
                    storage,
                    at,
                    offset,
                    length,
                    Some(rank as u32),
                    chunk,
                    None,
                )?;
                leaves.into_iter().map(entry).collect()
            }
            Some(ChunkIndexing::SingleChunk { filtered_size, filters }) => {
                Ok(vec![chunk_index::single_chunk_entry(at, filtered_size, filters, rank)])
            }
            Some(ChunkIndexing::Implicit) => chunk_index::collect_implicit_chunk_entries(
                at,
                largest,
                chunk,
                self.size,
                None,
                storage.len(),
            ),
            Some(ChunkIndexing::FixedArray { .. }) => collect_fixed_array_chunk_entries_storage(
                storage, at, offset, length, largest, chunk, None,
            ),
            Some(ChunkIndexing::ExtensibleArray { .. }) => {
                collect_extensible_array_chunk_entries_storage(
                    storage, at, offset, length, shape, most, chunk, None,
                )
            }
            Some(ChunkIndexing::BTreeV2) => chunk_index::collect_v2_chunk_entries_storage(
                storage,
                at,
                offset,
                length,
                rank as u32,
                chunk,
                None,
            ),
        }
    }

    fn entries(&self) -> io::Result<&BTreeMap<Vec<usize>, ChunkEntry>> {
        if let Some(entries) = self.entries.get() {
            return Ok(entries);
        }
        let keyed = |entry: ChunkEntry| {
            (entry.offsets.iter().take(self.chunk.len()).map(|&at| at as usize).collect(), entry)
        };
        let entries = self.list().map_err(damaged)?.into_iter().map(keyed).collect();
        Ok(self.entries.get_or_init(|| entries))
    }

    /// The values of a range along the first axis. They are copied by tiles of whole chunks, so
    /// that each chunk is decompressed once and memory stays bounded.
    pub fn read(&self, rows: Range<usize>) -> io::Result<Bytes> {
        let mut wanted: Vec<Range<usize>> = self.shape.iter().map(|&len| 0..len).collect();
        wanted[0] = rows;
        let (values, held) = (count(&lens(&wanted)), self.file.data.len());
        require!(
            values as u64 <= held.saturating_mul(MAX_DEFLATE_RATIO) / self.size as u64,
            "it claims {values} values in {}, more than its {held} bytes can hold",
            self.dataset.name()
        );
        let mut tile = self.chunk.clone();
        for axis in (0..tile.len()).rev() {
            let room = (BATCH_VALUES / 2 / count(&tile)).max(1);
            tile[axis] *= room.min(wanted[axis].end.div_ceil(tile[axis])).max(1);
        }
        let (entries, registry) = (self.entries()?, self.registry());
        let fill = self.dataset.fill_value().and_then(|fill| fill.value.clone());
        let fill =
            fill.filter(|fill| fill.len() == self.size).unwrap_or_else(|| vec![0; self.size]);
        let (mut spool, mut buffer, mut bytes) = (Spool::new(), Vec::new(), Vec::new());
        for (_, tile) in cut(&wanted, &tile) {
            buffer.resize(count(&lens(&tile)) * self.size, 0);
            for (chunk, part) in cut(&tile, &self.chunk) {
                let corner: Vec<usize> = chunk.iter().map(|range| range.start).collect();
                let source = match entries.get(&corner) {
                    Some(entry) => self.decode(entry, &registry, &mut bytes).map(|()| &chunk)?,
                    None => {
                        bytes = fill.repeat(count(&lens(&part)));
                        &part
                    }
                };
                for (from, to, len) in stretches(&part, source, &tile) {
                    let len = len * self.size;
                    buffer[to * self.size..][..len]
                        .copy_from_slice(&bytes[from * self.size..][..len]);
                }
            }
            if tile == wanted {
                return Ok(buffer.into());
            }
            for (from, to, len) in stretches(&tile, &tile, &wanted) {
                spool.move_to((to * self.size) as u64)?;
                spool.write_all(&buffer[from * self.size..][..len * self.size])?;
            }
        }
        spool.finish()
    }

    pub fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        let fill = self.dataset.fill_value().map(|fill| &fill.value);
        (&self.shape, &self.chunk, fill, format!("{:?}", self.filters)).hash(digest);
        self.entries()?.iter().try_for_each(|(corner, entry)| {
            (corner, entry.filter_mask).hash(digest);
            self.stored(entry)?.digest(digest)
        })
    }

    fn stored(&self, entry: &ChunkEntry) -> io::Result<Bytes> {
        let len = if self.filters.is_empty() { self.chunk_bytes() as u64 } else { entry.size };
        self.file.data.slice(entry.address, len)
    }

    fn chunk_bytes(&self) -> usize {
        count(&self.chunk).saturating_mul(self.size)
    }

    fn registry(&self) -> FilterRegistry {
        let (mut registry, most) = (FilterRegistry::new(), self.chunk_bytes());
        // A filter before LZF may have added a header or a checksum.
        let unpack = move |packed: &[u8]| lzf::unpack(packed, most.saturating_add(1024));
        let damaged = || Error::DecompressionError("LZF".into());
        registry.register(
            lzf::FILTER,
            Box::new(move |_, packed, _| unpack(packed).ok_or_else(damaged)),
        );
        registry
    }

    fn decode(
        &self,
        entry: &ChunkEntry,
        registry: &FilterRegistry,
        bytes: &mut Vec<u8>,
    ) -> io::Result<()> {
        let (len, stored) = (self.chunk_bytes(), self.stored(entry)?);
        bytes.resize(stored.len() as usize, 0);
        stored.read_at(0, bytes)?;
        if !self.filters.is_empty() {
            let most = (len as u64).min(self.file.data.len().saturating_mul(MAX_DEFLATE_RATIO));
            let (mask, limit) = (entry.filter_mask, Some(most as usize));
            *bytes = apply_pipeline_with_limit(bytes, &self.filters, mask, self.size, Some(registry), limit)
                .map_err(|error| match error {
                    Error::UnsupportedFilter(filter) => invalid!(
                        "{} is compressed by a plug-in ({filter}); convert the file with h5repack -f GZIP=1",
                        self.dataset.name()
                    ),
                    error => damaged(error),
                })?;
        }
        require!(bytes.len() == len, "it is damaged: a chunk has {} bytes, not {len}", bytes.len());
        Ok(())
    }
}
