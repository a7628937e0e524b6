//! A file that is mapped into memory, shared with other processes, and seen as arrays of plain structures.

use std::fs::File;
use std::io;

use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::layout::{GateEntry, NotesHeader, Plan, ReplayResult, Stray, WatchEntry};

/// A type that can be read from whatever bytes another process has left.
///
/// # Safety
///
/// Every pattern of bits must be a valid value, and the type must have no padding.
pub unsafe trait Plain: Copy {}

// SAFETY: it is an integer.
unsafe impl Plain for u8 {}
// SAFETY: it is an integer.
unsafe impl Plain for u16 {}
// SAFETY: it is an integer.
unsafe impl Plain for u32 {}
// SAFETY: it is an integer.
unsafe impl Plain for u64 {}
// SAFETY: an array adds nothing to its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
// SAFETY: it holds only integers of one size.
unsafe impl Plain for WatchEntry {}
// SAFETY: it holds only integers of one size.
unsafe impl Plain for ReplayResult {}
// SAFETY: it holds only integers of one size.
unsafe impl Plain for Stray {}
// SAFETY: it holds only integers, with no gap between them.
unsafe impl Plain for Plan {}
// SAFETY: it holds only integers, with no gap between them.
unsafe impl Plain for NotesHeader {}
// SAFETY: it holds only integers, with no gap between them.
unsafe impl Plain for GateEntry {}

pub struct SharedMemory {
    base: *mut u8,
    size: usize,
}

impl SharedMemory {
    /// Gives `file` the length `size`, and maps all of it.
    pub fn of(file: &File, size: usize) -> io::Result<Self> {
        file.set_len(size as u64)?;
        let rights = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so no memory that is in use is replaced.
        let base = unsafe { mmap(std::ptr::null_mut(), size, rights, MapFlags::SHARED, file, 0) }?;
        Ok(Self { base: base.cast(), size })
    }

    /// The `count` values that start at byte `at`.
    pub fn slice<T: Plain>(&mut self, at: usize, count: usize) -> &mut [T] {
        assert!(at <= self.size && count <= (self.size - at) / size_of::<T>(), "the range leaves the mapping");
        assert!(at.is_multiple_of(align_of::<T>()), "the range is not aligned");
        // SAFETY: the range is aligned and lies in the mapping, which the result borrows. Any bytes are a valid `T`.
        // No other process writes meanwhile: a worker comes here only between runs, when its fork server is paused.
        unsafe { std::slice::from_raw_parts_mut(self.base.add(at).cast(), count) }
    }

    /// The value at byte `at`.
    pub fn value<T: Plain>(&mut self, at: usize) -> &mut T {
        &mut self.slice(at, 1)[0]
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: this is the range that was mapped, and no borrow of it outlives `self`.
        let _ = unsafe { munmap(self.base.cast(), self.size) };
    }
}
