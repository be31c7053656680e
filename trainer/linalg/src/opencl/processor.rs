//! The machine's OpenCL devices. Each is listed, opened and compiled for at most once in a
//! process: listing from several threads races, and some drivers crash on a second context.

use std::{
    cmp::Reverse,
    ffi::CString,
    sync::{LazyLock, Mutex, OnceLock},
};

use ocl::core::{
    self, Context, ContextProperties, DeviceId, DeviceInfo as Query, DeviceInfoResult as Answer,
    DeviceType, PlatformId, PlatformInfo, Program,
};

use super::{failed, program::Tiling, transfer::Staging};
use crate::{DeviceError, DeviceInfo, DeviceKind, Real};

/// A device, and what has been made for it so far.
pub(crate) struct Processor {
    pub info: DeviceInfo,
    pub(super) id: DeviceId,
    platform: PlatformId,
    context: OnceLock<Result<Context, DeviceError>>,
    /// For f32 and for f64.
    programs: [OnceLock<Result<Program, DeviceError>>; 2],
    pub(super) staging: Mutex<Vec<Staging>>,
}

/// Loads OpenCL. A driver or device that does not answer is left out.
pub(crate) fn processors() -> &'static [Processor] {
    static PROCESSORS: LazyLock<Vec<Processor>> = LazyLock::new(|| {
        let mut found = Vec::new();
        if nirom_opencl_loader::has_platform() {
            for platform in core::get_platform_ids().unwrap_or_default() {
                let ids = core::get_device_ids(platform, Some(DeviceType::ALL), None);
                for id in ids.unwrap_or_default() {
                    found.extend(
                        describe(platform, id).map(|info| Processor::new(platform, id, info)),
                    );
                }
            }
        }
        found
            .sort_by_key(|Processor { info, .. }| (info.kind, !info.has_f64, Reverse(info.memory)));
        found
    });
    &PROCESSORS
}

fn describe(platform: PlatformId, id: DeviceId) -> Option<DeviceInfo> {
    macro_rules! ask {
        ($name:ident) => {
            match core::get_device_info(id, Query::$name) {
                Ok(Answer::$name(value)) => Some(value),
                _ => None,
            }
        };
    }
    let kind = if ask!(Type)?.contains(DeviceType::CPU) {
        DeviceKind::Cpu
    } else if ask!(HostUnifiedMemory) == Some(true) {
        DeviceKind::IntegratedGpu
    } else {
        DeviceKind::Gpu
    };
    let platform = core::get_platform_info(platform, PlatformInfo::Name).ok()?;
    (ask!(Available)? && ask!(CompilerAvailable)?).then_some(DeviceInfo {
        name: ask!(Name)?.trim().into(),
        driver: format!("{platform} {}", ask!(DriverVersion)?),
        kind,
        compute_units: ask!(MaxComputeUnits)?,
        memory: ask!(GlobalMemSize)?,
        has_f64: ask!(DoubleFpConfig).is_some_and(|abilities| !abilities.is_empty()),
        lanes: ask!(NativeVectorWidthFloat)? as usize,
    })
}

impl Processor {
    fn new(platform: PlatformId, id: DeviceId, info: DeviceInfo) -> Self {
        let (context, programs, staging) = Default::default();
        Self { info, id, platform, context, programs, staging }
    }

    /// The same hardware under another description.
    #[cfg(test)]
    pub fn posing(&self, change: impl FnOnce(&mut DeviceInfo)) -> &'static Self {
        let mut copy = Self::new(self.platform, self.id, self.info.clone());
        change(&mut copy.info);
        copy.context = self.context().cloned().into();
        Box::leak(Box::new(copy))
    }

    pub(super) fn context(&self) -> Result<&Context, DeviceError> {
        let open = || {
            let properties = ContextProperties::new().platform(self.platform);
            core::create_context(Some(&properties), &[self.id], None, None).map_err(failed)
        };
        self.context.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    pub(super) fn program<T: Real>(&self) -> Result<&Program, DeviceError> {
        let build = || {
            let source = [CString::new(Tiling::of::<T>(&self.info).source::<T>()).expect("no NUL")];
            // Without -w, some drivers print warnings to the user's terminal.
            core::create_build_program(self.context()?, &source, Some(&[self.id]), &c"-w".into())
                .map_err(failed)
        };
        self.programs[size_of::<T>() / 8].get_or_init(build).as_ref().map_err(Clone::clone)
    }
}
