//! The `Interpreter` of Google's wheels, on a Python inside the agent. `python/driver.py` makes the calls.
//!
//! A buffer reaches Python as a NumPy array over the harness's own memory.

use std::collections::{BTreeMap, BTreeSet};

use case::{Handle, Length, Reply, Step, Tensor, TensorFacts, any_of};
use models::Element;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Binding, Items, unsupported};
use crate::agent::unguarded;
use crate::cpython::CPython;
use crate::memory::Memory;
use crate::race;

pub(crate) struct Python<'a> {
    driver: &'a CPython,
    /// The model of each interpreter that is open.
    interpreters: BTreeMap<Handle, Handle>,
    models: BTreeSet<Handle>,
    /// The interpreter of each view.
    views: BTreeMap<Handle, Handle>,
    arrays: BTreeSet<Handle>,
}

/// A tensor as the driver describes it.
#[derive(Deserialize)]
struct Described {
    /// NumPy's name for the type.
    dtype: String,
    shape: Vec<i32>,
    bytes: u64,
    address: u64,
}

fn side_and_place(tensor: Tensor) -> (&'static str, u8) {
    match tensor {
        Tensor::Input(place) => ("input", place),
        Tensor::Output(place) => ("output", place),
    }
}

fn send(driver: &CPython, call: &Value) -> Reply {
    if driver.ask(json!(["step", call])) { Reply::Done } else { Reply::Refused }
}

impl<'a> Python<'a> {
    pub(crate) fn new(driver: &'a CPython) -> Self {
        let (interpreters, models, views, arrays) = Default::default();
        Python { driver, interpreters, models, views, arrays }
    }

    /// Why Python cannot make this step, if it cannot. Most such steps misuse memory that Python manages itself.
    fn lacks(&self, step: &Step, memory: &Memory) -> Option<&'static str> {
        let on = step.session().or_else(|| self.views.get(&step.view()?).copied());
        if on.is_some_and(|on| !self.interpreters.contains_key(&on)) {
            return Some("Python has no way to use an interpreter that is gone");
        }
        if let Some(buffer) = step.buffer().filter(|buffer| !self.arrays.contains(buffer)) {
            let buffer = memory.buffer(buffer);
            if buffer.bytes().is_none() || self.length(step, memory) > buffer.available() {
                return Some("an array keeps its memory alive, and knows its own length");
            }
        }
        match *step {
            Step::MapModel { offset, .. } if offset % 4 != 0 => Some("Python aligns a model's bytes"),
            Step::UnmapModel { model, .. } if self.interpreters.values().any(|&used| used == model) => {
                Some("an interpreter keeps its model alive")
            }
            Step::CreateInterpreter { model, .. } if !self.models.contains(&model) => {
                Some("Python has no way to use a model that is gone")
            }
            Step::OpenRunner { .. } => Some("Python's signature runner resizes, allocates and runs in one call"),
            Step::Cancel { .. } => Some("Python cannot cancel a run"),
            Step::TakeView { overrun: 1.., .. } => Some("an array is as long as its tensor"),
            Step::TakeView { on, tensor, .. } if self.is_scalar(on, tensor) => {
                Some("for a tensor of rank 0, Python gives a value and no view")
            }
            Step::ReadView { as_references: true, .. } => Some("an array has its tensor's element type"),
            Step::ReadView { buffer, .. } | Step::WriteView { buffer, .. } if self.arrays.contains(&buffer) => {
                Some("a view is copied to or from a buffer, and not an array")
            }
            any_of! {
                MapModel | TruncateModel | UnmapModel | CreateInterpreter | Resize | Allocate | Invoke | Compare
                | Delete | MakeBuffer | MakeArray | ReleaseBuffer | CopyIn | CopyOut | TakeView | ReadView | WriteView
                | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment | Race
            } => step.raced().find_map(|call| self.lacks(call, memory)),
        }
    }

    fn is_scalar(&self, on: Handle, tensor: Tensor) -> bool {
        self.describe(on, tensor).is_some_and(|facts| facts.shape.is_empty())
    }

    /// The number of bytes that a step passes with its buffer.
    fn length(&self, step: &Step, memory: &Memory) -> usize {
        let buffer = memory.buffer(step.buffer().expect("only a step with a buffer is asked"));
        match (step, step.session().zip(step.tensor())) {
            (Step::CopyIn { claim, .. } | Step::CopyOut { claim, .. }, Some((on, tensor))) => {
                buffer.claimed(*claim, self.describe(on, tensor).map_or(0, |facts| facts.bytes as usize))
            }
            _ => buffer.size(),
        }
    }

    /// The name and the arguments of the driver's function for a step.
    fn call(&self, step: &Step, memory: &Memory) -> Value {
        let address = |buffer| memory.buffer(buffer).address() as usize;
        let length = || self.length(step, memory);
        match *step {
            Step::MapModel { model, offset: 0, length: Length::Whole } => {
                json!(["model_from_file", model, memory.model_path(model)])
            }
            Step::MapModel { model, .. } => {
                let bytes = memory.model(model);
                json!(["model_from_bytes", model, bytes.as_ptr() as usize, bytes.len()])
            }
            Step::CreateInterpreter { interpreter, model, threads, xnnpack, .. } => {
                // One thread is the default, and the wheel 1.1.0 fails whenever it is given a number.
                let threads = (threads > 1).then_some(threads);
                json!(["create", interpreter, model, threads, case::Binding::Python.uses_xnnpack(xnnpack)])
            }
            Step::Resize { on, input, ref shape } => json!(["resize", on, input, shape]),
            Step::Allocate { on } => json!(["allocate", on]),
            Step::Invoke { on, .. } => json!(["invoke", on]),
            Step::Delete { on } => json!(["delete", on]),
            Step::CopyIn { buffer, on, input, .. } if self.arrays.contains(&buffer) => {
                json!(["set_array", on, input, buffer])
            }
            Step::CopyOut { on, output, buffer, .. } if self.arrays.contains(&buffer) => {
                json!(["get_array", on, output, buffer])
            }
            Step::CopyIn { buffer, on, input, .. } => json!(["set_bytes", on, input, address(buffer), length()]),
            Step::CopyOut { on, output, buffer, .. } => json!(["get_bytes", on, output, address(buffer), length()]),
            Step::TakeView { view, on, tensor, .. } => {
                let (side, place) = side_and_place(tensor);
                json!(["take_view", view, on, side, place])
            }
            Step::ReadView { view, buffer, .. } => json!(["read_view", view, address(buffer), length()]),
            Step::WriteView { buffer, view } => json!(["write_view", view, address(buffer), length()]),
            any_of! {
                TruncateModel | UnmapModel | OpenRunner | Compare | Cancel | MakeBuffer | MakeArray | ReleaseBuffer
                | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment | Race
            } => unreachable!("{} is not a call of the driver", step.kind()),
        }
    }

    fn race(&self, left: &[Step], right: &[Step], rounds: u32, memory: &Memory) {
        let calls: std::collections::HashMap<&Step, Value> =
            left.iter().chain(right).map(|step| (step, self.call(step, memory))).collect();
        let driver = self.driver;
        let call = |step: &Step| _ = send(driver, &calls[step]);
        race::run(rounds, (left, call), (right, call));
    }

    /// Notes what a step that succeeded has made or ended.
    fn note(&mut self, step: &Step) {
        match *step {
            Step::MapModel { model, .. } => _ = self.models.insert(model),
            Step::UnmapModel { model, .. } => _ = self.models.remove(&model),
            Step::CreateInterpreter { interpreter, model, .. } => _ = self.interpreters.insert(interpreter, model),
            Step::Delete { on } => _ = self.interpreters.remove(&on),
            Step::TakeView { view, on, .. } => _ = self.views.insert(view, on),
            _ => step.raced().for_each(|call| self.note(call)),
        }
    }
}

impl Binding for Python<'_> {
    fn step(&mut self, step: &Step, memory: &mut Memory) -> Reply {
        if let Some(why) = self.lacks(step, memory) {
            return unsupported(why);
        }
        let reply = match step {
            Step::UnmapModel { .. } => Reply::Done,
            Step::Race { left, right, rounds } => {
                self.race(left, right, *rounds, memory);
                Reply::Done
            }
            any_of! {
                MapModel | TruncateModel | CreateInterpreter | OpenRunner | Resize | Allocate | Invoke | Compare
                | Cancel | Delete | MakeBuffer | MakeArray | ReleaseBuffer | CopyIn | CopyOut | TakeView | ReadView
                | WriteView | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment
            } => send(self.driver, &self.call(step, memory)),
        };
        if reply == Reply::Done {
            self.note(step);
        }
        reply
    }

    fn buffer_step(&mut self, step: &Step, _: &Memory) -> Reply {
        match *step {
            Step::MakeArray { buffer, element, ref shape } => {
                self.arrays.insert(buffer);
                send(self.driver, &json!(["make_array", buffer, element.numpy_name(), shape]))
            }
            Step::MakeBuffer { big_endian: true, .. } => unsupported("only Java has byte orders"),
            Step::ReleaseBuffer { buffer } if self.arrays.contains(&buffer) => {
                unsupported("an array lives for as long as it is used")
            }
            _ => Reply::Done,
        }
    }

    fn write(&self, on: Handle, input: u8, bytes: &[u8]) {
        send(self.driver, &json!(["set_bytes", on, input, bytes.as_ptr() as usize, bytes.len()]));
    }

    fn count(&self, on: Handle, items: Items) -> usize {
        let side = match items {
            Items::Inputs => "input",
            Items::Outputs => "output",
            Items::Signatures => return usize::MAX,
        };
        self.driver.ask::<Option<usize>>(json!(["count", on, side])).unwrap_or(0)
    }

    fn describe(&self, on: Handle, tensor: Tensor) -> Option<TensorFacts> {
        let (side, place) = side_and_place(tensor);
        // For a tensor with no data, an old release reserves an array of its size. That is not the case's memory.
        let described: Option<Described> = unguarded(|| self.driver.ask(json!(["describe", on, side, place])));
        let Described { dtype, shape, bytes, address } = described?;
        // NumPy and a case have the same names for the types that both know.
        let element = serde_json::from_value::<Element>(dtype.into()).ok();
        Some(TensorFacts { bytes, address, element, shape })
    }

    fn peek(&self, on: Handle, tensor: Tensor) -> Option<Vec<u8>> {
        let facts = self.describe(on, tensor).filter(|facts| facts.address != 0)?;
        // SAFETY: the driver has just said that the tensor's data, or its copy of a scalar, is there.
        Some(unsafe { std::slice::from_raw_parts(facts.address as *const u8, facts.bytes as usize) }.to_vec())
    }
}

impl Drop for Python<'_> {
    fn drop(&mut self) {
        send(self.driver, &json!(["clean_up"]));
    }
}
