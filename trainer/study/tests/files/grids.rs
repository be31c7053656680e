//! Meshes for the tests to save runs on.

use rand::{SeedableRng, seq::SliceRandom};

use super::*;

pub type Point = [f64; 3];

#[derive(Clone, Default)]
pub struct Grid {
    pub points: Vec<Point>,
    /// Each cell's VTK type and points.
    pub cells: Vec<(u8, Vec<usize>)>,
}

/// How each kind of cell fills a square or a cube, whose corner k lies where the bits of k say.
fn split(kind: u8) -> &'static [&'static [usize]] {
    match kind {
        5 => &[&[0, 1, 3], &[0, 3, 2]],
        8 => &[&[0, 1, 2, 3]],
        7 | 9 => &[&[0, 1, 3, 2]],
        10 => &[
            &[0, 1, 3, 7],
            &[0, 3, 2, 7],
            &[0, 2, 6, 7],
            &[0, 6, 4, 7],
            &[0, 4, 5, 7],
            &[0, 5, 1, 7],
        ],
        11 => &[&[0, 1, 2, 3, 4, 5, 6, 7]],
        12 | 41 => &[&[0, 1, 3, 2, 4, 5, 7, 6]],
        13 => &[&[0, 1, 3, 4, 5, 7], &[0, 3, 2, 4, 7, 6]],
        14 => &[&[0, 1, 3, 2, 7], &[0, 4, 5, 1, 7], &[0, 2, 6, 4, 7]],
        _ => unreachable!(),
    }
}

impl Grid {
    /// The unit square or cube, with `n` cells of a VTK `kind` along each axis.
    pub fn unit(kind: u8, n: usize) -> Self {
        let (side, is_flat) = (n + 1, kind < 10);
        let place = |at: usize| [at % side, at / side % side, at / side / side];
        let count = side.pow(if is_flat { 2 } else { 3 });
        let points = (0..count).map(|at| place(at).map(|step| step as f64 / n as f64)).collect();
        let mut cells = Vec::new();
        for first in (0..count).filter(|&at| !place(at).contains(&n)) {
            let node = |corner: &usize| {
                first + corner % 2 + corner / 2 % 2 * side + corner / 4 * side * side
            };
            cells.extend(
                split(kind).iter().map(|corners| (kind, corners.iter().map(node).collect())),
            );
        }
        Self { points, cells }
    }

    /// The same triangles or tetrahedra with a node on each edge.
    pub fn quadratic(mut self) -> Self {
        for (kind, nodes) in &mut self.cells {
            let edges = [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)];
            for &(a, b) in &edges[..if *kind == 5 { 3 } else { 6 }] {
                let (a, b) = (self.points[nodes[a]], self.points[nodes[b]]);
                nodes.push(self.points.len());
                self.points.push([0, 1, 2].map(|axis| a[axis].midpoint(b[axis])));
            }
            *kind = if *kind == 5 { 22 } else { 24 };
        }
        self
    }

    pub fn moved(mut self, to: impl Fn(Point) -> Point) -> Self {
        self.points.iter_mut().for_each(|point| *point = to(*point));
        self
    }

    /// Skewed cells within the same bounds.
    pub fn distorted(self) -> Self {
        let bump = |x: f64| x * (1.0 - x);
        self.moved(|[x, y, z]| {
            [x + 0.6 * bump(x) * y, y - 0.5 * bump(y) * (x + z) / 2.0, z + 0.4 * bump(z) * x]
        })
    }

    /// The same mesh, with its points and cells numbered at random.
    pub fn shuffled(mut self, seed: u64) -> Self {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut places = Vec::from_iter(0..self.points.len());
        places.shuffle(&mut random);
        let old = self.points.clone();
        places.iter().zip(old).for_each(|(&place, point)| self.points[place] = point);
        self.cells.iter_mut().flat_map(|(_, nodes)| nodes).for_each(|node| *node = places[*node]);
        self.cells.shuffle(&mut random);
        self
    }

    pub fn centres(&self) -> Vec<Point> {
        let mean = |nodes: &[usize], axis: usize| {
            nodes.iter().map(|&node| self.points[node][axis]).sum::<f64>() / nodes.len() as f64
        };
        self.cells.iter().map(|(_, nodes)| [0, 1, 2].map(|axis| mean(nodes, axis))).collect()
    }

    /// A legacy VTK file with `field` as `T` on the points, as `p` on the cells, and in the vector `U`.
    pub fn vtk(&self, field: impl Fn(Point) -> f64) -> String {
        let on_points = Vec::from_iter(self.points.iter().map(|&point| field(point)));
        self.vtk_of(&on_points, &Vec::from_iter(self.centres().into_iter().map(field)))
    }

    pub fn vtk_of(&self, on_points: &[f64], on_cells: &[f64]) -> String {
        let (points, cells) = (self.points.len(), self.cells.len());
        let mut text = format!(
            "# vtk DataFile Version 4.2\nrun\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS {points} double\n"
        );
        text.extend(self.points.iter().map(|[x, y, z]| format!("{x} {y} {z}\n")));
        text += &format!(
            "CELLS {cells} {}\n",
            self.cells.iter().map(|(_, nodes)| nodes.len() + 1).sum::<usize>()
        );
        for (_, nodes) in &self.cells {
            text.extend([nodes.len()].iter().chain(nodes).map(|number| format!("{number} ")));
        }
        text += &format!("\nCELL_TYPES {cells}\n");
        text.extend(self.cells.iter().map(|(kind, _)| format!("{kind}\n")));
        text += &format!("CELL_DATA {cells}\nSCALARS p double\nLOOKUP_TABLE default\n");
        text.extend(on_cells.iter().map(|value| format!("{value}\n")));
        text += &format!("POINT_DATA {points}\nSCALARS T double\nLOOKUP_TABLE default\n");
        text.extend(on_points.iter().map(|value| format!("{value}\n")));
        text += "VECTORS U double\n";
        text.extend(on_points.iter().map(|value| format!("{value} 7 {}\n", -value)));
        text
    }

    /// A table of the row's number, the three coordinates under `headings`, and `field` as `T`.
    pub fn csv(&self, headings: &str, field: impl Fn(Point) -> f64) -> String {
        let row = |(row, &[x, y, z]): (usize, &Point)| {
            format!("{row},{x},{y},{z},{}\n", field([x, y, z]))
        };
        format!(
            "number,{headings},T\n{}",
            self.points.iter().enumerate().map(row).collect::<String>()
        )
    }
}

/// The study whose runs are these `files`, with the fields in `picks`.
pub fn study_of(folder: &Folder, files: &[String], picks: &str) -> StudyFiles {
    let mut table = "run,a\n".to_owned();
    for (run, text) in files.iter().enumerate() {
        folder.save(&format!("r{run}.txt"), text);
        table += &format!("{run},{run}.5\n");
    }
    let picks = picks.split(',').map(String::from).collect();
    StudyFiles { picks, ..StudyFiles::pair(folder.save("d.csv", table), folder.path("r{run}.txt")) }
}

pub fn linear([x, y, z]: Point) -> f64 {
    11.0 + 2.0 * x - 3.0 * y + 0.5 * z
}

pub fn curved([x, y, z]: Point) -> f64 {
    (3.0 * x + y).sin() + (2.0 * y - z).cos()
}
