//! Why there is no answer. The kind of failure decides a command's exit status.

use crate::scratch::NoTemporaryFolder;

#[derive(Debug)]
pub enum Failure {
    /// The user's arguments or files.
    Input(anyhow::Error),
    /// The machine, the set-up or the harness itself. Never a finding.
    Environment(anyhow::Error),
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Failure::Input(error) | Failure::Environment(error) => write!(out, "{error:#}"),
            Failure::Interrupted => write!(out, "interrupted"),
        }
    }
}

/// Says which kind of [`Failure`] an error is.
pub trait Classify<T> {
    fn or_bad_input(self) -> Result<T>;
    fn or_environment(self) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> Classify<T> for std::result::Result<T, E> {
    fn or_bad_input(self) -> Result<T> {
        self.map_err(Into::into).map_err(|error| {
            if error.is::<NoTemporaryFolder>() { Failure::Environment(error) } else { Failure::Input(error) }
        })
    }

    fn or_environment(self) -> Result<T> {
        self.map_err(|error| Failure::Environment(error.into()))
    }
}
