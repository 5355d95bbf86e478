//! One compiled model, with a tensor buffer for each input and output of its first signature.

use std::ffi::{CString, c_int, c_void};

use case::{Handle, Tensor, TensorFacts};

use crate::library::{Object, element_of};
use crate::litert::{Api, Layout, TensorType, result};

const SIGNATURE: usize = 0;
/// `kLiteRtHwAcceleratorCpu`
const CPU: c_int = 1;
/// `kLiteRtTensorBufferLockModeReadWrite`
const READ_WRITE: c_int = 2;

pub(super) struct TensorBuffer {
    object: Object,
    /// As they were when it was made.
    facts: TensorFacts,
    is_destroyed: bool,
    /// The caller's buffer that it wraps.
    wraps: Option<Handle>,
}

pub(super) struct Session<'a> {
    api: &'a Api,
    compiled: Object,
    pub(super) inputs: usize,
    /// The element types of the inputs, and then of the outputs.
    elements: Vec<c_int>,
    /// In the same order. Empty until the first allocation.
    buffers: Vec<TensorBuffer>,
    /// The buffers no longer follow the shapes.
    pub(super) is_resized: bool,
    pub(super) is_destroyed: bool,
}

extern "C" fn keep(_: *mut c_void) {}

/// The options for the CPU. They and their text are never freed, since a compiled model may go on reading them.
unsafe fn cpu_options(api: &Api, threads: i32, xnnpack: bool) -> Option<Object> {
    let mut settings = format!("num_threads = {}\n", threads.max(1));
    if !xnnpack {
        settings += "kernel_mode = \"builtin\"\n";
    }
    let settings = CString::new(settings).expect("it has no zero byte").into_raw();
    // SAFETY: each object comes from the call before.
    unsafe {
        let options = result(|made| (api.create_options)(made))?;
        (api.set_accelerators)(options, CPU);
        // 2.4 changed the name under which the library looks for them.
        for name in [c"xnnpack", c"cpu_options"] {
            (api.add_opaque_options)(
                options,
                result(|made| (api.create_opaque_options)(name.as_ptr(), settings, keep, made))?,
            );
        }
        Some(options)
    }
}

impl<'a> Session<'a> {
    pub(super) fn compile(
        api: &'a Api,
        environment: Object,
        model: Object,
        threads: i32,
        xnnpack: bool,
    ) -> Option<Self> {
        // SAFETY: the environment and the model are the case's, and every index is below its count.
        unsafe {
            let signature = result(|found| (api.signature)(model, SIGNATURE, found))?;
            let inputs = result(|count| (api.input_count)(signature, count))?;
            let outputs = result(|count| (api.output_count)(signature, count))?;
            let mut elements = Vec::new();
            for (get, count) in [(api.input, inputs), (api.output, outputs)] {
                for index in 0..count {
                    let tensor = result(|found| get(signature, index, found))?;
                    elements.push(result(|found| (api.tensor_type)(tensor, found))?.element);
                }
            }
            let options = cpu_options(api, threads, xnnpack)?;
            let compiled = result(|made| (api.compile)(environment, model, options, made))?;
            Some(Session {
                api,
                compiled,
                inputs,
                elements,
                buffers: Vec::new(),
                is_resized: false,
                is_destroyed: false,
            })
        }
    }

    pub(super) fn outputs(&self) -> usize {
        self.elements.len() - self.inputs
    }

    /// A tensor's place in `elements` and `buffers`, if it exists.
    fn place(&self, tensor: Tensor) -> Option<usize> {
        match tensor {
            Tensor::Input(index) => Some(usize::from(index)).filter(|&index| index < self.inputs),
            Tensor::Output(index) => {
                Some(self.inputs + usize::from(index)).filter(|&place| place < self.elements.len())
            }
        }
    }

    pub(super) fn has_buffers(&self) -> bool {
        !self.buffers.is_empty()
    }

    pub(super) fn buffer(&self, tensor: Tensor) -> Option<&TensorBuffer> {
        self.buffers.get(self.place(tensor)?)
    }

    pub(super) fn wraps(&self, buffer: Handle) -> bool {
        self.buffers.iter().any(|made| !made.is_destroyed && made.wraps == Some(buffer))
    }

    fn input_layout(&self, index: usize) -> Option<Layout> {
        // SAFETY: the compiled model is the case's.
        result(|found| unsafe { (self.api.input_layout)(self.compiled, SIGNATURE, index, found) })
    }

    /// The present type of every input and output. With `update`, the outputs first follow the inputs' shapes.
    fn types(&self, update: bool) -> Option<Vec<TensorType>> {
        let mut outputs = vec![Layout::default(); self.outputs()];
        // SAFETY: the compiled model is the case's, and there is a layout for each output.
        if unsafe { (self.api.output_layouts)(self.compiled, SIGNATURE, outputs.len(), outputs.as_mut_ptr(), update) }
            != 0
        {
            return None;
        }
        let inputs = (0..self.inputs).map(|index| self.input_layout(index)).collect::<Option<Vec<_>>>()?;
        let layouts = inputs.into_iter().chain(outputs);
        Some(self.elements.iter().zip(layouts).map(|(&element, layout)| TensorType { element, layout }).collect())
    }

    /// A tensor's type, where asking changes nothing. After a resize, asking for the outputs allocates.
    fn observe_type(&self, tensor: Tensor) -> Option<TensorType> {
        let place = self.place(tensor)?;
        match tensor {
            Tensor::Input(_) => Some(TensorType { element: self.elements[place], layout: self.input_layout(place)? }),
            Tensor::Output(_) if self.is_resized => None,
            Tensor::Output(_) => Some(self.types(false)?[place]),
        }
    }

    pub(super) fn describe(&self, tensor: Tensor) -> Option<TensorFacts> {
        match self.buffer(tensor) {
            Some(buffer) if !self.is_resized && !buffer.is_destroyed => Some(buffer.facts.clone()),
            _ => {
                let kind = self.observe_type(tensor)?;
                let (shape, element) = (kind.layout.shape()?.to_vec(), element_of(kind.element));
                let size = element.map_or(0, |element| element.size() as u64);
                let bytes = shape.iter().fold(size, |bytes, &count| bytes.saturating_mul(count.max(0) as u64));
                Some(TensorFacts { bytes, address: 0, element, shape })
            }
        }
    }

    pub(super) fn resize(&mut self, input: u8, shape: &[i32]) -> bool {
        let is_same = self.describe(Tensor::Input(input)).is_some_and(|facts| facts.shape == shape);
        // SAFETY: the compiled model is the case's, and the library checks the index.
        let status = unsafe { (self.api.resize)(self.compiled, SIGNATURE, input.into(), shape.as_ptr(), shape.len()) };
        self.is_resized |= !is_same;
        status == 0
    }

    /// Takes a new tensor buffer in hand.
    fn adopt(&self, object: Object, kind: &TensorType, wraps: Option<Handle>) -> Option<TensorBuffer> {
        // SAFETY: the library has just made it.
        let bytes = result(|size| unsafe { (self.api.packed_size)(object, size) })? as u64;
        let shape = kind.layout.shape()?.to_vec();
        let facts = TensorFacts { bytes, address: 0, element: element_of(kind.element), shape };
        let mut buffer = TensorBuffer { object, facts, is_destroyed: false, wraps };
        buffer.facts.address = self.while_locked(&buffer, |data, _| data as u64)?;
        Some(buffer)
    }

    fn make_buffer(&self, environment: Object, place: usize, kind: &TensorType) -> Option<TensorBuffer> {
        let api = self.api;
        let (ask, index) = match place.checked_sub(self.inputs) {
            None => (api.input_requirements, place),
            Some(index) => (api.output_requirements, index),
        };
        kind.layout.shape()?;
        // SAFETY: the environment and the compiled model are the case's, and the requirements are fresh.
        let object = unsafe {
            let requirements = result(|found| ask(self.compiled, SIGNATURE, index, found))?;
            result(|made| (api.create_buffer)(environment, kind, requirements, made))?
        };
        let buffer = self.adopt(object, kind, None)?;
        // So that a run does not depend on what the memory happened to hold.
        // SAFETY: a locked buffer has its packed size.
        self.while_locked(&buffer, |data, bytes| unsafe { data.write_bytes(0, bytes) });
        Some(buffer)
    }

    /// Makes every tensor buffer anew, for the present shapes. If one is refused, the old ones stay.
    pub(super) fn allocate(&mut self, environment: Object) -> Option<()> {
        let kinds = self.types(true)?;
        let made = kinds.iter().enumerate().map(|(place, kind)| self.make_buffer(environment, place, kind));
        let made = made.collect::<Option<Vec<_>>>()?;
        self.destroy_buffers();
        (self.buffers, self.is_resized) = (made, false);
        Some(())
    }

    /// Puts a tensor buffer over the caller's memory in the place of one that exists.
    pub(super) fn wrap(&mut self, tensor: Tensor, buffer: Handle, address: *mut u8, size: usize) -> Option<()> {
        let place = self.place(tensor)?;
        let kind = self.types(false)?[place];
        kind.layout.shape()?;
        // SAFETY: the memory is there now, and for as long as the case says.
        let object = result(|made| unsafe { (self.api.wrap)(&kind, address, size, None, made) })?;
        let made = self.adopt(object, &kind, Some(buffer))?;
        if !self.buffers[place].is_destroyed {
            self.destroy_buffer(tensor);
        }
        self.buffers[place] = made;
        Some(())
    }

    /// Calls `work` with the buffer's memory and its size.
    pub(super) fn while_locked<T>(&self, buffer: &TensorBuffer, work: impl FnOnce(*mut u8, usize) -> T) -> Option<T> {
        // SAFETY: the buffer is the case's.
        let data = result(|found| unsafe { (self.api.lock)(buffer.object, found, READ_WRITE) })?;
        let value = work(data.cast(), buffer.facts.bytes as usize);
        // SAFETY: it has just been locked.
        unsafe { (self.api.unlock)(buffer.object) };
        Some(value)
    }

    pub(super) fn run(&self) -> bool {
        let objects: Vec<Object> = self.buffers.iter().map(|buffer| buffer.object).collect();
        let (inputs, outputs) = objects.split_at(self.inputs);
        // SAFETY: the compiled model and the buffers are the case's.
        unsafe {
            (self.api.run)(self.compiled, SIGNATURE, inputs.len(), inputs.as_ptr(), outputs.len(), outputs.as_ptr())
                == 0
        }
    }

    /// For a tensor that has a buffer.
    pub(super) fn destroy_buffer(&mut self, tensor: Tensor) {
        let place = self.place(tensor).expect("the tensor has a buffer");
        self.buffers[place].is_destroyed = true;
        // SAFETY: the buffer is the case's.
        unsafe { (self.api.destroy_buffer)(self.buffers[place].object) };
    }

    fn destroy_buffers(&mut self) {
        for buffer in self.buffers.iter_mut().filter(|buffer| !buffer.is_destroyed) {
            buffer.is_destroyed = true;
            // SAFETY: it is alive.
            unsafe { (self.api.destroy_buffer)(buffer.object) };
        }
    }

    pub(super) fn destroy(&mut self) {
        self.destroy_buffers();
        self.is_destroyed = true;
        // SAFETY: the compiled model is the case's.
        unsafe { (self.api.destroy_compiled)(self.compiled) };
    }
}
