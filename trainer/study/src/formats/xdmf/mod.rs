//! XDMF 2 and 3: XML that describes grids, whose numbers are mostly in HDF5 files.

mod grid;
mod item;
mod pointer;

use std::{collections::HashMap, io, path::Path, sync::Arc};

use roxmltree::{Document, Node, NodeId};

use super::{ArrayFile, blocks, linked, markup, steps::Steps};
use crate::{
    array::Array,
    error::{invalid, quoted, require},
    limits::{self, MAX_LINKS, MAX_NESTING, MAX_PARTS},
    storage::Bytes,
};
use item::HeavyFiles;

pub fn is_xdmf(head: &[u8]) -> bool {
    memchr::memmem::find(head, b"<Xdmf").is_some()
}

/// A uniform grid, and where it is among the collections.
struct Leaf {
    time: Option<f64>,
    block: String,
    grid: ArrayFile,
}

#[derive(Default)]
struct Found {
    leaves: Vec<Leaf>,
    /// The grids and includes that were visited, which references could multiply without end.
    visits: usize,
}

pub fn read(bytes: &Bytes, path: &Path) -> io::Result<ArrayFile> {
    let (text, mut found) = (markup::text(bytes)?, Found::default());
    let document = markup::parse(&text)?;
    let mut reader = Reader::new(&document, path);
    for domain in document.root_element().children().filter(|node| node.has_tag_name("Domain")) {
        reader.members(domain, &Place::default(), &mut found)?;
    }
    require!(!found.leaves.is_empty(), "it is an XDMF file with no grid");
    let (mut timed, fixed): (Vec<_>, Vec<_>) =
        found.leaves.into_iter().partition(|leaf| leaf.time.is_some());
    let time = |leaf: &Leaf| leaf.time.unwrap_or(0.0);
    timed.sort_by(|a, b| time(a).total_cmp(&time(b)));
    let steps: Vec<(f64, usize)> = timed
        .chunk_by(|a, b| a.time == b.time)
        .scan(0, |end, step| {
            *end += step.len();
            Some((time(&step[0]), *end))
        })
        .collect();
    let join = move |timed: &[Leaf]| {
        blocks::join(
            timed
                .iter()
                .chain(&fixed)
                .map(|leaf| (leaf.block.clone(), leaf.grid.clone()))
                .collect(),
        )
    };
    if steps.is_empty() {
        return Ok(join(&[]));
    }
    let times = steps.iter().map(|step| step.0).collect();
    let open = move |step: usize| {
        let start = step.checked_sub(1).map_or(0, |before| steps[before].1);
        Ok(join(&timed[start..steps[step].1]))
    };
    Ok(Steps::new(times, open)?.into())
}

/// The first of an element's attributes that it has, in lower case.
fn attribute(node: Node, names: &[&str]) -> String {
    names.iter().find_map(|&name| node.attribute(name)).unwrap_or("").trim().to_ascii_lowercase()
}

fn sizes(node: Node, names: &[&str]) -> io::Result<Vec<usize>> {
    let text = attribute(node, names);
    let sizes: Result<_, _> = text.split_whitespace().map(str::parse).collect();
    sizes.map_err(|_| invalid!("it is damaged: {} is {}", names[0], quoted(&text)))
}

/// What a grid inherits from the collections around it.
#[derive(Clone, Default)]
struct Place {
    time: Option<f64>,
    block: String,
    depth: usize,
    /// Whether it is a step of a temporal collection, whose name is not a block's.
    is_step: bool,
}

struct Reader<'a> {
    document: &'a Document<'a>,
    files: Arc<HeavyFiles>,
    // Each step of a series refers to the same mesh, which is looked up once.
    selected: HashMap<&'a str, Vec<Node<'a, 'a>>>,
    items: HashMap<NodeId, Array>,
}

impl<'a> Reader<'a> {
    fn new(document: &'a Document<'a>, path: &Path) -> Self {
        Self {
            document,
            files: HeavyFiles::beside(path),
            selected: HashMap::new(),
            items: HashMap::new(),
        }
    }

    fn select(&mut self, pointer: &'a str) -> io::Result<&[Node<'a, 'a>]> {
        if !self.selected.contains_key(pointer) {
            self.selected.insert(pointer, pointer::select(self.document, pointer)?);
        }
        Ok(&self.selected[pointer])
    }

    /// The element that `node` stands for, which is itself unless it has a `Reference`.
    fn referred(&mut self, mut node: Node<'a, 'a>) -> io::Result<Node<'a, 'a>> {
        for _ in 0..MAX_LINKS {
            node = match node.attribute("Reference") {
                None => return Ok(node),
                Some("XML") => self.select(node.text().unwrap_or(""))?[0],
                Some(path) => self.select(path)?[0],
            };
        }
        Err(invalid!("it leads through more than {MAX_LINKS} references"))
    }

    /// The elements in `parent`, with those that it includes from this file.
    fn children(&mut self, parent: Node<'a, 'a>) -> io::Result<Vec<Node<'a, 'a>>> {
        let mut children = Vec::new();
        for child in parent.children().filter(Node::is_element) {
            let is_local = child.tag_name().name() == "include"
                && child.attribute("href").is_none_or(str::is_empty);
            match child.attribute("xpointer").filter(|_| is_local) {
                Some(pointer) => children.extend(self.select(pointer)?),
                None => children.push(child),
            }
            limits::check(children.len(), MAX_PARTS, "members of an element")?;
        }
        Ok(children)
    }

    /// The times in a `Time` among `children`: one, a list, or a start, a stride and a count.
    fn times(&mut self, children: &[Node<'a, 'a>]) -> io::Result<Vec<f64>> {
        let Some(&time) = children.iter().find(|node| node.has_tag_name("Time")) else {
            return Ok(Vec::new());
        };
        if let Some(value) = time.attribute("Value") {
            return Ok(vec![
                value
                    .trim()
                    .parse()
                    .map_err(|_| invalid!("it is damaged: a time is {}", quoted(value)))?,
            ]);
        }
        let Some(item) = self.items(time, 0)?.pop() else { return Ok(Vec::new()) };
        Ok(match (attribute(time, &["TimeType", "Type"]).as_str(), item.numbers()?.to_vec()?) {
            ("hyperslab", slab) if slab.len() == 3 => {
                (0..children.len()).map(|step| slab[0] + step as f64 * slab[1]).collect()
            }
            (_, times) => times,
        })
    }

    /// Visits the grids in a domain or a collection.
    fn members(
        &mut self,
        parent: Node<'a, 'a>,
        place: &Place,
        found: &mut Found,
    ) -> io::Result<()> {
        let children = self.children(parent)?;
        let is_step = attribute(parent, &["CollectionType"]) == "temporal";
        let times = if is_step { self.times(&children)? } else { Vec::new() };
        let members =
            children.iter().filter(|node| ["Grid", "include"].contains(&node.tag_name().name()));
        for (index, &member) in members.enumerate() {
            let time = if is_step {
                Some(times.get(index).copied().unwrap_or(index as f64))
            } else {
                place.time
            };
            let place = Place { time, is_step, depth: place.depth + 1, block: place.block.clone() };
            self.member(member, index, place, found)?;
        }
        Ok(())
    }

    fn member(
        &mut self,
        node: Node<'a, 'a>,
        index: usize,
        mut place: Place,
        found: &mut Found,
    ) -> io::Result<()> {
        found.visits += 1;
        limits::check(found.visits, MAX_PARTS, "grids")?;
        limits::check(place.depth, MAX_NESTING, "levels of collections")?;
        if node.tag_name().name() == "include" {
            let path = linked::path(&self.files.holder, node.attribute("href").unwrap_or(""))?;
            let pointer = node.attribute("xpointer").unwrap_or("/*");
            return linked::within(&path, include(&path, pointer, index, &place, found));
        }
        let node = self.referred(node)?;
        let children = self.children(node)?;
        if attribute(node, &["CollectionType"]) != "temporal" {
            place.time = self.times(&children)?.first().copied().or(place.time);
        }
        if !place.is_step {
            let name = node.attribute("Name").map_or_else(|| index.to_string(), String::from);
            place.block =
                if place.block.is_empty() { name } else { format!("{}/{name}", place.block) };
        }
        if node.has_attribute("CollectionType")
            || !["", "uniform"].contains(&attribute(node, &["GridType"]).as_str())
        {
            return self.members(node, &place, found);
        }
        found.leaves.push(Leaf {
            time: place.time,
            block: place.block,
            grid: self.uniform_grid(&children)?,
        });
        Ok(())
    }
}

/// Visits the grids that `pointer` selects in another file.
fn include(
    path: &Path,
    pointer: &str,
    index: usize,
    place: &Place,
    found: &mut Found,
) -> io::Result<()> {
    let text = markup::text(&Bytes::open(path)?)?;
    let document = markup::parse(&text)?;
    let mut reader = Reader::new(&document, path);
    let place = Place { depth: place.depth + 1, ..place.clone() };
    for node in pointer::select(&document, pointer)? {
        require!(node.has_tag_name("Grid"), "only grids can be included from another file");
        reader.member(node, index, place.clone(), found)?;
    }
    Ok(())
}
