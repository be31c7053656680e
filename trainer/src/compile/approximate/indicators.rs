//! The stages that turn the codes of categories into indicators.

use std::f32::consts::LOG2_E;

use nalgebra::DMatrix;

use crate::{
    compile::quantise::Precision,
    data::Domain,
    graph::{Activation, Program, Register, Stage, Warp},
};

/// A program that has only the domain's indicators, in the registers that [`Domain::warp_record`] reads.
///
/// The indicator of the code c is `1 + log₂(1 − min(½, (x − c)²))`: 1 at c, and 0 at every other code.
pub fn with_indicators(domain: &Domain) -> Program {
    let mut program = Program::new(domain.ranges.len());
    let inputs = Vec::from_iter(domain.categories.iter().map(|own| own.input));
    let (owners, offsets): (Vec<usize>, Vec<f64>) =
        domain.indicators().map(|(input, code)| (input, -code)).unzip();
    if owners.is_empty() {
        return program;
    }
    let weights =
        DMatrix::from_fn(owners.len(), inputs.len(), |i, j| f64::from(owners[i] == inputs[j]));
    let codes = Vec::from_iter(inputs.into_iter().map(Register::input));
    let squares =
        Precision::float(codes.len()).layer(&codes, Activation::Square, &weights, &offsets);
    let indicator = |source| Warp {
        source,
        degree: 1,
        origin: 0.0,
        slope: -1.0,
        floor: -0.5,
        gain: LOG2_E,
        offset: 1.0,
    };
    let squares = program.push(Stage::Dense(squares));
    program.push(Stage::Warps(squares.into_iter().map(indicator).collect()));
    program
}
