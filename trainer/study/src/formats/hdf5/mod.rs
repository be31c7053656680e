//! HDF5, which includes MATLAB's version 7.3 and NetCDF-4.
//!
//! `hdf5-reader` parses the file's structures. They are put together here, because its own
//! `Group::members` fails on a virtual dataset and passes over a broken link, and its `Dataset`
//! misplaces chunks when `maxshape` exceeds the shape.

mod chunks;
mod dataset;
mod links;
mod lzf;
mod tiles;
mod virtual_dataset;

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use hdf5_reader::{Hdf5File, RangeRequestStorage, error::Error, messages::link::LinkMessage};

use super::{
    ArrayFile, NAMES,
    guard::guarded,
    linked, netcdf,
    variable::{Values, Variable},
};
use crate::{
    error::{invalid, require},
    limits::{self, MAX_ARRAYS, MAX_NESTING},
    names::is_one_of,
    storage::Bytes,
};
use links::Object;

/// The signature is at the start, or after a user block of 512 bytes or a multiple of that.
pub fn is_hdf5(head: &[u8]) -> bool {
    head.chunks(512).any(|block| block.starts_with(b"\x89HDF\r\n\x1a\n"))
}

fn damaged(error: Error) -> io::Error {
    invalid!("it is a damaged or unsupported HDF5 file: {error}")
}

/// An open file.
pub struct File {
    path: PathBuf,
    hdf5: Hdf5File,
    /// The bytes from address 0.
    data: Bytes,
    /// The links of the groups at these addresses.
    links: Mutex<HashMap<u64, Arc<[LinkMessage]>>>,
}

impl File {
    fn open(bytes: &Bytes, path: &Path) -> io::Result<Arc<Self>> {
        let source = bytes.clone();
        let storage = RangeRequestStorage::new(bytes.len(), move |start, len| {
            Ok(source.slice(start, len as u64)?.head(u64::MAX)?)
        });
        let hdf5 = guarded("HDF5", || Hdf5File::from_storage(Arc::new(storage)).map_err(damaged))?;
        let (claimed, held) = (hdf5.superblock().eof_address, bytes.len());
        require!(claimed <= held, "it is cut short: it claims {claimed} bytes and holds {held}");
        let data = bytes.after(hdf5.superblock().base_address)?;
        Ok(Arc::new(Self { path: path.into(), hdf5, data, links: Mutex::default() }))
    }

    /// The file that `holder` calls `name`. It may name more files than a process has handles.
    pub fn beside(holder: &Path, name: &str) -> io::Result<Arc<Self>> {
        let path = linked::path(holder, name)?;
        let open = |bytes: Bytes| Self::open(&bytes.closed().unwrap_or(bytes), &path);
        linked::within(&path, Bytes::open(&path).and_then(open))
    }

    /// The bytes of an address, and of a length.
    fn sizes(&self) -> (u8, u8) {
        (self.hdf5.superblock().offset_size, self.hdf5.superblock().length_size)
    }

    /// The dataset at `path`.
    pub fn variable(self: &Arc<Self>, path: &str) -> io::Result<Variable> {
        self.variable_at_depth(path, 0)
    }

    /// `depth` is the number of virtual datasets that led here.
    fn variable_at_depth(self: &Arc<Self>, path: &str, depth: usize) -> io::Result<Variable> {
        guarded("HDF5", || match links::find(self, path)? {
            (file, Object::Dataset(dataset)) => dataset::variable(&file, &dataset, path),
            (file, Object::Virtual(address)) => {
                virtual_dataset::variable(&file, address, path, depth)
            }
            _ => Err(invalid!("{path} is not a dataset")),
        })
    }
}

/// Every dataset, named by its path. MATLAB stores the axes in reverse.
pub fn read(bytes: &Bytes, path: &Path, is_matlab: bool) -> io::Result<ArrayFile> {
    let file = File::open(bytes, path)?;
    let Listing { mut variables, names, is_netcdf } = guarded("HDF5", || list(&file, is_matlab))?;
    if is_netcdf {
        variables.iter_mut().for_each(|variable| variable.is_netcdf = true);
        return Ok(ArrayFile { names, ..netcdf::read(variables)? });
    }
    let array = |variable: Variable| {
        let mut array = Arc::new(variable).array();
        if is_matlab {
            array.shape.reverse();
        }
        array.in_fortran_order(is_matlab)
    };
    Ok(ArrayFile { names, ..ArrayFile::of(variables.into_iter().map(array).collect()) })
}

#[derive(Default)]
struct Listing {
    variables: Vec<Variable>,
    names: Option<Vec<String>>,
    is_netcdf: bool,
}

fn list(root: &Arc<File>, is_matlab: bool) -> io::Result<Listing> {
    let group = root.hdf5.root_group().map_err(damaged)?;
    let is_netcdf = group.attribute("_NCProperties").is_ok();
    let mut listing = Listing { is_netcdf, ..Listing::default() };
    // Links can make the groups a cycle.
    let identity = |file: &File, address| (file.path.canonicalize().unwrap_or_default(), address);
    let mut seen = HashSet::from([identity(root, group.address())]);
    let mut groups = vec![(String::new(), 0, root.clone(), group)];
    // NetCDF names an axis by the address of a dataset.
    let (mut named, mut axes) = (HashMap::new(), Vec::new());
    while let Some((path, depth, file, group)) = groups.pop() {
        limits::check(depth, MAX_NESTING, "levels of groups")?;
        let mut children = Vec::new();
        for link in links::of(&file, &group)?.iter() {
            limits::check(listing.variables.len() + seen.len(), MAX_ARRAYS, "datasets and groups")?;
            let name = format!("{path}{}", link.name);
            let variable = match links::follow(&file, &group, link) {
                Ok((_, Object::Other)) => continue,
                Ok((file, Object::Group(child))) => {
                    if !(is_matlab && link.name.starts_with('#')) {
                        children.push((name + "/", depth + 1, file, child));
                    }
                    continue;
                }
                Ok((file, Object::Dataset(dataset))) => {
                    if is_one_of(&link.name, NAMES)
                        && dataset.num_elements().is_ok_and(|n| n <= 1024)
                    {
                        listing.names = dataset.read_strings().ok();
                    }
                    named.insert(dataset.address(), name.clone());
                    axes.push((listing.variables.len(), dataset::dimension_addresses(&dataset)));
                    dataset::variable(&file, &dataset, &name)
                }
                Ok((file, Object::Virtual(address))) => {
                    virtual_dataset::variable(&file, address, &name, 0)
                }
                Err(error) => Err(error),
            };
            let unread = |error: io::Error| {
                Variable::new(&name, Vec::new(), Values::Unread(error.to_string()))
            };
            let variable = variable.unwrap_or_else(unread);
            listing.is_netcdf |= variable.attributes.contains_key("_Netcdf4Dimid");
            listing.variables.push(variable);
        }
        let is_new = |(_, _, file, child): &(_, _, Arc<File>, hdf5_reader::group::Group)| {
            seen.insert(identity(file, child.address()))
        };
        groups.extend(children.into_iter().rev().filter(is_new));
    }
    for (index, addresses) in axes {
        let names: Option<Vec<String>> =
            addresses.iter().map(|at| named.get(at).cloned()).collect();
        let variable = &mut listing.variables[index];
        match names {
            Some(names) => variable.dimensions = names,
            None if listing.is_netcdf => {
                variable.values = Values::Unread("its dimensions are damaged".into())
            }
            None => {}
        }
    }
    Ok(listing)
}
