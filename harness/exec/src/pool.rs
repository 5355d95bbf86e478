//! A quick heap for a fuzzer's own small blocks.
//!
//! Mutating and judging a case takes many more blocks than the library does. ASan's allocator is slow, and those blocks
//! would push the library's out of its quarantine.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The size of every block is a multiple of this, and so is its address.
const GRAIN: usize = size_of::<Grain>();
const LARGEST: usize = 2048;
const GRAINS: usize = (8 << 20) / GRAIN;

#[repr(align(16))]
struct Grain(#[expect(dead_code, reason = "it only takes up room")] [u8; 16]);

static mut SPACE: [Grain; GRAINS] = [const { Grain([0; 16]) }; GRAINS];

struct Blocks {
    /// By their size in grains: the last block that was freed. Each free block starts with the address of the next.
    free: [*mut u8; LARGEST / GRAIN + 1],
    /// How many grains of `SPACE` have been given out.
    used: usize,
}

// SAFETY: a free block belongs to whoever holds the list.
unsafe impl Send for Blocks {}

static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks { free: [null_mut(); LARGEST / GRAIN + 1], used: 0 });

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
}

/// Does the work with the pool on or off for this thread. That matters only where [`Pool`] is the global allocator.
pub fn with_pool<T>(on: bool, work: impl FnOnce() -> T) -> T {
    let before = IS_ON.replace(on);
    let result = work();
    IS_ON.set(before);
    result
}

fn blocks() -> MutexGuard<'static, Blocks> {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn space() -> std::ops::Range<*mut u8> {
    let start = (&raw mut SPACE).cast::<u8>();
    start..start.wrapping_add(GRAINS * GRAIN)
}

fn take(layout: Layout) -> Option<*mut u8> {
    if !IS_ON.get() || layout.size() > LARGEST || layout.align() > GRAIN {
        return None;
    }
    let (mut blocks, grains) = (blocks(), layout.size().div_ceil(GRAIN));
    let block = blocks.free[grains];
    if !block.is_null() {
        // SAFETY: `dealloc` wrote this address, and nothing has used the block since.
        blocks.free[grains] = unsafe { block.cast::<*mut u8>().read() };
        return Some(block);
    }
    let start = blocks.used;
    blocks.used = Some(start + grains).filter(|&end| end <= GRAINS)?;
    Some(space().start.wrapping_add(start * GRAIN))
}

/// The system's allocator, but for small blocks inside [`with_pool`].
pub struct Pool;

// SAFETY: a block of the pool is aligned, is large enough, and has one owner until it is freed.
unsafe impl GlobalAlloc for Pool {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout is the caller's.
        take(layout).unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !space().contains(&block) {
            // SAFETY: it is not the pool's, and so it is the system's.
            return unsafe { System.dealloc(block, layout) };
        }
        let next = &mut blocks().free[layout.size().div_ceil(GRAIN)];
        // SAFETY: the block is no longer in use, and has at least one grain.
        unsafe { block.cast::<*mut u8>().write(*next) };
        *next = block;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_small_blocks_come_from_the_pool_and_only_while_it_is_on() {
        let [small, large] = [40, LARGEST + 1].map(|size| Layout::from_size_align(size, 8).unwrap());
        // SAFETY: no layout is empty, and each block is freed once, with its own.
        unsafe {
            let [first, second, third] = with_pool(true, || [small, small, large].map(|it| Pool.alloc(it)));
            let checked = with_pool(true, || with_pool(false, || Pool.alloc(small)));
            assert_eq!([first, second, third, checked].map(|it| space().contains(&it)), [true, true, false, false]);
            assert!(first.addr().abs_diff(second.addr()) >= small.size());
            Pool.dealloc(first, small);
            Pool.dealloc(second, small);
            assert_eq!(with_pool(true, || [Pool.alloc(small), Pool.alloc(small)]), [second, first]);
            Pool.dealloc(third, large);
            Pool.dealloc(checked, small);
        }
    }
}
