//! The flags of every command that executes.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::device::{Address, Device};
use crate::failure::Result;
use crate::output::quoted;
use crate::profile::Profile;

#[derive(Clone, clap::Args)]
pub(crate) struct Options {
    /// Your own build of the TFLite C library, instead of the profile's. `run` takes several, and `own` for the profile's
    #[arg(long, value_name = "LIBRARY")]
    pub(crate) runtime: Vec<PathBuf>,
    /// Run on another machine: ssh://[USER@]HOST[:PORT] or adb://SERIAL. A host profile then means that machine's
    #[arg(long, value_name = "URL")]
    device: Option<Address>,
    /// Seconds before a case counts as hung [default: 10, or 60 under QEMU or on a device]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) timeout: Option<u32>,
    /// Memory that a case may use
    #[arg(long, value_name = "MIB", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(256..))]
    pub(crate) memory_limit: u32,
    /// Every copy of these options shares it.
    #[arg(skip)]
    connection: Rc<OnceCell<Rc<Device>>>,
}

impl Options {
    /// The device, if there is one. The first call connects.
    pub(crate) fn device(&self) -> Result<Option<Rc<Device>>> {
        if let (Some(address), None) = (&self.device, self.connection.get()) {
            let _ = self.connection.set(Rc::new(Device::connect(address)?));
        }
        Ok(self.connection.get().cloned())
    }

    /// The profile that runs when this one is asked for.
    pub(crate) fn place(&self, asked: Profile) -> Result<Profile> {
        let Some(device) = self.device()? else { return Ok(asked) };
        asked.on(&device.hardware.architecture).ok_or_else(|| device.mismatch(asked))
    }

    /// The same limits, on a profile's own library.
    pub(crate) fn with_own_runtime(&self) -> Self {
        Options { runtime: Vec::new(), ..self.clone() }
    }

    /// The same limits for each library that was given, under its name. `None` is the profile's own.
    pub(crate) fn each_runtime(&self) -> Vec<(Option<&Path>, Options)> {
        let given = self.runtime.iter().map(|path| (*path != *"own").then_some(path.as_path()));
        let with =
            |path: Option<&Path>| Options { runtime: path.into_iter().map(Into::into).collect(), ..self.clone() };
        given.chain(self.runtime.is_empty().then_some(None)).map(|path| (path, with(path))).collect()
    }

    /// The flags that select the same library and device again, to paste after a command.
    pub(crate) fn flags(&self, profile: Profile) -> String {
        let runtime = self.runtime.first().map(|path| format!(" --runtime {}", quoted(path)));
        let device = self.device.as_ref().map(|it| format!(" --device {}", quoted(it.to_string().as_ref())));
        format!("--profile {profile}{}{}", runtime.unwrap_or_default(), device.unwrap_or_default())
    }
}
