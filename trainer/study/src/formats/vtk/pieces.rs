//! The pieces of a VTK dataset as one mesh, in which no cell is counted twice.

use std::{hash::Hash, io, sync::Arc};

use super::{Data, Image, Piece};
use crate::{
    Mesh,
    array::{self, Array, LazyMesh, MeshSource},
    error::{invalid, require},
    formats::{ArrayFile, blocks::concatenated, mesh_builder::MeshBuilder},
    limits::{self, MAX_POINTS},
    storage::{Digest, Numbers},
};

/// Zero where a probe or a resampling found no value.
const VALID: &str = "vtkValidPointMask";
/// Flags, as in `vtkDataSetAttributes`: a copy of another piece's point or cell, and a blanked one.
const GHOSTS: &str = "vtkGhostType";
const DUPLICATE: u8 = 1;
const HIDDEN: [u8; 2] = [2, 32];

/// Where each of a piece's points, and each of its cells, is in the whole. A ghost is nowhere.
type Places = [Vec<Option<usize>>; 2];

struct Whole {
    pieces: Vec<Piece>,
    /// The numbers of points and of cells.
    counts: [usize; 2],
    lattice: Option<[usize; 3]>,
    /// Empty where the pieces simply follow each other.
    places: Vec<Places>,
}

/// The point and cell arrays, and their mesh.
pub fn join(mut pieces: Vec<Piece>) -> io::Result<ArrayFile> {
    require!(!pieces.is_empty(), "it is a VTK file with no mesh");
    // A processor with nothing to write may leave out the arrays too.
    if pieces.iter().any(|piece| piece.counts() != [0, 0]) {
        pieces.retain(|piece| piece.counts() != [0, 0]);
    }
    let total = |site: usize| {
        pieces.iter().map(|piece| piece.counts()[site]).fold(0, usize::saturating_add)
    };
    let mut whole = Whole { counts: [0, 1].map(total), lattice: None, places: Vec::new(), pieces };
    limits::check(whole.counts[0].max(whole.counts[1]), MAX_POINTS, "points or cells")?;
    if whole.pieces.len() > 1 && whole.pieces.iter().all(|piece| piece.lattice.is_some()) {
        whole.place_by_extents()?;
    } else if whole.pieces.len() > 1 {
        whole.leave_out_ghosts()?;
    }
    let whole = Arc::new(whole);
    let mesh: LazyMesh = whole.clone();
    let array = |data: &Data| {
        let (tuples, own, like) =
            (whole.counts[usize::from(data.on_cells)], whole.clone(), data.clone());
        Array::of_tuples(&data.name, tuples, data.components, move || own.values(&like))
            .on(&mesh, data.on_cells)
    };
    let data =
        whole.pieces[0].data.iter().filter(|data| ![VALID, GHOSTS].contains(&data.name.as_str()));
    Ok(ArrayFile::on_mesh(data.map(array).collect(), mesh.clone()))
}

impl Piece {
    fn counts(&self) -> [usize; 2] {
        [self.points, self.cells]
    }

    /// The numbers of an array with that many `components`, if the piece has it.
    fn load(&self, name: &str, on_cells: bool, components: usize) -> io::Result<Option<Numbers>> {
        let found = self.data.iter().find(|data| data.name == name && data.on_cells == on_cells);
        found.map(|data| self.checked(data, components)).transpose()
    }

    fn checked(&self, data: &Data, components: usize) -> io::Result<Numbers> {
        let (numbers, tuples) = (data.stored.load()?, self.counts()[usize::from(data.on_cells)]);
        let (held, needed) = (numbers.len(), tuples.saturating_mul(components));
        require!(
            held == needed,
            "it is cut short or damaged: {} holds {held} values, not {needed}",
            data.name
        );
        Ok(numbers)
    }

    /// An array of flags, which is empty if the piece has none.
    fn flags(&self, name: &str, on_cells: bool) -> io::Result<Vec<u8>> {
        let flags = self.load(name, on_cells, 1)?.map(|flags| flags.to_vec()).transpose()?;
        Ok(flags.into_iter().flatten().map(|flag| flag as i64 as u8).collect())
    }

    /// The values of the array that is `like` another piece's, with NaN where they are masked.
    fn masked(&self, like: &Data) -> io::Result<Numbers> {
        let numbers = self.load(&like.name, like.on_cells, like.components)?;
        let numbers = numbers.ok_or_else(|| invalid!("one of its pieces has no {}", like.name))?;
        let hidden = HIDDEN[usize::from(like.on_cells)];
        let invalid = self.flags(VALID, like.on_cells)?.into_iter().map(|flag| flag == 0);
        let blanked = self.flags(GHOSTS, like.on_cells)?.into_iter().map(|flag| flag & hidden != 0);
        let mut missing =
            invalid.enumerate().chain(blanked.enumerate()).filter(|(_, is)| *is).peekable();
        if missing.peek().is_none() {
            return Ok(numbers);
        }
        let mut values = numbers.to_vec()?;
        missing.for_each(|(tuple, _)| {
            values[tuple * like.components..][..like.components].fill(f64::NAN)
        });
        Ok(values.into())
    }
}

impl Whole {
    /// The pieces of a structured grid overlap: each has the points on its borders, and may have
    /// layers of ghosts.
    fn place_by_extents(&mut self) -> io::Result<()> {
        let firsts = || self.pieces.iter().map(|piece| piece.image.first_index.map(|at| at as i64));
        let least = [0, 1, 2].map(|axis| firsts().map(|first| first[axis]).min().unwrap_or(0));
        let boxes: Vec<([usize; 3], [usize; 3])> = firsts()
            .map(|first| [0, 1, 2].map(|axis| (first[axis] - least[axis]) as usize))
            .zip(self.pieces.iter().filter_map(|piece| piece.lattice))
            .collect();
        let end = |axis: usize| boxes.iter().map(|(first, lens)| first[axis] + lens[axis]).max();
        let mut whole = Piece::default();
        let lattice = [0, 1, 2].map(|axis| end(axis).unwrap_or(0));
        whole.set_lattice(lattice);
        require!(whole.points <= self.counts[0], "its pieces leave a gap in the grid");
        (self.counts, self.lattice) = (whole.counts(), Some(lattice));
        for (piece, (first, lens)) in self.pieces.iter().zip(boxes) {
            let places = |on_cells: bool| -> io::Result<Vec<Option<usize>>> {
                let counted =
                    |lens: [usize; 3]| lens.map(|len| (len - usize::from(on_cells)).max(1));
                let (own, all, ghosts) =
                    (counted(lens), counted(lattice), piece.flags(GHOSTS, on_cells)?);
                let place = |index: usize| {
                    let within = [index % own[0], index / own[0] % own[1], index / own[0] / own[1]];
                    let [x, y, z] = [0, 1, 2].map(|axis| first[axis] + within[axis]);
                    let is_ghost = ghosts.get(index).is_some_and(|flag| flag & DUPLICATE != 0);
                    (!is_ghost && x < all[0] && y < all[1] && z < all[2])
                        .then_some((z * all[1] + y) * all[0] + x)
                };
                Ok((0..array::count(&own)).map(place).collect())
            };
            self.places.push([places(false)?, places(true)?]);
        }
        Ok(())
    }

    /// Drops the cells that are copies, and the points that only they use. Points on the border
    /// of two pieces stay in both, as in ParaView: a field may jump there.
    fn leave_out_ghosts(&mut self) -> io::Result<()> {
        let ghosts: Vec<Vec<u8>> =
            self.pieces.iter().map(|piece| piece.flags(GHOSTS, true)).collect::<io::Result<_>>()?;
        if ghosts.iter().flatten().all(|flag| flag & DUPLICATE == 0) {
            return Ok(());
        }
        self.counts = [0, 0];
        for (piece, ghosts) in self.pieces.iter().zip(ghosts) {
            let mesh = piece.mesh()?;
            let is_own = |cell: usize| ghosts.get(cell).is_none_or(|flag| flag & DUPLICATE == 0);
            let mut kept = [vec![true; piece.points], (0..piece.cells).map(is_own).collect()];
            for keep in [false, true] {
                let cells = mesh.cells().enumerate().filter(|(cell, _)| is_own(*cell) == keep);
                cells
                    .flat_map(|(_, (_, points))| points)
                    .for_each(|&point| kept[0][point as usize] = keep);
            }
            self.places.push([0, 1].map(|site| {
                let mut next = || {
                    self.counts[site] += 1;
                    self.counts[site] - 1
                };
                kept[site].iter().map(|is_kept| is_kept.then(&mut next)).collect()
            }));
        }
        Ok(())
    }

    /// Puts each piece's tuples of `width` values in their places.
    fn scatter(
        &self,
        site: usize,
        width: usize,
        of: impl Fn(&Piece) -> io::Result<Vec<f64>>,
    ) -> io::Result<Vec<f64>> {
        let mut all = Vec::new();
        for (piece, places) in self.pieces.iter().zip(&self.places) {
            let values = of(piece)?;
            all.resize(self.counts[site] * width, f64::NAN);
            for (tuple, place) in values.chunks_exact(width).zip(&places[site]) {
                if let Some(place) = place {
                    all[place * width..][..width].copy_from_slice(tuple);
                }
            }
        }
        Ok(all)
    }

    fn values(&self, like: &Data) -> io::Result<Numbers> {
        match &self.pieces[..] {
            [piece] => piece.masked(like),
            pieces if self.places.is_empty() => {
                concatenated(pieces.iter().map(|piece| piece.masked(like)))
            }
            _ => Ok(self
                .scatter(like.on_cells.into(), like.components, |piece| {
                    piece.masked(like)?.to_vec()
                })?
                .into()),
        }
    }
}

impl MeshSource for Whole {
    fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        for piece in &self.pieces {
            let Image { origin, spacing, direction, first_index } = &piece.image;
            digest.update(bytemuck::cast_slice(
                &[&origin[..], spacing, direction, first_index].concat(),
            ));
            (piece.counts(), piece.lattice, Vec::from_iter(piece.geometry.keys())).hash(digest);
            let ghosts =
                piece.data.iter().filter(|data| data.name == GHOSTS).map(|data| &data.stored);
            piece.geometry.values().chain(ghosts).try_for_each(|stored| stored.digest(digest))?;
        }
        Ok(())
    }

    fn load(&self) -> io::Result<Mesh> {
        if let [piece] = &self.pieces[..] {
            return piece.mesh();
        }
        let points = self.scatter(0, 3, |piece| Ok(piece.points()?.into_flattened()))?;
        let points = points.as_chunks().0.to_vec();
        if let Some(lattice) = self.lattice {
            return MeshBuilder::lattice(points, lattice);
        }
        let mut builder = MeshBuilder::new(points);
        for (index, piece) in self.pieces.iter().enumerate() {
            match self.places.get(index) {
                None => builder.append(&piece.mesh()?),
                Some([points, cells]) => builder.add_cells_of(
                    &piece.mesh()?,
                    |cell| cells[cell].is_some(),
                    |point| points[point as usize].map_or(-1, |place| place as i64),
                ),
            }
        }
        builder.finish()
    }
}
