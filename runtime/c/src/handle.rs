//! C's pointers as Rust's references.

use core::slice;

use nirom_runtime::{Model, Prediction};

use crate::Status;

/// A loaded model. It points into the blob, which must outlive it and not change.
///
/// Declare it with `= NIROM_MODEL_INIT`, unless it is static.
#[repr(C)]
pub struct Loaded {
    /// Private.
    pub(crate) opaque: [usize; 48],
}

/// A model at one set of inputs. The model must not move, nor the scratch change, while it is used.
///
/// Declare it with `= NIROM_PREDICTION_INIT`, unless it is static.
#[repr(C)]
pub struct Started {
    /// After `NIROM_STATUS_OUT_OF_RANGE` or `NIROM_STATUS_NO_SUCH_CATEGORY`, that input's position.
    pub refused_input: usize,
    /// Private.
    pub(crate) opaque: [usize; 8],
}

/// What opaque words hold. The tag tells it from zeroed memory, or from what a failed call left.
#[repr(C)]
pub(crate) struct Slot<T> {
    tag: usize,
    value: T,
}

const FILLED: usize = 0x4D52_494E;

impl<T> Slot<T> {
    fn of<const N: usize>(words: *const [usize; N]) -> *mut Self {
        const { assert!(size_of::<Self>() <= size_of::<[usize; N]>()) };
        const { assert!(align_of::<Self>() == align_of::<usize>()) };
        words.cast_mut().cast()
    }

    /// Empties the slot, and fills it if `make` succeeds.
    pub unsafe fn fill<const N: usize>(
        words: *mut [usize; N],
        make: impl FnOnce() -> Result<T, Status>,
    ) -> Result<(), Status> {
        let slot = Self::of(words);
        // SAFETY: the caller may write the words, and `of` shows that a slot fits them.
        unsafe {
            (&raw mut (*slot).tag).write(0);
            slot.write(Self { tag: FILLED, value: make()? });
        }
        Ok(())
    }

    unsafe fn value<const N: usize>(words: *const [usize; N]) -> Result<*mut T, Status> {
        let slot = Self::of(words);
        // SAFETY: the caller may read the words, and only `fill` writes the tag.
        unsafe { ((*slot).tag == FILLED).then_some(&raw mut (*slot).value).ok_or(Status::NotReady) }
    }
}

pub(crate) fn check<T>(pointer: *const T) -> Result<(), Status> {
    match (pointer.is_null(), pointer.is_aligned()) {
        (true, _) => Err(Status::NullPointer),
        (_, false) => Err(Status::Misaligned),
        _ => Ok(()),
    }
}

// SAFETY, for the four below: a pointer that passes `check` is valid by the interface's contract.

pub(crate) unsafe fn model<'a>(model: *const Loaded) -> Result<&'a Model<'a>, Status> {
    check(model)?;
    unsafe { Ok(&*Slot::value(&raw const (*model).opaque)?) }
}

pub(crate) unsafe fn prediction<'a>(at: *mut Started) -> Result<&'a mut Prediction<'a>, Status> {
    check(at)?;
    unsafe { Ok(&mut *Slot::value(&raw mut (*at).opaque)?) }
}

pub(crate) unsafe fn values<'a, T>(first: *const T, count: usize) -> Result<&'a [T], Status> {
    check(first).map(|()| unsafe { slice::from_raw_parts(first, count) })
}

pub(crate) unsafe fn buffer<'a>(first: *mut f32, count: usize) -> Result<&'a mut [f32], Status> {
    check(first).map(|()| unsafe { slice::from_raw_parts_mut(first, count) })
}
