//! Stages, which fill registers, and tiles, which turn registers into points.

use nalgebra::DMatrix;
use nirom_shared::{KernelShape, MISSING};

use super::{Layer, Register, RowScales};

/// A function from the inputs to a value at each point.
///
/// Each stage writes the registers that follow the last stage's, so no register is written twice.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// The number of inputs.
    pub inputs: usize,
    /// The stages, in order.
    pub stages: Vec<Stage>,
    /// The tiles, which together hold each point once.
    pub tiles: Vec<Tile>,
}

impl Program {
    /// A program with no stages and no tiles yet.
    pub fn new(inputs: usize) -> Self {
        Self { inputs, stages: Vec::new(), tiles: Vec::new() }
    }

    /// The first register that no stage writes. Every tile's coordinates start there.
    pub fn next_register(&self) -> Register {
        Register::input(self.inputs) + self.stages.iter().map(Stage::outputs).sum()
    }

    /// Adds a stage, unless it writes nothing, and returns the registers that it writes.
    pub fn push(&mut self, stage: Stage) -> Vec<Register> {
        let written = self.next_register().sequence(stage.outputs());
        if !written.is_empty() {
            self.stages.push(stage);
        }
        written
    }
}

/// A step that reads earlier registers and writes new ones.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// Chebyshev polynomials of warped inputs.
    Warps(Vec<Warp>),
    /// Products of two registers each. A product may read those before it.
    Products(Vec<[Register; 2]>),
    /// `shape(‖g − gᵢ‖) · (h · hᵢ)` for each centre i; without factors, the shape alone.
    ///
    /// The number of centres is a multiple of eight.
    Kernel {
        /// The first register of `g`. Those of `h` follow its last.
        from: Register,
        /// The function of distance.
        shape: KernelShape,
        /// A row `gᵢ` for each centre.
        coordinates: DMatrix<f32>,
        /// A row `hᵢ` for each centre. It may have no columns.
        factors: DMatrix<f32>,
    },
    /// A layer's rows.
    Dense(Layer),
    /// `max(0, 1 − ‖L⁻¹ k‖²)` in f64, with `kᵢ = exp(−Σⱼ (sⱼ (xⱼ − xᵢⱼ))²)` for the inputs x.
    Variance {
        /// `sⱼ` for each input.
        scales: Vec<f64>,
        /// A row `xᵢ` for each training run.
        runs: DMatrix<f64>,
        /// Each row of `L` up to its diagonal, which is inverted.
        lower: Vec<Vec<f64>>,
    },
}

impl Stage {
    /// The number of registers that it writes.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Warps(warps) => warps.iter().map(|warp| usize::from(warp.degree)).sum(),
            Self::Products(products) => products.len(),
            Self::Kernel { coordinates, .. } => coordinates.nrows(),
            Self::Dense(layer) => layer.rows,
            Self::Variance { .. } => 1,
        }
    }
}

/// Writes T₁(v) … T_degree(v) for `v = offset + gain · ln(1 + max(floor, slope · (x − origin)))`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the formula above names each member")]
pub struct Warp {
    /// The register of `x`.
    pub source: Register,
    pub degree: u16,
    pub origin: f32,
    pub slope: f32,
    pub floor: f32,
    pub gain: f32,
    pub offset: f32,
}

/// Points that share a small basis: `points = decode(mix(registers))`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tile {
    /// From the stages' registers to the tile's coordinates, with the identity as its activation.
    pub mix: Layer,
    /// From those coordinates, and any of the stages' registers, to the points.
    pub decode: Layer,
    /// The point of each row of `decode`, ascending.
    pub points: Vec<u32>,
    /// A blob names a row's point in 16 bits, so it cuts the tile into windows of 65,536 points.
    /// The first starts here, which is below 65,536 and not above any of the points.
    pub origin: u32,
}

impl Tile {
    /// A tile that writes NaN at these points, which ascend.
    pub fn missing(points: Vec<u32>) -> Self {
        let scales = RowScales::Shared { scale: 1.0, offset: f32::from_bits(MISSING) };
        let decode = Layer { rows: points.len(), scales, ..Layer::default() };
        Self { decode, points, ..Self::default() }
    }

    /// Adds the later points of a tile that has the same layers.
    ///
    /// # Panics
    /// If both have points, and their `decode` layers differ in more than their rows.
    pub fn append(&mut self, later: Self) {
        if self.points.is_empty() {
            *self = later;
        } else if !later.points.is_empty() {
            self.points.extend(later.points);
            self.decode.append(later.decode);
        }
    }
}
