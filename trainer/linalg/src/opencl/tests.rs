//! These need an OpenCL device with f64; `tests/run` installs PoCL.

use nalgebra::DMatrix;

use super::{Processor, processors};
use crate::{
    Backend, Device, DeviceChoice, DeviceError, DeviceKind, GpError, GpSystem, GpTerm, Real, Task,
    Work,
    host::mul,
    kernel::Shape,
    parity::{Operations, algorithms, difference, on_threads, random, tolerance, worst_difference},
};

fn processor() -> &'static Processor {
    processors().first().expect("no OpenCL device: run tests/run, which installs PoCL")
}

fn ran_kernels(device: &Device) -> bool {
    device.take_notices().iter().any(|notice| notice.contains("OpenCL kernels on"))
}

fn operations_match<T: Real>(device: &Device) {
    let (found, expected) = (device.run::<T, _>(&Operations), Device::cpu().run(&Operations));
    let difference = worst_difference(&found.unwrap(), &expected.unwrap());
    assert!(difference < tolerance::<T>(), "{difference}");
    assert!(ran_kernels(device));
}

#[test]
fn every_operation_matches_the_cpu() {
    let device = Device::new(DeviceChoice::OpenCl).unwrap();
    operations_match::<f32>(&device);
    operations_match::<f64>(&device);
}

#[test]
fn the_tiles_for_gpus_match_the_cpu() {
    // With two compute units, the checks' sizes reach both the large and the small tile.
    let gpu = processor().posing(|info| (info.kind, info.compute_units) = (DeviceKind::Gpu, 2));
    operations_match::<f64>(&Device::on(Some(gpu), false));
}

#[test]
fn every_algorithm_matches_the_cpu_and_ignores_the_thread_count() {
    let device = Device::new(DeviceChoice::OpenCl).unwrap();
    let found = on_threads(1, || algorithms(&device)).unwrap();
    assert!(ran_kernels(&device));
    assert!(worst_difference(&found, &algorithms(&Device::cpu()).unwrap()) < tolerance::<f64>());
    assert_eq!(found, on_threads(3, || algorithms(&device)).unwrap());
}

#[test]
fn a_nearly_singular_system_still_interpolates_and_a_singular_one_is_refused() {
    let inputs = &random(500, 2, 1);
    let targets = &inputs.map(|x: f64| (2.0 * x).sin());
    let factors = DMatrix::repeat(500, 1, 1.0);
    let terms = &[GpTerm { inputs: inputs.clone(), factors, shape: Shape::Rbf }];
    let system = GpSystem { terms, noise: 1e-12, targets };
    for device in [Device::cpu(), Device::new(DeviceChoice::OpenCl).unwrap()] {
        let weights = device.solve_gp(&system).unwrap().weights;
        let fitted = mul(&Shape::Rbf.cross(inputs, inputs), &weights) + &weights * system.noise;
        assert!(difference(fitted.as_slice(), targets.as_slice()) < 1e-9);
        let singular = device.solve_gp(&GpSystem { noise: 0.0, ..system });
        assert!(matches!(singular, Err(GpError::NotPositiveDefinite)));
    }
}

/// Sums three squares. On a device it first asks for `device_bytes`, unless that is zero.
struct Probe {
    operations: f64,
    device_bytes: usize,
}

impl<T: Real> Task<T> for Probe {
    type Output = f64;

    fn work(&self) -> Work {
        Work { operations: self.operations, calls: 3.0 }
    }

    fn run<B: Backend<T>>(&self, backend: &B) -> Result<f64, DeviceError> {
        let values = backend.upload(&DMatrix::repeat(3, 1, T::of(2.0)));
        if std::any::type_name::<B>() != std::any::type_name::<crate::Cpu>() {
            backend.zeros(self.device_bytes / size_of::<T>(), 1);
        }
        backend.sum_of_squares(&values)
    }
}

const LARGE: Probe = Probe { operations: 1e12, device_bytes: 0 };
const TOO_LARGE: Probe = Probe { device_bytes: 1 << 50, ..LARGE };

#[test]
fn auto_sends_only_large_jobs_and_only_to_a_gpu() {
    let device = Device::on(Some(processor()), true);
    assert_eq!(device.run::<f32, _>(&Probe { operations: 1e9, ..LARGE }), Ok(12.0));
    assert!(!ran_kernels(&device));
    assert_eq!(device.run::<f32, _>(&LARGE), Ok(12.0));
    assert!(ran_kernels(&device));

    let device = Device::new(DeviceChoice::Auto).unwrap();
    assert_eq!(device.run::<f32, _>(&LARGE), Ok(12.0));
    assert_eq!(ran_kernels(&device), processor().info.kind != DeviceKind::Cpu);

    for (kind, is_chosen) in
        [(DeviceKind::Gpu, true), (DeviceKind::IntegratedGpu, true), (DeviceKind::Cpu, false)]
    {
        let only = std::slice::from_ref(processor().posing(|info| info.kind = kind));
        assert_eq!(crate::device::best_gpu(only).is_some(), is_chosen, "{kind}");
    }
}

#[test]
fn out_of_memory_finishes_on_the_cpu_under_auto_and_is_an_error_otherwise() {
    let device = Device::on(Some(processor()), true);
    assert_eq!(device.run::<f32, _>(&TOO_LARGE), Ok(12.0));
    let notices = device.take_notices().join("\n");
    assert!(
        notices.contains("no room for") && notices.contains("finished on the CPU"),
        "{notices}"
    );
    assert_eq!(device.run::<f32, _>(&LARGE), Ok(12.0));
    assert!(device.take_notices().is_empty(), "a failed device is not tried again");

    let demanded = Device::new(DeviceChoice::OpenCl).unwrap().run::<f32, _>(&TOO_LARGE);
    assert!(matches!(demanded, Err(DeviceError::Failed(_))));
}

#[test]
fn a_device_without_f64_leaves_those_steps_to_the_cpu_and_says_so() {
    let device = Device::on(Some(processor().posing(|info| info.has_f64 = false)), false);
    assert_eq!(algorithms(&device), algorithms(&Device::cpu()));
    let notices = device.take_notices();
    assert!(matches!(&notices[..], [notice] if notice.contains("has no f64")), "{notices:?}");
    assert_eq!(device.run::<f32, _>(&LARGE), Ok(12.0));
    assert!(ran_kernels(&device));
}
