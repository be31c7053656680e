//! The runtime and nothing else, so its size is the runtime's. It is linked, never run.
//!
//! That it links is a proof. The panic handler calls a function that does not exist, so no path
//! leads there; and there is no global allocator, which `alloc` would demand.
#![no_std]
#![no_main]

#[cfg(feature = "allocates")]
extern crate alloc;

use core::hint::black_box;

use nirom_runtime::Model;

#[unsafe(no_mangle)]
fn _start(blob: &[u8], inputs: &mut [f32], scratch: &mut [f32], points: &[u32], out: &mut [f32]) {
    #[cfg(feature = "panics")]
    black_box(out[7]);
    #[cfg(feature = "short-buffers")]
    short_buffers();

    let loaded = Model::load(blob);
    let Ok(model) = black_box(&loaded) else { return };
    model.inputs().for_each(|input| _ = black_box(&input));
    model.fields().for_each(|field| _ = black_box(&field));
    model.clamp(inputs);
    #[cfg(feature = "extrapolates")]
    black_box(&model.extrapolate(inputs, scratch));
    let mut started = model.predict(inputs, scratch);
    let Ok(prediction) = black_box(&mut started) else { return };
    black_box(&prediction.field(out));
    black_box(&prediction.field_chunk(black_box(0), out));
    black_box(&prediction.field_at(points, out));
    black_box(&prediction.std_dev(out));
    black_box(&prediction.std_dev_chunk(black_box(0), out));
    black_box(&prediction.std_dev_at(points, out));
}

#[cfg(feature = "short-buffers")]
fn short_buffers() -> Option<()> {
    nirom_runtime::include_model!(mod spill = "../../../../examples/firmware/spill.nirom");
    let (model, mut scratch) = (spill::load().ok()?, [0.0; spill::SCRATCH - 1]);
    let mut prediction = model.predict(&[0.0; spill::INPUTS], &mut scratch).ok()?;
    prediction.field(&mut [0.0; spill::OUTPUTS - 1]).ok()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}
