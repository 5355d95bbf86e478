//! Standard output, standard error and the exit status.

use std::io::Write;
use std::process::ExitCode;

use common::text::{printable, printable_json};
use common::{Failure, Result};
use serde_json::json;

/// What a command found, for people and for programs.
pub(crate) struct Answer {
    pub(crate) text: String,
    /// An object.
    pub(crate) json: serde_json::Value,
    pub(crate) status: u8,
}

#[cfg(target_os = "linux")]
impl Answer {
    /// The answer, unless there was a failure. One of the environment keeps what was found before it.
    pub(crate) fn unless(mut self, failure: Option<Failure>) -> Result<Answer> {
        let failure = match failure {
            None => return Ok(self),
            Some(failure @ Failure::Environment(_)) => failure,
            Some(failure) => return Err(failure),
        };
        progress(&format!("error: {failure}"));
        (self.json["error"], self.status) = (failure.to_string().into(), status_of(&failure));
        Ok(self)
    }
}

pub(crate) fn status_of(failure: &Failure) -> u8 {
    match failure {
        Failure::Input(_) => 2,
        Failure::Environment(_) => 3,
        Failure::Interrupted => 130,
    }
}

pub(crate) fn progress(message: &str) {
    crate::meter::clear();
    // A closed standard error is no reason to stop.
    let _ = writeln!(std::io::stderr(), "{}", printable(message));
}

/// A path as one word of a command to paste.
#[cfg(target_os = "linux")]
pub(crate) fn quoted(path: &std::path::Path) -> String {
    let dot = if path.to_string_lossy().starts_with('-') { "./" } else { "" };
    common::text::shell_word(&format!("{dot}{}", path.display()))
}

/// This program, as the user typed it.
#[cfg(target_os = "linux")]
pub(crate) fn program() -> String {
    quoted(std::env::args_os().next().unwrap_or("tflite-repro".into()).as_ref())
}

pub(crate) fn finish(answer: Result<Answer>, as_json: bool) -> ExitCode {
    let mut answer = answer.unwrap_or_else(|failure| {
        progress(&format!("error: {failure}"));
        Answer { text: String::new(), json: json!({ "error": failure.to_string() }), status: status_of(&failure) }
    });
    answer.json["version"] = 1.into();
    let text = if as_json { printable_json(&answer.json) } else { printable(&answer.text) };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            progress(&format!("error: cannot write the answer: {error}"));
            ExitCode::from(3)
        }
        _ => ExitCode::from(answer.status),
    }
}
