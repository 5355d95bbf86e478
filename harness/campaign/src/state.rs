//! A campaign's folder. Every change to it is one rename, so a campaign can be killed at any moment.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runner::{Draft, Frame, Hardware, Outcome, Runner, files};
use scenario::{Blame, Case, Condition, KnownFault, KnownFaults, Model, Reach, Site};
use serde::{Deserialize, Serialize};
use sha1::Digest;

const VERSION: u32 = 1;
const STATE: &str = "campaign.json";
/// The id under which the invalid variants are skipped.
pub(crate) const INVALID: &str = "invalid-variant";
/// The folder of the inputs on which the harness failed.
pub(crate) const SET_ASIDE: &str = "set-aside";

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    /// Our own letters, digits and hyphens.
    pub id: String,
    pub signature: String,
    /// The runtime that it was found on.
    #[serde(default)]
    pub runtime: Option<String>,
    /// As `runner::Place` writes it. An older campaign has a line in place of the function.
    pub place: Option<String>,
    pub outcome: Outcome,
    pub blame: Option<Blame>,
    /// The least that was found to meet it.
    #[serde(default)]
    pub reach: Reach,
    /// In words. Findings with one reason have the same.
    #[serde(default)]
    pub cause: String,
    /// The model of its case: a user's by the name of its file, and a synthesised one by its form or graph.
    #[serde(default)]
    pub model: String,
    /// The others on which it was met.
    #[serde(default)]
    pub other_models: Vec<String>,
    pub known: bool,
    pub known_as: Option<String>,
    /// From the campaign's folder.
    pub case: String,
    pub steps: usize,
    pub hits: u32,
    pub runs: u32,
    /// How often a worker ran into it.
    pub times_met: u32,
    /// Seconds into the campaign.
    pub found_at: u64,
    pub frames: Vec<Frame>,
    /// As `run` shows it.
    pub details: String,
    /// How it fails at its place. The first is how its case does.
    #[serde(default)]
    pub sites: Vec<Site>,
    /// What the workers skip from then on.
    pub when: Vec<Vec<Condition>>,
}

impl Finding {
    pub(crate) fn set_known_as(&mut self, fault: Option<String>) {
        (self.known, self.known_as) = (fault.is_some(), fault);
    }

    pub(crate) fn add_sites(&mut self, sites: &[Site]) {
        for site in sites {
            if !self.sites.contains(site) {
                self.sites.push(site.clone());
            }
        }
    }

    /// Counts a later finding of the same fault, and skips what that one needs too.
    pub(crate) fn take_in(&mut self, later: &Finding) {
        let mut fault = self.as_fault();
        later.when.iter().for_each(|trigger| _ = fault.widen(trigger.clone()));
        (self.when, self.times_met) = (fault.when, self.times_met + 1);
        self.add_sites(&later.sites);
        if later.model != self.model && !self.other_models.contains(&later.model) {
            self.other_models.push(later.model.clone());
        }
        // A list that excused the earlier one need not excuse a model that fails in its plainest use.
        if !later.known && later.reach == Reach::Values {
            self.set_known_as(None);
        }
    }

    /// Takes over the id and the history of an earlier finding of the same fault, whose case asks more of the caller.
    pub(crate) fn succeed(&mut self, earlier: &Finding) {
        let Finding { id, case, when, times_met, found_at, .. } = earlier.clone();
        (self.id, self.case, self.when, self.times_met, self.found_at) = (id, case, when, times_met, found_at);
        self.add_sites(&earlier.sites);
        let models = [&earlier.model].into_iter().chain(&earlier.other_models);
        self.other_models = models.filter(|model| **model != self.model).cloned().collect();
    }

    pub(crate) fn as_fault(&self) -> KnownFault {
        KnownFault {
            id: self.id.clone(),
            about: self.signature.clone(),
            cause: Some(self.cause.clone()).filter(|cause| !cause.is_empty()),
            reach: Some(self.reach),
            cases: Vec::new(),
            runtimes: listed_under(self.runtime.as_deref()),
            place: self.place.clone(),
            sites: self.sites.clone(),
            signs: Vec::new(),
            when: self.when.clone(),
        }
    }
}

/// The `runtimes` of a fault that was found on this one. A user's library stands in for the profile's own.
fn listed_under(runtime: Option<&str>) -> Vec<String> {
    vec![runtime.unwrap_or(scenario::FIRST_RUNTIME).into()]
}

/// A user's model that could not be fuzzed.
#[derive(Clone, Serialize, Deserialize)]
pub struct LeftOut {
    /// As `--model` takes it.
    pub model: String,
    pub why: String,
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} cannot be fuzzed. {}", self.model, self.why)
    }
}

/// An input that stopped a worker, and that the harness then failed to examine.
#[derive(Clone, Serialize, Deserialize)]
pub struct SetAside {
    /// From the campaign's folder.
    pub input: String,
    pub why: String,
}

/// How far a campaign has come.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    pub seconds: u64,
    pub executions: u64,
    /// libFuzzer's `cov`.
    pub edges: u64,
    pub corpus: u64,
    /// The resident size of the largest worker.
    pub worker_mib: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    version: u32,
    pub profile: String,
    /// Absent for a user's library, and in an older campaign, which ran on the profile's own.
    #[serde(default)]
    pub runtime: Option<String>,
    #[serde(flatten)]
    pub total: Totals,
    pub timeline: Vec<Totals>,
    pub findings: Vec<Finding>,
    /// Inputs that stopped a worker, and ran with no fault on their own.
    pub unreproduced: Vec<String>,
    #[serde(default)]
    pub set_aside: Vec<SetAside>,
    /// The names of the files of the user's models, by their hashes.
    #[serde(default)]
    pub model_names: BTreeMap<String, String>,
    /// For each of those names, the file or the archive as it was given.
    #[serde(default)]
    pub model_files: BTreeMap<String, String>,
    /// In the last run, as is the next one.
    #[serde(default)]
    pub models_left_out: Vec<LeftOut>,
    #[serde(default)]
    pub reach: Reach,
    /// The variants that fail in their plainest use. They are no findings, and the workers skip them.
    #[serde(default)]
    pub invalid_variants: Vec<Vec<Condition>>,
    /// The last one that it ran on.
    pub device: Option<Hardware>,
}

impl State {
    pub(crate) fn read(folder: &Path) -> Result<State> {
        let read = || {
            let value: serde_json::Value = serde_json::from_slice(&std::fs::read(folder.join(STATE))?)?;
            ensure!(
                value["version"].as_u64() <= Some(VERSION.into()),
                "it is of a newer version; use a newer tflite-repro"
            );
            let state: State = serde_json::from_value(value)?;
            let is_ours = |it: &Finding| {
                it.id.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-') && it.case == case_of(&it.id)
            };
            ensure!(state.findings.iter().all(is_ours), "a finding's name has been changed");
            Ok(state)
        };
        read().with_context(|| format!("cannot read {}", folder.join(STATE).display()))
    }

    pub(crate) fn learnt(&self) -> Vec<KnownFault> {
        let (id, about, when) = (INVALID.into(), "It fails at its own shapes.".into(), self.invalid_variants.clone());
        let runtimes = listed_under(self.runtime.as_deref());
        let invalid = KnownFault { id, about, runtimes, when, ..KnownFault::default() };
        self.findings.iter().map(Finding::as_fault).chain(Some(invalid).filter(|it| !it.when.is_empty())).collect()
    }

    pub(crate) fn name_of(&self, model: &Model) -> String {
        let given = if let Model::File(file) = model { self.model_names.get(&file.sha256) } else { None };
        given.cloned().unwrap_or_else(|| crate::names::of_model(model))
    }

    /// The campaign in this folder, if there is one.
    pub(crate) fn find(folder: &Path) -> Result<Option<State>> {
        folder.join(STATE).exists().then(|| State::read(folder)).transpose()
    }

    /// Whether the campaign can go on with this runner. Its findings and skips hold for one runtime alone.
    fn fits(&self, runner: &Runner) -> bool {
        let runtime = runner.runtime().map(|runtime| runtime.to_string());
        let is_own = runner.runtime() == Some(runner.profile().runtime());
        self.profile == runner.profile().name() && (self.runtime == runtime || (self.runtime.is_none() && is_own))
    }
}

pub(crate) fn case_of(id: &str) -> String {
    format!("findings/{id}.ron")
}

pub(crate) struct Folder {
    /// Absolute.
    path: PathBuf,
    /// What the workers skip beside the campaign's own findings.
    baseline: Vec<KnownFault>,
    _lock: File,
}

impl Folder {
    /// Starts a campaign in a new or empty folder, or takes up the one that is there.
    pub(crate) fn open(path: &Path, runner: &Runner) -> Result<(Folder, State)> {
        let is_ours = path.join(".campaign").exists() || path.join(STATE).exists();
        let has_findings = path.join("findings").read_dir().is_ok_and(|mut findings| findings.next().is_some());
        ensure!(
            !has_findings || path.join(STATE).exists(),
            "{0} has findings, and no {STATE} to say which are new. Put that file back, or choose another --out and \
             add --corpus {0}/findings to meet them again",
            path.display()
        );
        if !is_ours {
            Draft::check(path)?;
        }
        let open = || {
            std::fs::create_dir_all(path)?;
            let lock = File::create(path.join(".campaign"))?;
            ["corpus", "pending", "findings", "unreproduced", SET_ASIDE]
                .iter()
                .try_for_each(|it| std::fs::create_dir_all(path.join(it)))?;
            Ok::<_, std::io::Error>(Folder { path: path.canonicalize()?, baseline: runner.baseline(), _lock: lock })
        };
        let folder = open().with_context(|| format!("cannot write {}", path.display()))?;
        ensure!(folder._lock.try_lock().is_ok(), "another campaign is running in {}", path.display());
        let (profile, runtime) = (runner.profile().to_string(), runner.runtime().map(|runtime| runtime.to_string()));
        let state = State::find(path)?.unwrap_or(State { version: VERSION, profile, runtime, ..State::default() });
        ensure!(
            state.fits(runner),
            "{} holds a campaign on {}{}; choose another --out",
            path.display(),
            state.profile,
            state.runtime.as_ref().map(|name| format!(" with the runtime {name}")).unwrap_or_default()
        );
        Ok((folder, state))
    }

    pub(crate) fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Under the name that libFuzzer would give it, by which an input that fails is found again.
    pub(crate) fn add_input(&self, case: Case) -> Result<()> {
        let bytes = crate::reached::as_input(case).to_artifact()?;
        Ok(std::fs::write(self.join("corpus").join(hex::encode(sha1::Sha1::digest(&bytes))), bytes)?)
    }

    pub(crate) fn save(&self, state: &State) -> Result<()> {
        files::replace(&self.join(STATE), &serde_json::to_string_pretty(state)?)?;
        let mut list = KnownFaults::default();
        list.faults = [self.baseline.clone(), state.learnt()].concat();
        files::replace(&self.join("learnt.ron"), &list.to_text()?)
    }
}
