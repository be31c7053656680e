//! Blobs with sections, and what loading checks of them.

use std::sync::LazyLock;

use nirom::{Blob, graph::Graph};
use nirom_harness::{sections, synthetic, whole};
use nirom_runtime::{LoadError, WorstRun};
use nirom_shared::Header;

use crate::blobs;

/// One with a linear support, and one with a quadratic one.
pub static SECTIONED: LazyLock<[Blob; 2]> = LazyLock::new(|| {
    [false, true].map(|quadratic| sections::graph(0, 150, quadratic).encode().unwrap())
});

/// The blobs with sections, and all the others.
pub fn all_blobs() -> impl Iterator<Item = &'static Blob> {
    blobs::all().chain(&*SECTIONED)
}

/// [`synthetic::inputs`], moved into the blob's support.
pub fn accepted_inputs(blob: &Blob, rows: usize) -> Vec<Vec<f32>> {
    let (model, mut inputs) = (blob.load().unwrap(), synthetic::inputs(blob, rows));
    inputs.iter_mut().for_each(|inputs| model.clamp(inputs));
    inputs
}

#[test]
fn limits_change_just_the_values_beyond_them() {
    let (model, plain) = (SECTIONED[0].load().unwrap(), synthetic::blob(0, 150));
    for inputs in accepted_inputs(&SECTIONED[0], 6) {
        let free = whole(&plain.load().unwrap(), &inputs).unwrap();
        let mut expected = free.clone();
        expected[0][..50].iter_mut().for_each(|value| *value = value.max(0.0));
        expected[0][100..].iter_mut().for_each(|value| *value = value.clamp(-0.25, 0.5));
        expected[1][100..].iter_mut().for_each(|std_dev| *std_dev = std_dev.clamp(0.0, 0.75));
        assert!(expected[0][..50] != free[0][..50] && expected[0][100..] != free[0][100..]);
        assert_eq!(whole(&model, &inputs).unwrap(), expected);
    }
}

#[test]
fn claims_are_read_back() {
    let claims = Vec::from_iter(SECTIONED[0].load().unwrap().claims());
    let [claim] = claims[..] else { panic!("{claims:?}") };
    assert_eq!([claim.expected_nrmse, claim.largest_error], [0.01, 0.5]);
    let worst = WorstRun { run: 7, file: "case 7.vtu", largest_error: 0.25 };
    assert!(claim.worst_runs.iter().eq([worst]));
    assert_eq!(blobs::SYNTHETIC[0].load().unwrap().claims().count(), 0);
}

#[test]
fn a_section_of_a_later_release_is_refused_as_such() {
    let (blob, claims) = (&SECTIONED[0], SECTIONED[0].load().unwrap().blob().sections.claims);
    // The claims follow their tag and one byte of length.
    let tag = claims.bytes().as_ptr().addr() - blob.bytes().as_ptr().addr() - 2;
    assert!(tag > Header::BYTES && blob.bytes()[tag] == 2);
    let with_tag = |value| {
        let mut bytes = blob.bytes().to_vec();
        bytes[tag] = value;
        synthetic::with_checksum(bytes).load().unwrap_err()
    };
    assert_eq!(with_tag(9), LoadError::UnknownSection { tag: 9 });
    assert!(with_tag(9).to_string().contains("later release"));
    assert_eq!(with_tag(1), LoadError::Malformed, "a second list of limits");
}

/// The graph's blob, with the first run of `words` in it replaced.
fn with_words<const N: usize>(graph: Graph, words: [u32; N], replacement: [u32; N]) -> Blob {
    let mut all: Vec<u32> = bytemuck::cast_slice(graph.encode().unwrap().bytes()).to_vec();
    let at = all.windows(N).position(|window| window == words).unwrap();
    all[at..at + N].copy_from_slice(&replacement);
    synthetic::with_checksum(bytemuck::cast_slice(&all).to_vec())
}

#[test]
fn sections_that_contradict_the_model_are_refused() {
    let mut graph = sections::graph(0, 150, false);
    let centre = [0.125, 0.25, -0.375];
    graph.sections.support.as_mut().unwrap().centre = centre.into();
    let limit = |first, end, low: f32, high: f32| [first, end, low.to_bits(), high.to_bits()];
    for wrong in [
        limit(100, 151, -0.25, 0.5),
        limit(49, 150, -0.25, 0.5),
        limit(120, 110, -0.25, 0.5),
        limit(100, 150, 0.75, 0.5),
        limit(100, 150, -0.25, f32::INFINITY),
    ] {
        let blob = with_words(graph.clone(), limit(100, 150, -0.25, 0.5), wrong);
        assert_eq!(blob.load().unwrap_err(), LoadError::Malformed, "{wrong:?}");
    }
    for wrong in [[0.125, 0.25, 0.375], [1.5, -0.75, -0.75], [f32::NAN, 0.0, 0.0]] {
        let blob = with_words(graph.clone(), centre.map(f32::to_bits), wrong.map(f32::to_bits));
        assert_eq!(blob.load().unwrap_err(), LoadError::Malformed, "{wrong:?}");
    }
}
