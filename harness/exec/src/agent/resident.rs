//! An agent that stays, and forks a copy of itself for each case. Loading the library takes most of a short run.

use std::error::Error;
use std::io::{BufRead, Read, Write};
use std::time::Duration;

use case::protocol::Event;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, dup2_stderr};

use super::{RawOutput, emit, exit_now, exit_with};

unsafe extern "C" {
    /// glibc's `_Fork` runs no handlers. ASan's handler writes to all of a table of 4 MiB, which would take a third of a run.
    #[cfg_attr(target_env = "gnu", link_name = "_Fork")]
    #[cfg_attr(not(target_env = "gnu"), link_name = "fork")]
    fn plain_fork() -> nix::libc::pid_t;
}

/// Gives the copy's id to the original, and `None` to the copy.
fn fork() -> nix::Result<Option<Pid>> {
    // SAFETY: no case has run in this process. Its only other thread is the sanitizer's, which reads the resident size
    // and holds no lock that the copy needs.
    let copy = nix::errno::Errno::result(unsafe { plain_fork() })?;
    Ok((copy != 0).then(|| Pid::from_raw(copy)))
}

/// Returns a request's line, in a new copy of the process for each. The original never returns, but for an error.
pub(super) fn next_request() -> Result<String, Box<dyn Error>> {
    loop {
        let mut line = String::new();
        if std::io::stdin().lock().read_line(&mut line)? == 0 {
            exit_with(0);
        }
        let (mut from_copy, to_original) = std::io::pipe()?;
        let Some(child) = fork()? else {
            dup2_stderr(to_original)?;
            return Ok(line);
        };
        drop(to_original);
        let mut log = Vec::new();
        from_copy.read_to_end(&mut log)?;
        let wait_status = match waitpid(child, None)? {
            WaitStatus::Exited(_, code) => code << 8,
            WaitStatus::Signaled(_, signal, _) => signal as i32,
            other => return Err(format!("the copy of the agent neither exited nor was killed: {other:?}").into()),
        };
        // The copy may have died in the middle of a line.
        RawOutput.write_all(b"\n")?;
        emit(&Event::CopyEnded { wait_status, log: String::from_utf8_lossy(&log).into_owned() });
    }
}

/// A fork copies no thread, and the sanitizer watches the resident size with one.
pub(super) fn watch_memory(limit_bytes: u64) {
    std::thread::spawn(move || {
        let is_within = |kib: i64| kib.unsigned_abs() << 10 <= limit_bytes;
        while getrusage(UsageWho::RUSAGE_SELF).is_ok_and(|usage| is_within(usage.max_rss())) {
            std::thread::sleep(Duration::from_millis(100));
        }
        emit(&Event::OutOfMemory);
        exit_now()
    });
}
