//! What bytes and instructions are worth.
//!
//! Every choice in the compiler minimises `distortion + price · cost`, where distortion is the
//! share that the choice adds to the error.

use std::ops::Mul;

use nalgebra::Vector2;

/// Bytes, and Cortex-M4 instructions for each prediction.
pub type Cost = Vector2<f64>;

pub const fn cost(bytes: f64, instructions: f64) -> Cost {
    Vector2::new(bytes, instructions)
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
