//! The answers that a night's commands leave in its folder of results, cut down to what its verdict needs.

use std::path::Path;

use scenario::Reach;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{LeftOut, SetAside};

/// What one command printed. A command that fails midway gives an error beside what it had found.
#[derive(Default, Deserialize)]
pub(super) struct Answer<T> {
    pub(super) error: Option<String>,
    #[serde(flatten)]
    pub(super) found: T,
}

impl<T: Default + DeserializeOwned> Answer<T> {
    pub(super) fn read(path: &Path) -> Self {
        let error = match std::fs::read(path) {
            Ok(bytes) if !bytes.is_empty() => match serde_json::from_slice(&bytes) {
                Ok(answer) => return answer,
                Err(error) => format!("its result cannot be read: {error}"),
            },
            _ => "it left no result".into(),
        };
        Answer { error: Some(error), found: T::default() }
    }
}

/// From `doctor`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Doctor {
    pub(super) profiles: Vec<Examined>,
}

#[derive(Deserialize)]
pub(super) struct Examined {
    pub(super) status: String,
    pub(super) detail: String,
}

/// From `run`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Replay {
    pub(super) results: Vec<Replayed>,
}

#[derive(Deserialize)]
pub(super) struct Replayed {
    pub(super) case: String,
    pub(super) outcome: String,
    pub(super) signature: Option<String>,
    pub(super) as_expected: bool,
}

/// From `fuzz`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fuzzed {
    pub(super) executions: u64,
    pub(super) seconds: u64,
    pub(super) edges: u64,
    pub(super) findings: Vec<Found>,
    pub(super) models_left_out: Vec<LeftOut>,
    pub(super) set_aside: Vec<SetAside>,
}

#[derive(Deserialize)]
pub(super) struct Found {
    pub(super) id: String,
    pub(super) signature: String,
    #[serde(default)]
    pub(super) reach: Reach,
    /// The known fault that it is, or `None` for a new finding.
    pub(super) known_as: Option<String>,
}

/// From `prune`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Pruned {
    pub(super) inputs_before: u64,
    pub(super) inputs_after: u64,
}

pub(super) struct Shard {
    /// Also the name of its folder.
    pub(super) name: String,
    pub(super) fuzzed: Answer<Fuzzed>,
    /// The ids of the findings that have a verified bundle.
    pub(super) bundled: Vec<String>,
}

impl Shard {
    pub(super) fn read(results: &Path, number: u16) -> Self {
        let name = format!("shard-{number}");
        let fuzzed = Answer::<Fuzzed>::read(&results.join(&name).join("fuzz.json"));
        let ids = fuzzed.found.findings.iter().map(|finding| finding.id.clone());
        let bundled = ids.filter(|id| results.join(bundle_path(&name, id)).is_file()).collect();
        Shard { name, fuzzed, bundled }
    }
}

/// Where a shard leaves the bundle of a finding, from the folder of results.
pub(super) fn bundle_path(shard: &str, id: &str) -> String {
    format!("{shard}/bundles/{id}.zip")
}

pub(super) struct Answers {
    pub(super) doctor: Answer<Doctor>,
    pub(super) regressions: Answer<Replay>,
    pub(super) shards: Vec<Shard>,
    pub(super) pruned: Answer<Pruned>,
}

impl Answers {
    pub(super) fn read(results: &Path, shards: u16) -> Self {
        Answers {
            doctor: Answer::read(&results.join("doctor.json")),
            regressions: Answer::read(&results.join("regressions.json")),
            shards: (1..=shards).map(|number| Shard::read(results, number)).collect(),
            pruned: Answer::read(&results.join("prune.json")),
        }
    }
}
