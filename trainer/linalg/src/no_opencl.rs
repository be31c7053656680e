//! What stands for the OpenCL back end in a build without it: a machine with no devices.

use crate::DeviceInfo;

pub(crate) struct Processor {
    pub info: DeviceInfo,
}

pub(crate) fn processors() -> &'static [Processor] {
    &[]
}
