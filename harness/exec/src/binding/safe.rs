//! The `tflitec` crate, through its safe API alone, so that any memory fault here is the binding's or the runtime's.
//!
//! Each object holds on to what it borrows from, as the borrow checker would have it. A step that no safe program
//! could make is unsupported.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use case::{Claim, Handle, Reply, Step, TensorFacts, any_of};
use memmap2::Mmap;
use models::Element;
use self_cell::self_cell;
use tflitec::interpreter::{Interpreter, Options};
use tflitec::model::Model;
use tflitec::signature_runner::SignatureRunner;
use tflitec::tensor::{DataType, Shape, Tensor};
use tflitec::{ErrorKind, Result};

use super::{Binding, Items, unsupported};
use crate::memory::Memory;
use crate::race;

self_cell!(
    struct ModelCell {
        owner: Arc<Mmap>,
        #[covariant]
        dependent: Model,
    }
);
self_cell!(
    struct InterpreterCell {
        owner: Arc<ModelCell>,
        #[covariant]
        dependent: Interpreter,
    }
);
self_cell!(
    struct RunnerCell {
        owner: Rc<InterpreterCell>,
        #[covariant]
        dependent: SignatureRunner,
    }
);
self_cell!(
    struct ViewCell {
        owner: Session,
        #[covariant]
        dependent: Tensor,
    }
);

#[derive(Clone)]
enum Session {
    Interpreter(Rc<InterpreterCell>),
    Runner(Rc<RunnerCell>),
}

impl Session {
    fn interpreter(&self) -> &Interpreter<'_> {
        match self {
            Session::Interpreter(cell) => cell.borrow_dependent(),
            Session::Runner(cell) => cell.borrow_owner().borrow_dependent(),
        }
    }

    fn runner(&self) -> Option<&SignatureRunner<'_>> {
        match self {
            Session::Interpreter(_) => None,
            Session::Runner(cell) => Some(cell.borrow_dependent()),
        }
    }

    fn tensor(&self, tensor: case::Tensor) -> Result<Tensor<'_>> {
        match (self.runner(), tensor) {
            (None, case::Tensor::Input(index)) => self.interpreter().input(index.into()),
            (None, case::Tensor::Output(index)) => self.interpreter().output(index.into()),
            (Some(it), case::Tensor::Input(index)) => it.get_input_tensor(it.get_input_name(index.into())),
            (Some(it), case::Tensor::Output(index)) => it.get_output_tensor(it.get_output_name(index.into())),
        }
    }

    /// Whether this session cannot outlive `other`.
    fn borrows(&self, other: &Session) -> bool {
        match other.runner() {
            Some(runner) => self.runner().is_some_and(|own| std::ptr::eq(own, runner)),
            None => std::ptr::eq(self.interpreter(), other.interpreter()),
        }
    }
}

pub(super) struct Tflitec<'a> {
    spec: &'a models::Model,
    ports: Vec<models::Port>,
    models: BTreeMap<Handle, Arc<ModelCell>>,
    sessions: BTreeMap<Handle, Session>,
    views: BTreeMap<Handle, ViewCell>,
    /// The interpreter of each session.
    parents: BTreeMap<Handle, Handle>,
    /// By interpreter and input. tflitec shows no shape while a tensor has no data.
    resized: BTreeMap<(Handle, u8), Vec<i32>>,
}

const ENDED: &str = "safe Rust cannot use what it has dropped";

/// `Err` holds the reply of a step that ended early.
type Attempt<T> = std::result::Result<T, Reply>;

fn get<T>(table: &BTreeMap<Handle, T>, handle: Handle) -> Attempt<&T> {
    table.get(&handle).ok_or(unsupported(ENDED))
}

fn accepted<T>(result: Result<T>) -> Attempt<T> {
    result.map_err(|_| Reply::Refused)
}

fn slice(memory: &mut Memory, buffer: Handle, claim: Claim, tensor_bytes: usize) -> Attempt<&mut [u8]> {
    let buffer = memory.buffer_mut(buffer);
    let length = buffer.claimed(claim, tensor_bytes);
    let bytes = buffer.bytes_mut().ok_or(unsupported(ENDED))?;
    bytes.get_mut(..length).ok_or(unsupported("a slice cannot be longer than its buffer"))
}

impl<'a> Tflitec<'a> {
    pub(super) fn new(spec: &'a models::Model) -> Self {
        let (models, sessions, views, parents, resized) = Default::default();
        Tflitec { spec, ports: spec.ports(), models, sessions, views, parents, resized }
    }

    fn attempt(&mut self, step: &Step, memory: &mut Memory) -> Attempt<()> {
        match *step {
            Step::MapModel { model, .. } => {
                let cell = accepted(ModelCell::try_new(memory.model(model).clone(), |bytes| Model::from_bytes(bytes)))?;
                self.models.insert(model, Arc::new(cell));
            }
            Step::UnmapModel { model, bytes_only }
                if bytes_only || Arc::strong_count(get(&self.models, model)?) > 1 =>
            {
                return Err(unsupported("the model's bytes are still borrowed"));
            }
            Step::UnmapModel { model, .. } => _ = self.models.remove(&model),
            Step::CreateInterpreter { interpreter, model, threads, .. } => {
                let options = Some(Options { thread_count: threads });
                let model = get(&self.models, model)?.clone();
                let cell =
                    accepted(InterpreterCell::try_new(model, |it| Interpreter::new(it.borrow_dependent(), options)))?;
                self.sessions.insert(interpreter, Session::Interpreter(Rc::new(cell)));
                self.parents.insert(interpreter, interpreter);
            }
            Step::OpenRunner { runner, interpreter, signature } => {
                let Session::Interpreter(parent) = get(&self.sessions, interpreter)?.clone() else {
                    unreachable!("a valid case opens a runner on an interpreter")
                };
                let cell = accepted(RunnerCell::try_new(parent, |parent| {
                    let parent = parent.borrow_dependent();
                    parent.get_signature_runner(parent.get_signature_key(signature.into())?)
                }))?;
                self.sessions.insert(runner, Session::Runner(Rc::new(cell)));
                self.parents.insert(runner, interpreter);
            }
            Step::TakeView { overrun: 1.., .. } => return Err(unsupported("a slice is as long as its tensor")),
            Step::TakeView { view, on, tensor, .. } => {
                let cell = accepted(ViewCell::try_new(get(&self.sessions, on)?.clone(), |it| it.tensor(tensor)))?;
                self.views.insert(view, cell);
            }
            // Whatever borrows from the session has to end here too.
            Step::Delete { on } => {
                let session = get(&self.sessions, on)?.clone();
                self.views.retain(|_, view| !view.borrow_owner().borrows(&session));
                self.sessions.retain(|_, other| !other.borrows(&session));
            }
            Step::Resize { on, input, ref shape } => {
                let session = get(&self.sessions, on)?;
                let sizes = Shape::new(shape.iter().map(|&size| size as usize).collect());
                accepted(match session.runner() {
                    Some(runner) => runner.resize_input(runner.get_input_name(input.into()), sizes),
                    None => session.interpreter().resize_input(input.into(), sizes),
                })?;
                self.resized.insert((self.parents[&on], input), shape.clone());
            }
            Step::Allocate { on } => {
                let it = get(&self.sessions, on)?;
                accepted(
                    it.runner().map_or_else(|| it.interpreter().allocate_tensors(), SignatureRunner::allocate_tensors),
                )?;
            }
            Step::Invoke { on, .. } => {
                let it = get(&self.sessions, on)?;
                accepted(it.runner().map_or_else(|| it.interpreter().invoke(), SignatureRunner::invoke))?;
            }
            Step::Cancel { .. } => return Err(unsupported("tflitec has no cancel")),
            Step::Race { ref left, ref right, rounds } => self.race(left, right, rounds)?,
            any_of! {
                TruncateModel | Compare | MakeBuffer | MakeArray | ReleaseBuffer | CopyIn | CopyOut | ReadView
                | WriteView | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment
            } => self.copy(step, memory)?,
        }
        Ok(())
    }

    fn copy(&self, step: &Step, memory: &mut Memory) -> Attempt<()> {
        match *step {
            Step::CopyIn { buffer, on, input, claim } => {
                let (session, tensor) = (get(&self.sessions, on)?, case::Tensor::Input(input));
                let known = usize::from(input) < self.count(on, Items::Inputs);
                let bytes = known.then(|| self.describe(on, tensor)).flatten().map_or(0, |it| it.bytes as usize);
                let data = slice(memory, buffer, claim, bytes)?;
                accepted(match session.runner() {
                    Some(_) => session.tensor(tensor).and_then(|tensor| tensor.set_data(data)),
                    None => session.interpreter().copy(data, input.into()),
                })
            }
            // tflitec gives out a slice, and leaves this copy and its check to the caller.
            Step::CopyOut { on, output, buffer, claim } => {
                let tensor = accepted(get(&self.sessions, on)?.tensor(case::Tensor::Output(output)))?;
                let data = tensor.data::<u8>();
                let to = slice(memory, buffer, claim, data.len())?;
                (to.len() == data.len()).then(|| to.copy_from_slice(data)).ok_or(Reply::Refused)
            }
            Step::ReadView { view, buffer, as_references } => {
                let tensor = get(&self.views, view)?.borrow_dependent();
                let (data, to) = (tensor.data::<u8>(), slice(memory, buffer, Claim::Size, 0)?);
                if as_references {
                    let whole = !data.is_empty() && data.len().is_multiple_of(size_of::<&u8>());
                    let first = whole.then(|| *tensor.data::<&u8>()[0]);
                    std::hint::black_box(first.ok_or(unsupported("the tensor does not divide into references"))?);
                }
                let length = data.len().min(to.len());
                to[..length].copy_from_slice(&data[..length]);
                Ok(())
            }
            Step::WriteView { buffer, view } => {
                let tensor = get(&self.views, view)?.borrow_dependent();
                let from = slice(memory, buffer, Claim::Size, 0)?;
                accepted(tensor.set_data(&from[..from.len().min(tensor.data::<u8>().len())]))
            }
            any_of! {
                MapModel | TruncateModel | UnmapModel | CreateInterpreter | OpenRunner | Resize | Allocate | Invoke
                | Compare | Cancel | Delete | MakeBuffer | MakeArray | ReleaseBuffer | TakeView | WrapBuffer
                | DestroyTensorBuffer | DestroyEnvironment | Race
            } => unreachable!("{} is not a copy", step.kind()),
        }
    }

    /// An interpreter can move to another thread, but only while nothing borrows from it.
    fn race(&mut self, left: &[Step], right: &[Step], rounds: u32) -> Attempt<()> {
        let own = |calls: &[Step]| {
            let on = calls.first()?.session()?;
            calls.iter().all(|call| [Step::Allocate { on }, Step::invoke(on)].contains(call)).then_some(on)
        };
        let (mut one, mut other) = (None, None);
        for (&handle, session) in &mut self.sessions {
            let Session::Interpreter(cell) = session else { continue };
            if own(left) == Some(handle) {
                one = Rc::get_mut(cell);
            } else if own(right) == Some(handle) {
                other = Rc::get_mut(cell);
            }
        }
        let (one, other) = one.zip(other).ok_or(unsupported(
            "tflitec cannot share an interpreter; it races only Allocate and Invoke, on two that nothing borrows from",
        ))?;
        let call = |cell: &mut InterpreterCell, step: &Step| match step {
            Step::Allocate { .. } => _ = cell.borrow_dependent().allocate_tensors(),
            _ => _ = cell.borrow_dependent().invoke(),
        };
        race::run(rounds, (left, |step: &Step| call(&mut *one, step)), (right, |step: &Step| call(&mut *other, step)));
        Ok(())
    }

    /// An input that has no data. The error for a copy of the wrong length tells its size.
    fn describe_unallocated(&self, on: Handle, input: u8) -> Option<TensorFacts> {
        let session = self.sessions.get(&on)?;
        let (element, shape) = match self.spec {
            // Only a synthesised model is sure to order a signature's inputs as the interpreter does.
            models::Model::File(_) => session.runner().is_none().then_some((None, Vec::new()))?,
            _ => self.ports.get(usize::from(input)).map(|port| (Some(port.element), port.shape.clone()))?,
        };
        let bytes = match session.interpreter().copy::<u8>(&[], input.into()).map_err(|error| error.kind()) {
            Err(ErrorKind::InvalidTensorDataCount(_, bytes)) => bytes as u64,
            _ => 0,
        };
        let shape = self.resized.get(&(self.parents[&on], input)).cloned().unwrap_or(shape);
        Some(TensorFacts { bytes, address: 0, element, shape })
    }
}

impl Binding for Tflitec<'_> {
    fn step(&mut self, step: &Step, memory: &mut Memory) -> Reply {
        self.attempt(step, memory).err().unwrap_or(Reply::Done)
    }

    fn write(&self, on: Handle, input: u8, bytes: &[u8]) {
        let _ = self.sessions[&on].tensor(case::Tensor::Input(input)).and_then(|tensor| tensor.set_data(bytes));
    }

    fn count(&self, on: Handle, items: Items) -> usize {
        let session = &self.sessions[&on];
        match (session.runner(), items) {
            (None, Items::Inputs) => session.interpreter().input_tensor_count(),
            (None, Items::Outputs) => session.interpreter().output_tensor_count(),
            (Some(runner), Items::Inputs) => runner.input_count(),
            (Some(runner), Items::Outputs) => runner.output_count(),
            (_, Items::Signatures) => session.interpreter().signature_count(),
        }
    }

    fn describe(&self, on: Handle, tensor: case::Tensor) -> Option<TensorFacts> {
        match (self.sessions[&on].tensor(tensor), tensor) {
            (Ok(tensor), _) => Some(TensorFacts {
                bytes: tensor.data::<u8>().len() as u64,
                address: tensor.data::<u8>().as_ptr() as u64,
                element: match tensor.data_type() {
                    DataType::Float32 => Some(Element::Float32),
                    DataType::Int32 => Some(Element::Int32),
                    DataType::UInt8 => Some(Element::Uint8),
                    DataType::Int8 => Some(Element::Int8),
                    DataType::Int16 => Some(Element::Int16),
                    DataType::Int64 => Some(Element::Int64),
                    DataType::Bool => Some(Element::Bool),
                    _ => None,
                },
                shape: tensor.shape().dimensions().iter().map(|&size| size as i32).collect(),
            }),
            (Err(_), case::Tensor::Input(input)) => self.describe_unallocated(on, input),
            (Err(_), case::Tensor::Output(_)) => None,
        }
    }

    fn peek(&self, on: Handle, tensor: case::Tensor) -> Option<Vec<u8>> {
        Some(self.sessions[&on].tensor(tensor).ok()?.data::<u8>().to_vec())
    }
}
