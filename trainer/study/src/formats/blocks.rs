//! A mesh in named blocks, as in a .vtm file or an XDMF collection.

use std::{collections::HashMap, io, sync::Arc};

use super::{ArrayFile, mesh_builder::MeshBuilder};
use crate::{
    Mesh,
    array::{self, Array, LazyMesh, MeshSource},
    storage::{Digest, Numbers, Scalar, Spool},
};

/// Each array over all the blocks that have it, and then each block's own as `BLOCK/NAME`.
pub fn join(mut blocks: Vec<(String, ArrayFile)>) -> ArrayFile {
    if blocks.len() == 1 {
        return blocks.remove(0).1;
    }
    let (mut names, mut members) = (Vec::new(), HashMap::<_, Vec<(usize, Array)>>::new());
    for (index, (_, block)) in blocks.iter().enumerate() {
        for array in &block.arrays {
            let key = (array.name.strip_prefix("cell/").unwrap_or(&array.name), array.on_cells);
            names.extend(Some(key).filter(|key| !members.contains_key(key)));
            members.entry(key).or_default().push((index, array.clone()));
        }
    }
    let mut meshes = HashMap::new();
    let mut mesh_of = |indices: Vec<usize>| -> LazyMesh {
        let parts = indices.iter().filter_map(|&index| blocks[index].1.mesh.clone()).collect();
        meshes.entry(indices).or_insert_with(|| joined_mesh(parts)).clone()
    };
    let (mut arrays, mut own) = (Vec::new(), Vec::new());
    for key @ (name, on_cells) in names {
        let (indices, parts): (Vec<_>, Vec<_>) = members.remove(&key).into_iter().flatten().unzip();
        for (&index, part) in indices.iter().zip(&parts).filter(|_| parts.len() > 1) {
            own.push(part.clone().named(format!("{}/{}", blocks[index].0, part.name)));
        }
        arrays.push(joined_array(name, parts).on(&mesh_of(indices), on_cells));
    }
    // A block with no arrays is often the mesh that the others refer to.
    let mesh = arrays.first().and_then(|array| array.mesh.clone());
    let mut file =
        ArrayFile::on_mesh(arrays, mesh.unwrap_or_else(|| mesh_of((0..blocks.len()).collect())));
    file.arrays.append(&mut own);
    file
}

fn joined_mesh(mut parts: Vec<LazyMesh>) -> LazyMesh {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    Arc::new(parts)
}

impl MeshSource for Vec<LazyMesh> {
    fn load(&self) -> io::Result<Mesh> {
        let mut builder = MeshBuilder::new(Vec::new());
        self.iter().try_for_each(|part| part.load().map(|mesh| builder.append(&mesh)))?;
        builder.finish()
    }

    fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        self.iter().try_for_each(|part| part.digest(digest))
    }
}

fn joined_array(name: &str, mut parts: Vec<Array>) -> Array {
    if parts.len() == 1 {
        return parts.remove(0).named(name.into());
    }
    if let Some(error) = parts.iter().find_map(|part| part.check().err()) {
        return Array::unread(name, &error.to_string());
    }
    let components = |part: &Array| array::count(&part.shape[1..]);
    let (width, tuples) = (components(&parts[0]), parts.iter().map(|part| part.shape[0]));
    if parts.iter().any(|part| components(part) != width) {
        return Array::unread(name, "its components differ between blocks");
    }
    let tuples = tuples.fold(0, usize::saturating_add);
    Array::of_tuples(name, tuples, width, move || concatenated(parts.iter().map(Array::numbers)))
}

pub fn concatenated(parts: impl IntoIterator<Item = io::Result<Numbers>>) -> io::Result<Numbers> {
    let mut spool = Spool::new();
    for part in parts {
        spool.push(&part?.to_vec()?, Scalar::F64)?;
    }
    spool.into_numbers(Scalar::F64)
}
