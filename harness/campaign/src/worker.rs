//! One libFuzzer process, and the spares that take over from it.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use regex::Regex;
use scenario::protocol::{RESUME, SPARE_WAITS};

use crate::state::Totals;

/// What a worker has said so far.
#[derive(Clone, Default)]
pub(crate) struct Heard {
    pub(crate) totals: Totals,
    pub(crate) left_artifact: bool,
    /// Its time is up.
    pub(crate) is_done: bool,
    spare_waits: bool,
    spare_is_given_up: bool,
    /// libFuzzer's own count of inputs, which falls back when a spare takes over.
    counter: u64,
    pub(crate) last_lines: VecDeque<String>,
}

impl Heard {
    fn count(&mut self, counter: u64) {
        self.totals.executions += counter.saturating_sub(std::mem::replace(&mut self.counter, counter));
    }

    fn take(&mut self, line: String) {
        static STATUS: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"^#([0-9]+)\t.* cov: ([0-9]+) .* corp: ([0-9]+)/.* rss: ([0-9]+)Mb";
            Regex::new(pattern).expect("the pattern is constant")
        });
        if let Some(found) = STATUS.captures(&line) {
            let [executions, edges, corpus, worker_mib] = found.extract().1.map(|it| it.parse().unwrap_or(0));
            self.count(executions);
            self.totals = Totals { edges, corpus, worker_mib, ..self.totals };
        } else if let Some(count) = line.strip_prefix("stat::number_of_executed_units:") {
            self.count(count.trim().parse().unwrap_or(self.counter));
        }
        self.left_artifact |= line.contains("Test unit written to ");
        self.is_done |= line.starts_with("Done ");
        self.spare_waits |= line == SPARE_WAITS;
        self.last_lines.push_back(line);
        self.last_lines.drain(..self.last_lines.len().saturating_sub(12));
    }
}

/// It exits when its standard input closes, so it cannot outlive the campaign, however that ends.
pub(crate) struct Worker {
    child: Child,
    input: Arc<ChildStdin>,
    heard: Arc<Mutex<Heard>>,
    reader: JoinHandle<()>,
}

impl Worker {
    pub(crate) fn start(mut command: Command) -> std::io::Result<Self> {
        let mut child =
            command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let (log, heard) = (child.stderr.take().expect("it was piped"), Arc::<Mutex<Heard>>::default());
        let shared = heard.clone();
        let reader = std::thread::spawn(move || {
            for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
                shared.lock().expect("no holder panics").take(String::from_utf8_lossy(&line).into_owned());
            }
        });
        let input = Arc::new(child.stdin.take().expect("it was piped"));
        // On a device it also exits when it has heard nothing for a while.
        let beat = Arc::downgrade(&input);
        std::thread::spawn(move || {
            while beat.upgrade().is_some_and(|input| (&*input).write_all(b"\n").is_ok()) {
                std::thread::sleep(Duration::from_secs(5));
            }
        });
        Ok(Worker { child, input, heard, reader })
    }

    pub(crate) fn totals(&self) -> Totals {
        self.heard.lock().expect("no holder panics").totals
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.reader.is_finished() || self.heard.lock().expect("no holder panics").spare_waits
    }

    /// Whether an input stopped it, and it has a spare.
    pub(crate) fn can_resume(&self) -> bool {
        let heard = self.heard.lock().expect("no holder panics");
        heard.spare_waits && heard.left_artifact && !heard.spare_is_given_up && !self.reader.is_finished()
    }

    pub(crate) fn resume(&self) {
        let mut heard = self.heard.lock().expect("no holder panics");
        (heard.spare_waits, heard.left_artifact) = (false, false);
        // If the spare has gone too, the end of its log tells.
        let _ = (&*self.input).write_all(&[RESUME]);
    }

    pub(crate) fn give_up_spare(&self) {
        self.heard.lock().expect("no holder panics").spare_is_given_up = true;
    }

    /// Stops it if it is still running.
    pub(crate) fn finish(mut self) -> std::io::Result<(ExitStatus, Heard)> {
        drop(self.input);
        // The connection to a device may have gone silent, and would then never end by itself.
        let status = self.child.kill().and_then(|()| self.child.wait())?;
        self.reader.join().expect("reading a log does not panic");
        Ok((status, self.heard.lock().expect("no holder panics").clone()))
    }
}
