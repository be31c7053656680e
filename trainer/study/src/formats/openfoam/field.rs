//! The file of a field: its values inside the mesh, and on each patch.

use std::{fs, io, path::Path};

use super::{
    part::{Part, Patch},
    syntax::{FoamFile, HEAD_BYTES, Tokens, components},
};
use crate::{
    error::{invalid, require},
    storage::{Bytes, Numbers},
};

/// Where a class of field has values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    CellsAndPatches,
    Cells,
    Points,
    Faces,
}

#[derive(Clone)]
pub struct FieldFile {
    pub name: String,
    pub site: Site,
    /// The number of components.
    pub width: usize,
}

impl FieldFile {
    /// None unless the header's class is that of a field.
    pub fn of(name: &str, head: &FoamFile) -> Option<Self> {
        let class = head.header("class");
        let site = match class.split_once("Field")? {
            (kind, "") if kind.starts_with("vol") => Site::CellsAndPatches,
            (kind, _) if kind.starts_with("vol") => Site::Cells,
            (kind, _) if kind.starts_with("point") => Site::Points,
            (kind, _) if kind.starts_with("surface") => Site::Faces,
            _ => return None,
        };
        Some(Self {
            name: name.strip_suffix(".gz").unwrap_or(name).into(),
            site,
            width: components(class)?,
        })
    }

    /// The fields in a time's folder, by name. It may hold any other file, or not exist.
    pub fn list(folder: &Path) -> Vec<Self> {
        let field = |entry: fs::DirEntry| {
            let path = Some(entry.path()).filter(|path| path.is_file())?;
            Self::of(
                entry.file_name().to_str()?,
                &FoamFile::read(&Bytes::open(&path).ok()?, HEAD_BYTES).ok()?,
            )
        };
        let mut fields: Vec<Self> =
            fs::read_dir(folder).into_iter().flatten().flatten().filter_map(field).collect();
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        fields.dedup_by(|a, b| a.name == b.name);
        fields
    }
}

/// The start of the values inside the mesh. A field with no patches calls them `value`.
pub fn internal_entry(file: &FoamFile) -> io::Result<Tokens<'_>> {
    let key = if file.header("class").ends_with("Field") { "internalField" } else { "value" };
    file.tokens().find(key)?.ok_or_else(|| invalid!("it has no {key}"))
}

pub fn internal(file: &FoamFile, width: usize, count: usize) -> io::Result<Numbers> {
    values(internal_entry(file)?, width, Some(count))
}

/// `uniform VALUE;` or `nonuniform List<TYPE> LIST;`, for `count` cells, faces or points.
pub fn values(mut tokens: Tokens, width: usize, count: Option<usize>) -> io::Result<Numbers> {
    let numbers = if tokens.peek() == b"uniform" {
        tokens.next();
        let count = count
            .ok_or_else(|| invalid!("it is uniform, and there is no mesh to count its cells"))?;
        let value = tokens.numbers()?;
        require!(
            value.len() == width,
            "its uniform value has {} components, not {width}",
            value.len()
        );
        value.repeat(count).into()
    } else {
        tokens.expect(b"nonuniform")?;
        if tokens.peek().starts_with(b"List<") {
            tokens.next();
        }
        tokens.scalars(width, count.unwrap_or(1))?
    };
    if tokens.peek() == b"}" {
        tokens.next();
    }
    tokens.expect(b";")?;
    let (held, count) = (numbers.len() / width, count.unwrap_or(numbers.len() / width));
    require!(held == count, "it has {held} values where its mesh needs {count}");
    Ok(numbers)
}

/// The values on a patch. Two common conditions store none, as they follow from their type.
pub fn on_patch(file: &FoamFile, width: usize, part: &Part, patch: &Patch) -> io::Result<Numbers> {
    let name = &patch.name;
    let entries =
        file.tokens().find("boundaryField")?.map(|patches| patches.find(name)).transpose()?;
    let entries =
        entries.flatten().ok_or_else(|| invalid!("it has no entry for the patch {name}"))?;
    if let Some(value) = entries.clone().find("value")? {
        return values(value, width, Some(patch.faces));
    }
    match entries.find("type")?.map(|mut kind| kind.word()).unwrap_or_default().as_str() {
        "noSlip" => Ok(vec![0.0; patch.faces * width].into()),
        "zeroGradient" => {
            let (inside, owners) =
                (internal(file, width, part.cells)?.to_vec()?, part.labels("owner")?);
            let of_owner = |face: usize| {
                inside.chunks_exact(width).nth(usize::try_from(*owners.get(face)?).ok()?)
            };
            let tuples: Option<Vec<&[f64]>> =
                (patch.start..patch.start + patch.faces).map(of_owner).collect();
            Ok(tuples
                .ok_or_else(|| invalid!("its patch {name} does not fit the mesh"))?
                .concat()
                .into())
        }
        kind => Err(invalid!("its condition {kind} stores no values on the patch {name}")),
    }
}
