//! Copies between the host and a device.

use ocl::core::{self, Event, MapFlags, Mem, MemFlags, MemMap};

use super::{Queue, failed, queue::Buffer};
use crate::{DeviceError, Real};

const STAGING_BYTES: usize = 2 << 20;
/// Smaller copies go straight to the driver.
const SMALLEST_STAGED: usize = 128 << 10;

/// Pinned host memory. A GPU reads it several times faster than ordinary memory, while its
/// kernels run. It stays mapped, and its device keeps it for reuse.
pub(super) struct Staging {
    _owner: Mem,
    map: MemMap<u8>,
}

impl<T: Real> Queue<T> {
    fn with_staging(
        &self,
        work: impl FnOnce(&mut [u8]) -> core::Result<()>,
    ) -> Result<(), DeviceError> {
        let pool = || self.processor.staging.lock().expect("no holder panics");
        let kept = pool().pop();
        let mut staging = kept.map_or_else(|| self.pin(), Ok)?;
        // SAFETY: the map has this length and is ours alone until it is back in the pool.
        let outcome = work(unsafe { staging.map.as_slice_mut(STAGING_BYTES) });
        pool().push(staging);
        outcome.map_err(failed)
    }

    fn pin(&self) -> Result<Staging, DeviceError> {
        let (context, access) = (self.processor.context()?, MapFlags::READ | MapFlags::WRITE);
        // SAFETY: no host memory is lent, and the map blocks and covers exactly the buffer.
        unsafe {
            let owner = core::create_buffer::<_, u8>(
                context,
                MemFlags::ALLOC_HOST_PTR,
                STAGING_BYTES,
                None,
            )
            .map_err(failed)?;
            let map = core::enqueue_map_buffer(
                &self.commands,
                &owner,
                true,
                access,
                0,
                STAGING_BYTES,
                None::<Event>,
                None::<&mut Event>,
            );
            Ok(Staging { map: map.map_err(failed)?, _owner: owner })
        }
    }

    /// Copies `values` over a matrix of as many entries.
    pub(super) fn send(&self, out: &Buffer<T>, values: &[T]) -> Result<(), DeviceError> {
        assert_eq!(out.entries(), values.len());
        let bytes: &[u8] = bytemuck::cast_slice(values);
        self.attempt(|| {
            let Some(memory) = out.memory.as_ref().filter(|_| !bytes.is_empty()) else {
                return Ok(());
            };
            // SAFETY: the write blocks, so the driver is done with `part` on return.
            let write = |offset, part: &[u8]| unsafe {
                core::enqueue_write_buffer(
                    &self.commands,
                    memory,
                    true,
                    offset,
                    part,
                    None::<Event>,
                    None::<&mut Event>,
                )
            };
            if bytes.len() < SMALLEST_STAGED {
                return write(0, bytes).map_err(failed);
            }
            self.with_staging(|staging| {
                bytes.chunks(STAGING_BYTES).enumerate().try_for_each(|(index, part)| {
                    staging[..part.len()].copy_from_slice(part);
                    write(index * STAGING_BYTES, &staging[..part.len()])
                })
            })
        })
    }

    /// Waits for the queue, and copies a matrix's entries to the host.
    pub(super) fn receive(&self, matrix: &Buffer<T>) -> Result<Vec<T>, DeviceError> {
        self.attempt(|| {
            let mut values = vec![T::of(0.0); matrix.entries()];
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
            let memory = matrix.memory.as_ref().expect("only a failed queue leaves a matrix out");
            // SAFETY: the read blocks, so the driver is done with `part` on return.
            let read = |offset, part: &mut [u8]| unsafe {
                core::enqueue_read_buffer(
                    &self.commands,
                    memory,
                    true,
                    offset,
                    part,
                    None::<Event>,
                    None::<&mut Event>,
                )
            };
            match bytes.len() {
                0 => {}
                1..SMALLEST_STAGED => read(0, bytes).map_err(failed)?,
                _ => self.with_staging(|staging| {
                    bytes.chunks_mut(STAGING_BYTES).enumerate().try_for_each(|(index, part)| {
                        read(index * STAGING_BYTES, &mut staging[..part.len()])?;
                        part.copy_from_slice(&staging[..part.len()]);
                        Ok(())
                    })
                })?,
            }
            Ok(values)
        })
    }
}
