//! A loaded model.

use core::ops::Range;

use nirom_shared::{Blob, Claim, Field, Input, Limit, LoadError, Notes, Shape};

use crate::{
    Isa, PredictError, Prediction, Support, categories::rounded, lanes::keep_rolled,
    support::clamp_to_ranges, validate,
};

/// A validated blob. It borrows the bytes and copies no weights.
#[derive(Clone, Copy, Debug)]
pub struct Model<'b> {
    pub(crate) blob: Blob<'b>,
    pub(crate) isa: Isa,
}

impl<'b> Model<'b> {
    /// Checks a blob's version, checksum, dimensions and weights.
    ///
    /// The blob must start at a multiple of four bytes. Bytes after its end are ignored.
    pub fn load(blob: &'b [u8]) -> Result<Self, LoadError> {
        let model = Self { blob: Blob::open(blob)?, isa: Isa::detect() };
        validate::model(&model).ok_or(LoadError::Malformed)?;
        Ok(model)
    }

    /// The same model on another instruction set. Its results have the same bits.
    pub fn with_isa(self, isa: Isa) -> Self {
        Self { isa, ..self }
    }

    /// The buffer lengths that prediction needs.
    pub fn shape(&self) -> Shape {
        self.blob.header.shape
    }

    /// The blob's checked parts, for tools that inspect a model.
    pub fn blob(&self) -> &Blob<'b> {
        &self.blob
    }

    /// Whether the blob holds error bars.
    pub fn has_std_dev(&self) -> bool {
        self.blob.payload.std_dev.is_some()
    }

    /// The lowest and highest valid value of each input: the training range and a margin.
    pub fn ranges(&self) -> &'b [[f32; 2]] {
        self.blob.arena.records(self.blob.payload.ranges).unwrap_or_default()
    }

    /// Where within the ranges the model answers; `None` if it does everywhere.
    #[inline(never)]
    pub fn support(&self) -> Option<Support<'b>> {
        let (spans, arena) = (self.blob.sections.support.as_ref()?, self.blob.arena);
        let (weights, centre) = (arena.records(spans.weights)?, arena.records(spans.centre)?);
        Some(Support::new(arena.records(spans.warps)?, spans.quadratic, weights, centre))
    }

    /// The limits that predicted values stay within, in the order of their points.
    pub fn limits(&self) -> &'b [Limit] {
        self.blob.arena.records(self.blob.sections.limits).unwrap_or_default()
    }

    /// The inputs, in the order that [`Self::predict`] takes them.
    pub fn inputs(&self) -> impl Iterator<Item = Input<'b>> + use<'b> {
        self.blob.payload.inputs.iter()
    }

    /// Each named field, with the points that it takes in the output.
    pub fn fields(&self) -> impl Iterator<Item = (Field<'b>, Range<usize>)> + use<'b> {
        self.blob.payload.fields.iter().scan(0_usize, |end, field| {
            let start = *end;
            *end = start.saturating_add(field.points());
            Some((field, start..*end))
        })
    }

    /// How the model was made, and the error to expect.
    pub fn notes(&self) -> Option<Notes<'b>> {
        self.blob.payload.notes.iter().next()
    }

    /// The error to expect of each field, in the order of [`Self::fields`], if the blob says.
    pub fn claims(&self) -> impl Iterator<Item = Claim<'b>> + use<'b> {
        self.blob.sections.claims.iter()
    }

    /// Whether the model accepts these inputs: each is within its range, those with categories are
    /// whole, and all are in the support.
    #[inline(never)]
    pub fn check(&self, inputs: &[f32]) -> Result<(), PredictError> {
        let needed = self.shape().inputs;
        if inputs.len() != needed {
            return Err(PredictError::InputCount { needed, given: inputs.len() });
        }
        for input in self.coded_inputs() {
            if let Some(&value) = inputs.get(input).filter(|&&value| rounded(value) != value) {
                return Err(PredictError::NoSuchCategory { input, value });
            }
        }
        for (input, (&value, &range)) in inputs.iter().zip(self.ranges()).enumerate() {
            keep_rolled();
            if !(range[0]..=range[1]).contains(&value) {
                return Err(PredictError::OutOfRange { input, value, range });
            }
        }
        match self.support() {
            Some(support) if !support.contains(inputs) => Err(PredictError::Unsupported),
            _ => Ok(()),
        }
    }

    /// Moves finite inputs to a nearby place that the model accepts. It still refuses the others.
    ///
    /// Inputs that it accepts already do not change. An input with categories takes the nearest code.
    pub fn clamp(&self, inputs: &mut [f32]) {
        for input in self.coded_inputs() {
            if let Some(value) = inputs.get_mut(input) {
                *value = rounded(*value);
            }
        }
        match self.support() {
            Some(support) => support.clamp(self.ranges(), inputs),
            None => _ = clamp_to_ranges(self.ranges(), inputs),
        }
    }

    /// Checks the inputs and starts a prediction, from which fields or points are then read.
    pub fn predict<'s>(
        &'s self,
        inputs: &[f32],
        scratch: &'s mut [f32],
    ) -> Result<Prediction<'s>, PredictError> {
        self.check(inputs)?;
        Prediction::start(self, inputs, scratch)
    }
}
