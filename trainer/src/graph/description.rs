//! What a model says of itself.

/// A model's names, ranges and notes.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// The inputs, in order.
    pub inputs: Vec<Input>,
    /// The named fields. Their points follow each other in the output.
    pub fields: Vec<Field>,
    /// How the model was made.
    pub notes: Option<Notes>,
}

impl Description {
    /// The number of points, over all fields.
    pub fn points(&self) -> usize {
        self.fields.iter().map(Field::points).sum()
    }
}

/// One input of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// Its name.
    pub name: String,
    /// Its lowest and highest value in the training runs.
    pub trained: [f32; 2],
    /// The lowest and highest value that prediction accepts.
    pub valid: [f32; 2],
}

/// One named quantity of a model's output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its axes, slowest first: at most [`MAX_AXES`](nirom_shared::MAX_AXES).
    pub shape: Vec<u32>,
}

impl Field {
    /// The product of the axes.
    pub fn points(&self) -> usize {
        self.shape.iter().map(|&axis| axis as usize).product()
    }
}

/// How a model was made and what to expect of it. Prediction does not read this.
#[derive(Clone, Debug, PartialEq)]
pub struct Notes {
    /// The model family.
    pub family: String,
    /// The number of training runs.
    pub runs: u32,
    /// Validation NRMSE of the fit in f64.
    pub fitted_nrmse: f32,
    /// The same with the error of compilation added.
    pub expected_nrmse: f32,
    /// The leading POD singular values: byte `b` stands for σ / σ₁ = 10^(−b / 25).
    pub spectrum: Vec<u8>,
    /// The smallest [`fingerprint`](crate::fingerprint)s of the training runs, ascending.
    pub fingerprints: Vec<u32>,
}

impl Notes {
    /// The steps of [`Self::spectrum`] to a decade.
    pub const SPECTRUM_STEPS: f32 = 25.0;
}
