//! XDMF's `DataItem`: numbers in the XML, in an HDF5 dataset or in a raw file.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use roxmltree::Node;

use super::{Reader, attribute, sizes};
use crate::{
    array::{self, Array, count, position},
    error::{invalid, quoted, require},
    formats::{hdf5, linked, variable::Variable, vtk::encoding},
    limits::{self, MAX_POINTS},
    storage::{Bytes, Kind, Numbers, Scalar},
};

/// The files of heavy data beside one XDMF file. An HDF5 file is opened once for all its items.
pub struct HeavyFiles {
    pub holder: PathBuf,
    opened: Mutex<HashMap<String, Arc<hdf5::File>>>,
}

impl HeavyFiles {
    pub fn beside(holder: &Path) -> Arc<Self> {
        Arc::new(Self { holder: holder.into(), opened: Mutex::default() })
    }

    /// The dataset at `FILE:/PATH`.
    fn dataset(&self, place: &str) -> io::Result<Variable> {
        // A drive's letter has a colon too.
        let colon = place
            .match_indices(':')
            .map(|(at, _)| at)
            .find(|&at| at > 1 && !place[at..].starts_with("://"));
        let colon = colon
            .or(place.rfind(':'))
            .ok_or_else(|| invalid!("{} is not FILE:/DATASET", quoted(place)))?;
        let (name, path) = (&place[..colon], &place[colon + 1..]);
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if !opened.contains_key(name) {
            opened.insert(name.into(), hdf5::File::beside(&self.holder, name)?);
        }
        opened[name].variable(path)
    }

    fn raw(&self, name: &str, start: u64, scalar: Scalar, count: usize) -> io::Result<Numbers> {
        let path = linked::path(&self.holder, name)?;
        let numbers =
            Bytes::open(&path).and_then(|bytes| Numbers::new(&bytes.after(start)?, scalar, count));
        linked::within(&path, numbers)
    }
}

impl<'a> Reader<'a> {
    /// The items in an element.
    pub(super) fn items(&mut self, parent: Node<'a, 'a>, depth: usize) -> io::Result<Vec<Array>> {
        let items = self.children(parent)?.into_iter().filter(|node| node.has_tag_name("DataItem"));
        items.map(|item| self.item(item, depth)).collect()
    }

    fn item(&mut self, node: Node<'a, 'a>, depth: usize) -> io::Result<Array> {
        let node = self.referred(node)?;
        if let Some(item) = self.items.get(&node.id()) {
            return Ok(item.clone());
        }
        let name = "a DataItem";
        let item = match attribute(node, &["ItemType", "Type"]).as_str() {
            "" | "uniform" => self.uniform(node, name)?,
            "hyperslab" => match &self.parts(node, depth)?[..] {
                [slab, source] => hyperslab(name, slab, source.clone())?,
                _ => return Err(invalid!("it is damaged: a HyperSlab needs two items")),
            },
            "function" => joined(name, &attribute(node, &["Function"]), &self.parts(node, depth)?)?,
            other => {
                return Err(invalid!(
                    "it has a DataItem of the type {other}; save it from ParaView as .vtu"
                ));
            }
        };
        self.items.insert(node.id(), item.clone());
        Ok(item)
    }

    /// What an item is computed from. Only a hyperslab within a function is itself computed, as
    /// each level could multiply the work.
    fn parts(&mut self, node: Node<'a, 'a>, depth: usize) -> io::Result<Vec<Array>> {
        require!(depth < 2, "it has data items that are computed in more than two levels");
        self.items(node, depth + 1)
    }

    fn uniform(&self, node: Node, name: &str) -> io::Result<Array> {
        let (shape, files) = (sizes(node, &["Dimensions"])?, self.files.clone());
        let text: String =
            node.children().filter(Node::is_text).filter_map(|text| text.text()).collect();
        let (letter, size) = match attribute(node, &["NumberType", "DataType"]).as_str() {
            "int" => ('i', 4),
            "uint" => ('u', 4),
            "short" => ('i', 2),
            "ushort" => ('u', 2),
            "char" => ('i', 1),
            "uchar" => ('u', 1),
            _ => ('f', 4),
        };
        let precision = attribute(node, &["Precision"]).parse().ok().filter(|_| size == 4);
        let kind = Kind::of(letter, precision.unwrap_or(size));
        let kind =
            kind.ok_or_else(|| invalid!("it is damaged: a DataItem has an unknown precision"))?;
        Ok(match attribute(node, &["Format"]).as_str() {
            "hdf" | "hdf5" | "h5" => {
                let dataset = move || files.dataset(text.trim());
                let own = dataset.clone();
                let mut item = Array::new(name, shape, move || own()?.all());
                item.hash_stored = Some(Arc::new(move |digest| dataset()?.digest(digest)));
                item
            }
            "binary" => {
                let compression = attribute(node, &["Compression"]);
                require!(
                    ["", "raw"].contains(&compression.as_str()),
                    "it has raw files that are compressed with {compression}"
                );
                let scalar = Scalar { kind, big_endian: attribute(node, &["Endian"]) == "big" };
                let (start, len) =
                    (sizes(node, &["Seek"])?.pop().unwrap_or(0) as u64, count(&shape));
                Array::new(name, shape, move || files.raw(text.trim(), start, scalar, len))
            }
            // Text keeps all its digits, as writers often leave out the precision.
            _ => Array::new(name, shape, move || encoding::ascii(text.as_bytes(), Kind::F64)),
        })
    }
}

/// `slab` has a row of starts, one of strides and one of counts, with a column for each axis.
fn hyperslab(name: &str, slab: &Array, source: Array) -> io::Result<Array> {
    let rank = source.shape.len();
    require!(
        rank > 0 && slab.len() == 3 * rank,
        "it is damaged: a HyperSlab does not fit its source"
    );
    let slab: Vec<usize> = slab.numbers()?.to_vec()?.into_iter().map(|at| at as usize).collect();
    let [starts, strides, counts] = [0, 1, 2].map(|row| slab[row * rank..][..rank].to_vec());
    let span = move |count: usize, stride: usize| {
        count.saturating_sub(1).saturating_mul(stride).saturating_add(1)
    };
    let fits = |axis: usize| {
        span(counts[axis], strides[axis]).saturating_add(starts[axis]) <= source.shape[axis]
            && strides[axis] > 0
    };
    require!((0..rank).all(fits), "it is damaged: a HyperSlab does not fit its source");
    limits::check(count(&counts), MAX_POINTS, "points")?;
    Ok(Array::new(name, counts.clone(), move || {
        let (numbers, last, mut values) = (source.numbers()?, rank - 1, Vec::new());
        for row in 0..count(&counts[..last]) {
            let at = position(row * counts[last], &counts);
            let first = (0..rank).fold(0, |index, axis| {
                index * source.shape[axis] + starts[axis] + at[axis] * strides[axis]
            });
            values.extend(
                numbers
                    .get(first..first + span(counts[last], strides[last]))?
                    .iter()
                    .step_by(strides[last]),
            );
        }
        Ok(Numbers::from(values))
    }))
}

/// `JOIN($0, $1, $2)`, which makes a vector of its components.
fn joined(name: &str, function: &str, items: &[Array]) -> io::Result<Array> {
    let argument =
        |text: &str| items.get(text.trim().strip_prefix('$')?.parse::<usize>().ok()?).cloned();
    let arguments = function
        .strip_prefix("join")
        .and_then(|rest| rest.trim().strip_prefix('(')?.strip_suffix(')'));
    let parts: Option<Vec<Array>> =
        arguments.and_then(|text| text.split(',').map(argument).collect());
    let parts = parts.filter(|parts| parts.len() <= 9).ok_or_else(|| {
        invalid!("it is the function {}; save it from ParaView as .vtu", quoted(function))
    })?;
    Ok(Array::of_tuples(name, parts[0].len(), parts.len(), move || {
        array::interleaved(parts.iter().map(Array::numbers))
    }))
}
