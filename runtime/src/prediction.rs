//! Reading fields, points and error bars at one set of inputs.

use crate::{
    Model, PredictError,
    lanes::keep_rolled,
    limits::{limit_chunk, limit_points},
    stages::Machine,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Output {
    Field,
    StdDev,
}

/// A model at checked inputs. Work that several reads share is done once.
#[derive(Debug)]
pub struct Prediction<'s> {
    model: &'s Model<'s>,
    scratch: &'s mut [f32],
    /// The output whose stages have filled the registers.
    ready: Option<Output>,
}

impl<'s> Prediction<'s> {
    /// Puts 1 and the `inputs`, which it does not check, in the first registers.
    pub(crate) fn start(
        model: &'s Model<'s>,
        inputs: &[f32],
        scratch: &'s mut [f32],
    ) -> Result<Self, PredictError> {
        let needed = model.shape().scratch;
        let too_small = PredictError::ScratchTooSmall { needed, given: scratch.len() };
        let scratch = scratch.get_mut(..needed).ok_or(too_small)?;
        let (one, registers) = scratch.split_first_mut().ok_or(too_small)?;
        *one = 1.0;
        for (register, &input) in registers.iter_mut().zip(inputs) {
            keep_rolled();
            *register = input;
        }
        Ok(Self { model, scratch, ready: None })
    }

    /// Writes the whole field to the start of `out`.
    pub fn field(&mut self, out: &mut [f32]) -> Result<(), PredictError> {
        self.whole(Output::Field, out)
    }

    /// Returns the whole field, in a vector of fixed capacity.
    pub fn field_vec<const N: usize>(&mut self) -> Result<heapless::Vec<f32, N>, PredictError> {
        let mut out = heapless::Vec::from_array([0.0; N]);
        self.field(&mut out)?;
        out.truncate(self.model.shape().outputs);
        Ok(out)
    }

    /// Fills `out` with consecutive points of the field, from point `first` on.
    pub fn field_chunk(&mut self, first: usize, out: &mut [f32]) -> Result<(), PredictError> {
        self.chunk(Output::Field, first, out)
    }

    /// Writes the field at the chosen points to the start of `out`.
    pub fn field_at(&mut self, points: &[u32], out: &mut [f32]) -> Result<(), PredictError> {
        self.chosen(Output::Field, points, out)
    }

    /// [`Self::field`] for the standard deviation.
    pub fn std_dev(&mut self, out: &mut [f32]) -> Result<(), PredictError> {
        self.whole(Output::StdDev, out)
    }

    /// [`Self::field_chunk`] for the standard deviation.
    pub fn std_dev_chunk(&mut self, first: usize, out: &mut [f32]) -> Result<(), PredictError> {
        self.chunk(Output::StdDev, first, out)
    }

    /// [`Self::field_at`] for the standard deviation.
    pub fn std_dev_at(&mut self, points: &[u32], out: &mut [f32]) -> Result<(), PredictError> {
        self.chosen(Output::StdDev, points, out)
    }

    fn whole(&mut self, output: Output, out: &mut [f32]) -> Result<(), PredictError> {
        self.chunk(output, 0, first_values(out, self.model.shape().outputs)?)
    }

    fn chunk(&mut self, output: Output, first: usize, out: &mut [f32]) -> Result<(), PredictError> {
        let points = self.model.shape().outputs;
        if first.checked_add(out.len()).is_none_or(|end| end > points) {
            return Err(PredictError::NoSuchPoint { point: first.max(points), points });
        }
        let whole = out.len() == points;
        self.machine(output)?.decode_chunk(first, whole, out).ok_or(PredictError::Malformed)?;
        if output == Output::Field {
            limit_chunk(self.model.limits(), first, out);
        }
        Ok(())
    }

    fn chosen(&mut self, output: Output, at: &[u32], out: &mut [f32]) -> Result<(), PredictError> {
        let out = first_values(out, at.len())?;
        let points = self.model.shape().outputs;
        if let Some(&point) = at.iter().find(|&&point| point as usize >= points) {
            return Err(PredictError::NoSuchPoint { point: point as usize, points });
        }
        self.machine(output)?.decode_points(at, out).ok_or(PredictError::Malformed)?;
        if output == Output::Field {
            limit_points(self.model.limits(), at, out);
        }
        Ok(())
    }

    /// The output's program, with its stages run.
    fn machine(&mut self, output: Output) -> Result<Machine<'_>, PredictError> {
        let payload = &self.model.blob.payload;
        let program = match output {
            Output::Field => &payload.field,
            Output::StdDev => payload.std_dev.as_ref().ok_or(PredictError::NoStdDev)?,
        };
        let mut machine =
            Machine::new(self.model, program, self.scratch).ok_or(PredictError::Malformed)?;
        if self.ready.take() != Some(output) {
            program.stages.try_each(|stage| machine.run(stage)).ok_or(PredictError::Malformed)?;
        }
        self.ready = Some(output);
        Ok(machine)
    }
}

fn first_values(out: &mut [f32], needed: usize) -> Result<&mut [f32], PredictError> {
    let given = out.len();
    out.get_mut(..needed).ok_or(PredictError::OutputTooSmall { needed, given })
}
