//! The loader past its checksum, and then every way to predict.
#![no_main]

use nirom_runtime::{Model, PredictError, Prediction};
use nirom_shared::{Header, category_code, checksum};

/// Larger buffers than this only slow the search; their size is the caller's to refuse.
const MAX_VALUES: usize = 1 << 16;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut words = vec![0_u32; bytes.len() / 4];
    let len = 4 * words.len();
    bytemuck::cast_slice_mut(&mut words).copy_from_slice(&bytes[..len]);
    if len > Header::BYTES {
        // The header ends with the blob's length, and the blob with its checksum.
        words[Header::BYTES / 4 - 1] = len as u32;
        words[len / 4 - 1] = checksum(&bytemuck::cast_slice(&words)[..len - 4]);
    }
    _ = category_code(bytes, "a", "b");
    if let Ok(model) = Model::load(bytemuck::cast_slice(&words)) {
        exercise(&model);
    }
});

fn exercise(model: &Model) {
    let shape = model.shape();
    assert_eq!(model.inputs().count(), shape.inputs);
    assert_eq!(model.fields().map(|(_, points)| points.len()).sum::<usize>(), shape.outputs);
    _ = model.notes();
    _ = model.category("a", "b");
    model.claims().for_each(|claim| _ = claim.worst_runs.iter().count());
    if shape.scratch > MAX_VALUES || shape.outputs > MAX_VALUES {
        return;
    }
    let mut scratch = vec![0.0; shape.extrapolation_scratch()];
    let mut out = vec![0.0; shape.outputs];
    for start in [f32::MIN, 0.5] {
        let mut inputs = vec![start; shape.inputs];
        read(model, model.extrapolate(&inputs, &mut scratch), &mut out);
        model.clamp(&mut inputs);
        read(model, model.predict(&inputs, &mut scratch), &mut out);
    }
}

fn read(model: &Model, prediction: Result<Prediction, PredictError>, out: &mut [f32]) {
    // Loading does not check that ranges and support suit the codes of categories.
    if prediction.is_err() && !model.blob().sections.categories.inputs.is_empty() {
        return;
    }
    let mut prediction = prediction.unwrap();
    let count = out.len();
    let points = [0, count as u32 / 2, count as u32 - 1];
    prediction.field(out).unwrap();
    prediction.field_at(&points, &mut [0.0; 3]).unwrap();
    prediction.field_chunk(count / 2, &mut out[..count / 3]).unwrap();
    _ = prediction.std_dev(out);
    _ = prediction.std_dev_at(&points, &mut [0.0; 3]);
    _ = prediction.std_dev_chunk(count / 2, &mut out[..count / 3]);
}
