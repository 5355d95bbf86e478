//! Which runtime the fuzzer runs on.
//!
//! tflitec links the library, so the loader has chosen one before the fuzzer starts. If that is not the one that is
//! wanted, the fuzzer starts itself again with the right folder first on the loader's path.

use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use case::Case;
use case::protocol::{RUNTIME_NAME, RUNTIME_VARIABLE};
use exec::Library;
use sha2::{Digest, Sha256};

/// Each runtime's name, and its folder in the checkout's kit.
const RUNTIMES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtimes.rs"));
/// The newest.
const DEFAULT_RUNTIME: &str = RUNTIMES[RUNTIMES.len() - 1].0;
const LOADER_PATH: &str = "LD_LIBRARY_PATH";
/// A link to the folder of a user's library, where its own dependencies may lie.
const BESIDE: &str = "beside";

pub(crate) enum Failure {
    Unknown(String),
    NotSetUp(String),
    Io(std::io::Error),
}

impl Failure {
    pub(crate) fn status(&self) -> i32 {
        if matches!(self, Failure::Unknown(_)) { 2 } else { 3 }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Failure::Io(error)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Failure::Unknown(name) => {
                let names: Vec<&str> = RUNTIMES.iter().map(|(name, _)| *name).collect();
                write!(out, "{name:?} is no file, and no runtime that can be fuzzed. ")?;
                write!(out, "{RUNTIME_VARIABLE} takes a library's path, or one of: {}", names.join(", "))
            }
            Failure::NotSetUp(name) => {
                let part = if cfg!(target_arch = "aarch64") { "fuzz-arm64" } else { "fuzz" };
                write!(out, "the runtime {name} is not set up. Run: scripts/setup.sh {part}@{name}")
            }
            Failure::Io(error) => write!(out, "cannot load the runtime that was chosen: {error}"),
        }
    }
}

/// What `TFLITE_REPRO_RUNTIME` asks for.
enum Wanted {
    Unstated,
    Named(String),
    Library(PathBuf),
}

fn wanted() -> Result<Wanted, Failure> {
    let word = PathBuf::from(std::env::var_os(RUNTIME_VARIABLE).unwrap_or_default());
    match word.to_str() {
        Some("") => Ok(Wanted::Unstated),
        Some(name) if RUNTIMES.iter().any(|(known, _)| *known == name) => Ok(Wanted::Named(name.into())),
        _ if word.is_file() => Ok(Wanted::Library(word)),
        _ => Err(Failure::Unknown(word.display().to_string())),
    }
}

/// When the fuzzer is given a file to replay, and no corpus: the runtime of that file, if it can be fuzzed.
fn runtime_of_replayed_file() -> Option<String> {
    let case = Case::from_bytes(&std::fs::read(crate::settings::first_path()?).ok()?).ok()?;
    case.runtime.filter(|recorded| RUNTIMES.iter().any(|(name, _)| name == recorded))
}

fn holds_library(folder: &Path, loaded: &Path) -> bool {
    folder.join(RUNTIME_NAME).canonicalize().is_ok_and(|library| library == loaded)
}

/// The library that a campaign, or the start before this one, has put on the loader's path.
fn on_loader_path() -> Option<PathBuf> {
    let folders = std::env::var_os(LOADER_PATH)?;
    std::env::split_paths(&folders).find_map(|folder| folder.join(RUNTIME_NAME).canonicalize().ok())
}

/// A folder beside the fuzzer, in which a user's library has the name that the loader looks for.
fn folder_for(library: &Path) -> Result<PathBuf, Failure> {
    let library = library.canonicalize()?;
    let hash = Sha256::digest(library.as_os_str().as_encoded_bytes());
    let folder = std::env::current_exe()?.with_file_name(format!("runtime-{hash:.16x}"));
    std::fs::create_dir_all(&folder)?;
    if !folder.join(RUNTIME_NAME).exists() {
        symlink(library.parent().unwrap_or(&library), folder.join(BESIDE))?;
        symlink(&library, folder.join(RUNTIME_NAME))?;
    }
    Ok(folder)
}

/// Returns only if it fails.
fn start_again(folder: &Path, name: Option<&str>) -> Result<std::convert::Infallible, Failure> {
    let mut command = std::process::Command::new(std::env::current_exe()?);
    let before = std::env::var_os(LOADER_PATH).unwrap_or_default();
    let before = std::env::split_paths(&before).filter(|folder| !folder.as_os_str().is_empty());
    command.env(
        LOADER_PATH,
        std::env::join_paths([folder.into(), folder.join(BESIDE)].into_iter().chain(before))
            .map_err(std::io::Error::other)?,
    );
    command.envs(name.map(|name| (RUNTIME_VARIABLE, name))).args(std::env::args_os().skip(1));
    Err(command.exec().into())
}

/// Makes sure that the right library is loaded, and gives its name. A user's own has none.
pub(crate) fn settle(library: &Library) -> Result<Option<String>, Failure> {
    let (wanted, provided) = (wanted()?, on_loader_path());
    let is_provided = provided.is_some();
    // A user's library may only add operators to another, which is then the one that has the C API.
    let loaded = provided.map_or_else(|| library.path(), Ok)?;
    // A copy that has been moved has the default runtime beside itself.
    let is_moved = holds_library(&std::env::current_exe()?.with_file_name("lib"), &loaded);
    let name = match wanted {
        Wanted::Library(path) if path.canonicalize()? == loaded => return Ok(None),
        Wanted::Library(path) => match start_again(&folder_for(&path)?, None)? {},
        Wanted::Named(name) if is_provided || (is_moved && name == DEFAULT_RUNTIME) => return Ok(Some(name)),
        Wanted::Named(name) => name,
        Wanted::Unstated if is_provided => return Ok(None),
        Wanted::Unstated if is_moved => return Ok(Some(DEFAULT_RUNTIME.into())),
        Wanted::Unstated => runtime_of_replayed_file().unwrap_or(DEFAULT_RUNTIME.into()),
    };
    let (_, folder) =
        RUNTIMES.iter().find(|(known, _)| *known == name).ok_or_else(|| Failure::Unknown(name.clone()))?;
    let folder = Path::new(folder);
    if holds_library(folder, &loaded) {
        return Ok(Some(name));
    }
    if !folder.join(RUNTIME_NAME).exists() {
        return Err(Failure::NotSetUp(name));
    }
    match start_again(folder, Some(&name))? {}
}
