//! Scripts on a device, for a caller that runs something other than an agent. Each starts in our folder there.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::Context;
use common::{Classify, Result};

use super::Device;

/// How much of a file one script brings back, so that each has its own timeout.
const PIECE_BYTES: usize = 1 << 22;

impl Device {
    /// What a script prints, if it succeeds.
    pub fn ask(&self, script: &str) -> Result<Vec<u8>> {
        self.link.ask(script, None)
    }

    /// The command that runs a script, for as long as it takes.
    pub fn shell(&self, script: &str) -> Command {
        self.link.shell(script)
    }

    /// Copies a file from the device, whole or not at all. `name` is our own.
    pub fn fetch(&self, name: &str, path: &Path) -> Result<()> {
        let context = || format!("cannot write {}", path.display());
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut draft = tempfile::NamedTempFile::new_in(folder).with_context(context).or_environment()?;
        for place in 0.. {
            let piece = self.ask(&format!("dd if={name} bs={PIECE_BYTES} skip={place} count=1"))?;
            std::io::Write::write_all(&mut draft, &piece).with_context(context).or_environment()?;
            if piece.len() < PIECE_BYTES {
                break;
            }
        }
        draft.persist(path).map(drop).with_context(context).or_environment()
    }

    /// How a program ended, from a shell's `$?`. A shell tells of a signal by adding 128.
    pub fn exit_status(status: u8) -> ExitStatus {
        ExitStatus::from_raw(if status > 128 { i32::from(status) - 128 } else { i32::from(status) << 8 })
    }
}
