//! Defines the OpenCL functions that nirom reaches through `ocl`, and forwards each to the
//! system's library, which is opened on first use. A function missing here is a link error.

#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

use std::{ffi::c_void, ptr::null_mut, sync::LazyLock};

use libloading::Library;

const LIBRARY_NAME: &str = cfg_select! {
    windows => "OpenCL.dll",
    target_os = "macos" => "/System/Library/Frameworks/OpenCL.framework/OpenCL",
    _ => "libOpenCL.so.1",
};

// SAFETY: the system's OpenCL library is made to be loaded, and a static never unloads it.
static LIBRARY: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new(LIBRARY_NAME) }.ok());

/// Whether there is an OpenCL library with at least one driver. Ask this before calling `ocl`,
/// which otherwise panics or sleeps for ten seconds.
pub fn has_platform() -> bool {
    let mut platforms = 0u32;
    // SAFETY: with no list to fill, the call only writes the count.
    let status = unsafe { clGetPlatformIDs(0, null_mut(), (&raw mut platforms).cast()) };
    status == 0 && platforms > 0
}

/// Every handle, array and callback is a pointer.
type Ptr = *mut c_void;

/// What a function returns when the library lacks it.
trait Absent {
    const ABSENT: Self;
}

impl Absent for i32 {
    /// CL_INVALID_OPERATION.
    const ABSENT: Self = -59;
}

impl Absent for Ptr {
    const ABSENT: Self = null_mut();
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($argument: $type),*) -> $result {
            type Function = unsafe extern "system" fn($($type),*) -> $result;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the signature is the one in the OpenCL 1.2 specification.
                unsafe { LIBRARY.as_ref()?.get(stringify!($name).as_bytes()) }.ok().map(|f| *f)
            });
            // SAFETY: the caller keeps the OpenCL function's contract.
            FUNCTION.map_or(Absent::ABSENT, |function| unsafe { function($($argument),*) })
        }
    )*};
}

forward! {
    clGetPlatformIDs(room: u32, platforms: Ptr, count: Ptr) -> i32;
    clGetPlatformInfo(platform: Ptr, name: u32, room: usize, value: Ptr, size: Ptr) -> i32;
    clGetDeviceIDs(platform: Ptr, kind: u64, room: u32, devices: Ptr, count: Ptr) -> i32;
    clGetDeviceInfo(device: Ptr, name: u32, room: usize, value: Ptr, size: Ptr) -> i32;

    clCreateContext(options: Ptr, count: u32, devices: Ptr, notify: Ptr, data: Ptr, status: Ptr) -> Ptr;
    clGetContextInfo(context: Ptr, name: u32, room: usize, value: Ptr, size: Ptr) -> i32;
    clRetainContext(context: Ptr) -> i32;
    clReleaseContext(context: Ptr) -> i32;

    clCreateCommandQueue(context: Ptr, device: Ptr, options: u64, status: Ptr) -> Ptr;
    clGetCommandQueueInfo(queue: Ptr, name: u32, room: usize, value: Ptr, size: Ptr) -> i32;
    clRetainCommandQueue(queue: Ptr) -> i32;
    clReleaseCommandQueue(queue: Ptr) -> i32;
    clFlush(queue: Ptr) -> i32;
    clFinish(queue: Ptr) -> i32;

    clCreateBuffer(context: Ptr, flags: u64, size: usize, host: Ptr, status: Ptr) -> Ptr;
    clRetainMemObject(buffer: Ptr) -> i32;
    clReleaseMemObject(buffer: Ptr) -> i32;

    clCreateProgramWithSource(context: Ptr, count: u32, texts: Ptr, lengths: Ptr, status: Ptr) -> Ptr;
    clBuildProgram(program: Ptr, count: u32, devices: Ptr, options: Ptr, notify: Ptr, data: Ptr) -> i32;
    clGetProgramInfo(program: Ptr, name: u32, room: usize, value: Ptr, size: Ptr) -> i32;
    clGetProgramBuildInfo(program: Ptr, device: Ptr, name: u32, room: usize, value: Ptr, size: Ptr) -> i32;
    clRetainProgram(program: Ptr) -> i32;
    clReleaseProgram(program: Ptr) -> i32;

    clCreateKernel(program: Ptr, name: Ptr, status: Ptr) -> Ptr;
    clGetKernelInfo(kernel: Ptr, name: u32, room: usize, value: Ptr, size: Ptr) -> i32;
    clSetKernelArg(kernel: Ptr, index: u32, size: usize, value: Ptr) -> i32;
    clReleaseKernel(kernel: Ptr) -> i32;
    clReleaseEvent(event: Ptr) -> i32;

    clEnqueueReadBuffer(queue: Ptr, buffer: Ptr, blocking: u32, offset: usize, size: usize, host: Ptr,
        waits: u32, events: Ptr, event: Ptr) -> i32;
    clEnqueueWriteBuffer(queue: Ptr, buffer: Ptr, blocking: u32, offset: usize, size: usize, host: Ptr,
        waits: u32, events: Ptr, event: Ptr) -> i32;
    clEnqueueMapBuffer(queue: Ptr, buffer: Ptr, blocking: u32, flags: u64, offset: usize, size: usize,
        waits: u32, events: Ptr, event: Ptr, status: Ptr) -> Ptr;
    clEnqueueNDRangeKernel(queue: Ptr, kernel: Ptr, dimensions: u32, offset: Ptr, global: Ptr, local: Ptr,
        waits: u32, events: Ptr, event: Ptr) -> i32;
}
