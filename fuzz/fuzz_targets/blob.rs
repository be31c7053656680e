//! The loader past its checksum, and then every way to predict.
#![no_main]

use nirom_runtime::Model;
use nirom_shared::{Header, checksum};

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
    if let Ok(model) = Model::load(bytemuck::cast_slice(&words)) {
        exercise(&model);
    }
});

fn exercise(model: &Model) {
    let shape = model.shape();
    assert_eq!(model.inputs().count(), shape.inputs);
    assert_eq!(model.fields().map(|(_, points)| points.len()).sum::<usize>(), shape.outputs);
    _ = model.notes();
    if shape.scratch > MAX_VALUES || shape.outputs > MAX_VALUES {
        return;
    }
    let (mut scratch, mut out) = (vec![0.0; shape.scratch], vec![0.0; shape.outputs]);
    let points = [0, shape.outputs as u32 / 2, (shape.outputs as u32).wrapping_sub(1)];
    for start in [f32::MIN, 0.5] {
        let mut inputs = vec![start; shape.inputs];
        model.clamp(&mut inputs);
        let Ok(mut prediction) = model.predict(&inputs, &mut scratch) else { continue };
        _ = prediction.field(&mut out);
        _ = prediction.field_at(&points, &mut [0.0; 3]);
        _ = prediction.field_chunk(shape.outputs / 2, &mut out[..shape.outputs / 3]);
        _ = prediction.std_dev(&mut out);
        _ = prediction.std_dev_at(&points, &mut [0.0; 3]);
        _ = prediction.std_dev_chunk(shape.outputs / 2, &mut out[..shape.outputs / 3]);
    }
}
