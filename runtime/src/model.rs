//! A loaded model.

use core::ops::Range;

use nirom_shared::{Blob, Field, Input, LoadError, Notes, Shape};

use crate::{
    Isa, PredictError, Prediction,
    exp::{at_least, at_most},
    lanes::keep_rolled,
    validate,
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
        let blob = Blob::open(blob)?;
        validate::blob(&blob).ok_or(LoadError::Malformed)?;
        Ok(Self { blob, isa: Isa::detect() })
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

    /// Moves each finite input into its valid range. Prediction still refuses the others.
    pub fn clamp(&self, inputs: &mut [f32]) {
        for (value, &[low, high]) in inputs.iter_mut().zip(self.ranges()) {
            keep_rolled();
            if value.is_finite() {
                *value = at_most(at_least(*value, low), high);
            }
        }
    }

    /// Checks the inputs and starts a prediction, from which fields or points are then read.
    pub fn predict<'s>(
        &'s self,
        inputs: &[f32],
        scratch: &'s mut [f32],
    ) -> Result<Prediction<'s>, PredictError> {
        let Shape { inputs: needed, scratch: room, .. } = self.shape();
        if inputs.len() != needed {
            return Err(PredictError::InputCount { needed, given: inputs.len() });
        }
        let too_small = PredictError::ScratchTooSmall { needed: room, given: scratch.len() };
        let scratch = scratch.get_mut(..room).ok_or(too_small)?;
        let (one, registers) = scratch.split_first_mut().ok_or(too_small)?;
        *one = 1.0;
        let checked = inputs.iter().zip(self.ranges()).zip(registers);
        for (input, ((&value, &range), register)) in checked.enumerate() {
            if !(range[0]..=range[1]).contains(&value) {
                return Err(PredictError::OutOfRange { input, value, range });
            }
            *register = value;
        }
        Ok(Prediction::new(self, scratch))
    }
}
