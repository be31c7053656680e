//! Predicts a pollutant's concentration on a Cortex-M4F. `cargo run --release` starts it in QEMU.
#![no_std]
#![no_main]

use nirom_runtime::{PredictError, include_model};
use semihosting::{println, process::exit};

include_model!(mod spill = "../spill.nirom");

#[cortex_m_rt::entry]
fn main() -> ! {
    // M, D, L and tau.
    match report(&[10.0, 0.07, 1.5, 30.1]) {
        Ok(()) => exit(0),
        Err(error) => panic!("{error}"),
    }
}

fn report(inputs: &[f32; spill::INPUTS]) -> Result<(), PredictError> {
    let model = spill::load().expect("the model in flash is intact");
    let mut scratch = [0.0; spill::SCRATCH];
    let mut prediction = model.predict(inputs, &mut scratch)?;

    let (points, mut values, mut std_devs) = ([12, 500, 1023], [0.0; 3], [0.0; 3]);
    prediction.field_at(&points, &mut values)?;
    prediction.std_dev_at(&points, &mut std_devs)?;
    println!("probes {values:?} +- {std_devs:?}");

    let mut field = [0.0; spill::OUTPUTS];
    prediction.field(&mut field)?;
    println!("peak {:?}", field.into_iter().fold(0.0, f32::max));
    Ok(())
}
