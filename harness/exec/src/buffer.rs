//! A caller's buffer, which remembers its address after its memory has gone.

use std::ffi::c_void;
use std::io;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use case::{Backing, Claim};
use memmap2::MmapMut;
use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
use nix::unistd::{SysconfVar, sysconf};

use crate::pool::with_pool;

pub(crate) fn page_size() -> usize {
    sysconf(SysconfVar::PAGE_SIZE).ok().flatten().expect("Linux always knows its page size") as usize
}

/// Pages that can be used, between two that cannot.
struct Guarded {
    start: NonNull<c_void>,
    length: usize,
}

impl Guarded {
    /// Also returns the address that leaves `bytes` before the closing guard.
    fn new(bytes: usize) -> io::Result<(Self, *mut u8)> {
        let page = page_size();
        let inner = bytes.next_multiple_of(page);
        let length = NonZeroUsize::new(inner + 2 * page).expect("a page is not empty");
        // SAFETY: the mapping is new, and the range that is opened lies inside it.
        unsafe {
            let start = mmap_anonymous(None, length, ProtFlags::PROT_NONE, MapFlags::MAP_PRIVATE)?;
            let guarded = Guarded { start, length: length.get() };
            mprotect(start.byte_add(page), inner, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE)?;
            Ok((guarded, start.byte_add(page + inner - bytes).as_ptr().cast()))
        }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing borrows from it.
        let _ = unsafe { munmap(self.start, self.length) };
    }
}

/// Where a buffer's data lies in its block.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) size: usize,
    pub(crate) capacity: usize,
    pub(crate) position: usize,
    pub(crate) misalign: usize,
}

pub(crate) struct Buffer {
    /// Whatever keeps the memory alive; `None` once it is released.
    owner: Option<Box<dyn std::any::Any>>,
    data: *mut u8,
    layout: Layout,
}

// SAFETY: a shared `Buffer` gives out only its address, or bytes that the harness reads while no race is running.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// A zeroed buffer. A position or size that passes the capacity is cut to fit.
    pub(crate) fn new(mut layout: Layout, backing: Backing) -> io::Result<Self> {
        layout.position = layout.position.min(layout.capacity);
        layout.size = layout.size.min(layout.capacity - layout.position);
        let bytes = layout.misalign + layout.capacity;
        let (block, owner): (*mut u8, Box<dyn std::any::Any>) = match backing {
            Backing::Heap => {
                let mut block = with_pool(false, || vec![0u8; bytes]);
                (block.as_mut_ptr().wrapping_add(layout.misalign), Box::new(block))
            }
            Backing::Mapping => {
                let mut block = MmapMut::map_anon(bytes)?;
                (block.as_mut_ptr().wrapping_add(layout.misalign), Box::new(block))
            }
            // Anchored at its end, so misaligning moves it down.
            Backing::Guarded => Guarded::new(bytes).map(|(guarded, block)| (block, Box::new(guarded) as _))?,
        };
        Ok(Buffer { owner: Some(owner), data: block.wrapping_add(layout.position), layout })
    }

    pub(crate) fn release(&mut self) {
        self.owner = None;
    }

    /// The memory that it holds now.
    pub(crate) fn held(&self) -> usize {
        self.owner.as_ref().map_or(0, |_| self.layout.capacity)
    }

    pub(crate) fn address(&self) -> *mut u8 {
        self.data
    }

    /// The start of the block, and where the data lies in it.
    #[cfg(feature = "java")]
    pub(crate) fn block(&self) -> (*mut u8, Layout) {
        (self.data.wrapping_sub(self.layout.position), self.layout)
    }

    pub(crate) fn size(&self) -> usize {
        self.layout.size
    }

    pub(crate) fn available(&self) -> usize {
        self.layout.capacity - self.layout.position
    }

    /// The length that a caller passes.
    pub(crate) fn claimed(&self, claim: Claim, tensor_bytes: usize) -> usize {
        match claim {
            Claim::Size => self.layout.size,
            Claim::Capacity => self.layout.capacity,
            Claim::Tensor => tensor_bytes,
        }
    }

    /// Everything from the position on, unless the buffer is released.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the owner keeps these initialised bytes alive.
        self.owner.as_ref().map(|_| unsafe { std::slice::from_raw_parts(self.data, self.available()) })
    }

    pub(crate) fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: as in `bytes`, and `self` is borrowed exclusively.
        self.owner.as_ref().map(|_| unsafe { std::slice::from_raw_parts_mut(self.data, self.available()) })
    }
}
