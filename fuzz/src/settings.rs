//! What the target, its arguments and the variables ask for.

use std::path::Path;
use std::sync::OnceLock;

use case::protocol::{ALLOW_VARIABLE, REACH_VARIABLE, WORKER_VARIABLE, Worker};
use case::{Guard, Reach};
use models::Model;

use crate::fail;

const COMPARE_VARIABLE: &str = "TFLITE_REPRO_COMPARE_EVERY";

/// What a target is there to test.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The calls around the kernels, which get only shapes and values that they are defined for.
    Boundary,
    Operators,
}

impl Scope {
    pub(crate) fn takes(self, model: &Model) -> bool {
        self == Scope::Operators || model.is_for_the_boundary()
    }
}

pub(crate) struct Settings {
    pub(crate) scope: Scope,
    /// It was given files and no corpus, as by `cargo fuzz run TARGET ARTIFACT` or `tmin`. Each then runs as it is stored.
    pub(crate) is_replay: bool,
    /// The guards that are lifted.
    pub(crate) allowed: Vec<String>,
    pub(crate) reach: Reach,
    /// One mutant in so many is compared, if it can be. With 0, none is.
    pub(crate) compare_every: u32,
    pub(crate) worker: Option<Worker>,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

pub(crate) fn settings() -> &'static Settings {
    SETTINGS.get().expect("the target has called `start`")
}

/// A variable that is empty counts as absent.
fn variable<T, E>(name: &str, takes: &str, read: impl Fn(&str) -> Result<T, E>) -> Option<T> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(read(&text).unwrap_or_else(|_| fail(2, format_args!("{name} is {takes}, and not {text:?}"))))
}

/// The first argument that is no flag: a corpus, or a file to replay.
pub(crate) fn first_path() -> Option<std::ffi::OsString> {
    std::env::args_os().skip(1).find(|word| !word.as_encoded_bytes().starts_with(b"-"))
}

pub(crate) fn read(scope: Scope) {
    let list = std::env::var(ALLOW_VARIABLE).unwrap_or_default();
    let allowed: Vec<String> = list.split_terminator(',').map(|name| name.trim().to_owned()).collect();
    Guard::check_names(&allowed).unwrap_or_else(|why| fail(2, format_args!("{ALLOW_VARIABLE}: {why}")));
    SETTINGS.get_or_init(|| Settings {
        scope,
        is_replay: first_path().is_some_and(|path| Path::new(&path).is_file()),
        allowed,
        reach: variable(REACH_VARIABLE, "values, declared or any", str::parse).unwrap_or(Reach::Any),
        compare_every: variable(COMPARE_VARIABLE, "a number", str::parse).unwrap_or(4),
        worker: variable(WORKER_VARIABLE, "for a campaign to set", |text| serde_json::from_str(text)),
    });
}
