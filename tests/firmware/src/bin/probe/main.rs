//! Runs the blob that lies in flash on the inputs in `job.bin`, and writes `results.bin`.
//!
//! Both files are 32-bit words. A cost is three: ticks (low, high) and bytes of stack.
//!
//! ```text
//! job:     chunk length, runs, chosen points, each chosen point, each run's inputs;
//!          then any further inputs, which the model need not accept
//! results: costs of nothing, of two known loops, and of loading; then for each run, and each of
//!          field, chosen points, standard deviation, and that at chosen points: values, cost;
//!          then for each further input: extrapolated field and deviation, cost, clamped input, cost
//! ```
#![no_std]
#![no_main]

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "arm", path = "cortex_m.rs")]
#[cfg_attr(target_arch = "riscv32", path = "riscv.rs")]
mod cpu;

use core::{hint::black_box, slice};

use bytemuck::{cast_slice, cast_slice_mut};
use nirom_runtime::{Model, Prediction};
use semihosting::{
    fs::File,
    io::{Read, Write},
    process::exit,
};

/// Turns of the two known loops. The longer outlasts a period of SysTick.
const KNOWN_LOOPS: [usize; 2] = [1_000, 5_001_000];

const WATCHED_STACK_WORDS: usize = 1024;
const PAINT: u32 = 0xA5C3_5A3C;

#[derive(Clone, Copy, Default)]
struct Cost {
    ticks: u64,
    stack: usize,
}

impl Cost {
    /// Adds the cost of `work`.
    #[inline(never)]
    fn add(&mut self, work: &mut dyn FnMut()) {
        let floor = cpu::stack_pointer().wrapping_sub(WATCHED_STACK_WORDS);
        for word in 0..WATCHED_STACK_WORDS {
            // SAFETY: the memory map leaves this much stack below any caller, and nothing lives there.
            unsafe { floor.add(word).write_volatile(PAINT) };
        }
        self.ticks += cpu::ticks(black_box(work));
        let mut untouched = 0;
        // SAFETY: as above.
        while untouched < WATCHED_STACK_WORDS
            && unsafe { floor.add(untouched).read_volatile() } == PAINT
        {
            untouched += 1;
        }
        assert!(untouched > 0, "the stack overflowed");
        self.stack = self.stack.max(4 * (WATCHED_STACK_WORDS - untouched));
    }

    fn of(work: &mut dyn FnMut()) -> Self {
        let mut cost = Self::default();
        cost.add(work);
        cost
    }

    fn write(self, results: &mut File) -> Option<()> {
        // A caller keeps these two on its own stack.
        let stack = self.stack + size_of::<Model>() + size_of::<Prediction>();
        let words = [self.ticks as u32, (self.ticks >> 32) as u32, stack as u32];
        results.write_all(cast_slice(&words)).ok()
    }
}

/// The flash and the RAM that the memory map leaves free.
fn free_memory() -> (&'static [u8], &'static mut [f32]) {
    unsafe extern "C" {
        static model_start: u8;
        static model_end: u8;
        static mut buffers_start: f32;
        static buffers_end: f32;
    }
    let (model, buffers) = (&raw const model_start, &raw mut buffers_start);
    let model_bytes = (&raw const model_end).addr() - model.addr();
    let values = ((&raw const buffers_end).addr() - buffers.addr()) / 4;
    // SAFETY: the linker puts nothing in these regions, and this function runs once.
    unsafe {
        (slice::from_raw_parts(model, model_bytes), slice::from_raw_parts_mut(buffers, values))
    }
}

fn run() -> Option<()> {
    let (blob, mut ram) = free_memory();
    let mut job = File::open(c"job.bin").ok()?;
    let results = &mut File::create(c"results.bin").ok()?;

    Cost::of(&mut || ()).write(results)?;
    for turns in KNOWN_LOOPS {
        Cost::of(&mut || cpu::spin(turns)).write(results)?;
    }
    let mut model = None;
    Cost::of(&mut || model = Model::load(blob).ok()).write(results)?;
    let model = model.as_ref()?;
    let shape = model.shape();

    let mut counts = [0_u32; 3];
    job.read_exact(cast_slice_mut(&mut counts)).ok()?;
    let [chunk, runs, chosen] = counts.map(|count| count as usize);
    let [points, inputs, scratch, out] =
        [chosen, shape.inputs, shape.scratch, chunk].map(|length| ram.split_off_mut(..length));
    let (points, inputs, scratch, out) = (points?, inputs?, scratch?, out?);
    job.read_exact(cast_slice_mut(points)).ok()?;
    let points: &[u32] = cast_slice(points);

    let reads = [(false, true), (false, false), (true, true), (true, false)];
    for _ in 0..runs {
        job.read_exact(cast_slice_mut(inputs)).ok()?;
        for (std_dev, whole) in reads.into_iter().take(if model.has_std_dev() { 4 } else { 2 }) {
            let (mut scratch, mut prediction) = (Some(&mut *scratch), None);
            let mut cost = Cost::of(&mut || {
                prediction = scratch.take().and_then(|scratch| model.predict(inputs, scratch).ok());
            });
            let prediction = prediction.as_mut()?;
            let total = if whole { shape.outputs } else { chosen };
            for first in (0..total).step_by(chunk) {
                let out = out.get_mut(..chunk.min(total - first))?;
                out.fill(f32::NAN);
                let mut outcome = Ok(());
                cost.add(&mut || {
                    outcome = match (std_dev, whole) {
                        (false, true) => prediction.field_chunk(first, out),
                        (false, false) => prediction.field_at(points, out),
                        (true, true) => prediction.std_dev_chunk(first, out),
                        (true, false) => prediction.std_dev_at(points, out),
                    }
                });
                outcome.ok()?;
                results.write_all(cast_slice(out)).ok()?;
            }
            cost.write(results)?;
        }
    }
    while job.read_exact(cast_slice_mut(inputs)).is_ok() {
        outside(model, inputs, ram, results)?;
    }
    Some(())
}

fn outside(model: &Model, inputs: &mut [f32], ram: &mut [f32], results: &mut File) -> Option<()> {
    let shape = model.shape();
    let (scratch, rest) = ram.split_at_mut_checked(shape.extrapolation_scratch())?;
    let (out, mut outcome) = (rest.get_mut(..2 * shape.outputs)?, Ok(()));
    let cost = Cost::of(&mut || {
        outcome = model.extrapolate(inputs, scratch).and_then(|mut prediction| {
            prediction.field(out)?;
            prediction.std_dev(&mut out[shape.outputs..])
        });
    });
    outcome.ok()?;
    results.write_all(cast_slice(out)).ok()?;
    cost.write(results)?;
    let cost = Cost::of(&mut || model.clamp(inputs));
    results.write_all(cast_slice(inputs)).ok()?;
    cost.write(results)
}

/// Exit codes: 0 done, 3 the runtime or a file refused, 4 a panic, 5 a processor fault.
fn probe() -> ! {
    exit(if run().is_some() { 0 } else { 3 })
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(4)
}

fn fault() -> ! {
    exit(5)
}
