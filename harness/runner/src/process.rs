//! Child processes that are sure to end: by themselves, at a timeout, or when the user interrupts.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::Context;
use common::{Classify, Failure, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use wait_timeout::ChildExt;

/// The end of a log is kept, since a sanitizer's report comes last.
const LOG_BYTES: usize = 1 << 18;
/// The most that is taken from a device in one answer.
const OUTPUT_BYTES: u64 = 1 << 28;
/// How often a wait looks whether the user has interrupted.
pub(crate) const POLL: Duration = Duration::from_millis(50);
/// What a program gets to clean up in, between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// For a handler of Ctrl-C. From now on every wait stops its child, and fails with [`Failure::Interrupted`].
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
}

/// The end of all that a stream holds.
pub(crate) fn tail(mut from: impl Read) -> String {
    let mut log = Vec::new();
    while from.by_ref().take(LOG_BYTES as u64).read_to_end(&mut log).is_ok_and(|bytes| bytes > 0) {
        log.drain(..log.len().saturating_sub(LOG_BYTES));
    }
    String::from_utf8_lossy(&log).into_owned()
}

/// Starts a child in a process group of its own. There it cannot take a Ctrl-C for a crash, and all that it starts can
/// be stopped with it.
pub(crate) fn start(command: &mut Command) -> Result<Child> {
    let child = command.process_group(0).spawn();
    child.with_context(|| format!("cannot start {}", command.get_program().display())).or_environment()
}

/// Sends a signal to a child's group. The group may be empty by now, which is no error.
pub(crate) fn signal_group(child: &Child, signal: Signal) {
    let _ = killpg(Pid::from_raw(child.id().cast_signed()), signal);
}

fn in_background<T: Send + 'static>(read: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || sender.send(read()));
    receiver
}

/// Waits for a child's output and for its end. The status is `None` if it had to be stopped.
fn wait<T: Default>(mut child: Child, reader: Receiver<T>, timeout: Duration) -> Result<(Option<ExitStatus>, T)> {
    let started = Instant::now();
    let may_go_on = || check_interrupt().is_ok() && started.elapsed() < timeout;
    let (mut output, mut status) = (None, None);
    while output.is_none() && may_go_on() {
        output = match reader.recv_timeout(POLL) {
            Ok(output) => Some(output),
            Err(RecvTimeoutError::Disconnected) => Some(T::default()),
            Err(RecvTimeoutError::Timeout) => None,
        };
    }
    while status.is_none() && may_go_on() {
        status = child.wait_timeout(POLL).context("cannot wait for a program").or_environment()?;
    }
    if status.is_none() {
        signal_group(&child, Signal::SIGTERM);
        let _ = child.wait_timeout(GRACE);
        signal_group(&child, Signal::SIGKILL);
        child.wait().context("cannot stop a program").or_environment()?;
    }
    check_interrupt()?;
    Ok((status, output.or_else(|| reader.recv_timeout(GRACE).ok()).unwrap_or_default()))
}

/// Runs a program, and gives its status and the end of all that it printed. The status is `None` after a timeout.
pub fn run_to_end(mut command: Command, timeout: Duration) -> Result<(Option<ExitStatus>, String)> {
    let (output, input) = std::io::pipe().or_environment()?;
    command.stdin(Stdio::null()).stdout(input.try_clone().or_environment()?).stderr(input);
    let child = start(&mut command)?;
    // The command holds the pipe open.
    drop(command);
    wait(child, in_background(|| tail(output)), timeout)
}

/// Runs a program on `input`, and gives its standard output and the end of its standard error.
pub(crate) fn capture(mut command: Command, input: Stdio, timeout: Duration) -> Result<(Vec<u8>, String)> {
    let mut child = start(command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both were piped");
    let log = in_background(|| tail(stderr));
    let both = in_background(move || {
        let mut output = Vec::new();
        let _ = stdout.take(OUTPUT_BYTES).read_to_end(&mut output);
        (output, log.recv().unwrap_or_default())
    });
    wait(child, both, timeout).map(|(_, said)| said)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, timeout: Duration) -> (Option<ExitStatus>, String) {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        run_to_end(command, timeout).unwrap()
    }

    #[test]
    fn a_program_that_ends_gives_its_status_and_both_streams() {
        let (status, log) = shell("echo out; echo error >&2; exit 7", Duration::MAX);
        assert_eq!((status.unwrap().code(), log.as_str()), (Some(7), "out\nerror\n"));
    }

    #[test]
    fn a_timeout_ends_a_group_that_ignores_sigterm() {
        let (status, log) = shell("trap '' TERM; sleep 1000 & echo started; wait", Duration::from_secs(1));
        // The log is whole only once every process that holds the pipe has gone.
        assert_eq!((status, log.as_str()), (None, "started\n"));
    }

    #[test]
    fn a_timeout_ends_a_program_that_has_closed_its_output() {
        assert_eq!(shell("exec sleep 1000 >&- 2>&-", Duration::from_millis(200)).0, None);
    }
}
