//! A group's links, and the objects that they lead to.

use std::{
    io,
    sync::{Arc, PoisonError},
};

use hdf5_reader::{
    Dataset,
    btree_v1::collect_btree_v1_leaves_storage,
    btree_v2::{BTreeV2Header, BTreeV2Record, collect_btree_v2_records_storage},
    error::{Error, Result},
    fractal_heap::{FractalHeap, FractalHeapDirectBlockCache},
    group::Group,
    io::Cursor,
    local_heap::LocalHeap,
    messages::{
        HdfMessage,
        link::{self, LinkMessage, LinkTarget},
        link_info::LinkInfoMessage,
        symbol_table_msg::SymbolTableMessage,
    },
    symbol_table::SymbolTableNode,
};

use super::{File, damaged};
use crate::{
    error::{invalid, require},
    limits::MAX_LINKS,
};

/// The class of a virtual dataset's layout.
const VIRTUAL: u8 = 3;

pub enum Object {
    Group(Group),
    Dataset(Box<Dataset>),
    /// The address of a virtual dataset's header.
    Virtual(u64),
    /// A named type.
    Other,
}

/// An object, and the file that holds it.
type Found = io::Result<(Arc<File>, Object)>;

/// The object at `path`, from the root.
pub fn find(file: &Arc<File>, path: &str) -> Found {
    Walk::default().find(file, &file.hdf5.root_group().map_err(damaged)?, path)
}

pub fn follow(file: &Arc<File>, group: &Group, link: &LinkMessage) -> Found {
    Walk::default().follow(file, group, link)
}

/// Counts the soft and external links on the way to one object, as they may form a loop.
#[derive(Default)]
struct Walk(usize);

impl Walk {
    fn find(&mut self, file: &Arc<File>, start: &Group, path: &str) -> Found {
        let root = file.hdf5.root_group().map_err(damaged)?;
        let start = if path.starts_with('/') { root } else { start.clone() };
        let mut found = (file.clone(), Object::Group(start));
        for name in path.split('/').filter(|name| !["", "."].contains(name)) {
            let absent = || invalid!("{} has no {path}", file.path.display());
            let (file, Object::Group(group)) = &found else { return Err(absent()) };
            let links = of(file, group)?;
            let link = links.iter().find(|link| link.name == name).ok_or_else(absent)?;
            found = self.follow(file, group, link)?;
        }
        Ok(found)
    }

    fn follow(&mut self, file: &Arc<File>, group: &Group, link: &LinkMessage) -> Found {
        let (target, path) = match &link.target {
            LinkTarget::Hard { address } => {
                return Ok((
                    file.clone(),
                    object(file, group, &link.name, *address).map_err(damaged)?,
                ));
            }
            LinkTarget::Soft { path } => (None, path),
            LinkTarget::External { filename, path } => (Some(filename), path),
        };
        self.0 += 1;
        require!(self.0 <= MAX_LINKS, "it leads through more than {MAX_LINKS} links");
        match target {
            None => self.find(file, group, path),
            Some(name) => self.find(
                &File::beside(&file.path, name)?,
                group,
                &format!("/{}", path.trim_start_matches('/')),
            ),
        }
    }
}

fn object(file: &File, parent: &Group, name: &str, address: u64) -> Result<Object> {
    let header = match file.hdf5.get_or_parse_header(address) {
        Err(Error::UnsupportedLayoutClass(VIRTUAL)) => return Ok(Object::Virtual(address)),
        header => header?,
    };
    if header.messages.iter().any(|message| matches!(message, HdfMessage::DataLayout(_))) {
        return Ok(Object::Dataset(parent.dataset(name)?.into()));
    }
    Ok(parent.group(name).map_or(Object::Other, Object::Group))
}

/// The links of `group`, in the order of their creation if the file keeps that.
pub fn of(file: &File, group: &Group) -> io::Result<Arc<[LinkMessage]>> {
    let mut known = file.links.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(links) = known.get(&group.address()) {
        return Ok(links.clone());
    }
    let mut links = Vec::new();
    for message in &file.hdf5.get_or_parse_header(group.address()).map_err(damaged)?.messages {
        match message {
            HdfMessage::Link(link) => links.push(link.clone()),
            HdfMessage::LinkInfo(info) => links.extend(in_heap(file, info).map_err(damaged)?),
            HdfMessage::SymbolTable(table) => links.extend(in_table(file, table).map_err(damaged)?),
            _ => {}
        }
    }
    links.sort_by_key(|link| link.creation_order);
    Ok(known.entry(group.address()).or_insert(links.into()).clone())
}

/// A group with many links keeps them in a fractal heap, which a B-tree indexes.
fn in_heap(file: &File, info: &LinkInfoMessage) -> Result<Vec<LinkMessage>> {
    let (storage, (offset, length)) = (file.hdf5.storage(), file.sizes());
    if Cursor::is_undefined_offset(info.fractal_heap_address, offset) {
        return Ok(Vec::new());
    }
    let heap = FractalHeap::parse_at_storage(storage, info.fractal_heap_address, offset, length)?;
    let tree =
        BTreeV2Header::parse_at_storage(storage, info.btree_name_index_address, offset, length)?;
    let (mut links, mut blocks) = (Vec::new(), FractalHeapDirectBlockCache::default());
    for record in collect_btree_v2_records_storage(storage, &tree, offset, length, None, &[], None)?
    {
        if let BTreeV2Record::LinkNameHash { heap_id, .. } = record {
            let bytes =
                heap.get_object_storage_cached(&heap_id, storage, offset, length, &mut blocks)?;
            links.push(link::parse(&mut Cursor::new(&bytes), offset, length, bytes.len())?);
        }
    }
    Ok(links)
}

/// The first version of the format keeps them in symbol tables, with their names in a local heap.
fn in_table(file: &File, table: &SymbolTableMessage) -> Result<Vec<LinkMessage>> {
    const SOFT: u32 = 2;
    let (storage, (offset, length)) = (file.hdf5.storage(), file.sizes());
    let heap = LocalHeap::parse_at_storage(storage, table.heap_address, offset, length)?;
    let strings = storage.read_range(heap.data_segment_address, heap.data_segment_size as usize)?;
    let string =
        |at: u64| Cursor::new(strings.as_ref()).at_offset(at)?.read_null_terminated_string();
    let leaves = collect_btree_v1_leaves_storage(
        storage,
        table.btree_address,
        offset,
        length,
        None,
        &[],
        None,
    )?;
    let mut nodes: Vec<u64> = leaves.into_iter().map(|(_, address)| address).collect();
    let mut seen = std::collections::HashSet::new();
    nodes.retain(|&address| seen.insert(address));
    let mut links = Vec::new();
    for address in nodes {
        let count =
            Cursor::new(storage.read_range(address, 8)?.as_ref()).at_offset(6)?.read_u16_le()?;
        let node =
            storage.read_range(address, 8 + usize::from(count) * (2 * usize::from(offset) + 24))?;
        for entry in
            SymbolTableNode::parse(&mut Cursor::new(node.as_ref()), offset, length)?.entries
        {
            let target = match entry.cache_type {
                SOFT => {
                    LinkTarget::Soft { path: string(Cursor::new(&entry.scratch).read_uvar(4)?)? }
                }
                _ => LinkTarget::Hard { address: entry.object_header_address },
            };
            links.push(LinkMessage {
                name: string(entry.link_name_offset)?,
                target,
                creation_order: None,
            });
        }
    }
    Ok(links)
}
