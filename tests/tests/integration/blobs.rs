//! The blobs that the runtime is tested on.

use std::{collections::BTreeSet, sync::LazyLock};

use nirom::{Blob, BlobConfig, Family, Preset, TrainConfig, spill};
use nirom_harness::synthetic;
use nirom_shared::{
    Stage, Tile,
    layer::{Activation, FLOAT_BLOCK, Layer, PANEL},
};

/// Random weights in every arrangement.
pub static SYNTHETIC: LazyLock<Vec<Blob>> =
    LazyLock::new(|| (0..12).map(|seed| synthetic::blob(seed, 150 + 55 * seed as usize)).collect());

/// Models of `spill`: a small one first, then each family, and the textbook's with its variance.
pub static TRAINED: LazyLock<[Blob; 4]> = LazyLock::new(|| {
    let gp = || TrainConfig { family: Family::PodGp, ..TrainConfig::default() };
    let configs = [
        TrainConfig { blob: BlobConfig { flash: Some(8 * 1024), std_dev: false }, ..gp() },
        gp(),
        TrainConfig { family: Family::AeNn, ..gp() },
        TrainConfig { preset: Some(Preset::Classic), ..gp() },
    ];
    configs.map(|config| config.train(&spill::study(24, 0)).unwrap().blob)
});

pub fn all() -> impl Iterator<Item = &'static Blob> {
    SYNTHETIC.iter().chain(&*TRAINED)
}

/// The paths through the matrix kernel that a layer takes.
fn paths(layer: Layer, activation: Activation) -> Vec<String> {
    let header = layer.header;
    let widths = [
        ("many f32", header.float_columns / (FLOAT_BLOCK as u16 + 1)),
        ("f32", header.float_columns),
        ("i16", header.wide_pairs),
        ("i8", header.narrow_pairs),
    ];
    let widths = widths.into_iter().filter(|(_, count)| *count > 0);
    let heights = (0..header.rows().div_ceil(PANEL)).map(|panel| layer.panel(panel).unwrap().0);
    let shared = format!("{activation:?}, sharing a scale: {}", header.shares_scale());
    let panels =
        widths.flat_map(|(width, _)| heights.clone().map(move |h| format!("{h} of {width}")));
    panels.chain([shared]).collect()
}

#[test]
fn the_blobs_hold_every_stage_activation_and_weight_width() {
    let mut found = BTreeSet::new();
    for blob in SYNTHETIC.iter() {
        let blob = *blob.load().unwrap().blob();
        let layer = |at| Layer::view(blob.arena, at).unwrap();
        for stage in blob.payload.field.stages.iter() {
            found.insert(match stage {
                Stage::Warp { .. } => "warp".into(),
                Stage::Products { .. } => "products".into(),
                Stage::Variance { .. } => "variance".into(),
                Stage::Kernel { shape, factors, .. } => {
                    format!("{shape:?}, factors: {}", factors > 0)
                }
                Stage::Dense { activation, .. } => format!("dense {activation:?}"),
            });
        }
        for tile in blob.arena.records::<Tile>(blob.payload.field.tiles).unwrap() {
            found
                .extend(paths(layer(tile.decode), Activation::from_code(tile.activation).unwrap()));
        }
    }

    let mut expected = Vec::from(["warp", "products", "variance"].map(String::from));
    for flag in [false, true] {
        expected.extend(
            ["Rbf", "Matern52", "Matern32"].map(|shape| format!("{shape}, factors: {flag}")),
        );
        let allowed = synthetic::activations().filter(|&any| flag || any != Activation::FixedExp2);
        expected
            .extend(allowed.map(|activation| format!("{activation:?}, sharing a scale: {flag}")));
    }
    expected.extend(synthetic::activations().map(|activation| format!("dense {activation:?}")));
    for height in [2, 4, 6, 8] {
        expected
            .extend(["many f32", "f32", "i16", "i8"].map(|width| format!("{height} of {width}")));
    }
    assert_eq!(found, BTreeSet::from_iter(expected));
}

/// Equal bits would say little if the values were all NaN, or all saturated alike.
#[test]
fn the_synthetic_fields_are_finite_and_follow_their_inputs() {
    for blob in SYNTHETIC.iter() {
        let model = blob.load().unwrap();
        let inputs = synthetic::inputs(blob, 4);
        let fields = Vec::from_iter(
            inputs.iter().map(|x| nirom_harness::whole(&model, x).unwrap().concat()),
        );
        assert!(fields.iter().flatten().all(|value| value.is_finite()));
        let moved = fields[2].iter().zip(&fields[3]).filter(|(a, b)| a != b).count();
        assert!(2 * moved > fields[2].len(), "{moved} of {}", fields[2].len());
    }
}
