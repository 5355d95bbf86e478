//! Writes the calls of an invented program.

use case::{Binding, BufferFacts, Rule, TensorFacts};
use models::Element;
use trace::{Call, Frame, Kind, Number, Outcome, SLOT_BYTES, Side, Thread, Trace, Writer};

pub(crate) const TENSOR: u64 = 0x1000;
pub(crate) const BUFFER: u64 = 0x9000;
pub(crate) const BYTES: u64 = 16;

pub(crate) struct App {
    pub(crate) writer: Writer<Vec<u8>>,
    pub(crate) binding: Binding,
    pub(crate) model: Number,
    pub(crate) interpreter: Number,
    /// The thread of the next calls.
    pub(crate) thread: u64,
}

impl App {
    /// With an interpreter whose tensors are not allocated.
    pub(crate) fn created(binding: Binding, slots: usize) -> Self {
        let writer = Writer::new(vec![0; slots * SLOT_BYTES], 7, "app");
        let mut app = App { writer, binding, model: 0, interpreter: 0, thread: 1 };
        app.model = app.done(Call::new(binding, Kind::LoadModel, 0));
        app.interpreter = app.another_interpreter();
        app
    }

    pub(crate) fn ready(binding: Binding) -> Self {
        let mut app = App::created(binding, 256);
        app.plain(Kind::Allocate);
        app
    }

    pub(crate) fn another_interpreter(&mut self) -> Number {
        self.done(Call { parent: self.model, ..Call::new(self.binding, Kind::CreateInterpreter, 0) })
    }

    /// A call on the interpreter that is in order, as far as its own facts go.
    pub(crate) fn call(&self, kind: Kind) -> Call {
        let mut call = Call::new(self.binding, kind, self.interpreter);
        call.side = match kind {
            Kind::CopyIn | Kind::Resize => Some(Side::Input),
            Kind::CopyOut | Kind::TakeView | Kind::ReadView => Some(Side::Output),
            _ => return call,
        };
        call.tensor = TensorFacts { bytes: BYTES, address: TENSOR, element: Some(Element::Float32), shape: vec![1, 4] };
        match kind {
            Kind::Resize => call.new_shape = vec![2, 4],
            Kind::ReadView => call.buffer = BufferFacts { address: TENSOR, claimed: BYTES, available: BYTES },
            Kind::TakeView => {}
            _ => call.buffer = BufferFacts { address: BUFFER * self.thread, claimed: BYTES, available: BYTES },
        }
        call
    }

    /// Each kind of call is made at a line of its own.
    pub(crate) fn begin(&mut self, mut call: Call) -> Number {
        let frame =
            Frame { function: "main".into(), file: "App.kt".into(), line: Some(call.kind as u32), ..Frame::default() };
        call.stack = self.writer.text(&Frame::write_stack([frame]));
        call.name = self.writer.text(&call.kind.to_string());
        call.thread = Thread { id: self.thread, name: format!("thread-{}", self.thread) };
        self.writer.begin(call)
    }

    pub(crate) fn ended(&mut self, call: Call, outcome: Outcome) -> Number {
        let (status, number) = (call.status, self.begin(call));
        self.writer.end(number, outcome, status);
        number
    }

    pub(crate) fn done(&mut self, call: Call) -> Number {
        self.ended(call, Outcome::Done)
    }

    pub(crate) fn plain(&mut self, kind: Kind) -> Number {
        self.done(self.call(kind))
    }

    pub(crate) fn frame(&mut self) {
        for kind in [Kind::CopyIn, Kind::Invoke, Kind::CopyOut] {
            self.plain(kind);
        }
    }

    pub(crate) fn trace(&self) -> Trace {
        Trace::read(self.writer.bytes()).unwrap()
    }

    /// The rule, the call and the cause of each breach.
    pub(crate) fn breaches(&self) -> Vec<(Rule, Number, Option<Number>)> {
        let trace = self.trace();
        assert_eq!(trace.doubt(), None);
        trace.breaches.iter().map(|it| (it.rule, it.call.number, it.cause.as_ref().map(|cause| cause.number))).collect()
    }
}
