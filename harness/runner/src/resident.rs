//! An agent that stays between runs, and leaves each to a copy of itself. See `case::protocol::RESIDENT`.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use case::protocol::{self, Event, Request};
use common::{Classify, Result};
use nix::sys::signal::Signal;

use crate::agent::{Clock, Transcript, forward_events};
use crate::process::{self, POLL, check_interrupt};

pub(crate) struct Resident {
    child: Child,
    requests: ChildStdin,
    events: Receiver<Event<'static>>,
    /// It says this once, and every transcript starts with it.
    hello: Option<Event<'static>>,
}

impl Resident {
    pub(crate) fn start(mut command: Command) -> Result<Self> {
        command.env(protocol::RESIDENT, "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = process::start(&mut command)?;
        let (requests, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        let (sender, events) = channel();
        std::thread::spawn(move || forward_events(stdout, &sender));
        Ok(Resident { child, requests, events, hello: None })
    }

    /// `None` if the agent itself has gone. After that, or a transcript with no status, it is of no further use.
    pub(crate) fn converse(&mut self, request: &Request, timeout: Duration) -> Result<Option<Transcript>> {
        self.answer_to(serde_json::to_string(request).or_bad_input()?, timeout)
    }

    /// Ends any copy that waits for another case, with a line that is no request. Says whether the agent is of further use.
    pub(crate) fn end_copy(&mut self, timeout: Duration) -> bool {
        matches!(self.answer_to(String::new(), timeout), Ok(Some(Transcript { status: Some(_), .. })))
    }

    fn answer_to(&mut self, line: String, timeout: Duration) -> Result<Option<Transcript>> {
        if self.requests.write_all((line + "\n").as_bytes()).is_err() {
            return Ok(None);
        }
        let (mut clock, mut events) = (Clock::new(timeout), Vec::from_iter(self.hello.clone()));
        while !clock.has_run_out(&events) {
            check_interrupt()?;
            match self.events.recv_timeout(POLL) {
                Ok(Event::AnswerEnded { wait_status, log }) => {
                    self.hello = events.first().cloned();
                    return Ok(Some(Transcript { events, log, status: Some(ExitStatus::from_raw(wait_status)) }));
                }
                Ok(event) => events.push(event),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
            }
        }
        Ok(Some(Transcript { events, log: String::new(), status: None }))
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        process::signal_group(&self.child, Signal::SIGKILL);
        let _ = self.child.wait();
    }
}
