//! Seeded properties of the runtime on the host. This build panics on overflow, too.

use nirom::Blob;
use nirom_harness::{synthetic, whole};
use nirom_runtime::{Isa, LoadError, Model, PredictError};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{
    blobs,
    sections::{SECTIONED, accepted_inputs, all_blobs},
};

fn bits(values: &[f32]) -> &[u32] {
    bytemuck::cast_slice(values)
}

/// Small blobs, for the tests that take a step for each byte.
fn small() -> impl Iterator<Item = &'static Blob> {
    [&blobs::SYNTHETIC[0], &SECTIONED[1], &blobs::TRAINED[0]].into_iter()
}

#[test]
fn a_blob_cut_at_any_length_is_truncated() {
    for bytes in all_blobs().map(Blob::bytes) {
        for given in 0..bytes.len() {
            let error = Model::load(&bytes[..given]).unwrap_err();
            assert!(matches!(error, LoadError::Truncated { given: at, .. } if at == given));
        }
    }
}

#[test]
fn a_blob_with_any_bit_flipped_is_refused() {
    for blob in small() {
        let mut words: Vec<u32> = bytemuck::cast_slice(blob.bytes()).to_vec();
        for bit in 0..32 * words.len() {
            words[bit / 32] ^= 1 << (bit % 32);
            assert!(Model::load(bytemuck::cast_slice(&words)).is_err(), "bit {bit}");
            words[bit / 32] ^= 1 << (bit % 32);
        }
    }
}

#[test]
fn a_blob_loads_at_any_multiple_of_four_and_nowhere_else() {
    for blob in small() {
        let inputs = &accepted_inputs(blob, 3)[2];
        for offset in 0..36 {
            let moved = Blob::from_bytes(&[&vec![0; offset], blob.bytes(), &[0xFF; 9]].concat());
            let fields = Model::load(&moved.bytes()[offset..]).map(|model| whole(&model, inputs));
            let expected = blob.load().map(|model| whole(&model, inputs));
            assert_eq!(fields, if offset % 4 == 0 { expected } else { Err(LoadError::Misaligned) });
        }
    }
}

#[test]
fn a_changed_blob_with_a_good_checksum_never_panics() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut loaded, mut refused) = (0, 0);
    for blob in small() {
        let structure = 28 + blob.load().unwrap().blob().header.payload_bytes;
        for _ in 0..6000 {
            let mut bytes = blob.bytes().to_vec();
            for _ in 0..random.random_range(1..4) {
                let end = if random.random_bool(0.3) { structure } else { bytes.len() };
                let byte = &mut bytes[random.random_range(0..end)];
                let choices =
                    [0, 0x7F, 0xFF, byte.wrapping_add(1), byte.wrapping_sub(1), random.random()];
                *byte = choices[random.random_range(0..choices.len())];
            }
            let changed = synthetic::with_checksum(bytes);
            let Ok(model) = changed.load() else {
                refused += 1;
                continue;
            };
            loaded += 1;
            let mut inputs = Vec::from_iter(model.ranges().iter().map(|range| range[loaded % 2]));
            model.clamp(&mut inputs);
            whole(&model, &inputs).expect("loading checks all that the whole field needs");
            let (mut scratch, mut out) = (vec![0.0; model.shape().scratch], [0.0; 20]);
            let mut prediction = model.predict(&inputs, &mut scratch).unwrap();
            prediction.field_chunk(90, &mut out).unwrap();
            let points = Vec::from_iter(0..150);
            prediction.field_at(&points, &mut [0.0; 150]).expect("a tile holds each point");
        }
    }
    assert!(loaded > 1000 && refused > 1000, "{loaded} loaded, {refused} refused");
}

/// Both tiles hold points 1 and 2, which have the count and the sum of 0, 1, 2 and 3.
#[test]
fn a_blob_that_writes_some_points_twice_and_others_never_is_refused() {
    let mut graph = synthetic::graph(0, 24);
    graph.std_dev = None;
    graph.description.fields[0].shape = vec![4];
    graph.field.tiles.truncate(2);
    for (tile, first) in graph.field.tiles.iter_mut().zip([0, 2]) {
        (tile.points, tile.origin) = (vec![first, first + 1], first);
    }
    let blob = graph.encode().unwrap();
    let parts = *blob.load().unwrap().blob();
    let mut bytes = blob.bytes().to_vec();
    for tile in parts.arena.records::<nirom_shared::Tile>(parts.payload.field.tiles).unwrap() {
        bytes[(&raw const tile.first_point).addr() - blob.bytes().as_ptr().addr()] = 1;
    }
    assert_eq!(synthetic::with_checksum(bytes).load().unwrap_err(), LoadError::Malformed);
}

#[test]
fn chunks_and_chosen_points_equal_the_whole_field() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for blob in all_blobs() {
        let (model, inputs) = (blob.load().unwrap(), &accepted_inputs(blob, 3)[2]);
        let (wholes, count) = (whole(&model, inputs).unwrap(), model.shape().outputs);
        // What the scratch held before must not matter, nor the order of the reads.
        let mut scratch = vec![f32::NAN; model.shape().scratch];
        let mut prediction = model.predict(inputs, &mut scratch).unwrap();
        for _ in 0..200 {
            let output = random.random_range(0..wholes.len());
            let first = random.random_range(0..=count);
            let length = random.random_range(0..=count - first) >> random.random_range(0..6);
            let points =
                Vec::from_iter((0..length % 50).map(|_| random.random_range(0..count as u32)));
            let (mut chunk, mut chosen) = (vec![f32::NAN; length], vec![f32::NAN; points.len()]);
            if output == 0 {
                prediction.field_chunk(first, &mut chunk).unwrap();
                prediction.field_at(&points, &mut chosen).unwrap();
            } else {
                prediction.std_dev_at(&points, &mut chosen).unwrap();
                prediction.std_dev_chunk(first, &mut chunk).unwrap();
            }
            assert_eq!(bits(&chunk), bits(&wholes[output][first..][..length]));
            let expected = Vec::from_iter(points.iter().map(|&at| wholes[output][at as usize]));
            assert_eq!(bits(&chosen), bits(&expected));
        }
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    for blob in all_blobs() {
        for inputs in accepted_inputs(blob, 20) {
            let on = |isa| whole(&blob.load().unwrap().with_isa(isa), &inputs).unwrap().concat();
            let expected = on(Isa::Baseline);
            Isa::available().for_each(|isa| assert_eq!(bits(&on(isa)), bits(&expected), "{isa:?}"));
        }
    }
}

#[test]
fn a_bad_call_is_an_error_that_gives_the_values() {
    use PredictError::*;
    let model = blobs::SYNTHETIC[0].load().unwrap();
    let (needed, mut out) = (model.shape().scratch, [0.0; 150]);
    let mut scratch = vec![0.0; needed];
    let mut refusal =
        |inputs: &[f32], room| model.predict(inputs, &mut scratch[..room]).unwrap_err();
    assert_eq!(refusal(&[0.0; 4], needed), InputCount { needed: 3, given: 4 });
    assert_eq!(refusal(&[0.0; 3], needed - 1), ScratchTooSmall { needed, given: needed - 1 });
    assert_eq!(
        refusal(&[0.0, 1.5, 0.0], needed),
        OutOfRange { input: 1, value: 1.5, range: [-1.0, 1.0] }
    );
    assert!(matches!(refusal(&[0.0, 0.0, f32::NAN], needed), OutOfRange { input: 2, .. }));

    let mut prediction = model.predict(&[0.0; 3], &mut scratch).unwrap();
    assert_eq!(prediction.field(&mut out[1..]), Err(OutputTooSmall { needed: 150, given: 149 }));
    assert_eq!(prediction.field_vec::<9>(), Err(OutputTooSmall { needed: 150, given: 9 }));
    assert_eq!(prediction.field_vec::<200>().unwrap().len(), 150);
    assert_eq!(
        prediction.field_at(&[3, 150], &mut out),
        Err(NoSuchPoint { point: 150, points: 150 })
    );
    assert_eq!(prediction.field_chunk(1, &mut out), Err(NoSuchPoint { point: 150, points: 150 }));
    assert!(prediction.field_chunk(usize::MAX, &mut out).is_err());
}
