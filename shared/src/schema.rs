//! The postcard payload: a model's structure, without its weights.

use serde::{Deserialize, Serialize};

use crate::{
    List, Span,
    layer::Activation,
    word::{activation, kernel_shape, text, word, words},
};

/// The most axes that a field may have.
pub const MAX_AXES: usize = 8;

/// Everything in a blob but its weights.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Payload<'b> {
    /// `[lowest, highest]` valid `f32` value of each input, margin included.
    pub ranges: Span,
    /// Predicts the field.
    #[serde(borrow)]
    pub field: Program<'b>,
    /// Predicts the field's standard deviation.
    pub std_dev: Option<Program<'b>>,
    /// The inputs, in order.
    pub inputs: List<'b, Input<'b>>,
    /// The named fields, in the order of their points.
    pub fields: List<'b, Field<'b>>,
    /// One record of how the model was made. Prediction does not read it.
    pub notes: List<'b, Notes<'b>>,
}

/// One input of the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input<'b> {
    /// Its name.
    #[serde(deserialize_with = "text")]
    pub name: &'b str,
    /// Its lowest and highest value in the training runs.
    pub trained: [f32; 2],
}

/// One named quantity of the model's output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field<'b> {
    /// Its name.
    #[serde(deserialize_with = "text")]
    pub name: &'b str,
    /// Its axes, slowest first.
    #[serde(deserialize_with = "words")]
    pub shape: heapless::Vec<u32, MAX_AXES>,
}

impl Field<'_> {
    /// The product of the axes, saturating.
    #[inline(never)]
    pub fn points(&self) -> usize {
        // Seeing that there are few axes, the compiler would unroll the loop.
        let axes = core::hint::black_box(self.shape.as_slice());
        axes.iter().fold(1, |points, &axis| points.saturating_mul(axis as usize))
    }
}

/// How a model was made and what to expect of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notes<'b> {
    /// The model family: `pod-gp` or `ae-nn`.
    pub family: &'b str,
    /// The number of training runs.
    pub runs: u32,
    /// Validation NRMSE of the fit in f64.
    pub fitted_nrmse: f32,
    /// The same with the error of compilation added.
    pub expected_nrmse: f32,
    /// The leading POD singular values: byte `b` stands for σ / σ₁ = 10^(−b / 25).
    pub spectrum: &'b [u8],
    /// The smallest hashes of the training runs' inputs: little-endian `u32`, ascending.
    pub fingerprints: &'b [u8],
}

/// A computation on registers, which are the `f32` values of the scratch buffer.
///
/// Register 0 holds 1, and the inputs follow it. The stages run in order and fill further
/// registers. Each tile then maps some registers to some points.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Program<'b> {
    /// The number of registers. Scratch beyond them is a work area.
    #[serde(deserialize_with = "word")]
    pub registers: u32,
    /// The stages.
    #[serde(borrow)]
    pub stages: List<'b, Stage>,
    /// [`Tile`](crate::Tile) records, which together hold each point once.
    pub tiles: Span,
}

/// A step that reads registers below `to` and writes those from `to` on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// Warps inputs and takes their Chebyshev polynomials.
    Warp {
        /// The first register written.
        #[serde(deserialize_with = "word")]
        to: u32,
        /// [`Warp`](crate::Warp) records.
        warps: Span,
    },
    /// Multiplies pairs of registers. A product may use those before it.
    Products {
        /// The first register written.
        #[serde(deserialize_with = "word")]
        to: u32,
        /// [`Product`](crate::Product) records.
        products: Span,
    },
    /// `shape(‖g − gᵢ‖) · (h · hᵢ)` for each centre i; without factors, the shape alone.
    Kernel {
        /// The first register written.
        #[serde(deserialize_with = "word")]
        to: u32,
        /// The first register of `g`; those of `h` follow.
        #[serde(deserialize_with = "word")]
        from: u32,
        /// The length of `g`.
        #[serde(deserialize_with = "word")]
        coordinates: u32,
        /// The length of `h`.
        #[serde(deserialize_with = "word")]
        factors: u32,
        /// The function of distance.
        #[serde(deserialize_with = "kernel_shape")]
        shape: KernelShape,
        /// `[f32; 8]` records: for each eight centres, `gᵢ` and then `hᵢ`, an element a record.
        centres: Span,
    },
    /// A matrix and an activation.
    Dense {
        /// The register of target 0.
        #[serde(deserialize_with = "word")]
        to: u32,
        /// The arena position of the [`Layer`](crate::layer::Layer).
        #[serde(deserialize_with = "word")]
        layer: u32,
        /// Applied to each row.
        #[serde(deserialize_with = "activation")]
        activation: Activation,
    },
    /// The exact posterior variance of a Gaussian process on the inputs, computed in f64.
    Variance {
        /// The register written.
        #[serde(deserialize_with = "word")]
        to: u32,
        /// The number of training runs.
        #[serde(deserialize_with = "word")]
        runs: u32,
        /// The arena position of the [`ExactVariance`](crate::ExactVariance).
        #[serde(deserialize_with = "word")]
        at: u32,
    },
}

/// A kernel as a function of the distance `r`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum KernelShape {
    /// `2^(−r²)`.
    Rbf,
    /// `(1 + r + r² / 3) e^(−r)`.
    Matern52,
    /// `(1 + r) e^(−r)`.
    Matern32,
}
