//! An in-order queue of kernel launches, and the matrices that they work on.

use std::{
    cell::{OnceCell, RefCell},
    collections::{HashMap, hash_map::Entry},
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use ocl::core::{self, ArgVal, CommandQueue, Event, Kernel, Mem, MemFlags, Program};

use super::{Processor, failed, program::Tiling};
use crate::{Block, BlockMut, DeviceError, Real, Resident};

/// A matrix in a device's memory.
pub(crate) struct Buffer<T> {
    /// `None` if the queue had failed before it could be allocated.
    pub(super) memory: Option<Mem>,
    size: (usize, usize),
    values: PhantomData<T>,
}

impl<T: Real> Resident for Buffer<T> {
    fn size(&self) -> (usize, usize) {
        self.size
    }
}

impl<T> Buffer<T> {
    pub(super) fn entries(&self) -> usize {
        self.size.0 * self.size.1
    }
}

/// The back end on one device, in one precision.
pub(crate) struct Queue<T> {
    pub(super) processor: &'static Processor,
    pub(super) commands: CommandQueue,
    pub(super) tiling: Tiling,
    pub(super) launches: Arc<AtomicU64>,
    program: &'static Program,
    kernels: RefCell<HashMap<&'static str, Kernel>>,
    failure: OnceCell<DeviceError>,
    scratch: RefCell<Option<Buffer<T>>>,
}

impl<T: Real> Queue<T> {
    /// Opens the device and compiles for it if that has not been done. Counts into `launches`.
    pub fn new(
        processor: &'static Processor,
        launches: Arc<AtomicU64>,
    ) -> Result<Self, DeviceError> {
        Ok(Self {
            processor,
            program: processor.program::<T>()?,
            commands: core::create_command_queue(processor.context()?, processor.id, None)
                .map_err(failed)?,
            tiling: Tiling::of::<T>(&processor.info),
            launches,
            kernels: RefCell::default(),
            failure: OnceCell::new(),
            scratch: RefCell::default(),
        })
    }

    /// Does `step` unless an earlier one failed, and keeps the first failure.
    pub(super) fn attempt<R>(
        &self,
        step: impl FnOnce() -> Result<R, DeviceError>,
    ) -> Result<R, DeviceError> {
        match self.failure.get() {
            Some(failure) => Err(failure.clone()),
            None => step().map_err(|error| self.failure.get_or_init(|| error).clone()),
        }
    }

    /// A matrix of unspecified values.
    pub(super) fn allocate(&self, rows: usize, columns: usize) -> Buffer<T> {
        let memory = self.attempt(|| {
            // OpenCL has no empty buffers.
            let bytes = (rows * columns).max(1) * size_of::<T>();
            let context = self.processor.context()?;
            // SAFETY: no host memory is lent.
            unsafe { core::create_buffer::<_, u8>(context, MemFlags::READ_WRITE, bytes, None) }
                .map_err(|error| {
                    DeviceError::Failed(format!(
                        "no room for {} MB: {}",
                        bytes >> 20,
                        super::cause(&error)
                    ))
                })
        });
        Buffer { memory: memory.ok(), size: (rows, columns), values: PhantomData }
    }

    /// A matrix in memory that the next call reuses, as allocating on a GPU is slow.
    pub(super) fn scratch(&self, rows: usize, columns: usize) -> Buffer<T> {
        let mut kept = self.scratch.borrow_mut();
        kept.take_if(|buffer| buffer.entries() < rows * columns);
        let memory = kept.get_or_insert_with(|| self.allocate(rows, columns)).memory.clone();
        Buffer { memory, size: (rows, columns), values: PhantomData }
    }

    /// Queues a kernel on whole groups that cover `items`.
    pub(super) fn launch(
        &self,
        name: &'static str,
        items: [usize; 2],
        group: [usize; 2],
        fill: impl FnOnce(&mut Arguments) -> &mut Arguments,
    ) {
        if items.contains(&0) {
            return;
        }
        let mut arguments = Arguments(Vec::new());
        fill(&mut arguments);
        let enqueue = || {
            let mut kernels = self.kernels.borrow_mut();
            let kernel = match kernels.entry(name) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(core::create_kernel(self.program, name)?),
            };
            for (index, argument) in (0..).zip(&arguments.0) {
                core::set_kernel_arg(kernel, index, argument.value())?;
            }
            let global =
                [items[0].next_multiple_of(group[0]), items[1].next_multiple_of(group[1]), 1];
            let local = Some([group[0], group[1], 1]);
            // SAFETY: kernels stay inside the sizes that they are given, which callers have checked
            // against the buffers; OpenCL keeps a buffer alive while a queued kernel needs it.
            unsafe {
                core::enqueue_kernel(
                    &self.commands,
                    kernel,
                    2,
                    None,
                    &global,
                    local,
                    None::<Event>,
                    None::<&mut Event>,
                )
            }
        };
        if self.attempt(|| enqueue().map_err(failed)).is_ok() {
            self.launches.fetch_add(1, Ordering::Relaxed);
        }
    }
}

impl<T> Drop for Queue<T> {
    /// A driver that is still working when the process ends can crash it.
    fn drop(&mut self) {
        let _ = core::finish(&self.commands);
    }
}

enum Argument {
    Memory(Option<Mem>),
    /// A scalar of either width, by its bits.
    Word(u32),
    Long(u64),
}

impl Argument {
    fn value(&self) -> ArgVal<'_> {
        match self {
            Self::Memory(memory) => memory.as_ref().map_or_else(ArgVal::mem_null, ArgVal::mem),
            Self::Word(bits) => ArgVal::scalar(bits),
            Self::Long(bits) => ArgVal::scalar(bits),
        }
    }
}

/// A kernel's arguments, in order.
pub(super) struct Arguments(Vec<Argument>);

impl Arguments {
    fn push(&mut self, argument: Argument) -> &mut Self {
        self.0.push(argument);
        self
    }

    pub fn int(&mut self, value: usize) -> &mut Self {
        self.push(Argument::Word(i32::try_from(value).expect("a side is below 2³¹") as u32))
    }

    pub fn long(&mut self, value: usize) -> &mut Self {
        self.push(Argument::Long(value as u64))
    }

    pub fn reals<T: Real>(&mut self, values: &[T]) -> &mut Self {
        self.0.extend(values.iter().map(|&value| match bytemuck::try_cast(value) {
            Ok(bits) => Argument::Word(bits),
            Err(_) => Argument::Long(bytemuck::cast(value)),
        }));
        self
    }

    pub fn buffer<T>(&mut self, buffer: &Buffer<T>) -> &mut Self {
        self.push(Argument::Memory(buffer.memory.clone()))
    }

    /// `INPUT` in operands.cl.
    pub fn input<T>(&mut self, Block { matrix, area, transposed }: Block<Buffer<T>>) -> &mut Self {
        let stride = matrix.size.0;
        let (down, across) = if transposed { (stride, 1) } else { (1, stride) };
        self.buffer(matrix).long(area.row + area.column * stride).long(down).long(across)
    }

    /// `OUTPUT` in operands.cl.
    pub fn output<T>(&mut self, BlockMut { matrix, area, .. }: BlockMut<Buffer<T>>) -> &mut Self {
        let stride = matrix.size.0;
        self.buffer(matrix).long(area.row + area.column * stride).long(stride);
        self.int(area.rows).int(area.columns)
    }
}
