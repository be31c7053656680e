//! Synthetic models with every kind of section.

use nirom::graph::{Claim, Field, Graph, Limit, Register, Sections, Support, Tile, Warp, WorstRun};

use crate::synthetic;

/// [`synthetic::graph`] with limits on some points, a claim, and a thin support.
///
/// The support is the plane a + b + c = 0 or, if `quadratic`, the saddle c = a b.
pub fn graph(seed: u64, points: usize, quadratic: bool) -> Graph {
    // v is the input itself, to within 1e-6.
    let warps = (0..3).map(Register::input).map(|source| Warp {
        source,
        degree: 1,
        origin: 0.0,
        slope: 1e-6,
        floor: -0.5,
        gain: 1e6,
        offset: 0.0,
    });
    // Two rows of R, over 1, a, b, c and then aa, ab, ac, bb, bc, cc.
    let weights = match quadratic {
        false => [vec![0.5, 0.0, 0.0, 0.0], vec![1e3; 3]],
        true => [
            vec![0.5, 0.0, 0.0, 0.0, 0.1, 0.0, 0.0, 0.1, 0.0, 0.0],
            vec![0.0, 0.0, 1e3, 0.0, -1e3, 0.0, 0.0, 0.0, 0.0],
        ],
    };
    let support = Support {
        warps: warps.collect(),
        quadratic,
        weights: weights.concat(),
        centre: vec![0.0; 3],
    };
    let third = points as u32 / 3;
    let limits = vec![
        Limit { first: 0, end: third, low: 0.0, high: f32::MAX },
        Limit { first: 2 * third, end: points as u32, low: -0.25, high: 0.5 },
    ];
    let worst_runs = vec![WorstRun { run: 7, file: "case 7.vtu".into(), largest_error: 0.25 }];
    let claims = vec![Claim { expected_nrmse: 0.01, largest_error: 0.5, worst_runs }];
    let sections = Sections { support: Some(support), limits, claims, ..Sections::default() };
    Graph { sections, ..synthetic::graph(seed, points) }
}

/// The points that [`with_categories_and_missing_points`] lacks.
pub const MISSING: [u32; 3] = [150, 151, 152];

/// [`graph`] of 150 points and then the [`MISSING`] ones, which lie within its limits. Its input `c` is
/// tin or zinc, and its support is the line a + b = 0.
pub fn with_categories_and_missing_points() -> Graph {
    let mut graph = graph(0, 150, false);
    graph.description.fields.push(Field { name: "land".into(), shape: vec![3] });
    for program in graph.std_dev.iter_mut().chain([&mut graph.field]) {
        program.tiles.push(Tile::missing(MISSING.into()));
    }
    graph.description.inputs[2].valid = [0.0, 1.0];
    let Sections { support, limits, categories, .. } = &mut graph.sections;
    limits[1].end += 3;
    categories.insert(2, vec!["tin".into(), "zinc".into()]);
    if let Some(support) = support {
        support.warps.pop();
        support.weights = vec![0.5, 0.0, 0.0, 1e3, 1e3];
    }
    graph
}
