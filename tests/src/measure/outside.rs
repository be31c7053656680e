//! Clamping and extrapolation on a board.

use anyhow::Result;
use nirom::Blob;
use nirom_runtime::{Model, PredictError};

use super::Results;
use crate::Firmware;

/// What inputs that a model does not accept cost on a board. Each count is the most over the inputs.
#[derive(Clone, Debug)]
pub struct OutsideMeasurement {
    /// Instructions to clamp the inputs.
    pub clamp_instructions: u64,
    /// Instructions to extrapolate the whole field and its standard deviation.
    pub extrapolation_instructions: u64,
    /// The deepest stack of any call, with the model and the prediction that the caller holds.
    pub stack_bytes: usize,
    /// Whether every value has the desktop's bits.
    pub bit_identical: bool,
}

/// The extrapolated field, and then its standard deviation.
pub fn extrapolated(model: &Model, inputs: &[f32]) -> Result<[Vec<f32>; 2], PredictError> {
    let mut scratch = vec![0.0; model.shape().extrapolation_scratch()];
    let mut prediction = model.extrapolate(inputs, &mut scratch)?;
    let [mut field, mut std_dev] = [(); 2].map(|()| vec![0.0; model.shape().outputs]);
    prediction.field(&mut field)?;
    prediction.std_dev(&mut std_dev)?;
    Ok([field, std_dev])
}

impl Firmware {
    /// Clamps and extrapolates each row of `inputs`, with a blob that has error bars and whose
    /// field fits the board's RAM twice.
    pub fn measure_outside(&self, blob: &Blob, inputs: &[Vec<f32>]) -> Result<OutsideMeasurement> {
        let model = blob.load()?;
        // No chunk, no runs and no chosen points come before the inputs.
        let mut job = vec![0; 3];
        job.extend(inputs.iter().flatten().map(|value| value.to_bits()));
        let words = self.exchange(blob, &job)?;
        let mut results = Results { board: self.board, words: &words, overhead: 0, stack_bytes: 0 };
        results.check_counter()?;
        let _load = results.cost()?;

        let (mut most, mut bit_identical) = ([0; 2], true);
        for inputs in inputs {
            let mut clamped = inputs.clone();
            model.clamp(&mut clamped);
            let expected = [extrapolated(&model, inputs)?.concat(), clamped];
            for (expected, most) in expected.iter().zip(&mut most) {
                let expected: &[u32] = bytemuck::cast_slice(expected);
                bit_identical &= results.take(expected.len())? == expected;
                *most = results.cost()?.max(*most);
            }
        }
        let ([extrapolation_instructions, clamp_instructions], stack_bytes) =
            (most, results.stack_bytes);
        Ok(OutsideMeasurement {
            clamp_instructions,
            extrapolation_instructions,
            stack_bytes,
            bit_identical,
        })
    }
}
