//! One call of the program's on its way to the library.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use nix::errno::Errno;
use trace::{Call, Kind, Number, Outcome};

use super::functions::{Function, Returns};
use super::library::Library;
use super::recorder::{self, Recorder};
use super::stack::{Caller, Stack};

pub(crate) struct Entry {
    pub(crate) function: Function,
    /// Those that the function does not take, and the upper halves of its narrow ones, hold anything.
    pub(crate) arguments: [usize; 6],
    pub(crate) library: &'static Library,
    /// The return address.
    pub(crate) caller: usize,
    /// As the program is to see it.
    pub(crate) errno: Cell<i32>,
}

/// Rises whenever a call begins or ends that is more than a question.
static CHANGES: AtomicU64 = AtomicU64::new(0);

fn is_question(kind: Kind) -> bool {
    matches!(kind, Kind::Inspect | Kind::TakeView)
}

impl Entry {
    /// Makes the real call, and records nothing.
    pub(crate) fn pass_on(&self) -> usize {
        Errno::set_raw(self.errno.get());
        // SAFETY: this is the program's own call. If it is a misuse, the crash is the one that the program would have had.
        let result = unsafe { self.library.call(self.function, self.arguments) };
        self.errno.set(Errno::last_raw());
        result
    }

    /// Records the call that `describe` gives, and makes it. With no description, it counts as unchecked.
    pub(crate) fn record(&self, describe: impl FnOnce(&mut Recorder) -> Option<Call>) -> usize {
        self.record_then(describe, |_, _, _| {})
    }

    /// Like `record`. If the library does not refuse, `remember` then gets the call's number and its result.
    pub(crate) fn record_then(
        &self,
        describe: impl FnOnce(&mut Recorder) -> Option<Call>,
        remember: impl FnOnce(&mut Recorder, Number, usize),
    ) -> usize {
        let caller = Caller::with(Stack::here());
        let begin = |recorder: &mut Recorder| {
            let Some(call) = describe(recorder) else {
                recorder.writer.count_unchecked();
                return None;
            };
            let (kind, object) = (call.kind, call.object);
            let number = recorder.begin(call, self.function.name(), &caller);
            recorder.objects.sessions.begin(number, kind, object);
            CHANGES.fetch_add((!is_question(kind)).into(), Relaxed);
            Some(InProgress { number, kind })
        };
        let Some(call) = recorder::with(begin).flatten() else { return self.pass_on() };
        let result = self.pass_on();
        let (is_refused, status) = match self.function.row().returns {
            Returns::Status => (result as i32 != 0, result as i32),
            Returns::Pointer => (result == 0, 0),
            Returns::Other => (false, 0),
        };
        let call = std::mem::ManuallyDrop::new(call);
        recorder::with(|recorder| {
            call.end(recorder, if is_refused { Outcome::Refused } else { Outcome::Done }, status);
            if !is_refused {
                remember(recorder, call.number, result);
            }
        });
        result
    }

    /// Whether this thread has asked this question from this place since anything last changed. The verdict would be
    /// the same, and a loop over a tensor's elements may ask for its size or its data each time round.
    pub(crate) fn is_repeated_question(&self) -> bool {
        type Question = (usize, Function, usize, u64);
        thread_local! {
            static ASKED: [Cell<Option<Question>>; 31] = const { [const { Cell::new(None) }; 31] };
        }
        let object = self.arguments[0];
        let question = Some((self.caller, self.function, object, CHANGES.load(Relaxed)));
        ASKED.with(|asked| asked[(self.caller ^ object) % asked.len()].replace(question) == question)
    }
}

struct InProgress {
    number: Number,
    kind: Kind,
}

impl InProgress {
    fn end(&self, recorder: &mut Recorder, outcome: Outcome, status: i32) {
        recorder.writer.end(self.number, outcome, status);
        recorder.objects.sessions.end(self.number);
        CHANGES.fetch_add((!is_question(self.kind)).into(), Relaxed);
    }
}

/// Runs only when an exception leaves the library.
impl Drop for InProgress {
    fn drop(&mut self) {
        recorder::with(|recorder| self.end(recorder, Outcome::Refused, 0));
    }
}
