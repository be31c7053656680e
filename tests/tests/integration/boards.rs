//! The runtime on the emulated boards.

use std::{fs, process::Command};

use nirom::{Blob, Summary};
use nirom_harness::{Board, Firmware, OptLevel, baseline, sections, synthetic, tools, whole};
use nirom_shared::Tile;
use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::{
    blobs,
    sections::{SECTIONED, accepted_inputs, all_blobs},
};

fn gives_the_desktops_bits(board: &'static Board, level: OptLevel) {
    let firmware = Firmware::build(board, level).unwrap();
    for (index, blob) in all_blobs().enumerate() {
        let measured = firmware.measure(blob, &accepted_inputs(blob, 4)).unwrap();
        assert!(measured.bit_identical, "blob {index}: {measured:?}");
    }
    let outside =
        [[0.3, 0.3, 0.3], [1.4, -0.2, 0.9], [-3.0, 2.0, -1e30], [1.0, 1.0, -1.0]].map(Vec::from);
    for blob in SECTIONED.iter().chain(&blobs::SYNTHETIC[..1]) {
        let measured = firmware.measure_outside(blob, &outside).unwrap();
        assert!(measured.bit_identical, "{measured:?}");
    }
    let blob = sections::with_categories_and_missing_points().encode().unwrap();
    assert!(firmware.measure(&blob, &accepted_inputs(&blob, 4)).unwrap().bit_identical);
    let outside = [[0.3, 0.3, 1.0], [1.4, -0.2, 0.0]].map(Vec::from);
    assert!(firmware.measure_outside(&blob, &outside).unwrap().bit_identical);
}

macro_rules! parity {
    ($($name:ident: $board:ident, $level:ident;)*) => {$(
        #[test]
        fn $name() {
            gives_the_desktops_bits(&Board::$board, OptLevel::$level);
        }
    )*};
}

parity! {
    cortex_m4f_gives_the_desktops_bits: CORTEX_M4F, Speed;
    cortex_m4f_built_for_size_gives_the_desktops_bits: CORTEX_M4F, Size;
    cortex_m33_gives_the_desktops_bits: CORTEX_M33, Speed;
    cortex_m0_gives_the_desktops_bits: CORTEX_M0, Speed;
    rv32imac_gives_the_desktops_bits: RV32IMAC, Speed;
    rv32imafc_gives_the_desktops_bits: RV32IMAFC, Speed;
    neon_gives_the_desktops_bits: CORTEX_A53, Speed;
}

/// The Arm assembly trusts loading for a layer's header, columns and targets, which come first in it.
#[test]
fn a_changed_layer_that_still_loads_gives_the_desktops_bits_in_assembly() {
    let firmware = Firmware::build(&Board::CORTEX_M4F, OptLevel::Speed).unwrap();
    let (blob, mut random) = (&blobs::SYNTHETIC[3], ChaCha8Rng::seed_from_u64(4));
    let (parts, inputs) = (*blob.load().unwrap().blob(), synthetic::inputs(blob, 1));
    let tiles: &[Tile] = parts.arena.records(parts.payload.field.tiles).unwrap();
    let arena = parts.arena.0.as_ptr().addr() - blob.bytes().as_ptr().addr();
    let changed = std::iter::repeat_with(|| {
        let layer = arena + 4 * tiles.choose(&mut random).unwrap().decode as usize;
        let mut bytes = blob.bytes().to_vec();
        bytes[layer + random.random_range(0..96)] ^= 1 << random.random_range(0..8);
        synthetic::with_checksum(bytes)
    });
    // The bits of a NaN differ between processors.
    let is_usable = |changed: &Blob| {
        let results = changed.load().map(|model| whole(&model, &inputs[0]).unwrap().concat());
        results.is_ok_and(|values| !values.iter().any(|value| value.is_nan()))
    };
    let usable = Vec::from_iter(changed.take(60).filter(is_usable));
    assert!((20..55).contains(&usable.len()), "{} of 60 load", usable.len());
    for changed in &usable {
        assert!(firmware.measure(changed, &inputs).unwrap().bit_identical);
    }
}

/// Scalar code takes an instruction to multiply each integer weight, and two for each float.
#[test]
fn neon_takes_fewer_instructions_than_scalar_code_could() {
    let firmware = Firmware::build(&Board::CORTEX_A53, OptLevel::Speed).unwrap();
    for columns in [[128, 0, 0], [0, 128, 0], [0, 0, 128]] {
        let blob = synthetic::with_columns(1, 8000, columns);
        let multiply_adds = Summary::of(&blob.load().unwrap()).multiply_adds as u64;
        let measured = firmware.measure(&blob, &synthetic::inputs(&blob, 1)).unwrap();
        assert!(measured.bit_identical);
        let bound = if columns[0] > 0 { 2 * multiply_adds } else { multiply_adds };
        assert!(measured.instructions < bound, "{columns:?}: {measured:?} for {multiply_adds}");
    }
}

#[test]
fn a_field_larger_than_ram_is_computed_in_chunks() {
    let blob = synthetic::blob(9, 4000);
    let firmware = Firmware::build(&Board::CORTEX_M0, OptLevel::Speed).unwrap();
    let measured = firmware.measure(&blob, &synthetic::inputs(&blob, 1)).unwrap();
    assert!(measured.bit_identical && measured.chunks > 1, "{measured:?}");
}

#[test]
fn the_example_firmware_prints_the_desktops_values() {
    let (board, source) = (Board::CORTEX_M4F, tools::in_checkout("examples/firmware"));
    let built = tools::cross_build(&source, board.target, "release", &[]).unwrap();
    let printed = board.run(&built.join("spill-firmware"), &built, &[]).unwrap();

    let blob = Blob::from_bytes(&fs::read(source.join("spill.nirom")).unwrap());
    let wholes = whole(&blob.load().unwrap(), &[10.0, 0.07, 1.5, 30.1]).unwrap();
    let [values, std_devs] = [0, 1].map(|output| [12, 500, 1023].map(|at| wholes[output][at]));
    let peak = wholes[0].iter().copied().fold(0.0, f32::max);
    assert_eq!(printed, format!("probes {values:?} +- {std_devs:?}\npeak {peak:?}\n"));
}

/// It has 3,800 exponentials and 38,000 multiply-adds, none of which can be skipped.
#[test]
fn the_plain_c_baseline_computes_its_model() {
    assert!((200_000..1_000_000).contains(&baseline::instructions(&Board::CORTEX_M4F).unwrap()));
}

/// The exit code, standard output and standard error of `cargo harness`.
fn harness(blob: &Blob, rows: &str, options: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.nirom"), blob.bytes()).unwrap();
    fs::write(folder.path().join("x.csv"), rows).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_harness"));
    command.args(["model.nirom", "--inputs", "x.csv"]).args(options).current_dir(folder.path());
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    (output.status.code().unwrap(), out, err)
}

#[test]
fn the_harness_reports_each_board_and_says_where_a_blob_does_not_fit() {
    let (blob, rows) = (synthetic::blob(9, 6000), "a,b,c\n0.1,0.2,0.3\n");
    let (code, out, _) = harness(&blob, rows, &["--json"]);
    let boards: Vec<Value> = serde_json::from_str(&out).unwrap();
    let names = Vec::from_iter(boards.iter().map(|board| board["board"].as_str().unwrap()));
    assert_eq!(names, ["cortex-m4f", "cortex-m33", "cortex-m0", "rv32imac", "rv32imafc"]);
    assert!(boards[2]["error"].as_str().unwrap().contains("bytes of flash"));
    for key in ["instructions", "stack_bytes", "scratch_bytes", "code_bytes"] {
        assert!(boards[0][key].as_u64().unwrap() > 100, "{key}");
    }
    assert_eq!((code, &boards[0]["bit_identical"]), (0, &Value::Bool(true)));

    let (code, out, _) = harness(&blob, rows, &["--board", "cortex-m0"]);
    assert!(code == 2 && out.contains("cortex-m0   the model does not fit"), "{out}");
}

#[test]
fn the_harness_names_an_input_that_is_out_of_range() {
    let (code, _, err) = harness(&blobs::SYNTHETIC[0], "a,b,c\n0,0,0\n0,7,0\n", &[]);
    assert!(code == 2 && err.contains("x.csv") && err.contains("b is 7"), "{err}");
}
