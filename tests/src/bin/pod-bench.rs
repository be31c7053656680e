//! `pod-bench X Y RANK`: POD alone, for `benchmarks/scale.py` to time. It makes the three passes
//! over the file that training makes, and prints the singular values.

use anyhow::{Context, Result};
use nirom::{
    Device, KernelShape, Progress, TrainError, Transform,
    fit::{Prepared, expert::Expert, gp::Kernel, partition::Partition, transform::Standardised},
    study::StudyFiles,
};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [inputs, fields, rank] = arguments.as_array().context("usage: pod-bench X Y RANK")?;
    let study = StudyFiles::pair(inputs, fields).open(&mut Vec::new())?;
    let prepared = Prepared::new(&study, &Device::cpu(), &Progress::default())?;
    let kernel = Kernel::plain(KernelShape::Rbf, prepared.unit.ncols());
    let experts = vec![Expert { transform: Transform::None, kernel }];
    let (_, pod) = Partition::new(&prepared, experts, rank.parse()?)?.regions.remove(0);

    let Prepared { survey, device, .. } = &prepared;
    let produce = |block| {
        let standardised = Standardised::in_place(survey.block(block)?, Transform::None);
        Ok::<_, TrainError>((vec![standardised.values], ()))
    };
    let squares = device.project(survey.stream(1), &[pod.vectors], produce, |(), modes| {
        modes[0].component_mul(&modes[0]).row_sum()
    })?;
    let energies = squares.into_iter().reduce(|sum, next| sum + next).context("no points")?;
    energies.iter().for_each(|energy| println!("{:e}", energy.sqrt()));
    Ok(())
}
