//! A campaign's folder. Every change to it is one rename, so a campaign can be killed at any moment.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runner::{Draft, Frame, Hardware, Outcome, Runner, files};
use scenario::{Blame, Case, Condition, KnownFault, KnownFaults};
use serde::{Deserialize, Serialize};
use sha1::Digest;

const VERSION: u32 = 1;
const STATE: &str = "campaign.json";
/// The id under which the invalid variants are skipped.
pub(crate) const INVALID: &str = "invalid-variant";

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
    /// What the workers skip from then on.
    pub when: Vec<Vec<Condition>>,
}

impl Finding {
    pub(crate) fn as_fault(&self) -> KnownFault {
        let (id, about, place) = (self.id.clone(), self.signature.clone(), self.place.clone());
        let runtimes = listed_under(self.runtime.as_deref());
        KnownFault { id, about, cases: Vec::new(), runtimes, place, when: self.when.clone() }
    }
}

/// The `runtimes` of a fault that was found on this one. A user's library stands in for the profile's own.
fn listed_under(runtime: Option<&str>) -> Vec<String> {
    vec![runtime.unwrap_or(scenario::FIRST_RUNTIME).into()]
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
        let invalid = KnownFault { id, about, cases: Vec::new(), runtimes, place: None, when };
        self.findings.iter().map(Finding::as_fault).chain(Some(invalid).filter(|it| !it.when.is_empty())).collect()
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
    _lock: File,
}

impl Folder {
    /// Starts a campaign in a new or empty folder, or takes up the one that is there.
    pub(crate) fn open(path: &Path, runner: &Runner) -> Result<(Folder, State)> {
        let is_ours = path.join(".campaign").exists() || path.join(STATE).exists();
        if !is_ours {
            Draft::check(path)?;
        }
        let open = || {
            std::fs::create_dir_all(path)?;
            let lock = File::create(path.join(".campaign"))?;
            ["corpus", "pending", "findings", "unreproduced"]
                .iter()
                .try_for_each(|it| std::fs::create_dir_all(path.join(it)))?;
            Ok::<_, std::io::Error>(Folder { path: path.canonicalize()?, _lock: lock })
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
        list.faults = state.learnt();
        files::replace(&self.join("learnt.ron"), &list.to_text()?)
    }
}
