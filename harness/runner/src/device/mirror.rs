//! A campaign's working folder on a device. What the workers write there is brought back as it appears, so the
//! campaign's own folder stays the one that counts.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use case::{Case, limits};
use common::{Classify, Result, files};
use sha2::Digest;

use super::Device;

/// Names in one command.
const BATCH: usize = 60;

pub struct Mirror {
    device: Arc<Device>,
    here: PathBuf,
    there: String,
    /// The inputs that both sides have had.
    shared: HashSet<String>,
    /// Where each of the user's models is here, by its hash.
    models: HashMap<String, PathBuf>,
}

/// What a device says is data. Only names as libFuzzer makes them reach a script, or this machine's disk.
fn is_input(name: &str) -> bool {
    let file = name.strip_prefix("corpus/").or(name.strip_prefix("pending/")).unwrap_or_default();
    !file.is_empty() && file.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
}

impl Mirror {
    /// Sends the corpus and the models. A folder that a lost run of this campaign has left there is replaced.
    pub fn open(device: Arc<Device>, here: &Path, models: Option<&Path>) -> Result<Mirror> {
        let there = format!("campaign-{:.16}", hex::encode(sha2::Sha256::digest(here.as_os_str().as_encoded_bytes())));
        let mut mirror = Mirror { device, here: here.into(), there, shared: HashSet::new(), models: HashMap::new() };
        let archive = mirror.pack(models).context("cannot read the corpus").or_environment()?;
        let mut script = format!("rm -rf {0} && mkdir -p {0}/corpus {0}/pending {0}/models && cd {0}", mirror.there);
        for (hash, path) in &mirror.models {
            script += &format!(" && ln -s ../{} models/{hash}.tflite", mirror.device.send(path)?);
        }
        mirror.device.link.ask(&format!("{script} && tar -xmof - && cat >/dev/null"), Some(archive))?;
        Ok(mirror)
    }

    fn pack(&mut self, models: Option<&Path>) -> anyhow::Result<std::fs::File> {
        for link in models.map(Path::read_dir).transpose()?.into_iter().flatten() {
            let path = link?.path().canonicalize()?;
            self.models.insert(files::sha256(&path)?, path);
        }
        let mut archive = tar::Builder::new(tempfile::tempfile()?);
        archive.append_dir("corpus", self.here.join("corpus"))?;
        for entry in self.here.join("corpus").read_dir()? {
            let name = format!("corpus/{}", entry?.file_name().display());
            archive.append_path_with_name(self.here.join(&name), &name)?;
            self.shared.insert(name);
        }
        let mut file = archive.into_inner()?;
        file.rewind()?;
        Ok(file)
    }

    /// The folder, as a worker sees it.
    pub fn folder(&self) -> String {
        format!("../{}/", self.there)
    }

    /// Sends a file of the campaign's folder. libFuzzer ignores a write that fails, so this is also where a full disk shows.
    pub fn send(&self, name: &str) -> Result<()> {
        self.device.put(&format!("{}/{name}", self.there), &self.here.join(name))
    }

    /// Brings back the new inputs. One that is still being written is no case yet, and waits for the next time.
    pub fn pull(&mut self) -> Result<()> {
        let listing = self.device.link.ask(&format!("cd {} && echo pending/* corpus/*", self.there), None)?;
        let listing = String::from_utf8_lossy(&listing);
        let new: Vec<&str> =
            listing.split_whitespace().filter(|it| is_input(it) && !self.shared.contains(*it)).collect();
        for names in new.chunks(BATCH) {
            // libFuzzer may have replaced one with a smaller input meanwhile.
            let script = format!("cd {} && {{ tar -cf - {}; true; }}", self.there, names.join(" "));
            let archive = self.device.link.ask(&script, None)?;
            self.unpack(&archive).context("cannot keep the device's inputs").or_environment()?;
        }
        // An input that fails would stop every worker that starts on the corpus.
        let failing = new.iter().filter(|it| it.starts_with("pending/") && self.shared.remove(**it));
        let gone: Vec<String> =
            failing.map(|it| format!("{it} corpus/{}", &it[it.rfind('-').unwrap_or(0) + 1..])).collect();
        if !gone.is_empty() {
            self.device.link.ask(&format!("cd {} && rm -f {}", self.there, gone.join(" ")), None)?;
        }
        Ok(())
    }

    fn unpack(&mut self, archive: &[u8]) -> anyhow::Result<()> {
        for entry in tar::Archive::new(archive).entries()?.map_while(std::io::Result::ok) {
            let (name, mut bytes) = (entry.path()?.display().to_string(), Vec::new());
            entry.take(limits::CASE_BYTES as u64).read_to_end(&mut bytes)?;
            let Some(mut case) = Case::from_bytes(&bytes).ok().filter(|_| is_input(&name)) else { continue };
            for file in case.files_mut() {
                file.path = self.models.get(&file.sha256).cloned().unwrap_or_default();
            }
            let draft = tempfile::NamedTempFile::new_in(&self.here)?;
            std::fs::write(&draft, case.to_artifact()?)?;
            draft.persist(self.here.join(&name))?;
            self.shared.insert(name);
        }
        Ok(())
    }

    pub fn close(self) -> Result<()> {
        self.device.link.ask(&format!("rm -rf {}", self.there), None).map(drop)
    }
}
