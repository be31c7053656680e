//! The textbook error bars: `Var[point] = scale² Σₖ Vₖ² Var[zₖ]`, for independent modes.
//! They leave out the error of truncation.

use nalgebra::DMatrix;
use nirom_linalg::{host, kernel::Shape};

use super::{draft::constant_tiles, quantise::Precision};
use crate::{
    TrainError,
    context::Context,
    graph::{Activation, Program, Register, Stage, Tile},
    jitter::factorise,
    regress::{Decoder, Regression, Surrogate, gp::Gp},
};

/// The program for a model of one region, with a plain RBF process for each mode.
pub fn program(
    surrogate: &Surrogate,
    zeros: &[(u32, f32)],
    context: &Context,
) -> Result<Program, TrainError> {
    let mut program = Program::new(surrogate.data.domain.ranges.len());
    if let [region] = &surrogate.regions[..]
        && let Regression::Gps(gps) = &region.regression
    {
        if gps.iter().any(|gp| gp.kernel.shape != Shape::Rbf) {
            return Err(TrainError::Config(
                "the exact variance needs the RBF kernel; add --no-std-dev".into(),
            ));
        }
        if !surrogate.data.domain.categories.is_empty() {
            return Err(TrainError::Config(
                "the exact variance takes no categories; add --no-std-dev".into(),
            ));
        }
        let (registers, variances): (Vec<Register>, Vec<f64>) =
            gps.iter().map(|gp| stage(&mut program, surrogate, gp)).unzip();
        let (precision, mut tile) = (Precision::float(gps.len()), Tile::default());
        let round = |decoders: Vec<Decoder>| {
            let decoder = &decoders[0];
            let points: Vec<u32> = decoder.points.iter().map(|point| point.index).collect();
            let weights = DMatrix::from_fn(points.len(), gps.len(), |point, mode| {
                decoder.weights[(point, mode)].powi(2) * variances[mode]
            });
            precision.tile(&registers, Activation::Sqrt, &weights, &decoder.scaling.scales, points)
        };
        surrogate.stream_decoders(context, round)?.into_iter().for_each(|block| tile.append(block));
        program.tiles.push(tile);
    }
    program.tiles.extend(constant_tiles(zeros));
    Ok(program)
}

/// Adds a mode's stage. Returns its register, and the most likely prior variance αᵀ K α / m.
fn stage(program: &mut Program, surrogate: &Surrogate, gp: &Gp) -> (Register, f64) {
    let (domain, inputs) = (&surrogate.data.domain, surrogate.data.study.inputs());
    let cholesky = factorise(&gp.kernel.cross(&gp.centres, &gp.centres), gp.kernel.noise[0].exp());
    let (lower, runs) = (cholesky.lower(), inputs.nrows());
    let mut scales = vec![0.0; inputs.ncols()];
    for (j, &input) in domain.active.iter().enumerate() {
        scales[input] =
            gp.kernel.scales[j].exp() / (domain.interval(j).1 * std::f64::consts::SQRT_2);
    }
    let row =
        |run: usize| (0..run).map(|j| lower[(run, j)]).chain([lower[(run, run)].recip()]).collect();
    let stage =
        Stage::Variance { scales, runs: inputs.clone(), lower: (0..runs).map(row).collect() };
    (program.push(stage)[0], host::tr_mul(lower, &gp.weights).norm_squared() / runs as f64)
}
