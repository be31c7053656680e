//! Synthetic models with every kind of section.

use nirom::graph::{Claim, Graph, Limit, Register, Sections, Support, Warp, WorstRun};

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
    let sections = Sections { support: Some(support), limits, claims };
    Graph { sections, ..synthetic::graph(seed, points) }
}
