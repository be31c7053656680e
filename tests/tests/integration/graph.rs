//! Graphs against their blobs, and the runtime against the graph's interpreter.

use std::{fs, sync::LazyLock};

use nirom::{
    Blob,
    graph::{
        Activation, Claim, Column, Graph, GraphError, Layer, Limit, Program, Register, RowScales,
        Sections, Stage, Support, Tile, Warp, Weights, WorstRun,
    },
};
use nirom_harness::{synthetic, tools, whole};
use nirom_runtime::Model;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::blobs;

static PINNED: LazyLock<[Blob; 3]> = LazyLock::new(|| {
    ["pod-gp", "ae-nn", "classic"].map(|name| {
        Blob::from_bytes(
            &fs::read(tools::in_checkout(&format!("tests/pinned/{name}.nirom"))).unwrap(),
        )
    })
});

fn decode(blob: &Blob) -> Graph {
    Graph::decode(&blob.load().unwrap()).unwrap()
}

fn programs(graph: &Graph) -> impl Iterator<Item = &Program> {
    [&graph.field].into_iter().chain(&graph.std_dev)
}

/// The relative and the absolute difference allowed. Only exponentials may differ at all.
fn layer_tolerance(layer: &Layer) -> [f32; 2] {
    match layer.activation {
        Activation::Identity | Activation::Square | Activation::Sqrt => [0.0, 0.0],
        Activation::Exp2 => [4e-7, 0.0],
        Activation::Silu => [1e-6, 1e-7],
        Activation::FixedExp2 => [2e-5, 0.0],
    }
}

fn stage_tolerance(stage: &Stage) -> [f32; 2] {
    match stage {
        // Tₙ has a slope of up to n², by which it multiplies the logarithm's rounding.
        Stage::Warps(warps) => {
            let degree = warps.iter().map(|warp| f32::from(warp.degree)).fold(0.0, f32::max);
            [0.0, 5e-7 * degree * degree]
        }
        Stage::Products(_) => [0.0, 0.0],
        Stage::Kernel { .. } => [1e-6, 1e-7],
        Stage::Dense(layer) => layer_tolerance(layer),
        Stage::Variance { .. } => [2e-7, 1e-10],
    }
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], [relative, absolute]: [f32; 2]) {
    assert_eq!(found.len(), expected.len());
    for (place, (found, expected)) in found.iter().zip(expected).enumerate() {
        let allowed = relative * expected.abs() + absolute;
        assert!((found - expected).abs() <= allowed, "{place}: {found} for {expected}");
    }
}

/// Each step starts from the runtime's own registers, which it leaves in the scratch buffer.
/// Otherwise a last bit could round a column the other way, and hide real differences.
fn compare_each_step(model: &Model, graph: &Graph, inputs: &[f32]) {
    for (output, program) in programs(graph).enumerate() {
        let shape = model.shape();
        let (mut scratch, mut values) = (vec![0.0; shape.scratch], vec![0.0; shape.outputs]);
        let mut at = model.predict(inputs, &mut scratch).unwrap();
        if output == 0 { at.field(&mut values) } else { at.std_dev(&mut values) }.unwrap();
        let mut written = 1 + inputs.len();
        for stage in &program.stages {
            let mut registers = scratch[..written].to_vec();
            stage.run(&mut registers);
            let found = &scratch[written..][..stage.outputs()];
            assert_close(found, &registers[written..], stage_tolerance(stage));
            written += stage.outputs();
        }
        for tile in &program.tiles {
            let found = Vec::from_iter(tile.points.iter().map(|&point| values[point as usize]));
            assert_close(
                &found,
                &tile.evaluate(&scratch[..written]),
                layer_tolerance(&tile.decode),
            );
        }
    }
}

#[test]
fn a_blob_is_given_back_by_its_graph() {
    for blob in PINNED.iter().chain(blobs::all()) {
        assert!(decode(blob).encode().unwrap() == *blob);
    }
}

#[test]
fn a_graph_is_given_back_by_its_blob() {
    for seed in 0..20 {
        let graph = synthetic::graph(seed, 100 + 7 * seed as usize);
        assert!(decode(&graph.clone().encode().unwrap()) == graph, "seed {seed}");
    }
}

#[test]
fn the_runtime_agrees_with_the_interpreter_at_each_step() {
    for blob in PINNED.iter().chain(blobs::all()) {
        let (model, graph) = (blob.load().unwrap(), decode(blob));
        synthetic::inputs(blob, 8).iter().for_each(|x| compare_each_step(&model, &graph, x));
    }
}

#[test]
fn the_interpreter_predicts_what_the_pinned_blobs_do() {
    for blob in &*PINNED {
        let (model, graph) = (blob.load().unwrap(), decode(blob));
        for inputs in synthetic::inputs(blob, 8) {
            for (program, found) in programs(&graph).zip(whole(&model, &inputs).unwrap()) {
                let size = found.iter().fold(0.0, |size, value| value.abs().max(size));
                assert_close(&found, &program.evaluate(&inputs), [0.0, 1e-4 * size]);
            }
        }
    }
}

#[test]
fn a_changed_blob_that_loads_is_refused_or_keeps_its_meaning_as_a_graph() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let bits = |blob: &Blob| {
        let values = whole(&blob.load().unwrap(), &synthetic::inputs(blob, 1)[0]).unwrap().concat();
        Vec::from_iter(values.into_iter().map(f32::to_bits))
    };
    let (mut kept, mut refused) = (0, 0);
    for blob in [&PINNED[0], &blobs::SYNTHETIC[0]] {
        for _ in 0..4000 {
            let mut bytes = blob.bytes().to_vec();
            let byte = &mut bytes[random.random_range(0..blob.bytes().len())];
            *byte = byte.wrapping_add([1, 2, 254, 255, random.random()][random.random_range(0..5)]);
            let changed = synthetic::with_checksum(bytes);
            match changed.load().map(|model| Graph::decode(&model)) {
                Ok(Ok(graph)) => {
                    assert_eq!(bits(&graph.encode().unwrap()), bits(&changed));
                    kept += 1;
                }
                Ok(Err(_)) => refused += 1,
                Err(_) => {}
            }
        }
    }
    assert!(kept > 1000 && refused > 0, "{kept} kept, {refused} refused");
}

#[test]
fn a_tile_may_span_several_windows() {
    let graph = synthetic::graph(3, 150_000);
    let blob = graph.clone().encode().unwrap();
    let model = blob.load().unwrap();
    assert!(model.blob().payload.field.tiles.count as usize > graph.field.tiles.len());
    assert!(decode(&blob) == graph);
    compare_each_step(&model, &graph, &[0.3, -0.2, 0.9]);
}

#[test]
fn sections_make_a_blob_of_version_2_that_the_runtime_obeys() {
    let warp = |input| Warp {
        source: Register::input(input),
        degree: 1,
        origin: -1.0,
        slope: 0.1,
        floor: -0.5,
        gain: 11.0,
        offset: -1.0,
    };
    let support = Support {
        warps: vec![warp(2), warp(0)],
        quadratic: true,
        weights: (0..6 + 5 + 4).map(|place| 0.02 * (place % 7) as f32).collect(),
        centre: vec![0.0; 3],
    };
    let worst_runs = vec![WorstRun { run: 7, file: "run7.vtu".into(), largest_error: 0.5 }];
    let sections = Sections {
        support: Some(support.clone()),
        limits: vec![Limit { first: 10, end: 90, low: 0.25, high: 0.25 }],
        claims: vec![Claim { expected_nrmse: 0.01, largest_error: 0.6, worst_runs }],
        categories: Default::default(),
    };
    let graph = Graph { sections, ..synthetic::graph(0, 100) };
    let blob = graph.clone().encode().unwrap();
    let (model, inputs) = (blob.load().unwrap(), [0.3, -0.2, -0.6]);
    assert!(model.blob().version == 2 && decode(&blob) == graph);
    let leverage = model.support().unwrap().leverage(&inputs);
    assert_close(&[leverage], &[support.leverage(&inputs)], [1e-5, 0.0]);
    for field in [&whole(&model, &inputs).unwrap()[0], &graph.evaluate(&inputs)] {
        assert!(field.iter().enumerate().all(|(at, &y)| (y == 0.25) == (10..90).contains(&at)));
    }
}

#[test]
fn a_graph_that_the_format_cannot_express_is_refused() {
    fn all_columns(tile: &mut Tile) -> impl Iterator<Item = &mut Column> {
        let Layer { float, wide, narrow, .. } = &mut tile.decode;
        float.columns.iter_mut().chain(&mut wide.columns).chain(&mut narrow.columns)
    }
    type Fault = fn(&mut Tile);
    let faults: [(Fault, &str); 6] = [
        (|tile| all_columns(tile).for_each(|column| column.gain = 1.1), "tagged"),
        (|tile| tile.points.reverse(), "ascending"),
        (|tile| tile.mix.activation = Activation::Silu, "no activation"),
        (|tile| tile.decode.wide = Weights { columns: vec![], values: vec![1] }, "each row"),
        (|tile| tile.decode.activation = Activation::FixedExp2, "scales suit"),
        (|tile| tile.decode.scales = RowScales::Shared { scale: 0.0, offset: 1.0 }, "scales suit"),
    ];
    for (fault, rule) in faults {
        let mut graph = synthetic::graph(0, 100);
        graph.field.tiles.iter_mut().for_each(fault);
        let error = graph.encode().unwrap_err();
        assert!(matches!(error, GraphError::Rule(broken) if broken.contains(rule)), "{error}");
    }

    let mut graph = synthetic::graph(0, 100);
    graph.field.push(Stage::Products(vec![[Register::ONE; 2]; 1 << 16]));
    assert!(matches!(graph.encode(), Err(GraphError::TooManyRegisters(65_537..))));
}
