//! A temporary folder that does not outlast its process for long, even after a SIGKILL.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::{NamedTempFile, TempDir};

use crate::files::temporary_with_mode;

const PREFIX: &str = ".draft-tflite-repro-";
const LOCK_ENDING: &str = ".lock";

/// Its process holds a lock on a file beside it. Whoever makes the next one in the same place removes those whose
/// locks nobody holds.
pub struct Scratch {
    folder: TempDir,
    _lock: NamedTempFile,
}

/// The error for a folder of temporary files that cannot be written. That is never the fault of a user's input.
#[derive(Debug)]
pub(crate) struct NoTemporaryFolder(PathBuf);

impl std::fmt::Display for NoTemporaryFolder {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "cannot write to the folder for temporary files, {}; check TMPDIR", self.0.display())
    }
}

/// Removes the scratch folders in `home` whose processes have died. One that cannot be removed stays.
pub(crate) fn remove_abandoned(home: &Path) {
    for entry in home.read_dir().into_iter().flatten().flatten() {
        if let Some(name) = entry.file_name().to_str().and_then(|name| name.strip_suffix(LOCK_ENDING))
            && name.starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            let _ = std::fs::remove_dir_all(home.join(name));
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

fn new_lock(home: &Path) -> io::Result<NamedTempFile> {
    loop {
        let lock = tempfile::Builder::new().prefix(PREFIX).suffix(LOCK_ENDING).tempfile_in(home)?;
        lock.as_file().lock()?;
        // Before it was locked, another process may have taken it for abandoned.
        if lock.path().exists() {
            return Ok(lock);
        }
    }
}

impl Scratch {
    /// In the system's folder for temporary files.
    pub fn new() -> anyhow::Result<Self> {
        let home = std::env::temp_dir();
        Scratch::private_in(&home).context(NoTemporaryFolder(home))
    }

    pub fn private_in(home: &Path) -> io::Result<Self> {
        Scratch::with_mode(home, 0o700)
    }

    /// With the permissions of any new folder, so that it can be renamed into one that lasts.
    pub(crate) fn ordinary_in(home: &Path) -> io::Result<Self> {
        Scratch::with_mode(home, 0o777)
    }

    fn with_mode(home: &Path, mode: u32) -> io::Result<Self> {
        remove_abandoned(home);
        let lock = new_lock(home)?;
        let name = lock.path().file_stem().expect("it was given a name");
        let folder = temporary_with_mode(mode).prefix(name).rand_bytes(0).tempdir_in(home)?;
        Ok(Scratch { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_of_ours_that_nobody_holds_is_removed() {
        let home = tempfile::tempdir().unwrap();
        let live = Scratch::private_in(home.path()).unwrap();
        let [abandoned, users] = [&format!("{PREFIX}dead"), ".draft-notes"].map(|name| home.path().join(name));
        for folder in [&abandoned, &users] {
            std::fs::create_dir_all(folder.join("inner")).unwrap();
            File::create(format!("{}{LOCK_ENDING}", folder.display())).unwrap();
        }
        Scratch::private_in(home.path()).unwrap();
        assert_eq!([live.path(), &abandoned, &users].map(Path::exists), [true, false, true]);
        assert_eq!(home.path().read_dir().unwrap().count(), 4);
    }
}
