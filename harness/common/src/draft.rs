//! An output folder, which gets its contents only once they are complete.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::scratch::{self, Scratch};

pub struct Draft {
    /// Beside the folder if that is new, so that one rename makes it. Otherwise inside it.
    draft: Scratch,
    /// Absolute.
    pub target: PathBuf,
}

impl Draft {
    /// Finds a bad path before any work is done.
    pub fn check(path: &Path) -> Result<()> {
        scratch::remove_abandoned(path);
        let is_free = path.symlink_metadata().is_err() || path.read_dir().is_ok_and(|mut it| it.next().is_none());
        let first = path.read_dir().ok().and_then(|mut entries| entries.next()?.ok());
        let holding = first.map(|entry| format!(": it holds {}", entry.file_name().display())).unwrap_or_default();
        ensure!(is_free, "{} exists and is no empty folder{holding}; choose another --out", path.display());
        Ok(())
    }

    pub fn open(path: &Path) -> Result<Self> {
        Draft::check(path)?;
        let open = || {
            let home = if path.exists() { path } else { crate::files::folder_of(path) };
            std::fs::create_dir_all(home)?;
            let home = home.canonicalize()?;
            let draft = Scratch::ordinary_in(&home)?;
            let target = if path.exists() { home } else { home.join(path.file_name().context("it has no name")?) };
            Ok::<_, anyhow::Error>(Draft { draft, target })
        };
        open().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn path(&self) -> &Path {
        self.draft.path()
    }

    pub fn publish(self) -> Result<()> {
        let publish = || {
            if !self.path().starts_with(&self.target) {
                return std::fs::rename(self.path(), &self.target);
            }
            let names =
                self.path().read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>()?;
            names.iter().try_for_each(|name| std::fs::rename(self.path().join(name), self.target.join(name)))
        };
        publish().with_context(|| format!("cannot write {}", self.target.display()))
    }
}
