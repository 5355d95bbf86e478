//! Opens a campaign's folder, runs the campaign, and writes its pages.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow};
use runner::{Classify, Detector, Failure, Profile, Result, Runner, RuntimeChoice, RuntimeId, files};

use crate::state::{Folder, State};
use crate::supervise::Campaign;
use crate::{Settings, models, pages};

pub struct Summary {
    pub state: State,
    /// For each operator of the table, the inputs of the corpus that run it.
    pub operators: BTreeMap<&'static str, u64>,
    /// A sentence for each of the user's models that could not be fuzzed.
    pub left_out: Vec<String>,
    /// What cut the campaign short. All that was found before it stands.
    pub failure: Option<Failure>,
}

/// The runner for a campaign in this folder.
///
/// Unless a runtime is chosen, a campaign that is there goes on with its own. A new one takes that of the profile, if
/// a profile is given, and else the runtime for fuzzing.
pub fn runner_for(out: &Path, profile: Option<Profile>, settings: &runner::Settings) -> Result<Runner> {
    let asked = profile.or(Profile::of_host(Detector::Asan)).expect("the table has a host profile with ASan");
    asked.check_can_fuzz()?;
    let settings = match State::find(out).or_bad_input()? {
        Some(state) => settings.following(state.runtime.as_deref(), asked)?,
        None if profile.is_none() && settings.runtime == RuntimeChoice::Unstated => {
            settings.with_runtime(RuntimeChoice::Named(RuntimeId::for_fuzzing()))
        }
        None => settings.clone(),
    };
    Runner::new(asked, &settings)
}

pub fn fuzz(runner: &mut Runner, settings: &Settings) -> Result<Summary> {
    let is_listed = |id: &String| id == "all" || (runner.settings().known_faults)().iter().any(|fault| fault.id == *id);
    if let Some(id) = settings.allow_known.iter().find(|id| !is_listed(id)) {
        return Err(Failure::Input(anyhow!("no known fault is called {id:?}; fuzz/known-faults.ron lists them")));
    }
    runner.fuzzer()?;
    let inputs = files::find_cases(&settings.corpus).or_bad_input()?;
    let (folder, mut state) = Folder::open(&settings.out, runner).or_bad_input()?;
    let mut reader = files::Reader::default();
    for path in inputs {
        match reader.read(&path) {
            Ok(case) => folder.add_input(case).context("cannot write the corpus").or_environment()?,
            // A corpus outlives the models that it was made on.
            Err(error) => runner.settings().progress.say(format!("leaving out an input: {error:#}")),
        }
    }
    let mut left_out = Vec::new();
    let links = if settings.models.is_empty() {
        None
    } else {
        Some(models::gather(&settings.models, &folder, runner, &mut left_out)?)
    };
    let models = links.as_ref().map(|links| links.path());
    let failure = Campaign { folder: &folder, state: &mut state, runner, settings, models, remote: None }.run().err();
    let error = failure.as_ref().filter(|failure| !matches!(failure, Failure::Interrupted)).map(Failure::to_string);
    let operators = pages::write(&folder, &state, error).or_environment()?;
    Ok(Summary { state, operators, left_out, failure })
}
