//! OpenFOAM's mesh: faces, each between the cell that owns it and perhaps a neighbour.

use std::io;

use crate::{
    Mesh,
    error::require,
    formats::mesh_builder::{MeshBuilder, PYRAMID, TETRAHEDRON, WEDGE, polygon},
    mesh::HEXAHEDRON,
};

/// A face's normal points out of its owner.
#[derive(Clone, Copy)]
pub struct Face {
    /// Where its points are in [`PolyMesh::corners`].
    pub start: usize,
    pub end: usize,
    pub owner: Option<u32>,
    pub neighbour: Option<u32>,
}

#[derive(Default)]
pub struct PolyMesh {
    pub points: Vec<[f64; 3]>,
    pub corners: Vec<i64>,
    pub faces: Vec<Face>,
    pub cells: usize,
}

impl PolyMesh {
    pub fn corners(&self, face: &Face) -> &[i64] {
        &self.corners[face.start..face.end]
    }

    /// Some `faces` as a surface, with only their own points.
    pub fn surface(&self, faces: &[usize]) -> io::Result<Mesh> {
        let (mut builder, mut places) =
            (MeshBuilder::new(Vec::new()), vec![None; self.points.len()]);
        let mut points = Vec::new();
        for &face in faces {
            let corners = self.corners(&self.faces[face]);
            let place = |&point: &i64| {
                *places[point as usize].get_or_insert_with(|| {
                    points.push(self.points[point as usize]);
                    points.len() as i64 - 1
                })
            };
            builder.add_cell(polygon(corners.len()), corners.iter().map(place));
        }
        builder.mesh.points = points;
        builder.finish()
    }

    /// The cells, as VTK's simple shapes where they are such, and otherwise as polyhedra.
    pub fn volume(mut self) -> io::Result<Mesh> {
        // Sorts each cell's faces together by counting: `ends` first has where a cell's faces start.
        let sides = |face: &Face| [(face.owner, true), (face.neighbour, false)];
        let mut ends = vec![0; self.cells + 1];
        self.faces
            .iter()
            .flat_map(sides)
            .filter_map(|side| side.0)
            .for_each(|cell| ends[cell as usize + 1] += 1);
        (0..self.cells).for_each(|cell| ends[cell + 1] += ends[cell]);
        let mut sorted = vec![(0, false); ends[self.cells]];
        for (index, face) in self.faces.iter().enumerate() {
            for (cell, is_outward) in sides(face) {
                let Some(cell) = cell else { continue };
                sorted[ends[cell as usize]] = (index as u32, is_outward);
                ends[cell as usize] += 1;
            }
        }
        let mut builder = MeshBuilder::new(std::mem::take(&mut self.points));
        let (mut start, mut faces) = (0, Vec::new());
        for &end in &ends[..self.cells] {
            faces.clear();
            faces.extend(
                sorted[start..end].iter().map(|&(face, is_outward)| {
                    (self.corners(&self.faces[face as usize]), is_outward)
                }),
            );
            start = end;
            require!(!faces.is_empty(), "it is damaged: a cell has no faces");
            match simple_shape(&faces) {
                Some((kind, points, len)) => builder.add_cell(kind, points[..len].iter().copied()),
                None => builder.add_polyhedron(
                    faces.iter().map(|&(face, is_outward)| turned(face, !is_outward)),
                ),
            }
        }
        builder.finish()
    }
}

/// A face's points, the other way round from the same first one if it is `reversed`.
pub fn turned(face: &[i64], reversed: bool) -> impl Iterator<Item = i64> {
    (0..face.len()).map(move |at| face[if reversed && at > 0 { face.len() - at } else { at }])
}

/// The type of a cell, its points and their number. The points are those of a base whose normal
/// points inwards, and then the other ends of the edges that leave the base.
fn simple_shape(faces: &[(&[i64], bool)]) -> Option<(u8, [i64; 8], usize)> {
    let having = |corners: usize| faces.iter().filter(|face| face.0.len() == corners).count();
    let (kind, base_len, top_len) = match (faces.len(), having(3), having(4)) {
        (6, 0, 6) => (HEXAHEDRON, 4, 4),
        (5, 2, 3) => (WEDGE, 3, 3),
        (5, 4, 1) => (PYRAMID, 4, 1),
        (4, 4, 0) => (TETRAHEDRON, 3, 1),
        _ => return None,
    };
    let &(base, is_outward) = faces.iter().find(|face| face.0.len() == base_len)?;
    let mut points = [-1; 8];
    points.iter_mut().zip(turned(base, is_outward)).for_each(|(point, corner)| *point = corner);
    let (base, top) = points.split_at_mut(base_len);
    for (face, _) in faces {
        // Each such edge is in two faces, which need not run along it in opposite directions.
        let mut before = face[face.len() - 1];
        let mut before_at = base.iter().position(|&corner| corner == before);
        for &point in *face {
            let at = base.iter().position(|&corner| corner == point);
            if let (Some(at), None, end, _) | (None, Some(at), _, end) =
                (before_at, at, point, before)
            {
                let slot = &mut top[at % top_len];
                if *slot != end && *slot >= 0 {
                    return None;
                }
                *slot = end;
            }
            (before, before_at) = (point, at);
        }
    }
    let is_distinct = (0..top_len).all(|at| top[at] >= 0 && !top[..at].contains(&top[at]));
    is_distinct.then_some((kind, points, base_len + top_len))
}
