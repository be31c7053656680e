//! What each piece of a program costs on a Cortex-M4F, and what those costs are worth.
//!
//! Every choice in the compiler minimises the objective `distortion + price · cost`. Distortion is
//! the share that the choice adds to the error, and the price is a Lagrange multiplier.

use std::ops::Mul;

use nalgebra::Vector2;

/// Bytes of flash, and instructions for each prediction.
pub type Cost = Vector2<f64>;

const fn cost(bytes: f64, instructions: f64) -> Cost {
    Vector2::new(bytes, instructions)
}

/// A tile's record and set-up. That is paid again for each chunk, and in each search for a point.
pub const TILE: Cost = cost(16.0, 2400.0);
/// A layer's header and set-up.
pub const LAYER: Cost = cost(16.0, 280.0);
/// Reading one column from its register.
pub const COLUMN: Cost = cost(4.0, 12.0);

/// One weight of each type.
pub const FLOAT_WEIGHT: Cost = cost(4.0, 2.2);
pub const WIDE_WEIGHT: Cost = cost(2.0, 0.85);
pub const NARROW_WEIGHT: Cost = cost(1.0, 1.35);

/// A row without its weights: with its own scale and offset, with shared ones, and with fixed ones.
pub const ROW: Cost = cost(8.0, 25.0);
pub const SHARED_ROW: Cost = cost(2.0, 25.0);
pub const FIXED_ROW: Cost = cost(2.0, 8.0);
/// Storing a row's own scale and offset, without applying them.
pub const ROW_STORAGE: Cost = cost(8.0, 0.0);
/// What the float exponential adds to a row.
pub const EXP2: Cost = cost(0.0, 30.0);
/// A row with its own scale and offset and a SiLU, without its weights.
pub const NEURON: Cost = cost(8.0, 45.0);

/// One product of two registers, which is one term of a series.
pub const PRODUCT: Cost = cost(4.0, 13.0);

/// A kernel's value at one centre, which has this many coordinates and factors.
pub fn centre(values: usize) -> Cost {
    cost(4.0 * values as f64, 4.0 * values as f64 + 30.0)
}

/// The distortion that is worth a byte, and an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub byte: f64,
    instruction: f64,
}

impl Price {
    /// An instruction is worth 0.3 bytes. A budget of few bytes for each point means a small and
    /// slow core, so there it is worth up to a whole one.
    pub fn new(byte: f64, budget_per_point: Option<f64>) -> Self {
        let bytes = budget_per_point.map_or(0.0, |budget| 16.0 / budget).clamp(0.3, 1.0);
        Self { byte, instruction: byte * bytes }
    }
}

impl Mul<Cost> for Price {
    type Output = f64;

    fn mul(self, cost: Cost) -> f64 {
        self.byte * cost[0] + self.instruction * cost[1]
    }
}
