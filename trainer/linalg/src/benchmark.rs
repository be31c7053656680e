//! A device beside the CPU back end, for parity and speed.

use std::time::Instant;

use nalgebra::DMatrix;

use crate::{
    Backend, Device, DeviceError, DeviceKind, Real, Resident, Stream, Task, Update, Work,
    kernel::Shape,
    parity::{self, Operations, random, tolerance, worst_difference},
};

/// One job on both back ends.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The job and its size.
    pub name: String,
    /// Wall time on the CPU and on the device, transfers included; `None` for a parity check.
    pub seconds: Option<[f64; 2]>,
    /// The largest relative difference between the results.
    pub difference: f64,
    /// The most that rounding explains.
    pub tolerance: f64,
}

impl Comparison {
    /// Whether the results agree.
    pub fn agrees(&self) -> bool {
        self.difference <= self.tolerance
    }
}

type Results<T> = Result<Vec<DMatrix<T>>, DeviceError>;

/// Runs every check that the device's precision allows, and reports each as it ends. The parity
/// checks come first, so the device is open and its kernels are compiled before any timing.
pub fn compare(device: &Device, mut report: impl FnMut(Comparison)) -> Result<(), DeviceError> {
    let info = &device.processor().ok_or(DeviceError::Missing)?.info;
    let (side, runs, points, gp_runs) = match info.kind {
        DeviceKind::Gpu => (4096, 2000, 200_000, 8000),
        DeviceKind::IntegratedGpu | DeviceKind::Cpu => (1536, 1000, 20_000, 2000),
    };
    report(checked::<f32>(device, "every operation, f32", |on| on.run(&Operations))?);
    if info.has_f64 {
        report(checked::<f64>(device, "every operation, f64", |on| on.run(&Operations))?);
        report(checked(device, "every algorithm, f64", parity::algorithms)?);
    }
    report(products::<f32>(device, side)?);
    if info.has_f64 {
        report(products::<f64>(device, side)?);
        report(gram(device, runs, points)?);
        let name = format!("GP on {gp_runs} runs");
        report(timed(device, name, |on| parity::gp(on, gp_runs, 32, Shape::Matern52))?);
    }
    Ok(())
}

fn checked<T: Real>(
    device: &Device,
    name: &str,
    job: impl Fn(&Device) -> Results<T>,
) -> Result<Comparison, DeviceError> {
    let difference = worst_difference(&job(device)?, &job(&Device::cpu())?);
    Ok(Comparison { name: name.into(), seconds: None, difference, tolerance: tolerance::<T>() })
}

/// The median of three runs on each side, taken in turn, after the run that checks parity.
fn timed<T: Real>(
    device: &Device,
    name: String,
    job: impl Fn(&Device) -> Results<T>,
) -> Result<Comparison, DeviceError> {
    let comparison = checked(device, &name, &job)?;
    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..3 {
        for (on, seconds) in [&Device::cpu(), device].into_iter().zip(&mut seconds) {
            let start = Instant::now();
            job(on)?;
            seconds.push(start.elapsed().as_secs_f64());
        }
    }
    let medians = seconds.map(|mut seconds| *seconds.select_nth_unstable_by(1, f64::total_cmp).1);
    Ok(Comparison { seconds: Some(medians), ..comparison })
}

/// A B + Aᵀ B + A Bᵀ: the three layouts that training a dense layer takes.
struct Products<T>([DMatrix<T>; 2]);

impl<T: Real> Task<T> for Products<T> {
    type Output = Vec<DMatrix<T>>;

    fn work(&self) -> Work {
        Work { operations: 6.0 * (self.0[0].nrows() as f64).powi(3), calls: 7.0 }
    }

    fn run<B: Backend<T>>(&self, backend: &B) -> Results<T> {
        let [a, b] = self.0.each_ref().map(|matrix| backend.upload(matrix));
        let mut out = backend.zeros(a.size().0, b.size().1);
        for (a, b) in [(a.all(), b.all()), (a.all().t(), b.all()), (a.all(), b.all().t())] {
            backend.product(out.all_mut(), Update::ADD, a, b);
        }
        Ok(vec![backend.download(&out)?])
    }
}

fn products<T: Real>(device: &Device, side: usize) -> Result<Comparison, DeviceError> {
    let task = Products::<T>([1, 2].map(|seed| random(side, side, seed)));
    let name = format!("three products of {side} x {side}, {}", std::any::type_name::<T>());
    timed(device, name, |on| on.run(&task))
}

/// Each block is a fresh copy of one of a few in memory, on both sides, so no disk is timed.
fn gram(device: &Device, runs: usize, points: usize) -> Result<Comparison, DeviceError> {
    const WIDTH: usize = 500;
    let stream = Stream { runs, points, regions: 1, blocks: points / WIDTH };
    let stored: Vec<_> = (0..stream.blocks / 10).map(|seed| random(runs, WIDTH, seed)).collect();
    timed(device, format!("Gram matrix of {runs} runs x {points} points"), |on| {
        on.grams(stream, None, |block| Ok(vec![stored[block % stored.len()].clone()]))
    })
}
