//! POD on its own.

use nalgebra::DMatrix;
use nirom_linalg::Device;
use nirom_study::Study;

use super::{Reduction, Standardised, Transform};
use crate::{
    TrainError,
    context::Context,
    data::{Data, DataConfig, Outliers},
};

/// The leading POD modes of a study's fields, with each point standardised over the runs.
#[derive(Clone, Debug)]
pub struct Decomposition {
    /// Largest first.
    pub singular_values: Vec<f64>,
    /// Modes × points, with orthonormal rows.
    pub modes: DMatrix<f32>,
}

impl Decomposition {
    /// At most `rank` modes, by the three passes over the fields that training makes.
    pub fn of(study: &Study, rank: usize, device: &Device) -> Result<Self, TrainError> {
        let context = Context { device: device.clone(), ..Context::default() };
        let config = DataConfig { outliers: Outliers::Keep, ..DataConfig::default() };
        let data = Data::new(study, &config, &context)?;
        let Some((_, pod)) =
            Reduction::whole(&data, Transform::None, rank, &context)?.regions.pop()
        else {
            return Ok(Self {
                singular_values: Vec::new(),
                modes: DMatrix::zeros(0, study.points()),
            });
        };
        let produce = |block| {
            let standardised = Standardised::in_place(data.block(block)?, Transform::None);
            Ok::<_, TrainError>((vec![standardised.values], ()))
        };
        let blocks = device.project(data.stream(1), &[pod.projector()], produce, |(), modes| {
            Vec::from(modes[0].transpose().cast::<f32>().data)
        })?;
        Ok(Self {
            singular_values: pod.singular_values(),
            modes: DMatrix::from_vec(pod.energies.len(), study.points(), blocks.concat()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_nalgebras_svd() {
        let study = crate::spill::study(12, 0);
        let mut fields = study.values().read(0..12, 0..1024).unwrap();
        for mut point in fields.column_iter_mut() {
            let (mean, deviation) = (point.mean(), point.variance().sqrt());
            point.apply(|y| *y = (*y - mean) / deviation);
        }
        let (ours, theirs) =
            (Decomposition::of(&study, 5, &Device::cpu()).unwrap(), fields.svd(false, true));
        for mode in 0..5 {
            assert!((ours.singular_values[mode] / theirs.singular_values[mode] - 1.0).abs() < 1e-9);
            let overlap =
                ours.modes.clone().cast().row(mode).dot(&theirs.v_t.as_ref().unwrap().row(mode));
            assert!((f64::abs(overlap) - 1.0).abs() < 1e-6);
        }
    }
}
