//! Lets a campaign's worker go on after a crash in the library. For a spare to take over costs as much as a hundred inputs.
//!
//! A signal and a failed check of ASan's both come before the faulty access, so no memory is damaged. The call is given
//! up, as if it had failed, and its case ends. That is sound only while the library has no other thread.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::LazyLock;

use nix::libc;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

use crate::agent::access::is_write;
use crate::checked_heap::class_of_access;
use crate::libfuzzer::Listener;
use crate::library::module_at;
use crate::stack::callers_of;

const FRAMES: usize = 32;
/// A call that is given up never frees its own blocks. So a worker that has been larger than this leaves the crash to its spare.
const MOST_MIB: i64 = 512;

unsafe extern "C" {
    fn tflite_repro_attempt(call: unsafe extern "C" fn(*mut c_void), data: *mut c_void) -> bool;
    fn tflite_repro_give_up() -> !;
}

#[derive(Clone, Copy)]
struct Crash {
    /// In ASan's words.
    class: &'static str,
    address: usize,
    is_write: Option<bool>,
    /// Of the access, if it failed a check. A signal does not tell.
    size: Option<usize>,
    /// Zeros follow its last frame.
    stack: [usize; FRAMES],
}

thread_local! {
    static LISTENER: RefCell<Option<Listener>> = const { RefCell::new(None) };
    static IS_IN_ATTEMPT: Cell<bool> = const { Cell::new(false) };
    static CRASH: Cell<Option<Crash>> = const { Cell::new(None) };
}

/// Those that the worker has before its first case.
static OWN_THREADS: LazyLock<Option<libc::nlink_t>> = LazyLock::new(threads);

/// The handlers that were there before ours.
static REPORTERS: LazyLock<[(Signal, SigHandler); 4]> = LazyLock::new(|| {
    let flags = SaFlags::SA_ONSTACK | SaFlags::SA_NODEFER;
    let ours = SigAction::new(SigHandler::SigAction(handle), flags, SigSet::empty());
    // SAFETY: the handler allocates nothing, and either leaves the call that crashed or passes the signal on.
    let replace = |signal| unsafe { sigaction(signal, &ours) }.expect("each signal can be handled").handler();
    [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGFPE, Signal::SIGABRT].map(|signal| (signal, replace(signal)))
});

/// Runs a case. If there is a listener and the case crashes, that gets a short form of ASan's report, and there is no result.
pub(crate) fn surviving<T>(listener: Option<Listener>, run_case: impl FnOnce() -> T) -> Option<T> {
    LazyLock::force(&OWN_THREADS);
    listener.iter().for_each(|_| _ = LazyLock::force(&REPORTERS));
    LISTENER.set(listener);
    // Any real panic aborts a fuzzer before it unwinds.
    let result = catch_unwind(AssertUnwindSafe(run_case)).ok();
    LISTENER.set(None);
    result
}

/// Makes one call of the library. Inside [`surviving`], a crash unwinds from here.
pub(crate) fn attempt(mut call: &mut dyn FnMut()) {
    unsafe extern "C" fn enter(data: *mut c_void) {
        // SAFETY: this is the pointer to `call` below, which is alive and not otherwise in use.
        unsafe { (*data.cast::<&mut dyn FnMut()>())() }
    }
    if LISTENER.with_borrow(Option::is_none) {
        return call();
    }
    IS_IN_ATTEMPT.set(true);
    // SAFETY: the frames that a crash leaves are the library's, and those of the c binding, which own nothing.
    let has_returned = unsafe { tflite_repro_attempt(enter, (&raw mut call).cast()) };
    IS_IN_ATTEMPT.set(false);
    if !has_returned {
        let (listener, crash) = LISTENER.take().zip(CRASH.take()).expect("only a crash gives up");
        listener(&crash.report());
        resume_unwind(Box::new(()));
    }
}

impl Crash {
    fn report(&self) -> String {
        let Crash { class, address, .. } = self;
        let mut text = format!("=={}==ERROR: AddressSanitizer: {class} on address {address:#x}\n", std::process::id());
        match (self.is_write.map(|is_write| if is_write { "WRITE" } else { "READ" }), self.size) {
            (Some(access), Some(size)) => text += &format!("{access} of size {size} at {address:#x}\n"),
            (Some(access), None) => text += &format!("The signal is caused by a {access} memory access.\n"),
            (None, _) => {}
        }
        for (number, &pc) in self.stack.iter().take_while(|&&pc| pc != 0).enumerate() {
            let (module, base) = module_at(pc).unwrap_or_default();
            text += &format!("    #{number} {pc:#x}  ({}+{:#x})\n", module.to_string_lossy(), pc - base);
        }
        text + "\nThis short report is the worker's own. It went on with its next input.\n"
    }
}

/// Linux counts them in the links of this folder, along with two others.
fn threads() -> Option<libc::nlink_t> {
    nix::sys::stat::stat(c"/proc/self/task").ok().map(|folder| folder.st_nlink)
}

/// Returns if this crash has to end the process. The unwinder knows the frame that crashed by `innermost`.
fn give_up(mut crash: Crash, innermost: usize) {
    if !IS_IN_ATTEMPT.replace(false)
        || std::thread::panicking()
        || threads().is_none_or(|now| Some(now) != *OWN_THREADS)
        || !getrusage(UsageWho::RUSAGE_SELF).is_ok_and(|usage| usage.max_rss() >> 10 <= MOST_MIB)
    {
        return;
    }
    let mut places = crash.stack.iter_mut().skip(1);
    callers_of(innermost, FRAMES - 1, &mut |address| places.next().into_iter().for_each(|place| *place = address));
    CRASH.set(Some(crash));
    // SAFETY: this thread is inside `tflite_repro_attempt`.
    unsafe { tflite_repro_give_up() }
}

fn stack_from(pc: usize) -> [usize; FRAMES] {
    std::array::from_fn(|place| if place == 0 { pc } else { 0 })
}

#[unsafe(no_mangle)]
extern "C" fn tflite_repro_failed_check(address: usize, size: usize, is_write: bool, return_address: usize) {
    if let Some(class) = class_of_access(address, size) {
        let stack = stack_from(return_address - 1);
        give_up(Crash { class, address, is_write: Some(is_write), size: Some(size), stack }, return_address);
    }
}

extern "C" fn handle(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let (signal, reporter) = *REPORTERS.iter().find(|(it, _)| *it as c_int == number).expect("only those come here");
    // SAFETY: the kernel passes both to a handler that was installed with SA_SIGINFO.
    let (address, machine) = unsafe { ((*info).si_addr().addr(), &(*context.cast::<libc::ucontext_t>()).uc_mcontext) };
    #[cfg(target_arch = "x86_64")]
    let pc = machine.gregs[libc::REG_RIP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    let pc = machine.pc as usize;
    let is_of_memory = matches!(signal, Signal::SIGSEGV | Signal::SIGBUS);
    let is_write = is_of_memory.then(|| is_write(machine, address as u64)).flatten();
    let class = signal.as_str().trim_start_matches("SIG");
    give_up(Crash { class, address, is_write, size: None, stack: stack_from(pc) }, pc);
    match reporter {
        SigHandler::SigAction(report) => report(number, info, context),
        _ => unreachable!("ASan or libFuzzer handles each of these signals"),
    }
}
