//! TFLite's own Java classes and JNI, on a JVM inside the agent. `java/Driver.java` makes the calls.
//!
//! A direct buffer wraps the harness's own memory, as one from a camera or a bitmap wraps its owner's.

use std::collections::BTreeSet;
use std::path::Path;

use case::{Backing, Handle, Primitive, Reply, Step, Tensor, TensorFacts, any_of};
use jni::objects::{JByteBuffer, JIntArray, JObject, JValue, JValueOwned};
use jni::{InitArgsBuilder, JNIEnv, JavaVM};
use models::Element;

use super::{Binding, Items, unsupported};
use crate::memory::Memory;
use crate::{Error, race};

pub(super) struct Java {
    machine: JavaVM,
    /// The arrays and heap buffers, which only the garbage collector can release.
    collected: BTreeSet<Handle>,
    arrays: BTreeSet<Handle>,
    interpreters: Vec<Handle>,
}

fn place(on: Handle, tensor: Tensor) -> [i32; 3] {
    match tensor {
        Tensor::Input(index) => [on.into(), 0, index.into()],
        Tensor::Output(index) => [on.into(), 1, index.into()],
    }
}

fn ask<'a>(env: &mut JNIEnv<'a>, name: &str, result: &str, numbers: &[i32]) -> jni::errors::Result<JValueOwned<'a>> {
    let arguments: Vec<JValue> = numbers.iter().map(|&number| number.into()).collect();
    env.call_static_method("Driver", name, format!("({}){result}", "I".repeat(numbers.len())), &arguments)
}

impl Java {
    /// `folder` is the runtime's. It holds the JNI library, the classes, and a link to the JDK.
    pub(super) fn start(folder: &Path) -> Result<Self, Error> {
        let arguments = InitArgsBuilder::new()
            .option(format!("-Djava.library.path={}", folder.display()))
            .option(format!("-Djava.class.path={0}/tensorflow-lite.jar:{0}/driver.jar", folder.display()))
            .option("-Dfile.encoding=UTF-8")
            .option("-Xmx1g")
            // For a quick start, and no file left in /tmp.
            .option("-XX:+UseSerialGC")
            .option("-XX:TieredStopAtLevel=1")
            .option("-XX:-UsePerfData")
            .build()
            .map_err(|error| Error::Java(error.to_string()))?;
        // The JVM passes a signal that is not its own on to the agent's handler, which was there first.
        let machine = JavaVM::with_libjvm(arguments, || Ok(folder.join("jdk/lib/server/libjvm.so")))
            .map_err(|error| Error::Java(error.to_string()))?;
        let (collected, arrays, interpreters) = Default::default();
        Ok(Java { machine, collected, arrays, interpreters })
    }

    /// The driver catches what TFLite throws, so an error here is the harness's own.
    fn with<T>(&self, call: impl FnOnce(&mut JNIEnv) -> jni::errors::Result<T>) -> T {
        let mut env = self.machine.attach_current_thread_permanently().expect("a thread can be attached");
        let result = env.with_local_frame(8, call);
        result.inspect_err(|_| _ = env.exception_describe()).expect("cannot call the Java driver")
    }

    fn send(&self, kind: &str, numbers: &[i32], memory: Option<(*mut u8, usize)>) -> Reply {
        let done = self.with(|env| {
            let (kind, array) = (env.new_string(kind)?, env.new_int_array(numbers.len() as i32)?);
            env.set_int_array_region(&array, 0, numbers)?;
            let memory = match memory {
                // SAFETY: the memory is there now, and for as long as the case says.
                Some((address, length)) => unsafe { env.new_direct_byte_buffer(address, length) }?.into(),
                None => JObject::null(),
            };
            let arguments = [(&kind).into(), (&array).into(), (&memory).into()];
            env.call_static_method("Driver", "step", "(Ljava/lang/String;[ILjava/nio/ByteBuffer;)Z", &arguments)?.z()
        });
        if done { Reply::Done } else { Reply::Refused }
    }

    fn call(&self, step: &Step) -> Reply {
        let numbers: Vec<i32> = match *step {
            Step::CreateInterpreter { interpreter, model, threads, .. } => {
                vec![interpreter.into(), model.into(), threads]
            }
            Step::Resize { on, input, ref shape } => [&[on.into(), input.into()], &shape[..]].concat(),
            Step::Allocate { on } | Step::Invoke { on, .. } | Step::Delete { on } => vec![on.into()],
            Step::CopyIn { buffer, on, input, .. } => vec![buffer.into(), on.into(), input.into()],
            Step::CopyOut { on, output, buffer, .. } => vec![on.into(), output.into(), buffer.into()],
            Step::TakeView { view, on, tensor, .. } => [&[view.into()], &place(on, tensor)[..]].concat(),
            Step::ReadView { view, buffer, .. } => vec![view.into(), buffer.into()],
            any_of! {
                MapModel | TruncateModel | UnmapModel | OpenRunner | Compare | Cancel | MakeBuffer | MakeArray
                | ReleaseBuffer | WriteView | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment | Race
            } => unreachable!("{} is not a call of the driver", step.kind()),
        };
        self.send(&step.kind().to_string(), &numbers, None)
    }

    fn lacks(&self, step: &Step) -> Option<&'static str> {
        match step {
            Step::OpenRunner { .. } => Some("Java has no signature runner of its own"),
            Step::Cancel { .. } => Some("Java's cancellation is a flag that stays set, not a call"),
            Step::Invoke { with: Some(_), .. } => Some("Java writes an input only in the run that a CopyIn makes"),
            Step::TakeView { overrun: 1.., .. } => Some("a ByteBuffer is as long as its tensor"),
            Step::WriteView { .. } => Some("Java's views are read-only"),
            Step::ReadView { buffer, as_references, .. } if *as_references || self.arrays.contains(buffer) => {
                Some("Java reads a view as bytes, into a ByteBuffer")
            }
            any_of! {
                MapModel | TruncateModel | UnmapModel | CreateInterpreter | Resize | Allocate | Invoke | Compare
                | Delete | MakeBuffer | MakeArray | ReleaseBuffer | CopyIn | CopyOut | TakeView | ReadView
                | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment | Race
            } => step.raced().find_map(|call| self.lacks(call)),
        }
    }

    fn data(&self, on: Handle, tensor: Tensor) -> Option<(*mut u8, usize)> {
        self.with(|env| {
            let data = JByteBuffer::from(ask(env, "data", "Ljava/nio/ByteBuffer;", &place(on, tensor))?.l()?);
            let range = || Ok((env.get_direct_buffer_address(&data)?, env.get_direct_buffer_capacity(&data)?));
            (!data.is_null()).then(range).transpose()
        })
    }
}

impl Binding for Java {
    fn step(&mut self, step: &Step, memory: &mut Memory) -> Reply {
        if let Some(why) = self.lacks(step) {
            return unsupported(why);
        }
        match *step {
            Step::MapModel { model, .. } => {
                let bytes = memory.model(model);
                self.send("map_model", &[model.into()], Some((bytes.as_ptr().cast_mut(), bytes.len())))
            }
            // The executor takes the mapping away from under the buffer.
            Step::UnmapModel { .. } => Reply::Done,
            Step::CreateInterpreter { interpreter, .. } => {
                let reply = self.call(step);
                self.interpreters.extend((reply == Reply::Done).then_some(interpreter));
                reply
            }
            Step::Race { ref left, ref right, rounds } => {
                let call = |step: &Step| _ = self.call(step);
                race::run(rounds, (left, call), (right, call));
                Reply::Done
            }
            any_of! {
                TruncateModel | OpenRunner | Resize | Allocate | Invoke | Compare | Cancel | Delete | MakeBuffer
                | MakeArray | ReleaseBuffer | CopyIn | CopyOut | TakeView | ReadView | WriteView | WrapBuffer
                | DestroyTensorBuffer | DestroyEnvironment
            } => self.call(step),
        }
    }

    fn buffer_step(&mut self, step: &Step, memory: &Memory) -> Reply {
        match *step {
            Step::MakeBuffer { buffer, backing, big_endian, .. } => {
                let ((start, layout), on_heap) = (memory.buffer(buffer).block(), backing == Backing::Heap);
                self.collected.extend(on_heap.then_some(buffer));
                let numbers =
                    [buffer.into(), layout.position as i32, layout.size as i32, on_heap.into(), big_endian.into()];
                self.send("make_buffer", &numbers, Some((start, layout.capacity)))
            }
            Step::MakeArray { element: Primitive::Double | Primitive::UnsignedByte, .. } => {
                unsupported("TFLite's Java classes take no array of that type")
            }
            Step::MakeArray { buffer, element, ref shape } => {
                self.collected.insert(buffer);
                self.arrays.insert(buffer);
                self.send(&element.to_string(), &[&[buffer.into()], &shape[..]].concat(), None)
            }
            Step::ReleaseBuffer { buffer } if self.collected.contains(&buffer) => {
                unsupported("Java cannot release what is on its heap; a Mapping is a direct buffer")
            }
            _ => Reply::Done,
        }
    }

    fn write(&self, _: Handle, _: u8, _: &[u8]) {}

    fn count(&self, on: Handle, items: Items) -> usize {
        let of_outputs = match items {
            Items::Inputs => 0,
            Items::Outputs => 1,
            Items::Signatures => return usize::MAX,
        };
        self.with(|env| ask(env, "count", "I", &[on.into(), of_outputs])?.i()) as usize
    }

    fn describe(&self, on: Handle, tensor: Tensor) -> Option<TensorFacts> {
        let numbers = self.with(|env| {
            let array = JIntArray::from(ask(env, "describe", "[I", &place(on, tensor))?.l()?);
            if array.is_null() {
                return Ok(None);
            }
            let mut numbers = vec![0; env.get_array_length(&array)? as usize];
            env.get_int_array_region(&array, 0, &mut numbers).map(|()| Some(numbers))
        })?;
        let elements = [Element::Float32, Element::Int32, Element::Uint8, Element::Int8];
        Some(TensorFacts {
            element: usize::try_from(numbers[0]).ok().map(|place| elements[place]),
            bytes: numbers[1].cast_unsigned().into(),
            shape: numbers[2..].to_vec(),
            address: self.data(on, tensor).map_or(0, |(address, _)| address as u64),
        })
    }

    fn peek(&self, on: Handle, tensor: Tensor) -> Option<Vec<u8>> {
        let (data, bytes) = self.data(on, tensor)?;
        // SAFETY: the library has just said that the tensor's data is there.
        Some(unsafe { std::slice::from_raw_parts(data, bytes) }.to_vec())
    }
}

impl Drop for Java {
    fn drop(&mut self) {
        self.interpreters.iter().for_each(|&on| _ = self.call(&Step::Delete { on }));
    }
}
