//! The files of a mesh at one time: the whole of it, or one processor's part.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{
    poly_mesh::{Face, PolyMesh},
    syntax::{FoamFile, HEAD_BYTES, existing},
};
use crate::{
    error::{invalid, require},
    formats::linked::within,
    limits::MAX_DEFLATE_RATIO,
    storage::{Bytes, Digest},
};

/// A named range of the faces on the boundary.
#[derive(Clone)]
pub struct Patch {
    pub name: String,
    pub kind: String,
    pub start: usize,
    pub faces: usize,
}

impl Patch {
    /// Whether the patch's type dictates the type of every field on it.
    pub fn is_constraint(&self) -> bool {
        let kinds = [
            "empty",
            "wedge",
            "symmetry",
            "cyclic",
            "nonConformal",
            "nonuniformTransform",
            "processor",
            "overset",
            "internal",
        ];
        kinds.iter().any(|kind| self.kind.starts_with(kind))
    }
}

pub struct Part {
    /// The folders of the fields, of `points`, and of `faces` and the rest of the mesh.
    pub fields: PathBuf,
    points: PathBuf,
    pub faces: PathBuf,
    pub cells: usize,
    pub patches: Vec<Patch>,
}

/// Parses the file `name` in `folder`, and names it in any error.
pub fn parse<T>(
    folder: &Path,
    name: &str,
    parse: impl FnOnce(&FoamFile) -> io::Result<T>,
) -> io::Result<T> {
    let path = required(folder, name)?;
    within(&path, FoamFile::open(&path).and_then(|file| parse(&file)))
}

fn required(folder: &Path, name: &str) -> io::Result<PathBuf> {
    existing(folder.join(name))
        .ok_or_else(|| invalid!("{} is missing", folder.join(name).display()))
}

impl Part {
    pub fn open(fields: PathBuf, points: PathBuf, faces: PathBuf) -> io::Result<Self> {
        let patches = parse(&faces, "boundary", patches)?;
        let mut part = Self { fields, points, faces, cells: 0, patches };
        // The owners' header has a note, "nPoints:12 nCells:2 ...", which spares reading them.
        let path = required(&part.faces, "owner")?;
        let bytes = Bytes::open(&path)?;
        let head = within(&path, FoamFile::read(&bytes, HEAD_BYTES))?;
        let noted = head
            .header("note")
            .split("nCells:")
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        part.cells = match noted {
            Some(cells) => cells,
            None => {
                let cells = [part.labels("owner")?, part.labels("neighbour")?].concat();
                cells.into_iter().max().map_or(0, |last| (last as usize).saturating_add(1))
            }
        };
        let most = part
            .patches
            .iter()
            .map(|patch| patch.start.saturating_add(patch.faces))
            .fold(part.cells, usize::max);
        require!(
            most as u64 / MAX_DEFLATE_RATIO <= bytes.len() && most <= u32::MAX as usize,
            "{} is damaged: it is too small for {most} cells or faces",
            path.display()
        );
        Ok(part)
    }

    /// One of the mesh's lists of labels.
    pub fn labels(&self, name: &str) -> io::Result<Vec<i64>> {
        parse(&self.faces, name, |file| file.tokens().labels())
    }

    pub fn points(&self) -> io::Result<Vec<[f64; 3]>> {
        let numbers = parse(&self.points, "points", |file| file.tokens().scalars(3, 1)?.to_vec())?;
        Ok(numbers.as_chunks().0.to_vec())
    }

    pub fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        let names = [
            "faces",
            "owner",
            "neighbour",
            "cellProcAddressing",
            "pointProcAddressing",
            "faceProcAddressing",
        ];
        let paths =
            names.map(|name| self.faces.join(name)).into_iter().chain([self.points.join("points")]);
        paths.filter_map(existing).try_for_each(|path| Bytes::open(&path)?.digest(digest))
    }

    pub fn mesh(&self) -> io::Result<PolyMesh> {
        let (points, (corners, ends)) = (self.points()?, parse(&self.faces, "faces", faces)?);
        let (owners, neighbours) = (self.labels("owner")?, self.labels("neighbour")?);
        let are_below =
            |labels: &[i64], end: usize| labels.iter().all(|&label| (label as u64) < end as u64);
        let fits = owners.len() == ends.len()
            && self.patches.iter().all(|patch| patch.start + patch.faces <= ends.len())
            && are_below(&corners, points.len())
            && are_below(&owners, self.cells)
            // Early versions list a neighbour of -1 for each face on the boundary.
            && neighbours.iter().all(|&cell| cell < self.cells as i64);
        require!(fits, "the files in {} do not fit each other", self.faces.display());
        let face = |(index, &end): (usize, &usize)| Face {
            start: index.checked_sub(1).map_or(0, |before| ends[before]),
            end,
            owner: Some(owners[index] as u32),
            neighbour: neighbours.get(index).and_then(|&cell| cell.try_into().ok()),
        };
        Ok(PolyMesh {
            faces: ends.iter().enumerate().map(face).collect(),
            points,
            corners,
            cells: self.cells,
        })
    }
}

fn patches(file: &FoamFile) -> io::Result<Vec<Patch>> {
    let (mut tokens, mut patches) = (file.tokens(), Vec::new());
    let count: usize = tokens.number()?;
    tokens.expect(b"(")?;
    while let Some((name, entries)) = tokens.entry()? {
        let value = |key: &str| {
            entries.clone().find(key)?.ok_or_else(|| invalid!("its patch {name} has no {key}"))
        };
        let (kind, start, faces) =
            (value("type")?.word(), value("startFace")?.number()?, value("nFaces")?.number()?);
        patches.push(Patch { name, kind, start, faces });
    }
    require!(patches.len() == count, "it is cut short or damaged: it claims {count} patches");
    Ok(patches)
}

/// The points of all faces, and where each face ends among them.
fn faces(file: &FoamFile) -> io::Result<(Vec<i64>, Vec<usize>)> {
    let (mut tokens, mut corners, mut ends) = (file.tokens(), Vec::new(), Vec::new());
    if file.header("class") == "faceCompactList" {
        ends = tokens.labels()?.into_iter().skip(1).map(|end| end as usize).collect();
        corners = tokens.labels()?;
    } else if file.header("format") == "binary" {
        let count: usize = tokens.number()?;
        tokens.expect(b"(")?;
        for _ in 0..count {
            corners.extend(tokens.labels()?);
            ends.push(corners.len());
        }
    } else {
        tokens.number::<usize>()?;
        let counted = tokens.numbers()?;
        let mut rest = &counted[..];
        while let Some(&len) = rest.split_off_first() {
            let face = rest
                .split_off(..len as usize)
                .ok_or_else(|| invalid!("its last face is cut short"))?;
            corners.extend(face.iter().map(|&point| point as i64));
            ends.push(corners.len());
        }
    }
    let fits = ends.is_sorted() && ends.last().copied().unwrap_or(0) == corners.len();
    require!(fits, "it is damaged: its faces do not fit their points");
    Ok((corners, ends))
}
