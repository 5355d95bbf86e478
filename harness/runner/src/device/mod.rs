//! Another machine to run on. Our folder there has each file once, in `files` under its hash, and a folder of links
//! for each program.

mod link;
pub(crate) mod mirror;
mod parts;
mod script;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, Once};

use anyhow::{Context, anyhow};
pub use link::DeviceAddress;
use link::Link;
pub(crate) use link::SLACK;
use parts::{PROGRAM, Parts};
use serde::{Deserialize, Serialize};
use sha2::Digest;

use crate::{Arch, Detector, Profile};
use common::text::shell_word;
use common::{Classify, Failure, Progress, Result, files};

/// What a result or a bundle says of its device. The address is the user's own, and stays out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hardware {
    pub architecture: String,
    pub kernel: String,
    pub cpu_features: Vec<String>,
    pub page_size: u64,
    pub cores: usize,
    /// How wide a program's addresses may be, by the kernel and by the shell's limit. An older campaign lacks it.
    #[serde(default)]
    pub address_bits: Option<u32>,
}

const SURVEY: &str = "echo machine: $(uname -m); echo kernel: $(uname -sr); echo address limit: $(ulimit -v); \
                      cat /proc/cpuinfo /proc/self/smaps; \
                      mkdir -p files; cd files && { stat -c 'file: %n %s' * 2>/dev/null; true; }";

/// The values of the survey's lines that have one of these names.
fn values<'a>(survey: &'a str, names: &[&str]) -> Vec<&'a str> {
    let pairs = survey.lines().filter_map(|line| line.split_once(':'));
    pairs.filter(|(name, _)| names.contains(&name.trim())).map(|(_, value)| value.trim()).collect()
}

/// Linux puts the stack at the top of a program's addresses. `ulimit -v` counts in KiB.
fn address_bits(survey: &str) -> Option<u32> {
    let stack = survey.lines().find(|line| line.ends_with("[stack]"))?.split('-').next()?;
    let of_kernel = u64::from_str_radix(stack, 16).ok()?.checked_ilog2()? + 1;
    let limit = values(survey, &["address limit"]).first().and_then(|kib| kib.parse::<u64>().ok()?.checked_ilog2());
    Some(limit.map_or(of_kernel, |bits| of_kernel.min(bits + 10)))
}

impl Hardware {
    /// Why a program with this detector cannot start here, if it cannot.
    pub(crate) fn obstacle_to(&self, detector: Detector) -> Option<String> {
        let bits = self.address_bits?;
        let needs = match (detector.of_agent(), self.arch()?) {
            // Its allocator lies at a fixed address, 80 TiB up.
            (Detector::Asan, _) if bits < 47 => "ASan needs 47 or more",
            (Detector::Tsan, Arch::Aarch64) if ![39, 42, 48].contains(&bits) => "TSan needs 39, 42 or 48",
            (Detector::Tsan, Arch::X86_64) if bits < 47 => "TSan needs 47",
            _ => return None,
        };
        Some(format!("its addresses have {bits} bits, with pages of {} KiB, and {needs}", self.page_size / 1024))
    }

    /// `None` for an architecture that no target has.
    pub fn arch(&self) -> Option<Arch> {
        self.architecture.parse().ok()
    }

    fn read(survey: &str) -> Option<Self> {
        let first = |names: &[&str]| values(survey, names).first().copied();
        Some(Hardware {
            architecture: first(&["machine"])?.into(),
            kernel: first(&["kernel"])?.into(),
            cpu_features: first(&["Features", "flags"])?.split_whitespace().map(Into::into).collect(),
            page_size: first(&["KernelPageSize"])?.strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)?,
            cores: values(survey, &["processor"]).len().max(1),
            address_bits: address_bits(survey),
        })
    }
}

/// A program that is ready on a device.
pub struct Installed {
    folder: String,
    /// The file here for each last part of a path that the program may report.
    pub(crate) origins: HashMap<String, PathBuf>,
}

pub struct Device {
    link: Link,
    pub hardware: Hardware,
    /// The hash and the size of each file that is there. A reboot may have cut one short.
    present: Mutex<Vec<String>>,
    hashes: Mutex<HashMap<PathBuf, String>>,
    progress: Progress,
    told_of_guard_pages: Once,
}

impl Device {
    pub fn connect(address: &DeviceAddress, progress: Progress) -> Result<Device> {
        let link = Link::new(address.clone()).context("cannot make a folder").or_environment()?;
        let survey = String::from_utf8_lossy(&link.ask(SURVEY, None)?).into_owned();
        let hardware = Hardware::read(&survey).with_context(|| format!("{address} does not answer as Linux does"));
        let present = Mutex::new(values(&survey, &["file"]).into_iter().map(Into::into).collect());
        Ok(Device {
            link,
            hardware: hardware.or_environment()?,
            present,
            hashes: Mutex::default(),
            progress,
            told_of_guard_pages: Once::new(),
        })
    }

    pub fn address(&self) -> &DeviceAddress {
        &self.link.address
    }

    /// Writes a file there, whole or not at all. `name` is our own.
    fn put(&self, name: &str, path: &Path) -> Result<()> {
        let (file, bytes) = File::open(path)
            .and_then(|file| file.metadata().map(|it| (file, it.len())))
            .with_context(|| format!("cannot read {}", path.display()))
            .or_environment()?;
        // After a failed write the rest is still read: `adb` would die of the closed pipe before it had the reason.
        let script = format!(
            "part=part-$$; cat >$part && test $(stat -c %s $part) = {bytes} && chmod 700 $part && mv -f $part {name} \
             || {{ rm -f $part; cat >/dev/null; false; }}"
        );
        self.link.ask(&script, Some(file)).map(drop)
    }

    /// Sends a file unless it is there, and gives its path as a program on the device sees it.
    pub fn send(&self, path: &Path) -> Result<String> {
        self.send_as(path, path)
    }

    fn send_as(&self, path: &Path, shown: &Path) -> Result<String> {
        let (mut hashes, mut present) =
            (self.hashes.lock().expect("no holder panics"), self.present.lock().expect("no holder panics"));
        let mut describe = || {
            if !hashes.contains_key(path) {
                hashes.insert(path.into(), files::sha256(path)?);
            }
            anyhow::Ok((hashes[path].clone(), path.metadata()?.len()))
        };
        let (hash, bytes) = describe().or_environment()?;
        let entry = format!("{hash} {bytes}");
        if !present.contains(&entry) {
            let name = shown.file_name().unwrap_or_default().display();
            self.progress.say(format!("sending {name} ({} kB) to {}", bytes.div_ceil(1000), self.link.address));
            self.put(&format!("files/{hash}"), path)?;
            present.push(entry);
        }
        Ok(format!("../files/{hash}"))
    }

    /// Sends a program, the runtime in this folder, and all that they load. See `Parts::of` for `system`.
    pub(crate) fn install(&self, program: &Path, runtime: &Path, system: &Path) -> Result<Installed> {
        let parts = Parts::of(program, runtime, system).or_environment()?;
        let (mut links, mut origins) = (BTreeMap::new(), HashMap::new());
        for (name, path) in &parts.files {
            let there = self.send_as(if name == PROGRAM { parts.program.path() } else { path }, path)?;
            origins.extend([name, there.trim_start_matches("../files/")].map(|it| (it.to_owned(), path.clone())));
            links.insert(name, there);
        }
        let links: String =
            links.iter().map(|(name, to)| format!("ln -s {to} part-$$/{} && ", shell_word(name))).collect();
        let folder = format!("program-{:.16}", hex::encode(sha2::Sha256::digest(&links)));
        let script = format!(
            "test -d {folder} || {{ mkdir part-$$ && {links}mv part-$$ {folder}; }} || {{ rm -rf part-$$; false; }}"
        );
        self.link.ask(&script, None)?;
        Ok(Installed { folder, origins })
    }

    /// The command that runs an installed program there, with the arguments and the variables of `like`.
    pub(crate) fn carry(&self, installed: &Installed, like: &Command) -> Command {
        self.link.shell(&script(installed, like))
    }

    /// The same for a worker. Its spare outlives it, and the pipe keeps the session open until both have ended.
    pub fn carry_worker(&self, installed: &Installed, like: &Command) -> Command {
        self.link.shell(&format!("{} 2>&1 | cat >&2", script(installed, like)))
    }

    /// How a carried program ended, which is taken off its log. It fails if the device was lost before that.
    pub fn ending(&self, log: &mut String) -> Result<ExitStatus> {
        self.link.ending(log)
    }

    /// The profile that runs here when this one is asked for. Where ASan cannot start, `host-asan` gives way to guard
    /// pages, and the user is told once. Any other profile is taken at its word.
    pub(crate) fn profile_for(&self, asked: Profile) -> Result<Profile> {
        let (address, hardware) = (&self.link.address, &self.hardware);
        let mismatch = || anyhow!("{address} is {}, and cannot run this machine's {asked}", hardware.architecture);
        let profile = hardware.arch().and_then(|arch| asked.on(arch)).ok_or_else(mismatch).or_bad_input()?;
        let Some(obstacle) = hardware.obstacle_to(profile.detector()) else { return Ok(profile) };
        let guarded = Profile::of(profile.arch(), Detector::Guard).expect("each architecture has guard pages");
        if !asked.is_host() || asked.detector() != Detector::Asan {
            let advice = format!("Use --profile {guarded}");
            return Err(Failure::Environment(anyhow!("{profile} cannot start on {address}: {obstacle}. {advice}")));
        }
        self.told_of_guard_pages.call_once(|| self.progress.say(format!("using {guarded} on {address}: {obstacle}")));
        Ok(guarded)
    }
}

fn script(installed: &Installed, like: &Command) -> String {
    let variables = like.get_envs().filter(|(name, _)| *name != "LD_LIBRARY_PATH");
    let variables = variables.filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())));
    let arguments = like.get_args().map(|it| it.display().to_string());
    let words: Vec<String> =
        variables.chain([format!("./{PROGRAM}")]).chain(arguments).map(|it| shell_word(&it)).collect();
    format!("cd {} && ulimit -c 0 && env -i LD_LIBRARY_PATH=. {}", installed.folder, words.join(" "))
}
