//! The classic model of the `spill` study in plain C.
//!
//! Its cost follows from its shape, so its weights are random numbers of the right size.

use std::{fmt::Write, fs};

use anyhow::{Context, Result, ensure};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Board, c, tools};

const INPUTS: usize = 4;
const RUNS: usize = 200;
const MODES: usize = 19;
const POINTS: usize = 1024;

/// The bytes of its weights, without the 1.5 MB that its variance would add.
pub const BYTES: usize = 4 * (RUNS * INPUTS + MODES * (INPUTS + RUNS + 1) + POINTS * (MODES + 2));

/// Its instructions for one field, once that field has been checked.
pub fn instructions(board: &Board) -> Result<u64> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut header = format!(
        "enum {{ INPUTS = {INPUTS}, RUNS = {RUNS}, MODES = {MODES}, POINTS = {POINTS} }};\n"
    );
    let mut array = |name: &str, count: usize, low: f32, high: f32| {
        let values = Vec::from_iter((0..count).map(|_| random.random_range(low..high)));
        let items: String = values.iter().map(|value| format!("{value:?}f,")).collect();
        writeln!(header, "static const float {name}[] = {{{items}}};").map(|()| values)
    };
    let (x, centres) = (array("x", INPUTS, 0.0, 1.0)?, array("centres", RUNS * INPUTS, 0.0, 1.0)?);
    let scales = array("scales", MODES * INPUTS, 0.3, 3.0)?;
    let weights = array("weights", MODES * RUNS, -1.0, 1.0)?;
    let constants = array("constants", MODES, -1.0, 1.0)?;
    let basis = array("basis", POINTS * MODES, -0.1, 0.1)?;
    let (means, spreads) = (array("means", POINTS, 0.0, 9.0)?, array("spreads", POINTS, 0.1, 1.0)?);

    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("weights.h"), header)?;
    let program = c::build(board, folder.path(), &[&tools::in_checkout("tests/c/classic.c")])?;
    let printed = board.run(&program, folder.path(), &[])?;
    let (ticks, field) = printed.split_once('\n').context("the baseline printed nothing")?;

    let latent = |mode: usize| {
        let distance =
            |run: usize, j: usize| (x[j] - centres[run * INPUTS + j]) * scales[mode * INPUTS + j];
        let squared = |run| (0..INPUTS).map(|j| distance(run, j).powi(2)).sum::<f32>();
        let term = |run| weights[mode * RUNS + run] * (-0.5 * squared(run)).exp();
        constants[mode] + (0..RUNS).map(term).sum::<f32>()
    };
    let latents = Vec::from_iter((0..MODES).map(latent));
    let mut values = field.lines().map(str::parse::<f32>);
    for (point, row) in basis.chunks(MODES).enumerate() {
        let sum: f32 = row.iter().zip(&latents).map(|(weight, latent)| weight * latent).sum();
        let value = values.next().context("the baseline's field ends early")??;
        let error = value - (means[point] + spreads[point] * sum);
        ensure!(error.abs() < 1e-3, "the baseline is off by {error} at point {point}");
    }
    Ok(board.instructions(ticks.parse()?))
}
