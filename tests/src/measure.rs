//! One blob on one board. `tests/firmware/src/bin/probe` describes the two files exchanged.

pub mod outside;

use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use nirom::Blob;
use nirom_runtime::{Model, PredictError};
use serde::Serialize;

use crate::{Board, Firmware};

/// The difference between the firmware's two known loops, and how far SysTick's handler may move it.
const KNOWN_INSTRUCTIONS: u64 = 10_000_000;
const COUNTER_TOLERANCE: u64 = 32;

const CHOSEN_POINTS: usize = 8;

/// What a blob costs on a board. Each count is the most over the inputs.
#[derive(Clone, Debug, Serialize)]
pub struct Measurement {
    /// The board's name.
    pub board: &'static str,
    /// Instructions for one whole field.
    pub instructions: u64,
    /// Instructions for eight points, spread over the field.
    pub eight_point_instructions: u64,
    /// Instructions for the whole standard deviation, if the blob has one.
    pub std_dev_instructions: Option<u64>,
    /// Instructions to check and load the blob.
    pub load_instructions: u64,
    /// The deepest stack of any call, with the model and the prediction that the caller holds.
    pub stack_bytes: usize,
    /// The scratch buffer.
    pub scratch_bytes: usize,
    /// The runtime's code and constants.
    pub code_bytes: u64,
    /// The pieces that a field was computed in: more than one if RAM cannot hold it.
    pub chunks: usize,
    /// Whether every value has the desktop's bits.
    pub bit_identical: bool,
}

/// A blob needs more memory than a board has.
#[derive(Debug)]
pub struct DoesNotFit {
    memory: &'static str,
    needed: usize,
    free: usize,
}

impl fmt::Display for DoesNotFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { memory, needed, free } = self;
        write!(
            f,
            "the model does not fit: it needs {needed} bytes of {memory}, and {free} are free"
        )
    }
}

impl std::error::Error for DoesNotFit {}

/// The bytes to spare.
fn fit(memory: &'static str, needed: usize, free: &std::ops::Range<u64>) -> Result<usize> {
    let free = (free.end - free.start) as usize;
    Ok(free.checked_sub(needed).ok_or(DoesNotFit { memory, needed, free })?)
}

impl Firmware {
    /// Runs a blob on each row of `inputs`. The error may be a [`DoesNotFit`].
    pub fn measure(&self, blob: &Blob, inputs: &[Vec<f32>]) -> Result<Measurement> {
        let model = blob.load()?;
        let shape = model.shape();
        ensure!(!inputs.is_empty(), "there are no inputs to predict at");
        fit("flash", blob.bytes().len(), &self.free_flash)?;
        let fixed = shape.inputs + shape.scratch + 2 * CHOSEN_POINTS;
        let room = CHOSEN_POINTS + fit("RAM", 4 * fixed, &self.free_ram)? / 4;
        let chunk = room.min(shape.outputs.max(CHOSEN_POINTS));

        // Steps of the golden ratio spread over every axis of a grid.
        let spread = |step| (f64::from(step) * 0.618_034).fract() * shape.outputs as f64;
        let points: Vec<u32> = (1..=CHOSEN_POINTS as u32).map(|step| spread(step) as u32).collect();
        let mut job = vec![chunk as u32, inputs.len() as u32, points.len() as u32];
        job.extend(&points);
        job.extend(inputs.iter().flatten().map(|value| value.to_bits()));
        let words = self.exchange(blob, &job)?;
        let mut results = Results { board: self.board, words: &words, overhead: 0, stack_bytes: 0 };
        results.check_counter()?;
        let load_instructions = results.cost()?;

        let (mut most, mut bit_identical) = ([0; 4], true);
        for inputs in inputs {
            for (expected, most) in on_desktop(&model, inputs, &points)?.iter().zip(&mut most) {
                bit_identical &=
                    results.take(expected.len())? == bytemuck::cast_slice(expected) as &[u32];
                let calls = 1 + expected.len().div_ceil(chunk) as u64;
                *most = (results.cost()? - (calls - 1) * results.overhead).max(*most);
            }
        }
        Ok(Measurement {
            board: self.board.name,
            instructions: most[0],
            eight_point_instructions: most[1],
            std_dev_instructions: model.has_std_dev().then_some(most[2]),
            load_instructions,
            stack_bytes: results.stack_bytes,
            scratch_bytes: 4 * shape.scratch,
            code_bytes: self.code_bytes,
            chunks: shape.outputs.div_ceil(chunk),
            bit_identical,
        })
    }

    fn exchange(&self, blob: &Blob, job: &[u32]) -> Result<Vec<u32>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("model.nirom"), blob.bytes())?;
        fs::write(folder.path().join("job.bin"), bytemuck::cast_slice(job))?;
        let loader = format!("loader,file=model.nirom,force-raw=on,addr={}", self.free_flash.start);
        self.board.run(&self.probe, folder.path(), &["-device".into(), loader])?;
        let bytes = fs::read(folder.path().join("results.bin"))?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }
}

/// The whole field on the desktop, and then its standard deviation if the model has one.
pub fn whole(model: &Model, inputs: &[f32]) -> Result<Vec<Vec<f32>>, PredictError> {
    let mut scratch = vec![0.0; model.shape().scratch];
    let mut prediction = model.predict(inputs, &mut scratch)?;
    let mut wholes = vec![vec![0.0; model.shape().outputs]; 1 + usize::from(model.has_std_dev())];
    prediction.field(&mut wholes[0])?;
    if let Some(std_dev) = wholes.get_mut(1) {
        prediction.std_dev(std_dev)?;
    }
    Ok(wholes)
}

/// The reads that the firmware makes, in its order. Chosen points come from the whole field.
fn on_desktop(model: &Model, inputs: &[f32], points: &[u32]) -> Result<Vec<Vec<f32>>> {
    let with_chosen = |whole: Vec<f32>| {
        let chosen = points.iter().map(|&point| whole[point as usize]).collect();
        [whole, chosen]
    };
    Ok(whole(model, inputs)?.into_iter().flat_map(with_chosen).collect())
}

struct Results<'r> {
    board: &'r Board,
    words: &'r [u32],
    /// What measuring nothing reads.
    overhead: u64,
    stack_bytes: usize,
}

impl<'r> Results<'r> {
    fn take(&mut self, count: usize) -> Result<&'r [u32]> {
        self.words.split_off(..count).context("the firmware's results end early")
    }

    fn cost(&mut self) -> Result<u64> {
        let cost = self.take(3)?;
        self.stack_bytes = self.stack_bytes.max(cost[2] as usize);
        Ok(self.board.instructions(u64::from(cost[0]) | u64::from(cost[1]) << 32) - self.overhead)
    }

    fn check_counter(&mut self) -> Result<()> {
        self.overhead = self.cost()?;
        let counted = self.cost()?.abs_diff(self.cost()?);
        ensure!(
            counted.abs_diff(KNOWN_INSTRUCTIONS) <= COUNTER_TOLERANCE,
            "the counter of {} is wrong: it read {counted} for {KNOWN_INSTRUCTIONS} instructions",
            self.board.name
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_that_misreads_the_known_loop_is_refused() {
        let check = |long| {
            let words = &[9, 0, 0, 2010, 0, 0, long, 0, 0];
            Results { board: &Board::RV32IMAC, words, overhead: 0, stack_bytes: 0 }.check_counter()
        };
        assert!(check(10_002_010).is_ok());
        assert!(check(10_003_010).unwrap_err().to_string().contains("read 10001000"));
    }
}
