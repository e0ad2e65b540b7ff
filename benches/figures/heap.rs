//! An allocator that can count the bytes in use. Counting slows threads down, so it is off unless memory is being measured.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

use mimalloc::MiMalloc;

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static IN_USE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

pub struct Counting;

pub fn in_use() -> usize {
    IN_USE.load(Relaxed).max(0) as usize
}

/// The most that was in use.
pub fn peak() -> usize {
    PEAK.load(Relaxed) as usize
}

/// From zero.
pub fn start_counting() {
    [&IN_USE, &PEAK].iter().for_each(|figure| figure.store(0, Relaxed));
    IS_COUNTING.store(true, Relaxed);
}

pub fn stop_counting() {
    IS_COUNTING.store(false, Relaxed);
}

fn grow(bytes: isize) {
    if IS_COUNTING.load(Relaxed) {
        PEAK.fetch_max(IN_USE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }
}

// SAFETY: every call is passed on unchanged to the allocator that the product uses.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        grow(layout.size() as isize);
        unsafe { MiMalloc.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        grow(-(layout.size() as isize));
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        grow(size as isize - layout.size() as isize);
        unsafe { MiMalloc.realloc(pointer, layout, size) }
    }
}
