//! The mesh and the fields of a region at one time, with the processors' parts put together as
//! `reconstructPar` does.

use std::{hash::Hash, io, sync::Arc};

use super::{
    field::{self, FieldFile, Site},
    part::{Part, Patch, parse},
    poly_mesh::{Face, PolyMesh, turned},
    syntax::existing,
};
use crate::{
    Mesh,
    array::{Array, LazyMesh, MeshSource},
    error::{invalid, require},
    limits::{self, MAX_POINTS},
    storage::{Digest, Numbers},
};

pub struct Region {
    pub parts: Vec<Part>,
    pub is_decomposed: bool,
}

/// For each part, where each of its cells, points or faces is in the whole; and their number there.
struct Places(Vec<Vec<usize>>, usize);

impl Region {
    pub fn cells(&self) -> usize {
        self.parts.iter().map(|part| part.cells).sum()
    }

    /// Each part's `cellProcAddressing`, `pointProcAddressing` or `faceProcAddressing`. A mesh that
    /// was made in parallel has none.
    fn addressing(&self, site: &str) -> io::Result<Option<Vec<Vec<i64>>>> {
        let name = |site: &str| format!("{site}ProcAddressing");
        let has = |site: &str| existing(self.parts[0].faces.join(name(site))).is_some();
        let is_addressed = self.is_decomposed && ["cell", "point", "face"].into_iter().all(has);
        is_addressed
            .then(|| self.parts.iter().map(|part| part.labels(&name(site))).collect())
            .transpose()
    }

    /// Places the `counts` things in each part by their `addressing`, or else one part after another.
    fn places(addressing: Option<Vec<Vec<i64>>>, counts: &[usize]) -> io::Result<Places> {
        let total: usize = counts.iter().sum();
        let Some(addressing) = addressing else {
            let starts =
                counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)));
            return Ok(Places(
                starts.zip(counts).map(|(start, count)| (start..start + count).collect()).collect(),
                total,
            ));
        };
        let places: Vec<Vec<usize>> = addressing
            .into_iter()
            .map(|part| part.into_iter().map(|at| at as usize).collect())
            .collect();
        let mut is_taken = vec![false; total];
        let fits = places.iter().map(Vec::len).eq(counts.iter().copied())
            && places
                .iter()
                .flatten()
                .all(|&place| is_taken.get_mut(place).map(|taken| *taken = true).is_some());
        let count = is_taken.iter().take_while(|&&taken| taken).count();
        require!(
            fits && !is_taken[count..].contains(&true),
            "its processors' parts do not make up one mesh; a processor folder may be missing or stale"
        );
        Ok(Places(places, count))
    }

    fn cell_places(&self) -> io::Result<Places> {
        let counts: Vec<usize> = self.parts.iter().map(|part| part.cells).collect();
        let places = Self::places(self.addressing("cell")?, &counts)?;
        require!(places.1 == self.cells(), "two of its processors have the same cells");
        Ok(places)
    }

    fn point_places(&self) -> io::Result<Places> {
        let counts: Vec<usize> =
            self.parts.iter().map(|part| Ok(part.points()?.len())).collect::<io::Result<_>>()?;
        Self::places(self.addressing("point")?, &counts)
    }

    /// A face's address counts from 1, and is negative where the part has it the other way round.
    fn face_places(&self, counts: &[usize]) -> io::Result<(Places, Vec<Vec<i64>>)> {
        let signed = self.addressing("face")?;
        let unsigned = |part: &Vec<i64>| part.iter().map(|at| at.saturating_abs() - 1).collect();
        let places = Self::places(
            signed.as_ref().map(|parts| parts.iter().map(unsigned).collect()),
            counts,
        )?;
        Ok((places, signed.unwrap_or_default()))
    }

    fn mesh(&self) -> io::Result<PolyMesh> {
        if !self.is_decomposed {
            return self.parts[0].mesh();
        }
        let parts: Vec<PolyMesh> = self.parts.iter().map(Part::mesh).collect::<io::Result<_>>()?;
        let counts = |count: fn(&PolyMesh) -> usize| parts.iter().map(count).collect::<Vec<_>>();
        let (cells, points) = (
            self.cell_places()?,
            Self::places(self.addressing("point")?, &counts(|part| part.points.len()))?,
        );
        let (faces, signs) = self.face_places(&counts(|part| part.faces.len()))?;
        let unset = Face { start: 0, end: 0, owner: None, neighbour: None };
        let mut whole = PolyMesh {
            points: vec![[0.0; 3]; points.1],
            faces: vec![unset; faces.1],
            cells: cells.1,
            corners: Vec::new(),
        };
        for (index, part) in parts.iter().enumerate() {
            let (points, cells) = (&points.0[index], &cells.0[index]);
            part.points.iter().zip(points).for_each(|(point, &place)| whole.points[place] = *point);
            for (at, (face, &place)) in part.faces.iter().zip(&faces.0[index]).enumerate() {
                let is_reversed = signs.get(index).is_some_and(|signs| signs[at] < 0);
                let mut sides = [face.owner, face.neighbour]
                    .map(|cell| cell.map(|cell| cells[cell as usize] as u32));
                sides.rotate_left(is_reversed.into());
                let (start, known) = (whole.corners.len(), whole.faces[place]);
                whole.corners.extend(
                    turned(part.corners(face), is_reversed)
                        .map(|point| points[point as usize] as i64),
                );
                let (owner, neighbour) = (sides[0].or(known.owner), sides[1].or(known.neighbour));
                whole.faces[place] = Face { start, end: whole.corners.len(), owner, neighbour };
            }
        }
        Ok(whole)
    }

    /// The patch called `name` in each part.
    fn patch(&self, name: &str) -> io::Result<Vec<&Patch>> {
        let found =
            self.parts.iter().map(|part| part.patches.iter().find(|patch| patch.name == name));
        found
            .collect::<Option<_>>()
            .ok_or_else(|| invalid!("one of its processors has no patch {name}"))
    }

    /// Where each part's faces of a patch are among the faces of the whole mesh.
    fn patch_faces(&self, name: &str) -> io::Result<Vec<Vec<usize>>> {
        let end = |part: &Part| {
            part.patches.iter().map(|patch| patch.start + patch.faces).max().unwrap_or(0)
        };
        let (places, _) = self.face_places(&self.parts.iter().map(end).collect::<Vec<_>>())?;
        let own =
            |(patch, places): (&Patch, &Vec<usize>)| places[patch.start..][..patch.faces].to_vec();
        Ok(self.patch(name)?.into_iter().zip(&places.0).map(own).collect())
    }

    /// The values that `read` finds in each part's file of a `field`, in their `places`.
    fn gather(
        &self,
        field: &FieldFile,
        places: &Places,
        read: impl Fn(usize, &super::syntax::FoamFile) -> io::Result<Numbers>,
    ) -> io::Result<Numbers> {
        let mut all = vec![0.0; places.1 * field.width];
        for (index, (part, places)) in self.parts.iter().zip(&places.0).enumerate() {
            let values = parse(&part.fields, &field.name, |file| read(index, file)?.to_vec())?;
            for (tuple, place) in values.chunks_exact(field.width).zip(places) {
                all[place * field.width..][..field.width].copy_from_slice(tuple);
            }
        }
        Ok(all.into())
    }

    fn internal(&self, field: &FieldFile) -> io::Result<Numbers> {
        let places = match (field.site, &self.parts[..]) {
            (Site::Points, _) => self.point_places()?,
            (_, [part]) if !self.is_decomposed => {
                return parse(&part.fields, &field.name, |file| {
                    field::internal(file, field.width, part.cells)
                });
            }
            _ => self.cell_places()?,
        };
        self.gather(field, &places, |index, file| {
            field::internal(file, field.width, places.0[index].len())
        })
    }

    fn on_patch(&self, field: &FieldFile, name: &str) -> io::Result<Numbers> {
        let (patches, faces) = (self.patch(name)?, self.patch_faces(name)?);
        let mut sorted = faces.concat();
        sorted.sort_unstable();
        let ranks = |part: &Vec<usize>| {
            part.iter().map(|face| sorted.partition_point(|other| other < face)).collect()
        };
        let places = Places(faces.iter().map(ranks).collect(), sorted.len());
        self.gather(field, &places, |index, file| {
            field::on_patch(file, field.width, &self.parts[index], patches[index])
        })
    }

    /// The `fields` as `PREFIX` + `NAME`, then on each patch as `PREFIX` + `PATCH/NAME`; and the mesh.
    pub fn arrays(self, prefix: &str, fields: &[FieldFile]) -> io::Result<(Vec<Array>, LazyMesh)> {
        limits::check(self.cells(), MAX_POINTS, "cells")?;
        let region = Arc::new(self);
        let volume: LazyMesh = region.clone();
        let has_points = fields.iter().any(|field| field.site == Site::Points);
        let points = if has_points { region.point_places()?.1 } else { 0 };
        let mut arrays = Vec::new();
        for field in fields {
            let (name, own, like) =
                (format!("{prefix}{}", field.name), region.clone(), field.clone());
            let tuples = if field.site == Site::Points { points } else { region.cells() };
            arrays.push(match field.site {
                Site::Faces => Array::unusable(&name, Vec::new(), "values on faces"),
                site => Array::of_tuples(&name, tuples, field.width, move || own.internal(&like))
                    .on(&volume, site != Site::Points),
            });
        }
        for patch in region.parts[0].patches.iter().filter(|patch| !patch.is_constraint()) {
            let faces = region.patch(&patch.name)?.iter().map(|patch| patch.faces).sum();
            let surface: LazyMesh = Arc::new(Surface(region.clone(), patch.name.clone()));
            for field in fields.iter().filter(|field| field.site == Site::CellsAndPatches) {
                let name = format!("{prefix}{}/{}", patch.name, field.name);
                let (own, like, patch) = (region.clone(), field.clone(), patch.name.clone());
                arrays.push(
                    Array::of_tuples(&name, faces, field.width, move || {
                        own.on_patch(&like, &patch)
                    })
                    .on(&surface, true),
                );
            }
            limits::check(arrays.len(), limits::MAX_ARRAYS, "fields on patches")?;
        }
        Ok((arrays, volume))
    }
}

impl MeshSource for Region {
    fn load(&self) -> io::Result<Mesh> {
        self.mesh()?.volume()
    }

    fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        self.parts.iter().try_for_each(|part| part.digest(digest))
    }
}

/// The patch of that name.
struct Surface(Arc<Region>, String);

impl MeshSource for Surface {
    fn load(&self) -> io::Result<Mesh> {
        let (mesh, mut faces) = (self.0.mesh()?, self.0.patch_faces(&self.1)?.concat());
        faces.sort_unstable();
        require!(
            faces.last().is_none_or(|&last| last < mesh.faces.len()),
            "its patches do not fit its faces"
        );
        mesh.surface(&faces)
    }

    fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        self.0.patch(&self.1)?.iter().for_each(|patch| (patch.start, patch.faces).hash(digest));
        self.0.digest(digest)
    }
}
