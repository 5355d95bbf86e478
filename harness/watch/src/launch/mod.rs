//! Starts a user's program with the recorder in it, and waits for its end: here, under QEMU or on a device.

mod device;
mod here;
mod signals;
mod unseen;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::Context;
use runner::{Arch, Classify, Device, Kit, Modules, Result};
pub use unseen::Unseen;

/// A program to watch.
pub struct Launch<'a> {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// The folder for the traces. Models, and files from a device, go into folders beside it.
    pub traces: &'a Path,
    /// Replaces the program's `malloc` with one that unmaps what is freed.
    pub guard: bool,
    /// Keeps the latest data of each input.
    pub keep_data: bool,
    pub output_to_stderr: bool,
    pub kit: &'a Kit,
    /// With one, `program` is a program of that device's.
    pub device: Option<&'a Device>,
}

/// How a watched program ended.
pub struct Ended {
    pub status: ExitStatus,
    /// A signal such as Ctrl-C's came while it ran, and it got that signal too.
    pub interrupted: bool,
    /// Why there is no trace, if there is none.
    pub unseen: Option<Unseen>,
    /// Where the files that its stacks name are on this machine.
    pub modules: Modules,
}

impl Launch<'_> {
    /// Runs the program to its end. Meanwhile this thread takes the signals that ask for an end, and passes them on.
    /// So the process must have no other thread, such as one that handles Ctrl-C.
    pub fn run(&self) -> Result<Ended> {
        let context = || format!("cannot make {}", self.traces.display());
        std::fs::create_dir_all(self.traces).with_context(context).or_environment()?;
        match self.device {
            None => here::run(self),
            Some(device) => device::run(self, device),
        }
    }

    fn recorder(&self, arch: Arch) -> Result<PathBuf> {
        let name = format!("recorders/{arch}-{}.so", if self.guard { "guard" } else { "plain" });
        self.kit.need(&name, &format!("the recorder for {arch}"), setup_part(arch)).or_environment()
    }

    fn output(&self) -> Stdio {
        if self.output_to_stderr { std::io::stderr().into() } else { Stdio::inherit() }
    }

    fn has_traces(&self) -> bool {
        let mut entries = self.traces.read_dir().into_iter().flatten().flatten();
        entries.any(|entry| entry.path().extension().is_some_and(|extension| extension == "trace"))
    }
}

fn setup_part(arch: Arch) -> &'static str {
    if arch.is_emulated() { "watch-arm64" } else { "watch" }
}
