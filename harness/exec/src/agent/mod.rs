//! The process that runs one case for the command line. See `case::protocol`.

pub(crate) mod access;
#[cfg(loads_android)]
mod android;
mod lifeline;
mod resident;
mod runtime;
mod signals;
mod spare;

use std::io::{BufRead, Write};
use std::os::fd::BorrowedFd;

use case::protocol::{Event, RESIDENT, Request, WARM_UP};
use case::{Case, Reply, StepKind};
use models::{Element, Graph, Model, Synthetic};
use nix::libc;
use nix::unistd::Pid;
pub use spare::Spare;

use self::lifeline::end_with_caller;
use self::runtime::Runtime;
use crate::executor::execute_through;

/// Does work of the harness's own, whose blocks get no guard page and do not count against the memory limit.
pub(crate) fn unguarded<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(feature = "guard-heap")]
    let _pause = guard_heap::Pause::begin();
    work()
}

/// Standard output with no buffer and no lock, which a signal handler may use.
struct RawOutput;

impl Write for RawOutput {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        // SAFETY: the agent never closes its standard output.
        Ok(nix::unistd::write(unsafe { BorrowedFd::borrow_raw(libc::STDOUT_FILENO) }, bytes)?)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn emit(event: &Event) {
    let line = serde_json::to_string(event).expect("every event is plain data") + "\n";
    // With nobody listening there is nothing left to do.
    RawOutput.write_all(line.as_bytes()).unwrap_or_else(|_| exit_now());
}

/// Like `emit` for a short event, without touching the heap, which may be damaged or locked.
fn emit_from_stack(event: &Event) {
    let mut line = std::io::Cursor::new([0; 4096]);
    if serde_json::to_writer(&mut line, event).is_ok() && line.write_all(b"\n").is_ok() {
        let _ = RawOutput.write_all(&line.get_ref()[..line.position() as usize]);
    }
}

/// Leaves without running destructors: the library may be in any state, on any thread.
fn exit_with(status: i32) -> ! {
    // SAFETY: _exit has no preconditions.
    unsafe { libc::_exit(status) }
}

fn exit_now() -> ! {
    exit_with(1)
}

/// Gives the copy's id to the original, and `None` to the copy.
///
/// # Safety
/// No other thread holds a lock that the copy needs, be it the allocator's.
unsafe fn fork() -> nix::Result<Option<Pid>> {
    // SAFETY: both functions have this type, and the rest is the caller's promise.
    let copy = nix::errno::Errno::result(unsafe {
        // From 2.34 on, glibc has a fork that runs no handlers. ASan's writes 4 MiB, which takes as long as several cases.
        let plain = libloading::os::unix::Library::this().get::<unsafe extern "C" fn() -> i32>(c"_Fork").map(|it| *it);
        plain.unwrap_or(libc::fork)()
    })?;
    Ok((copy != 0).then(|| Pid::from_raw(copy)))
}

pub fn main() {
    std::panic::set_hook(Box::new(report_panic));
    if let Err(error) = serve() {
        emit(&Event::Error(error.to_string()));
    }
}

fn serve() -> Result<(), Box<dyn std::error::Error>> {
    let runtime = Runtime::load()?;
    let hello = runtime.hello()?;
    emit(&hello);
    signals::install()?;

    let stay = |_| {
        warm_up(&runtime, matches!(hello, Event::Hello { has_xnnpack: true, .. }))?;
        resident::Copy::make()
    };
    let mut copy = std::env::var_os(RESIDENT).map(stay).transpose()?;
    let mut request = next_request()?;
    match copy {
        Some(_) => resident::watch(request.memory_limit),
        None => end_with_caller(),
    }
    #[cfg(feature = "guard-heap")]
    guard_heap::set_limit(request.memory_limit as usize, || {
        emit_from_stack(&Event::OutOfMemory);
        exit_now()
    });
    loop {
        answer(&runtime, &request)?;
        let Some(copy) = copy.as_mut().filter(|_| request.shares_process) else { return Ok(()) };
        copy.end_answer(0)?;
        request = next_request()?;
    }
}

/// Runs the smallest case there is, so that no copy has to do again what happens only once: under QEMU, that is to translate
/// the code.
fn warm_up(runtime: &Runtime, has_xnnpack: bool) -> Result<(), Box<dyn std::error::Error>> {
    if !matches!(runtime, Runtime::Library(_)) || std::env::var_os(WARM_UP).is_none() {
        return Ok(());
    }
    // QEMU drops all that it has translated when a process starts its first thread, as each copy would.
    std::thread::spawn(|| ()).join().expect("that thread does nothing");
    for xnnpack in [false, has_xnnpack] {
        let mut case = Case::plain_use(&Model::Synthetic(Synthetic::new(Graph::Increment, Element::Float32, vec![1])));
        case.set_xnnpack(xnnpack);
        let case: Case = serde_json::from_str(&serde_json::to_string(&case)?)?;
        execute_through(runtime.bind(&case)?, &case, false, &mut |event| _ = serde_json::to_string(&event))?;
    }
    Ok(())
}

fn next_request() -> Result<Request, Box<dyn std::error::Error>> {
    let line = std::io::stdin().lock().lines().next().ok_or("no case came")??;
    Ok(serde_json::from_str(&line)?)
}

fn answer(runtime: &Runtime, Request { case, wants_outputs, .. }: &Request) -> Result<(), crate::Error> {
    let mut invoking = false;
    execute_through(runtime.bind(case)?, case, *wants_outputs, &mut |event| {
        emit(&event);
        match event {
            Event::Next { index } => {
                invoking = case.steps.get(index).is_some_and(|step| step.kind() == StepKind::Invoke)
            }
            Event::After(Reply::Done) if invoking => {
                emit(&Event::Threads(std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count)));
            }
            _ => {}
        }
    })?;
    emit(&Event::Finished);
    Ok(())
}

/// A panic inside tflitec is a finding. Any other is a bug of the harness.
fn report_panic(panic: &std::panic::PanicHookInfo) {
    let in_binding = panic.location().and_then(|at| Some((at.file().rsplit_once("/tflitec-")?.1, at.line())));
    emit(&match in_binding {
        Some((file, line)) => Event::Panic {
            message: panic.payload_as_str().unwrap_or_default().into(),
            location: format!("tflitec-{file}:{line}"),
        },
        None => Event::Error(format!("the agent {panic}")),
    });
    exit_now()
}
