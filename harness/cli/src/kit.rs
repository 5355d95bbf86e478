//! Where the agents and the runtimes are, for a command in a checkout, in a release archive, or installed by cargo.

use std::path::{Path, PathBuf};

use crate::output::program;

/// Names the sources that this command carries.
const SOURCES: &str = env!("TFLITE_REPRO_SOURCES");

/// A folder of our sources, whose `.kit` set-up fills.
pub(crate) enum Home {
    Checkout(PathBuf),
    /// Where `setup` writes the sources out.
    Data(PathBuf),
}

fn of_archive() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.parent()?.with_file_name("kit")).filter(|kit| kit.join("agents").is_dir())
}

pub(crate) fn home() -> Home {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new("/"));
    let is_inside = std::env::current_exe().is_ok_and(|program| program.starts_with(checkout));
    if of_archive().is_none() && (is_inside || checkout.join(".kit").is_dir()) {
        return Home::Checkout(checkout.into());
    }
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let data = data.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".local/share"));
    Home::Data(data.join("tflite-repro").join(SOURCES))
}

/// A part, such as `agents/x86_64-asan`, if it is set up.
pub(crate) fn find(name: &str) -> Option<PathBuf> {
    let (Home::Checkout(home) | Home::Data(home)) = home();
    let kits = match std::env::var_os("TFLITE_REPRO_KIT") {
        Some(kit) => vec![kit.into()],
        None => of_archive().into_iter().chain([home.join(".kit")]).collect(),
    };
    kits.iter().find_map(|kit| kit.join(name).canonicalize().ok())
}

/// The sentence with the one command that sets up these parts.
pub(crate) fn advice(parts: &str) -> String {
    match home() {
        Home::Checkout(_) => format!("In the checkout, run: scripts/setup.sh {parts}"),
        Home::Data(_) => format!("Run: {} setup {parts}", program()),
    }
}

#[derive(Debug)]
pub(crate) struct Missing {
    what: String,
    /// As set-up takes them.
    pub(crate) parts: String,
}

impl std::fmt::Display for Missing {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} is not set up. {}", self.what, advice(&self.parts))
    }
}

impl std::error::Error for Missing {}

/// Like `find`, with a `Missing` that names `what` and the `parts` to set up.
pub(crate) fn need(name: &str, what: &str, parts: &str) -> anyhow::Result<PathBuf> {
    find(name).ok_or_else(|| Missing { what: what.into(), parts: parts.into() }.into())
}
