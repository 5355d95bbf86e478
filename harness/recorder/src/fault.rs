//! Writes a fatal signal into the trace, with its address and its stack, and then lets it take its course.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use case::BufferFacts;
use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};
use trace::{Call, Kind, Number};

use super::recorder::{self, Recorder};
use super::stack::{Caller, Stack};
use super::{IS_INSIDE, Inside, c_api, memory, release};

const FATAL: [Signal; 6] =
    [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGABRT, Signal::SIGTRAP];
/// Writing a fault needs this much of a signal stack. The one that Rust gives each thread is smaller.
const STACK_BYTES: usize = 16 << 10;

/// The handlers that the program had, in the order of `FATAL`.
static EARLIER: [OnceLock<SigHandler>; FATAL.len()] = [const { OnceLock::new() }; FATAL.len()];

/// Runs at the first call, when a language's runtime has installed its own handlers.
pub(crate) fn install() {
    for (signal, earlier) in FATAL.into_iter().zip(&EARLIER) {
        let Some(action) = action_of(signal) else { continue };
        match *earlier.get_or_init(|| action.handler()) {
            SigHandler::SigDfl => set(signal, SigHandler::SigAction(handle_alone), SaFlags::empty(), SigSet::empty()),
            SigHandler::SigIgn => {}
            _ => set(signal, SigHandler::SigAction(handle_before_earlier), action.flags(), action.mask()),
        }
    }
}

fn action_of(signal: Signal) -> Option<SigAction> {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::uninit();
    // SAFETY: with no new action this only reads the present one, and `SigAction` is a transparent wrapper of it.
    unsafe {
        let is_read = libc::sigaction(signal as c_int, std::ptr::null(), action.as_mut_ptr()) == 0;
        is_read.then(|| std::mem::transmute::<libc::sigaction, SigAction>(action.assume_init()))
    }
}

fn set(signal: Signal, handler: SigHandler, flags: SaFlags, mask: SigSet) {
    // SAFETY: the handlers here use the recorder's own heap, and do not wait long for its lock.
    let _ = unsafe { sigaction(signal, &SigAction::new(handler, flags, mask)) };
}

struct Fault {
    signal: c_int,
    /// 0 if the signal has none.
    address: usize,
    instruction: usize,
    has_room: bool,
}

impl Fault {
    fn read(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) -> Self {
        // SAFETY: the kernel passes both to a handler that was installed with SA_SIGINFO.
        let (info, context) = unsafe { (&*info, &*context.cast::<libc::ucontext_t>()) };
        #[cfg(target_arch = "x86_64")]
        let instruction = context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize;
        #[cfg(target_arch = "aarch64")]
        let instruction = context.uc_mcontext.pc as usize;
        // SAFETY: a signal that the kernel raised for an instruction has an address.
        let address = if info.si_code > 0 { (unsafe { info.si_addr() }) as usize } else { 0 };
        Fault { signal, address, instruction, has_room: !(1..STACK_BYTES).contains(&context.uc_stack.ss_size) }
    }

    /// The call that took a tensor's data away from the address, unless something else has been there since.
    fn mover(&self, recorder: &Recorder) -> Option<Number> {
        recorder.objects.sessions.mover(self.address as u64).filter(|&call| !release::has_followed(call, self.address))
    }

    fn write(&self, recorder: &mut Recorder) {
        let mut cause = self.mover(recorder);
        let mut flags = trace::Flags::empty();
        for (number, model) in recorder.objects.sessions.models_in_use() {
            flags |= model.check(recorder, number);
        }
        if cause.is_none() && flags.is_empty() && !memory::is_readable(self.address) {
            cause = release::write_cause(recorder, Kind::ReleaseBuffer, 0, self.address);
        }
        let buffer = BufferFacts { address: self.address as u64, claimed: 0, available: 0 };
        let call = Call { buffer, flags, other: cause.unwrap_or(0), ..c_api::call(Kind::Fault, 0) };
        let name = Signal::try_from(self.signal).map_or("", Signal::as_str);
        recorder.write(call, name, &Caller::with(Stack::interrupted_at(self.instruction)), self.signal);
    }
}

/// For a signal that would have ended the program.
extern "C" fn handle_alone(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let _inside = Inside::enter();
    let fault = Fault::read(number, info, context);
    recorder::with_unless_stuck(|recorder| fault.write(recorder));
    if let Ok(signal) = Signal::try_from(number) {
        set(signal, SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
        // It is delivered once this handler has returned.
        let _ = raise(signal);
    }
}

/// For a signal that the program handles. A JVM or a collector does so in its ordinary work, so the signal is written
/// only if it came in a call of TFLite's, or at the old address of a tensor.
extern "C" fn handle_before_earlier(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(place) = FATAL.iter().position(|&signal| signal as c_int == number) else { return };
    let (signal, fault, is_in_call) = (FATAL[place], Fault::read(number, info, context), IS_INSIDE.get());
    let write_if_ours = |recorder: &mut Recorder| {
        let is_ours = is_in_call || fault.mover(recorder).is_some();
        is_ours.then(|| fault.write(recorder))
    };
    let is_written = fault.has_room && {
        let _inside = Inside::enter();
        recorder::with_unless_stuck(write_if_ours).flatten().is_some()
    };
    match EARLIER[place].get() {
        Some(SigHandler::SigAction(handler)) => handler(number, info, context),
        Some(SigHandler::Handler(handler)) => handler(number),
        _ => {}
    }
    // A handler that gives up puts back the default, and lets the instruction fault again.
    if !is_written && action_of(signal).is_some_and(|action| matches!(action.handler(), SigHandler::SigDfl)) {
        set(signal, SigHandler::SigAction(handle_alone), SaFlags::empty(), SigSet::empty());
    }
}
