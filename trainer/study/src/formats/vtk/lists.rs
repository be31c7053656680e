//! VTK files that list others: pieces (.pvtu and its kin), blocks (.vtm) and steps (.pvd, .series).

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
};

use roxmltree::Node;
use serde_json::Value;

use super::{GRIDS, Piece, pieces};
use crate::{
    error::{invalid, quoted, require},
    formats::{ArrayFile, blocks, linked, markup, steps::Steps},
    limits::{self, MAX_NESTING, MAX_PARTS},
    storage::Bytes,
};

const BLOCKS: [&str; 4] = [
    "vtkMultiBlockDataSet",
    "vtkMultiPieceDataSet",
    "vtkPartitionedDataSet",
    "vtkPartitionedDataSetCollection",
];

/// A file in a list.
#[derive(Clone)]
struct Entry {
    time: f64,
    block: String,
    /// What tells it from the other files of its time.
    part: String,
    file: String,
}

/// Any VTK file.
pub fn read(bytes: &Bytes, path: &Path) -> io::Result<ArrayFile> {
    if super::xml::kind_of(&bytes.head(4096)?) != "Collection" {
        let mut walk = Walk::default();
        walk.add(bytes, path, "", 0)?;
        return walk.finish();
    }
    let text = markup::text(bytes)?;
    let entry = |(index, set): (usize, Node)| {
        let time =
            set.attribute("timestep").map(str::trim).filter(|time| !time.is_empty()).unwrap_or("0");
        let time =
            time.parse().map_err(|_| invalid!("it is damaged: a timestep is {}", quoted(time)))?;
        let block = label(set, ["name", "part"]).unwrap_or_else(|| index.to_string());
        let part = format!("{block} {:?}", ["part", "group"].map(|name| set.attribute(name)));
        Ok(Entry { time, block, part, file: set.attribute("file").unwrap_or("").into() })
    };
    let document = markup::parse(&text)?;
    let sets = document.descendants().filter(|node| node.has_tag_name("DataSet"));
    series(sets.enumerate().map(entry).collect::<io::Result<_>>()?, path)
}

pub fn is_json_series(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(b"{")
        && memchr::memmem::find(head, b"\"file-series-version\"").is_some()
}

/// ParaView's list of files in JSON, which `foamToVTK` writes.
pub fn read_json_series(bytes: &Bytes, path: &Path) -> io::Result<ArrayFile> {
    let list: Value = serde_json::from_reader(bytes.reader())
        .map_err(|error| invalid!("its JSON is damaged: {error}"))?;
    let entry = |file: &Value| {
        Some(Entry {
            time: file["time"].as_f64()?,
            block: String::new(),
            part: String::new(),
            file: file["name"].as_str()?.into(),
        })
    };
    let entries = list["files"].as_array().and_then(|files| files.iter().map(entry).collect());
    series(entries.ok_or_else(|| invalid!("it must give each file a name and a time"))?, path)
}

/// Files of the same time are blocks of one step. A restart may list a file again.
fn series(mut entries: Vec<Entry>, path: &Path) -> io::Result<ArrayFile> {
    entries.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mut seen = HashSet::new();
    entries.retain(|entry| seen.insert((entry.time.to_bits(), entry.file.clone())));
    let steps: Vec<Vec<Entry>> = entries.chunk_by(|a, b| a.time == b.time).map(Vec::from).collect();
    let (times, path) = (steps.iter().map(|step| step[0].time).collect(), path.to_owned());
    let open = move |step: usize| {
        let (mut walk, mut parts) = (Walk::default(), HashMap::new());
        for Entry { time, block, part, file } in &steps[step] {
            if let Some(other) = parts.insert(part, file) {
                return Err(invalid!(
                    "it lists both {other} and {file} at time {time}; remove one, or give each its own part"
                ));
            }
            let block = if steps[step].len() > 1 { block } else { "" };
            walk.follow(&path, file, |walk, bytes, path| walk.add(bytes, path, block, 1))?;
        }
        walk.finish()
    };
    Ok(Steps::new(times, open)?.into())
}

fn label(node: Node, attributes: [&str; 2]) -> Option<String> {
    attributes
        .iter()
        .find_map(|&name| node.attribute(name).filter(|text| !text.is_empty()))
        .map(String::from)
}

/// Gathers the blocks of one step.
#[derive(Default)]
struct Walk {
    blocks: Vec<(String, ArrayFile)>,
    seen: HashSet<PathBuf>,
}

impl Walk {
    /// Opens a file that `holder` lists. None may come twice, so lists cannot form a loop.
    fn follow<T>(
        &mut self,
        holder: &Path,
        name: &str,
        read: impl FnOnce(&mut Self, &Bytes, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = linked::path(holder, name)?;
        require!(self.seen.insert(path.canonicalize()?), "it lists {} twice", quoted(name));
        limits::check(self.seen.len(), MAX_PARTS, "files in a step")?;
        linked::within(&path, Bytes::open(&path).and_then(|bytes| read(self, &bytes, &path)))
    }

    fn add(&mut self, bytes: &Bytes, path: &Path, block: &str, depth: usize) -> io::Result<()> {
        limits::check(depth, MAX_NESTING, "levels of files")?;
        let kind = super::xml::kind_of(&bytes.head(4096)?);
        let is_pieces = kind.strip_prefix('P').is_some_and(|grid| GRIDS.contains(&grid));
        if !is_pieces && !BLOCKS.contains(&kind.as_str()) {
            self.blocks.push((block.into(), pieces::join(super::pieces_in(bytes)?)?));
            return Ok(());
        }
        let text = markup::text(bytes)?;
        let document = markup::parse(&text)?;
        if is_pieces {
            let mut pieces: Vec<Piece> = Vec::new();
            for source in document.descendants().filter_map(|node| node.attribute("Source")) {
                pieces.extend(self.follow(path, source, |_, bytes, _| super::pieces_in(bytes))?);
            }
            self.blocks.push((block.into(), pieces::join(pieces)?));
            return Ok(());
        }
        for set in document.descendants() {
            let Some(file) = set.attribute("file").filter(|file| !file.is_empty()) else {
                continue;
            };
            let mut names: Vec<String> =
                set.ancestors().filter_map(|node| label(node, ["name", "index"])).collect();
            names.extend(Some(block.to_owned()).filter(|block| !block.is_empty()));
            names.reverse();
            self.follow(path, file, |walk, bytes, path| {
                walk.add(bytes, path, &names.join("/"), depth + 1)
            })?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<ArrayFile> {
        require!(!self.blocks.is_empty(), "it is a VTK file with no mesh");
        if self.blocks.len() > 1 {
            self.blocks
                .iter_mut()
                .for_each(|(_, block)| block.arrays.retain(|array| array.len() > 0));
        }
        Ok(blocks::join(self.blocks))
    }
}
