//! One agent or other child process, from its start to its certain end.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Context;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use scenario::protocol::{Event, Request};

use crate::failure::{Failure, Result};

/// The end of the log is kept, since a sanitizer's report comes last.
const LOG_BYTES: usize = 1 << 18;
/// The most that is taken from a device in one answer.
const OUTPUT_BYTES: u64 = 1 << 28;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns Ctrl-C into `Failure::Interrupted`, so that agents and draft files are cleaned up on the way out.
pub(crate) fn stop_on_interrupt() -> Result<()> {
    let handler = || {
        INTERRUPTED.store(true, Ordering::Relaxed);
        // With no agent running, as when a read blocks, nothing else would look at the flag.
        std::thread::sleep(Duration::from_secs(2));
        std::process::exit(Failure::Interrupted.status().into());
    };
    ctrlc::set_handler(handler).context("cannot handle Ctrl-C").map_err(Failure::Environment)
}

pub(crate) fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
}

/// All that an agent said.
pub(crate) struct Transcript {
    pub(crate) events: Vec<Event<'static>>,
    pub(crate) log: String,
    /// `None` when it was stopped for taking too long.
    pub(crate) status: Option<ExitStatus>,
}

fn tail(mut from: impl Read) -> String {
    let mut log = Vec::new();
    while from.by_ref().take(LOG_BYTES as u64).read_to_end(&mut log).is_ok_and(|bytes| bytes > 0) {
        log.drain(..log.len().saturating_sub(LOG_BYTES));
    }
    String::from_utf8_lossy(&log).into_owned()
}

/// In a group of its own, a child cannot take a Ctrl-C for a crash.
fn start(command: &mut Command) -> Result<Child> {
    let child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    child.with_context(|| format!("cannot start {}", command.get_program().display())).map_err(Failure::Environment)
}

pub(crate) fn converse(mut command: Command, request: &Request, timeout: Duration) -> Result<Transcript> {
    let request = serde_json::to_string(request).map_err(|error| Failure::Input(error.into()))? + "\n";
    let mut child = start(command.stdin(Stdio::piped()))?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, stdout), stderr) = pipes.expect("all three were piped");
    let started = Instant::now();
    std::thread::scope(|scope| {
        // An agent that dies before reading explains itself in its log. The pipe stays open until the scope ends.
        scope.spawn(|| stdin.write_all(request.as_bytes()));
        let log = scope.spawn(|| tail(stderr));
        let (sender, receiver) = channel();
        scope.spawn(move || {
            let lines = BufReader::new(stdout).split(b'\n').map_while(std::io::Result::ok);
            // A library may print here too.
            lines.filter_map(|line| serde_json::from_slice(&line).ok()).all(|event: Event| sender.send(event).is_ok())
        });
        let mut events = Vec::new();
        let ended = loop {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Ok(event) => events.push(event),
                // A device's log may still be on its way.
                Err(RecvTimeoutError::Disconnected) if log.is_finished() => break true,
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_micros(200)),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if INTERRUPTED.load(Ordering::Relaxed) || started.elapsed() > timeout {
                break false;
            }
        };
        // Harmless for one that has ended, whose status stands.
        let status = child.kill().and_then(|()| child.wait());
        let status = status.context("cannot stop the agent").map_err(Failure::Environment)?;
        check_interrupt()?;
        Ok(Transcript {
            events,
            log: log.join().expect("reading a log does not panic"),
            status: ended.then_some(status),
        })
    })
}

/// Waits until `reader` has had all of a child's output. Ctrl-C or the timeout ends the child, with all that it started.
fn wait<T>(mut child: Child, reader: JoinHandle<T>, timeout: Duration) -> Result<(Option<ExitStatus>, T)> {
    let started = Instant::now();
    while !reader.is_finished() && !INTERRUPTED.load(Ordering::Relaxed) && started.elapsed() < timeout {
        std::thread::sleep(Duration::from_millis(5));
    }
    let ended = reader.is_finished();
    if !ended {
        let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM);
    }
    let status = child.wait().context("cannot stop a program").map_err(Failure::Environment)?;
    check_interrupt()?;
    Ok((ended.then_some(status), reader.join().expect("reading a log does not panic")))
}

/// Runs any other program, and gives its status and the end of all that it printed.
pub(crate) fn run_to_end(command: Command, timeout: Duration) -> Result<(Option<ExitStatus>, String)> {
    let name = command.get_program().display().to_string();
    let start = move || {
        // The command holds the pipe open, and so must end here.
        let (mut command, (output, input)) = (command, std::io::pipe()?);
        let child = command.process_group(0).stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input).spawn()?;
        Ok::<_, std::io::Error>((child, output))
    };
    let (child, output) = start().with_context(|| format!("cannot start {name}")).map_err(Failure::Environment)?;
    wait(child, std::thread::spawn(|| tail(output)), timeout)
}

/// Runs a program on `input`, and gives its standard output and the end of its standard error.
pub(crate) fn capture(mut command: Command, input: Stdio, timeout: Duration) -> Result<(Vec<u8>, String)> {
    let mut child = start(command.stdin(input))?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both were piped");
    let reader = std::thread::spawn(|| {
        let (log, mut output) = (std::thread::spawn(|| tail(stderr)), Vec::new());
        let _ = stdout.take(OUTPUT_BYTES).read_to_end(&mut output);
        (output, log.join().expect("reading a log does not panic"))
    });
    wait(child, reader, timeout).map(|(_, said)| said)
}
