//! The textbook error bars: `Var[point] = scale² Σₖ Vₖ² Var[zₖ]`, for independent modes.
//! They leave out the error of truncation.

use nalgebra::DMatrix;
use nirom_linalg::{host, kernel::Shape};
use nirom_shared::{Stage, layer::Activation};

use super::{
    builder::Builder,
    layer::{Encoded, Rows},
    precision::Precision,
    program::constant_tiles,
};
use crate::{
    TrainError,
    context::Context,
    jitter::factorise,
    regress::{Decoder, Regression, Surrogate, gp::Gp},
};

/// Adds the program for a model of one region, with a plain RBF process for each mode.
pub fn program(
    mut builder: Builder,
    surrogate: &Surrogate,
    zeros: &[(u32, f32)],
    context: &Context,
) -> Result<Builder, TrainError> {
    if let [region] = &surrogate.regions[..]
        && let Regression::Gps(gps) = &region.regression
    {
        if gps.iter().any(|gp| gp.kernel.shape != Shape::Rbf) {
            return Err(TrainError::Config(
                "the exact variance needs the RBF kernel; add --no-std-dev".into(),
            ));
        }
        let (registers, variances): (Vec<u16>, Vec<f64>) =
            gps.iter().map(|gp| stage(&mut builder, surrogate, gp)).unzip();
        let (precision, mut decode) = (Precision::float(gps.len()), Encoded::empty());
        let encode = |decoders: Vec<Decoder>| {
            let decoder = &decoders[0];
            let points: Vec<u32> = decoder.points.iter().map(|point| point.index).collect();
            let weights = DMatrix::from_fn(points.len(), gps.len(), |point, mode| {
                decoder.weights[(point, mode)].powi(2) * variances[mode]
            });
            let rows =
                Rows { points: &points, weights: &weights, offsets: &decoder.scaling.scales };
            Encoded::new(&precision, &registers, Activation::Sqrt, &rows)
        };
        surrogate
            .stream_decoders(context, encode)?
            .into_iter()
            .for_each(|rows| decode.append(rows));
        builder.tile(&Encoded::empty(), &decode, Activation::Sqrt);
    }
    constant_tiles(&mut builder, zeros);
    builder.end_program()?;
    Ok(builder)
}

/// Adds a mode's stage. Returns its register, and the most likely prior variance αᵀ K α / m.
fn stage(builder: &mut Builder, surrogate: &Surrogate, gp: &Gp) -> (u16, f64) {
    let (domain, inputs) = (&surrogate.data.domain, surrogate.data.study.inputs());
    let cholesky = factorise(&gp.kernel.cross(&gp.centres, &gp.centres), gp.kernel.noise[0].exp());
    let (lower, runs) = (cholesky.lower(), inputs.nrows());
    let mut values = vec![0.0; inputs.ncols()];
    for (j, &input) in domain.active.iter().enumerate() {
        values[input] =
            gp.kernel.scales[j].exp() / (domain.interval(j).1 * std::f64::consts::SQRT_2);
    }
    for run in 0..runs {
        values.extend(inputs.row(run).iter());
        values.extend(lower.view((run, 0), (1, run)).iter());
        values.push(lower[(run, run)].recip());
    }
    let at = builder.store(&values).at;
    builder.reserve_work(2 * runs);
    let register = builder.stage(1, |to| Stage::Variance { to, runs: runs as u32, at });
    (register, host::tr_mul(lower, &gp.weights).norm_squared() / runs as f64)
}
