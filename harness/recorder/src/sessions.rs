//! The program's interpreters and signature runners, and the tensors that it has from them.
//!
//! The recorder asks the library about a session only while that is safe: never after its delete has begun, and about
//! its tensors never while another call may move them. The recorder's lock keeps such a call from beginning meanwhile.

use std::collections::{HashMap, VecDeque};
use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::sync::Arc;

use case::TensorFacts;
use trace::{Call, Flags, Kind, Number, Side};

use super::functions::Function::{self, *};
use super::library::Library;
use super::model::Model;

/// How many deleted objects of a kind stay known, and how many ranges from which a tensor has moved.
pub(crate) const REMEMBERED: usize = 64;
/// Where `TfLiteTensor` has its `allocation_type`, and the value of `kTfLiteDynamic`. The C API has no getter.
const ALLOCATION_TYPE_OFFSET: usize = 32;
const DYNAMIC: i32 = 4;

/// An input or an output.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Port {
    pub(crate) side: Side,
    pub(crate) index: u32,
}

/// A tensor, as the program got it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tensor {
    pub(crate) session: Number,
    /// `None` for one inside the graph.
    pub(crate) port: Option<Port>,
}

pub(crate) struct Session {
    library: &'static Library,
    handle: usize,
    /// Its own number, unless it is a runner.
    interpreter: Number,
    is_runner: bool,
    is_deleted: bool,
    /// With its number. A session lets go of it when deleted.
    pub(crate) model: Option<(Number, Arc<Model>)>,
    last_seen: HashMap<Port, (TensorFacts, Flags)>,
    /// The data to which the program has taken a pointer.
    viewed: HashMap<Port, Range<u64>>,
}

impl Session {
    /// Only `Sessions::alive` and the methods of `Sessions` reach a session in order to ask.
    fn ask<const COUNT: usize>(&self, function: Function, arguments: [usize; COUNT]) -> usize {
        // SAFETY: the session is alive, and each caller passes its handle or one of its present tensors, with an index
        // that it has checked. These functions only read.
        unsafe { self.library.call(function, arguments) }
    }

    pub(crate) fn count(&self, side: Side) -> u32 {
        let function = match (self.is_runner, side) {
            (false, Side::Input) => TfLiteInterpreterGetInputTensorCount,
            (false, Side::Output) => TfLiteInterpreterGetOutputTensorCount,
            (true, Side::Input) => TfLiteSignatureRunnerGetInputCount,
            (true, Side::Output) => TfLiteSignatureRunnerGetOutputCount,
        };
        self.ask(function, [self.handle]) as u32
    }

    fn name(&self, Port { side, index }: Port) -> usize {
        let function = match side {
            Side::Input => TfLiteSignatureRunnerGetInputName,
            Side::Output => TfLiteSignatureRunnerGetOutputName,
        };
        self.ask(function, [self.handle, index as usize])
    }

    /// The port that a call's argument means: an interpreter takes an index, and a runner a name.
    pub(crate) fn port(&self, side: Side, argument: usize) -> Option<Port> {
        if !self.is_runner {
            return Some(Port { side, index: argument as u32 });
        }
        self.ports(side).find(|&port| is_same_text(self.name(port), argument))
    }

    fn ports(&self, side: Side) -> impl Iterator<Item = Port> {
        (0..self.count(side)).map(move |index| Port { side, index })
    }

    /// The place of the signature with this key.
    pub(crate) fn signature(&self, key: usize) -> Option<u32> {
        let count = self.ask(TfLiteInterpreterGetSignatureCount, [self.handle]) as u32;
        (0..count).find(|&at| is_same_text(self.ask(TfLiteInterpreterGetSignatureKey, [self.handle, at as usize]), key))
    }

    /// Where the port's `TfLiteTensor` is now.
    fn tensor(&self, port: Port) -> Option<usize> {
        let ask = || match (self.is_runner, port.side) {
            (false, Side::Input) => self.ask(TfLiteInterpreterGetInputTensor, [self.handle, port.index as usize]),
            (false, Side::Output) => self.ask(TfLiteInterpreterGetOutputTensor, [self.handle, port.index as usize]),
            (true, Side::Input) => self.ask(TfLiteSignatureRunnerGetInputTensor, [self.handle, self.name(port)]),
            (true, Side::Output) => self.ask(TfLiteSignatureRunnerGetOutputTensor, [self.handle, self.name(port)]),
        };
        (port.index < self.count(port.side)).then(ask).filter(|&tensor| tensor != 0)
    }

    fn facts(&self, tensor: usize) -> (TensorFacts, Flags) {
        let rank = (self.ask(TfLiteTensorNumDims, [tensor]) as i32).max(0) as usize;
        let facts = TensorFacts {
            bytes: self.ask(TfLiteTensorByteSize, [tensor]) as u64,
            address: self.ask(TfLiteTensorData, [tensor]) as u64,
            element: trace::element(self.ask(TfLiteTensorType, [tensor]) as i32),
            shape: (0..rank).map(|axis| self.ask(TfLiteTensorDim, [tensor, axis]) as i32).collect(),
        };
        // SAFETY: the library has just given this tensor, whose first fields are the same in every release.
        let is_dynamic = unsafe { ((tensor + ALLOCATION_TYPE_OFFSET) as *const i32).read() } == DYNAMIC;
        (facts, if is_dynamic { Flags::DYNAMIC_TENSOR } else { Flags::empty() })
    }
}

fn is_same_text(ours: usize, programs: usize) -> bool {
    // SAFETY: one is a string of the library's, and the other is one that the library is about to read.
    ours != 0 && programs != 0 && unsafe { CStr::from_ptr(ours as *const c_char) == CStr::from_ptr(programs as _) }
}

#[derive(Default)]
pub(crate) struct Sessions {
    all: HashMap<Number, Session>,
    by_handle: HashMap<usize, Number>,
    /// The latest is last. One `TfLiteTensor` can come from an interpreter and from its runners.
    tensors: HashMap<usize, Vec<Tensor>>,
    deleted: VecDeque<Number>,
    /// The calls in progress that may move tensors, each with its interpreter.
    moving: Vec<(Number, Number)>,
    /// Data to which the program had a pointer, each with the call that moved or freed it.
    moved: VecDeque<(Range<u64>, Number)>,
}

impl Sessions {
    /// `interpreter` is `None` unless the new session is a runner.
    pub(crate) fn add(
        &mut self,
        number: Number,
        library: &'static Library,
        handle: usize,
        interpreter: Option<Number>,
        model: Option<(Number, Arc<Model>)>,
    ) {
        let (is_runner, interpreter) = (interpreter.is_some(), interpreter.unwrap_or(number));
        let (last_seen, viewed) = Default::default();
        let session = Session { library, handle, interpreter, is_runner, is_deleted: false, model, last_seen, viewed };
        self.all.insert(number, session);
        self.by_handle.insert(handle, number);
    }

    /// The latest session at this address, though it may have been deleted.
    pub(crate) fn number(&self, handle: usize) -> Option<Number> {
        self.by_handle.get(&handle).copied()
    }

    pub(crate) fn alive(&self, number: Number) -> Option<&Session> {
        let alive = |number| self.all.get(&number).filter(|session| !session.is_deleted);
        alive(number).filter(|session| alive(session.interpreter).is_some())
    }

    /// A session whose tensors no call is moving.
    fn at_rest(&self, number: Number) -> Option<&Session> {
        self.alive(number).filter(|session| self.moving.iter().all(|&(_, moved)| moved != session.interpreter))
    }

    /// Notes that the library has given the program this `TfLiteTensor`.
    pub(crate) fn add_tensor(&mut self, address: usize, tensor: Tensor) {
        let mut others = self.tensors.remove(&address).unwrap_or_default();
        others.retain(|other| *other != tensor && self.is_at(*other, address));
        others.drain(..others.len().saturating_sub(REMEMBERED));
        others.push(tensor);
        self.tensors.insert(address, others);
    }

    pub(crate) fn forget_tensor(&mut self, address: usize) {
        self.tensors.remove(&address);
    }

    /// False once its session is deleted, or it is seen to have moved.
    fn is_at(&self, tensor: Tensor, address: usize) -> bool {
        match self.at_rest(tensor.session).zip(tensor.port) {
            Some((session, port)) => session.tensor(port) == Some(address),
            None => self.alive(tensor.session).is_some(),
        }
    }

    /// The input or output that this `TfLiteTensor` is, if it is one.
    pub(crate) fn port_of(&self, number: Number, address: usize) -> Option<Port> {
        let session = self.at_rest(number)?;
        session.ports(Side::Input).chain(session.ports(Side::Output)).find(|&it| session.tensor(it) == Some(address))
    }

    /// Of the ways in which the program got this tensor, the latest that is still valid and is on the wanted side.
    pub(crate) fn tensor(&self, address: usize, wanted: Option<Side>) -> Option<Tensor> {
        let merit = |it: &&Tensor| (self.alive(it.session).is_some(), it.port.map(|port| port.side) == wanted);
        self.tensors.get(&address)?.iter().max_by_key(merit).copied()
    }

    /// Puts a port into a call: as it is now if it is safe to look, and else as it was last seen.
    /// `passed` is the `TfLiteTensor` that the program passes for it.
    pub(crate) fn describe(&mut self, call: &mut Call, port: Port, passed: Option<usize>) {
        (call.side, call.index) = (Some(port.side), port.index);
        if self.alive(call.object).is_some_and(|session| port.index >= session.count(port.side)) {
            call.flags |= Flags::OUT_OF_RANGE;
            return;
        }
        let look = |session: &Session| session.tensor(port).map(|tensor| (tensor, session.facts(tensor)));
        let now = self.at_rest(call.object).and_then(look);
        let Some(session) = self.all.get_mut(&call.object) else { return };
        if let Some((tensor, facts)) = now {
            call.flags.set(Flags::TENSOR_MOVED, passed.is_some_and(|passed| passed != tensor));
            session.last_seen.insert(port, facts);
        }
        let unknown = (TensorFacts { address: 1, ..TensorFacts::default() }, Flags::empty());
        let (facts, flags) = session.last_seen.get(&port).cloned().unwrap_or(unknown);
        if call.kind == Kind::TakeView && facts.address > 1 {
            session.viewed.insert(port, facts.address..facts.address + facts.bytes);
        }
        call.tensor = facts;
        call.flags |= flags;
    }

    /// Hears of every call as it begins.
    pub(crate) fn begin(&mut self, call: Number, kind: Kind, object: Number) {
        let Some(session) = self.all.get_mut(&object).filter(|session| !session.is_deleted) else { return };
        match kind {
            Kind::Resize | Kind::Allocate | Kind::Invoke => self.moving.push((call, session.interpreter)),
            Kind::Delete => {
                (session.is_deleted, session.model) = (true, None);
                if !session.is_runner {
                    self.note_moved_views(call, object);
                }
                self.deleted.push_back(object);
                self.forget_oldest();
            }
            _ => {}
        }
    }

    /// Hears of every call as it ends.
    pub(crate) fn end(&mut self, call: Number) {
        let Some(place) = self.moving.iter().position(|&(number, _)| number == call) else { return };
        let (_, interpreter) = self.moving.swap_remove(place);
        if self.at_rest(interpreter).is_some() {
            self.note_moved_views(call, interpreter);
        }
    }

    /// In the child of a `fork`, which lacks the threads that made them.
    pub(crate) fn forget_calls_in_progress(&mut self) {
        self.moving.clear();
    }

    /// The interpreter is at rest, or deleted.
    fn note_moved_views(&mut self, call: Number, interpreter: Number) {
        let is_deleted = self.alive(interpreter).is_none();
        for session in self.all.values_mut().filter(|session| session.interpreter == interpreter) {
            if session.is_deleted && !is_deleted {
                continue;
            }
            for (port, data) in std::mem::take(&mut session.viewed) {
                let address = || session.tensor(port).map(|tensor| session.ask(TfLiteTensorData, [tensor]) as u64);
                if !is_deleted && address() == Some(data.start) {
                    session.viewed.insert(port, data);
                } else {
                    self.moved.push_back((data, call));
                }
            }
        }
        self.moved.drain(..self.moved.len().saturating_sub(REMEMBERED));
    }

    /// The call that took a tensor's data away from this address, after the program had taken a pointer to it.
    pub(crate) fn mover(&self, address: u64) -> Option<Number> {
        self.moved.iter().rfind(|(data, _)| data.contains(&address)).map(|&(_, call)| call)
    }

    /// The models that the calls in progress are reading.
    pub(crate) fn models_in_use(&self) -> Vec<(Number, Arc<Model>)> {
        self.moving.iter().filter_map(|(_, interpreter)| self.all.get(interpreter)?.model.clone()).collect()
    }

    fn forget_oldest(&mut self) {
        if self.deleted.len() <= REMEMBERED {
            return;
        }
        let Some(oldest) = self.deleted.pop_front() else { return };
        self.all.remove(&oldest);
        self.by_handle.retain(|_, number| *number != oldest);
        self.tensors.retain(|_, ways| {
            ways.retain(|tensor| tensor.session != oldest);
            !ways.is_empty()
        });
    }
}
