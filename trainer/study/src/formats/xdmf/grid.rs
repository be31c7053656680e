//! A uniform grid: its topology, its geometry and the attributes on them.

use std::{hash::Hash, io, sync::Arc};

use roxmltree::Node;

use super::{Reader, attribute, sizes};
use crate::{
    Mesh,
    array::{Array, LazyMesh, MeshSource, count},
    error::{invalid, require},
    formats::{
        ArrayFile,
        mesh_builder::{
            MeshBuilder, POLY_LINE, POLY_VERTEX, POLYGON, grid_points, points_of, zipped_points,
        },
    },
    limits::{self, MAX_POINTS},
    mesh::{LINE, POLYHEDRON, VERTEX},
    storage::Digest,
};

/// Each type of cell: its names, its number in a mixed topology, and VTK's. The points of both are
/// in the same order.
const CELLS: [(&str, i64, u8); 21] = [
    ("polyvertex", 1, POLY_VERTEX),
    ("polyline", 2, POLY_LINE),
    ("polygon", 3, POLYGON),
    ("triangle", 4, 5),
    ("quadrilateral", 5, 9),
    ("tetrahedron", 6, 10),
    ("pyramid", 7, 14),
    ("wedge", 8, 13),
    ("hexahedron", 9, 12),
    ("polyhedron", 16, POLYHEDRON),
    ("edge_3", 34, 21),
    ("quadrilateral_9 quad_9", 35, 28),
    ("triangle_6 tri_6", 36, 22),
    ("quadrilateral_8 quad_8", 37, 23),
    ("tetrahedron_10 tet_10", 38, 24),
    ("pyramid_13", 39, 27),
    ("wedge_15", 40, 26),
    ("wedge_18", 41, 32),
    ("hexahedron_20 hex_20", 48, 25),
    ("hexahedron_24 hex_24", 49, 33),
    ("hexahedron_27 hex_27", 50, 29),
];

struct Grid {
    topology: String,
    /// For a structured grid, the points along each axis, fastest first.
    lattice: Option<[usize; 3]>,
    cells: Vec<Array>,
    cell_count: usize,
    /// The number of the first point.
    base: i64,
    geometry: String,
    coordinates: Vec<Array>,
}

impl<'a> Reader<'a> {
    pub(super) fn uniform_grid(&mut self, children: &[Node<'a, 'a>]) -> io::Result<ArrayFile> {
        let mut find = |name: &str| {
            let found = children.iter().find(|node| node.has_tag_name(name));
            self.referred(*found.ok_or_else(|| invalid!("it has a grid with no {name}"))?)
        };
        let (topology, geometry) = (find("Topology")?, find("Geometry")?);
        let (kind, dimensions) = (
            attribute(topology, &["TopologyType", "Type"]),
            sizes(topology, &["NumberOfElements", "Dimensions"])?,
        );
        let along = |axis: usize| dimensions.iter().rev().nth(axis).copied().unwrap_or(1);
        let grid = Grid {
            lattice: kind.ends_with("mesh").then(|| [0, 1, 2].map(along)),
            topology: kind,
            cell_count: 0,
            cells: self.items(topology, 0)?,
            base: sizes(topology, &["BaseOffset"])?.pop().unwrap_or(0) as i64,
            geometry: attribute(geometry, &["GeometryType", "Type"]),
            coordinates: self.items(geometry, 0)?,
        };
        let counts = match grid.lattice {
            Some(lattice) => {
                [count(&lattice), count(&lattice.map(|len| len.saturating_sub(1).max(1)))]
            }
            None => {
                let points = grid.coordinates.first().map_or(0, |all| all.len() / grid.width());
                let listed = grid.cells.first().and_then(|cells| cells.shape.first().copied());
                [points, dimensions.first().copied().or(listed).unwrap_or(points)]
            }
        };
        limits::check(counts[0].max(counts[1]), MAX_POINTS, "points or cells")?;
        let mesh: LazyMesh = Arc::new(Grid { cell_count: counts[1], ..grid });
        let mut arrays = Vec::new();
        for &node in children.iter().filter(|node| node.has_tag_name("Attribute")) {
            let node = self.referred(node)?;
            let on_cells = match attribute(node, &["Center"]).as_str() {
                "" | "node" => false,
                "cell" => true,
                _ if node.has_attribute("ElementFamily") => false,
                _ => continue,
            };
            let name = node.attribute("Name").unwrap_or("");
            let array = self.values(node, name, counts[usize::from(on_cells)]);
            arrays.push(
                array
                    .unwrap_or_else(|error| Array::unread(name, &error.to_string()))
                    .on(&mesh, on_cells),
            );
        }
        Ok(ArrayFile::on_mesh(arrays, mesh))
    }

    fn values(&mut self, node: Node<'a, 'a>, name: &str, tuples: usize) -> io::Result<Array> {
        require!(
            !node.has_attribute("ElementFamily"),
            "it is a checkpoint of degrees of freedom; save the function with XDMFFile.write"
        );
        let item = self.items(node, 0)?.pop().ok_or_else(|| invalid!("it has no DataItem"))?;
        let len = item.len();
        require!(
            tuples > 0 && len.is_multiple_of(tuples),
            "its {len} values do not fit {tuples} points or cells"
        );
        Ok(Array::of_tuples(name, tuples, len / tuples, move || item.numbers()))
    }
}

impl MeshSource for Grid {
    fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        (&self.topology, self.lattice, self.cell_count, self.base, &self.geometry).hash(digest);
        self.coordinates.iter().chain(&self.cells).try_for_each(|item| item.digest(digest))
    }

    fn load(&self) -> io::Result<Mesh> {
        let (points, cells) = (self.points()?, self.cell_count);
        if let Some(lattice) = self.lattice {
            return MeshBuilder::lattice(points, lattice);
        }
        let Some(list) = self.cells.first() else { return Ok(Mesh::cloud(points)) };
        let list: Vec<i64> = list.numbers()?.to_vec()?.into_iter().map(|at| at as i64).collect();
        let named =
            CELLS.iter().find(|(names, ..)| names.split(' ').any(|name| name == self.topology));
        let is_mixed = self.topology == "mixed";
        require!(is_mixed || named.is_some(), "it has cells of the unknown type {}", self.topology);
        let (mut builder, mut rest) = (MeshBuilder::new(points), &list[..]);
        while !rest.is_empty() {
            let added = match named {
                Some(&(.., kind)) => {
                    self.add_cell(&mut builder, kind, Some(list.len() / cells.max(1)), &mut rest)
                }
                None => rest.split_off_first().and_then(|number| {
                    let &(.., kind) = CELLS.iter().find(|cell| cell.1 == *number)?;
                    self.add_cell(&mut builder, kind, None, &mut rest)
                }),
            };
            added.ok_or_else(|| invalid!("it is damaged: its cells do not fit their types"))?;
        }
        require!(
            builder.mesh.types.len() == cells,
            "it is damaged: it does not hold the {cells} cells that it claims"
        );
        builder.finish()
    }
}

impl Grid {
    /// The coordinates of a point that lie together in an item.
    fn width(&self) -> usize {
        match self.geometry.as_str() {
            "" | "xyz" => 3,
            "xy" => 2,
            _ => 1,
        }
    }

    fn points(&self) -> io::Result<Vec<[f64; 3]>> {
        require!(
            self.coordinates.len() <= 3,
            "it is damaged: its geometry has more than three items"
        );
        let lists: Vec<Vec<f64>> = self
            .coordinates
            .iter()
            .map(|item| item.numbers()?.to_vec())
            .collect::<io::Result<_>>()?;
        match (self.geometry.as_str(), &lists[..], self.lattice) {
            ("" | "xyz", [all], _) => Ok(all.as_chunks().0.to_vec()),
            ("xy", [all], _) => Ok(all.as_chunks().0.iter().map(|&[x, y]| [x, y, 0.0]).collect()),
            ("x" | "x_y" | "x_y_z", ..) => zipped_points(&lists),
            ("vxvy" | "vxvyvz", _, Some(lattice)) => {
                let fits = lists.iter().map(Vec::len).chain([1; 3]).take(3).eq(lattice);
                require!(fits, "it is damaged: its coordinates do not fit its dimensions");
                grid_points(&lists)
            }
            // Like the dimensions, the origin and the spacing have the slowest axis first.
            ("origin_dxdy" | "origin_dxdydz", [origin, spacing], Some(lattice))
                if count(&lattice) > 0 =>
            {
                let along =
                    |list: &[f64], axis| list.iter().rev().nth(axis).copied().unwrap_or(0.0);
                grid_points(&[0, 1, 2].map(|axis| {
                    (0..lattice[axis])
                        .map(|at| along(origin, axis) + at as f64 * along(spacing, axis))
                        .collect()
                }))
            }
            (other, ..) => {
                Err(invalid!("its geometry, {other}, is unknown or does not fit its topology"))
            }
        }
    }

    /// Takes a cell from `rest`. Unless its type or `width` gives the number of its points, or of
    /// its faces, that comes first.
    fn add_cell(
        &self,
        builder: &mut MeshBuilder,
        kind: u8,
        width: Option<usize>,
        rest: &mut &[i64],
    ) -> Option<()> {
        let mut take = |len: Option<usize>| {
            let len = len.or_else(|| usize::try_from(*rest.split_off_first()?).ok())?;
            rest.split_off(..len).filter(|_| len > 0)
        };
        let point = |point: &i64| point.wrapping_sub(self.base);
        if kind == POLYHEDRON {
            let faces: Vec<&[i64]> =
                (0..take(Some(1))?[0]).map(|_| take(None)).collect::<Option<_>>()?;
            builder.add_polyhedron(faces.iter().map(|face| face.iter().map(point)));
            return Some(());
        }
        let points = take(points_of(kind).or(width))?;
        let kind = match (kind, points.len()) {
            (POLY_VERTEX, 1) => VERTEX,
            (POLY_LINE, 2) => LINE,
            _ => kind,
        };
        builder.add_cell(kind, points.iter().map(point));
        Some(())
    }
}
