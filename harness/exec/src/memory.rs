//! The caller's side of a case: mapped models and buffers.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;

use case::{Backing, Contents, Handle, Length};
use memmap2::{Mmap, MmapOptions};
use models::{Element, Model};
use nix::sys::memfd::{MFdFlags, memfd_create};

use crate::buffer::{Buffer, Layout};
use crate::pool::with_pool;

struct MappedModel {
    /// A private copy with no name, so that truncating it cannot touch a user's file.
    file: File,
    offset: u64,
    bytes: Arc<Mmap>,
    on_heap: Option<Vec<u8>>,
}

#[derive(Default)]
pub(crate) struct Memory {
    models: BTreeMap<Handle, MappedModel>,
    buffers: BTreeMap<Handle, Buffer>,
}

/// Every handle given to these methods was made by an earlier step: the executor checks that first.
impl Memory {
    pub(crate) fn map_model(&mut self, handle: Handle, model: &Model, offset: u64, length: Length) -> io::Result<()> {
        let mut file = File::from(memfd_create(c"model.tflite", MFdFlags::MFD_CLOEXEC)?);
        file.seek(SeekFrom::Start(offset))?;
        match model {
            Model::File(source) => _ = io::copy(&mut File::open(&source.path)?, &mut file)?,
            _ => file.write_all(&model.to_bytes().unwrap_or_default())?,
        }
        let whole = file.stream_position()? - offset;
        let length = length.resolve(whole);
        if length > whole {
            file.set_len(offset + length)?;
        }
        // SAFETY: only a `TruncateModel` step changes the file, and the fault that follows is what its case is for.
        let bytes = unsafe { MmapOptions::new().offset(offset).len(length as usize).map(&file) }?;
        self.models.insert(handle, MappedModel { file, offset, bytes: Arc::new(bytes), on_heap: None });
        Ok(())
    }

    pub(crate) fn model(&self, handle: Handle) -> &Arc<Mmap> {
        &self.models[&handle].bytes
    }

    /// A path by which this process can open the model's private copy.
    pub(crate) fn model_path(&self, handle: Handle) -> String {
        format!("/proc/self/fd/{}", self.models[&handle].file.as_raw_fd())
    }

    pub(crate) fn copy_model_to_heap(&mut self, handle: Handle) {
        let model = self.models.get_mut(&handle).expect("an earlier step made it");
        model.on_heap = Some(with_pool(false, || model.bytes.to_vec()));
    }

    /// The copy on the heap if there is one, and else the mapping.
    pub(crate) fn model_bytes(&self, handle: Handle) -> &[u8] {
        let model = &self.models[&handle];
        model.on_heap.as_deref().unwrap_or(&model.bytes)
    }

    pub(crate) fn truncate_model(&self, handle: Handle, keep: u64) -> io::Result<()> {
        let model = &self.models[&handle];
        model.file.set_len(model.file.metadata()?.len().min(model.offset + keep))
    }

    pub(crate) fn unmap_model(&mut self, handle: Handle) {
        self.models.remove(&handle);
    }

    pub(crate) fn make_buffer(
        &mut self,
        handle: Handle,
        layout: Layout,
        backing: Backing,
        contents: &Contents,
        element: Element,
    ) -> io::Result<()> {
        let mut buffer = Buffer::new(layout, backing)?;
        let size = buffer.size();
        let mut data = &mut buffer.bytes_mut().expect("a new buffer is not released")[..size];
        match contents {
            Contents::Fill(byte) => data.fill(*byte),
            Contents::File(file) => _ = io::copy(&mut File::open(&file.path)?.take(size as u64), &mut data)?,
            Contents::Pattern(seed) => {
                let pattern = element.pattern(*seed).repeat(16);
                data.chunks_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(&pattern[..chunk.len()]));
            }
        }
        self.buffers.insert(handle, buffer);
        Ok(())
    }

    /// False for the handle of an array, which has no memory of ours.
    pub(crate) fn has_buffer(&self, handle: Handle) -> bool {
        self.buffers.contains_key(&handle)
    }

    pub(crate) fn buffer(&self, handle: Handle) -> &Buffer {
        &self.buffers[&handle]
    }

    pub(crate) fn buffer_mut(&mut self, handle: Handle) -> &mut Buffer {
        self.buffers.get_mut(&handle).expect("an earlier step made it")
    }

    /// The bytes in buffers that are not released.
    pub(crate) fn held(&self) -> u64 {
        self.buffers.values().map(|buffer| buffer.held() as u64).sum()
    }
}
