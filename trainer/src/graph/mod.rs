//! A compiled model as typed registers and plain matrices: what a blob holds, without its packing.
//!
//! The compiler builds a [`Graph`], and [`Graph::encode`] is the only writer of blobs.
//! [`Graph::decode`] gives the graph of a loaded model back, and [`Graph::evaluate`] says what it
//! computes. `docs/format.md` defines the arithmetic.
//!
//! ```
//! use nirom::{Blob, graph::Graph};
//!
//! let blob = Blob::from_bytes(&std::fs::read("../examples/firmware/spill.nirom")?);
//! let graph = Graph::decode(&blob.load()?)?;
//! assert_eq!(graph.evaluate(&[10.0, 0.07, 1.5, 30.1]).len(), graph.description.points());
//! assert_eq!(graph.encode()?, blob);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arena;
mod decode;
mod description;
mod encode;
mod interpret;
mod layer;
mod program;
mod register;
mod sections;

pub use nirom_shared::{
    KernelShape,
    layer::{Activation, FixedScale},
};

pub use self::{
    decode::missing_points,
    description::{Description, Field, Input, Notes},
    layer::{Column, Layer, RowScales, Weights, tagged},
    program::{Program, Stage, Tile, Warp},
    register::Register,
    sections::{Claim, Limit, Sections, Support, WorstRun},
};

/// A compiled model. It has a member for each part of a blob's payload.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    /// Names, ranges and notes.
    pub description: Description,
    /// Predicts the field.
    pub field: Program,
    /// Predicts the field's standard deviation.
    pub std_dev: Option<Program>,
    /// The optional parts.
    pub sections: Sections,
}

/// Why a graph has no blob, or a blob no graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GraphError {
    /// A blob names a register in 16 bits.
    #[error("it needs {0} registers of 65,536")]
    TooManyRegisters(usize),
    /// A blob gives its length in 32 bits.
    #[error("it exceeds 4 GiB; give it a smaller flash budget")]
    TooLarge,
    /// This rule, which the graph's types state, does not hold.
    #[error("it breaks the rule that {0}")]
    Rule(&'static str),
}

fn require(holds: bool, rule: &'static str) -> Result<(), GraphError> {
    holds.then_some(()).ok_or(GraphError::Rule(rule))
}
