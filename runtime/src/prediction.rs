//! Reading fields, points and error bars at one set of inputs.

use crate::{
    Model, PredictError,
    lanes::{copy, keep_rolled},
    limits::limit,
    points::Points,
    stages::Machine,
};

/// One of a model's two programs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    Field,
    StdDev,
}

/// Fills a buffer with points that exist, from what a scratch buffer holds.
type Reader = fn(&Model, &mut [f32], Output, Points, &mut [f32]) -> Result<(), PredictError>;

/// A model at one set of inputs. Work that several reads share is done once.
///
/// A point that was missing in every training run is NaN, in the field and in its standard deviation.
#[derive(Debug)]
pub struct Prediction<'s> {
    model: &'s Model<'s>,
    scratch: &'s mut [f32],
    /// The output whose stages have filled the registers.
    ready: Option<Output>,
    /// Extrapolation's reader. As a pointer, it is linked only into programs that extrapolate.
    reader: Option<Reader>,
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
        copy(inputs, registers);
        Ok(Self { model, scratch, ready: None, reader: None })
    }

    /// A prediction that leaves every read to `reader`.
    pub(crate) fn indirect(model: &'s Model<'s>, scratch: &'s mut [f32], reader: Reader) -> Self {
        Self { model, scratch, ready: None, reader: Some(reader) }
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
        if let Some(read) = self.reader {
            return read(self.model, self.scratch, output, Points::From(first), out);
        }
        let whole = out.len() == points;
        self.machine(output)?.decode_chunk(first, whole, out).ok_or(PredictError::Malformed)?;
        limit(self.model, output, Points::From(first), out);
        Ok(())
    }

    fn chosen(&mut self, output: Output, at: &[u32], out: &mut [f32]) -> Result<(), PredictError> {
        let out = first_values(out, at.len())?;
        let points = self.model.shape().outputs;
        for &point in at {
            keep_rolled();
            if point as usize >= points {
                return Err(PredictError::NoSuchPoint { point: point as usize, points });
            }
        }
        if let Some(read) = self.reader {
            return read(self.model, self.scratch, output, Points::Chosen(at), out);
        }
        self.machine(output)?.decode_points(at, out).ok_or(PredictError::Malformed)?;
        limit(self.model, output, Points::Chosen(at), out);
        Ok(())
    }

    pub(crate) fn read(
        &mut self,
        output: Output,
        points: Points,
        out: &mut [f32],
    ) -> Result<(), PredictError> {
        match points {
            Points::From(first) => self.chunk(output, first, out),
            Points::Chosen(chosen) => self.chosen(output, chosen, out),
        }
    }

    /// The output's program, with its stages run.
    fn machine(&mut self, output: Output) -> Result<Machine<'_>, PredictError> {
        if output == Output::StdDev && !self.model.has_std_dev() {
            return Err(PredictError::NoStdDev);
        }
        let mut machine =
            Machine::new(self.model, output, self.scratch).ok_or(PredictError::Malformed)?;
        if self.ready.take() != Some(output) {
            machine.run_stages().ok_or(PredictError::Malformed)?;
        }
        self.ready = Some(output);
        Ok(machine)
    }
}

fn first_values(out: &mut [f32], needed: usize) -> Result<&mut [f32], PredictError> {
    let given = out.len();
    out.get_mut(..needed).ok_or(PredictError::OutputTooSmall { needed, given })
}
