//! The C interface of the nirom runtime. `nirom export --c` writes it out as a static library.
//!
//! # Safety
//!
//! Every function has one contract. A pointer is null, misaligned (both are reported), or valid for
//! the count that follows it, and buffers do not overlap.
#![cfg_attr(target_os = "none", no_std)]
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod handle;
mod status;

use core::ffi::c_void;

pub use handle::{Loaded, Started};
use handle::{Slot, buffer, check, values};
use nirom_runtime::{Model, PredictError, Prediction};
pub use status::{Status, nirom_status_text};

/// The header that declares this interface.
#[cfg(feature = "source")]
pub const HEADER: &str = include_str!("../include/nirom.h");

/// This crate's `src` folder.
#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

/// The buffer lengths that a model needs, in `float` values.
#[repr(C)]
pub struct Shape {
    /// Inputs of one prediction.
    pub inputs: usize,
    /// Points of the whole field.
    pub outputs: usize,
    /// Working memory of one prediction.
    pub scratch: usize,
    /// Whether the model has error bars.
    pub has_std_dev: bool,
    /// Working memory of `nirom_extrapolate`.
    pub extrapolation_scratch: usize,
}

fn attempt(call: impl FnOnce() -> Result<(), Status>) -> Status {
    call().err().unwrap_or(Status::Ok)
}

/// Checks a blob's version, checksum and contents, and fills `model`. No weights are copied.
///
/// The blob must start at a multiple of four bytes. `bytes` may run past its end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_load(
    model: *mut Loaded,
    blob: *const c_void,
    bytes: usize,
) -> Status {
    attempt(|| unsafe {
        check(model)?;
        Slot::fill(&raw mut (*model).opaque, || Ok(Model::load(values(blob.cast(), bytes)?)?))
    })
}

/// Writes a model's buffer lengths to `shape`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_shape(model: *const Loaded, shape: *mut Shape) -> Status {
    attempt(|| unsafe {
        let model = handle::model(model)?;
        let lengths @ nirom_runtime::Shape { inputs, outputs, scratch } = model.shape();
        let (has_std_dev, extrapolation_scratch) =
            (model.has_std_dev(), lengths.extrapolation_scratch());
        check(shape)?;
        shape.write(Shape { inputs, outputs, scratch, has_std_dev, extrapolation_scratch });
        Ok(())
    })
}

/// Writes the lowest and highest valid value of each input to `out`: two values an input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_ranges(
    model: *const Loaded,
    out: *mut f32,
    out_count: usize,
) -> Status {
    attempt(|| unsafe {
        let ranges = handle::model(model)?.ranges();
        let out = buffer(out, out_count)?.as_chunks_mut().0.get_mut(..ranges.len());
        out.ok_or(Status::OutputTooSmall)?.copy_from_slice(ranges);
        Ok(())
    })
}

/// Moves finite inputs to a nearby place that the model accepts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_clamp(
    model: *const Loaded,
    inputs: *mut f32,
    input_count: usize,
) -> Status {
    attempt(|| unsafe {
        let (model, inputs) = (handle::model(model)?, buffer(inputs, input_count)?);
        (input_count == model.shape().inputs).then(|| model.clamp(inputs)).ok_or(Status::InputCount)
    })
}

/// Checks the inputs and fills `prediction`, from which fields or points are then read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_predict(
    prediction: *mut Started,
    model: *const Loaded,
    inputs: *const f32,
    input_count: usize,
    scratch: *mut f32,
    scratch_count: usize,
) -> Status {
    unsafe {
        start(Model::predict, prediction, model, (inputs, input_count), (scratch, scratch_count))
    }
}

/// `nirom_predict` for any finite inputs. The error bars grow with the distance from accepted ones.
///
/// `scratch` needs the shape's `extrapolation_scratch` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_extrapolate(
    prediction: *mut Started,
    model: *const Loaded,
    inputs: *const f32,
    input_count: usize,
    scratch: *mut f32,
    scratch_count: usize,
) -> Status {
    unsafe {
        start(
            Model::extrapolate,
            prediction,
            model,
            (inputs, input_count),
            (scratch, scratch_count),
        )
    }
}

unsafe fn start<'s>(
    how: impl FnOnce(&'s Model<'s>, &'s [f32], &'s mut [f32]) -> Result<Prediction<'s>, PredictError>,
    prediction: *mut Started,
    model: *const Loaded,
    (inputs, input_count): (*const f32, usize),
    (scratch, scratch_count): (*mut f32, usize),
) -> Status {
    attempt(|| unsafe {
        check(prediction)?;
        Slot::fill(&raw mut (*prediction).opaque, || {
            let (inputs, scratch) = (values(inputs, input_count)?, buffer(scratch, scratch_count)?);
            let started = how(handle::model(model)?, inputs, scratch);
            if let Err(
                PredictError::OutOfRange { input, .. } | PredictError::NoSuchCategory { input, .. },
            ) = started
            {
                (*prediction).refused_input = input;
            }
            Ok(started?)
        })
    })
}

/// Writes the whole field to the start of `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_field(
    prediction: *mut Started,
    out: *mut f32,
    out_count: usize,
) -> Status {
    attempt(|| unsafe { Ok(handle::prediction(prediction)?.field(buffer(out, out_count)?)?) })
}

/// Fills `out` with consecutive points of the field, from point `first` on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_field_chunk(
    prediction: *mut Started,
    first: usize,
    out: *mut f32,
    out_count: usize,
) -> Status {
    attempt(|| unsafe {
        Ok(handle::prediction(prediction)?.field_chunk(first, buffer(out, out_count)?)?)
    })
}

/// Writes the field at the chosen points to the start of `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_field_at(
    prediction: *mut Started,
    points: *const u32,
    point_count: usize,
    out: *mut f32,
    out_count: usize,
) -> Status {
    attempt(|| unsafe {
        Ok(handle::prediction(prediction)?
            .field_at(values(points, point_count)?, buffer(out, out_count)?)?)
    })
}

/// `nirom_field` for the standard deviation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_std_dev(
    prediction: *mut Started,
    out: *mut f32,
    out_count: usize,
) -> Status {
    attempt(|| unsafe { Ok(handle::prediction(prediction)?.std_dev(buffer(out, out_count)?)?) })
}

/// `nirom_field_chunk` for the standard deviation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_std_dev_chunk(
    prediction: *mut Started,
    first: usize,
    out: *mut f32,
    out_count: usize,
) -> Status {
    attempt(|| unsafe {
        Ok(handle::prediction(prediction)?.std_dev_chunk(first, buffer(out, out_count)?)?)
    })
}

/// `nirom_field_at` for the standard deviation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nirom_std_dev_at(
    prediction: *mut Started,
    points: *const u32,
    point_count: usize,
    out: *mut f32,
    out_count: usize,
) -> Status {
    attempt(|| unsafe {
        Ok(handle::prediction(prediction)?
            .std_dev_at(values(points, point_count)?, buffer(out, out_count)?)?)
    })
}

/// Never called: the linker drops it, which a test checks.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
