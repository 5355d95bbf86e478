//! A shell on a device, through the `ssh` or the `adb` program.

use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::anyhow;
use common::text::shell_word;
use common::{Failure, Result, Scratch};
use regex::Regex;

use crate::process;

/// What a device gets to answer in, beyond the time that its work may take.
pub(crate) const SLACK: Duration = Duration::from_secs(40);
/// Starts the last line of every script's standard error. `ssh` and `adb` have statuses of their own, and this line
/// alone tells that the device saw the script to its end.
const STATUS: &str = "tflite-repro-status ";

#[derive(Clone)]
pub enum DeviceAddress {
    /// The whole URL, which `ssh` takes as it is.
    Ssh(String),
    Adb(String),
}

impl std::str::FromStr for DeviceAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let ssh = r"(?-u)^ssh://(?:[\w.][\w.@+-]*@)?(?:\w[\w.-]*|\[[\w:.%]+\])(?::([0-9]+))?/?$";
        let ssh = Regex::new(ssh).expect("the pattern is constant").captures(text);
        let is_port = |port: regex::Match| port.as_str().parse::<std::num::NonZeroU16>().is_ok();
        match (ssh, text.strip_prefix("adb://")) {
            (Some(parts), _) if parts.get(1).is_none_or(is_port) => Ok(DeviceAddress::Ssh(text.into())),
            (_, Some(serial)) if !serial.trim().is_empty() => Ok(DeviceAddress::Adb(serial.into())),
            _ => Err("a device is ssh://[USER@]HOST[:PORT], or adb://SERIAL with a serial from `adb devices`"),
        }
    }
}

impl std::fmt::Display for DeviceAddress {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            DeviceAddress::Ssh(url) => write!(out, "{url}"),
            DeviceAddress::Adb(serial) => write!(out, "adb://{serial}"),
        }
    }
}

pub(super) struct Link {
    pub(super) address: DeviceAddress,
    /// Holds the socket of the one connection that all `ssh` commands share.
    control: Scratch,
}

impl Link {
    pub(super) fn new(address: DeviceAddress) -> std::io::Result<Self> {
        // A socket's path has to be short, whatever TMPDIR is.
        Ok(Link { address, control: Scratch::private_in("/tmp".as_ref())? })
    }

    fn ssh(&self) -> Command {
        let mut command = Command::new("ssh");
        if let Some(file) = std::env::var_os("TFLITE_REPRO_SSH_CONFIG") {
            command.arg("-F").arg(file);
        }
        command.arg("-S").arg(self.control.path().join("ssh"));
        command
    }

    /// Runs a script in our own folder on the device. See `ending` for its status.
    pub(super) fn shell(&self, script: &str) -> Command {
        let (mut command, folder) = match &self.address {
            DeviceAddress::Ssh(url) => {
                let mut command = self.ssh();
                command.args([
                    "-T",
                    "-a",
                    "-x",
                    "-oBatchMode=yes",
                    "-oClearAllForwardings=yes",
                    "-oRemoteCommand=none",
                ]);
                command.args(["-oControlMaster=auto", "-oControlPersist=30", "-oConnectTimeout=30"]);
                command.args(["-oServerAliveInterval=5", "-oServerAliveCountMax=6", "--", url]);
                (command, r#""$HOME/.cache/tflite-repro-device""#)
            }
            DeviceAddress::Adb(serial) => {
                let mut command = Command::new("adb");
                command.args(["-s", serial, "shell", "-T", "-e", "none"]);
                (command, "/data/local/tmp/tflite-repro")
            }
        };
        let enter = format!("{{ cd {folder} 2>/dev/null || {{ mkdir -p {folder} && cd {folder}; }}; }}");
        // The login shell may be of any kind.
        command.arg(format!("exec sh -c {}", shell_word(&format!("{enter} && {{ {script}; }}; echo {STATUS}$? >&2"))));
        command
    }

    /// Takes the script's status off the end of its log. Without one, the device has been lost.
    pub(super) fn ending(&self, log: &mut String) -> Result<ExitStatus> {
        let found = log.rfind(STATUS).and_then(|at| Some((at, log[at + STATUS.len()..].lines().next()?.parse().ok()?)));
        let Some((at, status)): Option<(usize, u8)> = found else {
            let said = log.lines().last().map(|line| format!(" Its last line was: {line}")).unwrap_or_default();
            return Err(Failure::Environment(anyhow!("{} cannot be reached, or has been lost.{said}", self.address)));
        };
        log.truncate(at);
        Ok(super::Device::exit_status(status))
    }

    /// What a script prints, if it succeeds. `input` is a file for it to read.
    pub(super) fn ask(&self, script: &str, input: Option<std::fs::File>) -> Result<Vec<u8>> {
        // Time for a link of 50 kB a second.
        let bytes = input.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |it| it.len());
        let input = input.map_or(Stdio::null(), Stdio::from);
        let (output, mut log) =
            process::capture(self.shell(script), input, SLACK + Duration::from_secs(bytes / 50_000))?;
        match self.ending(&mut log)?.success() {
            true => Ok(output),
            false => Err(Failure::Environment(anyhow!("{} failed; is its disk full? {}", self.address, log.trim()))),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let (DeviceAddress::Ssh(url), true) = (&self.address, self.control.path().join("ssh").exists()) {
            let _ = self.ssh().args(["-O", "exit", "--", url]).output();
        }
    }
}
