//! `nirom-latency MODEL` prints the microseconds that the runtime takes for one whole field.

use std::{env, fs, hint::black_box, time::Instant};

use anyhow::{Context, Result};
use nirom_runtime::Model;

/// The fastest burst counts, because other work on the machine can only slow one down.
const BURSTS: usize = 100;
const FIELDS_PER_BURST: usize = 256;

/// Rows of inputs that cover the valid ranges: input j steps by the irrational √2 / 2 + j π.
fn rows(ranges: &[[f32; 2]]) -> Vec<Vec<f32>> {
    let row = |row: usize| {
        let inputs = ranges.iter().zip(0_u16..).map(|(&[low, high], j)| {
            let step = std::f32::consts::FRAC_1_SQRT_2 + f32::from(j) * std::f32::consts::PI;
            (low + (high - low) * (row as f32 * step).fract()).min(high)
        });
        inputs.collect()
    };
    (0..FIELDS_PER_BURST).map(row).collect()
}

fn main() -> Result<()> {
    let bytes = fs::read(env::args_os().nth(1).context("usage: nirom-latency MODEL")?)?;
    let mut words = vec![0_u32; bytes.len().div_ceil(4)];
    let aligned = &mut bytemuck::cast_slice_mut(&mut words)[..bytes.len()];
    aligned.copy_from_slice(&bytes);
    let model = Model::load(aligned)?;

    let rows = rows(model.ranges());
    let mut scratch = vec![0.0; model.shape().scratch];
    let mut field = vec![0.0; model.shape().outputs];
    let mut fastest = f64::INFINITY;
    for _ in 0..BURSTS {
        let start = Instant::now();
        for row in &rows {
            model.predict(black_box(row), &mut scratch)?.field(black_box(&mut field))?;
        }
        fastest = fastest.min(start.elapsed().as_secs_f64());
    }
    println!("{}", fastest / FIELDS_PER_BURST as f64 * 1e6);
    Ok(())
}
