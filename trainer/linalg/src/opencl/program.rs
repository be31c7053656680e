//! The kernels' source, with tile shapes for each kind of device.

use crate::{DeviceInfo, DeviceKind, Real, kernel::Shape};

/// The widest triangle that one group factorises: 64² f64 fill the 32 KB of local memory that
/// OpenCL guarantees.
pub const PANEL: usize = 64;

/// The part of a product that one group makes.
#[derive(Clone, Copy)]
pub struct Tile {
    pub kernel: &'static str,
    /// The group has side × side items.
    pub side: usize,
    pub rows: usize,
    pub columns: usize,
    /// How far along the inner dimension one slice reaches.
    depth: usize,
}

pub enum Tiling {
    /// Small tiles keep a GPU's multiprocessors busy when large ones would be too few.
    Gpu { large: Tile, small: Tile, compute_units: usize },
    /// `lanes` values fill a SIMD register.
    Cpu { tile: Tile, lanes: usize },
}

fn defines(values: &[(&str, &dyn ToString)]) -> String {
    let line = |(name, value): &(&str, &dyn ToString)| {
        format!("#undef {name}\n#define {name} {}\n", value.to_string())
    };
    values.iter().map(line).collect()
}

impl Tiling {
    pub fn of<T: Real>(info: &DeviceInfo) -> Self {
        let words = size_of::<T>() / size_of::<f32>();
        let tile = |kernel, side, rows, columns, depth| Tile { kernel, side, rows, columns, depth };
        let large = match info.kind {
            DeviceKind::Cpu => {
                let lanes = info.lanes.next_power_of_two().clamp(4, 16) / words;
                return Self::Cpu { tile: tile("product", 1, 256 / words, 192, 256), lanes };
            }
            DeviceKind::Gpu => tile("product", 16, 128, 128 / words, 8),
            // These have fewer registers for each item.
            DeviceKind::IntegratedGpu => tile("product", 16, 64, 64, 8),
        };
        let small = tile("small_product", 16, 32, 32, 32);
        Self::Gpu { large, small, compute_units: info.compute_units as usize }
    }

    /// The tile for a product of this size.
    pub fn tile(&self, rows: usize, columns: usize) -> Tile {
        match *self {
            Self::Cpu { tile, .. } => tile,
            Self::Gpu { large, small, compute_units } => {
                let whole_tiles = (rows / large.rows) * (columns / large.columns);
                if whole_tiles >= compute_units { large } else { small }
            }
        }
    }

    pub fn source<T: Real>(&self) -> String {
        let is_f64 = size_of::<T>() == size_of::<f64>();
        let real = if is_f64 { "double" } else { "float" };
        let mut source = defines(&[("real", &real)]);
        if is_f64 {
            source += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
        }
        source += include_str!("kernels/operands.cl");
        source += include_str!("kernels/entrywise.cl");
        if is_f64 {
            let (rbf, matern52) = (Shape::Rbf as i32, Shape::Matern52 as i32);
            source += &defines(&[("PANEL", &PANEL), ("RBF", &rbf), ("MATERN52", &matern52)]);
            source += include_str!("kernels/gp.cl");
        }
        let shape = |tile: Tile| {
            let Tile { kernel, side, rows, columns, depth } = &tile;
            defines(&[
                ("NAME", kernel),
                ("SIDE", side),
                ("TILE_ROWS", rows),
                ("TILE_COLUMNS", columns),
                ("DEPTH", depth),
            ])
        };
        match *self {
            Self::Gpu { large, small, .. } => {
                for tile in [large, small] {
                    source += &shape(tile);
                    source += include_str!("kernels/product_gpu.cl");
                }
            }
            Self::Cpu { tile, lanes } => {
                source += &shape(tile);
                source += &defines(&[
                    ("LANES", &lanes),
                    ("lanes", &format!("{real}{lanes}")),
                    ("load_lanes", &format!("vload{lanes}")),
                    ("store_lanes", &format!("vstore{lanes}")),
                ]);
                source += include_str!("kernels/product_cpu.cl");
            }
        }
        source
    }
}
