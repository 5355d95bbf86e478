//! Opens a campaign's folder, runs the campaign, and writes its pages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use runner::{Classify, Detector, Failure, Profile, Progress, Result, Runner, RuntimeChoice, RuntimeId, files, reach};

use crate::findings::Examiner;
use crate::like::AppCases;
use crate::state::{Folder, LeftOut, State};
use crate::supervise::Campaign;
use crate::{Settings, baseline, models, names, pages};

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
    runner_after(State::find(out).or_bad_input()?, profile, settings)
}

/// The runner that a new campaign on this machine would have.
pub fn host_runner(settings: &runner::Settings) -> Result<Runner> {
    runner_after(None, None, settings)
}

fn runner_after(earlier: Option<State>, profile: Option<Profile>, settings: &runner::Settings) -> Result<Runner> {
    let asked = profile.or(Profile::of_host(Detector::Asan)).expect("the table has a host profile with ASan");
    asked.check_can_fuzz()?;
    let settings = match earlier {
        Some(state) => settings.for_fuzzing(state.runtime.as_deref(), asked)?,
        None if profile.is_none() && settings.runtime == RuntimeChoice::Unstated => {
            settings.with_runtime(RuntimeChoice::Named(RuntimeId::for_fuzzing()))
        }
        None => settings.for_fuzzing(None, asked)?,
    };
    let mut runner = Runner::new(asked, &settings)?;
    runner.reuse_agent();
    Ok(runner)
}

/// A finding that an older release stored has no reach, model or cause of its own.
fn complete_findings(folder: &Folder, state: &mut State) {
    for finding in state.findings.iter_mut().filter(|finding| finding.cause.is_empty()) {
        finding.cause = finding.place.clone().unwrap_or(finding.signature.clone());
        if let Ok(case) = files::Reader::default().read(&folder.join(&finding.case)) {
            (finding.reach, finding.model) =
                (case.reach(&reach::file_ports(&case.model)), names::of_model(&case.model));
        }
    }
}

fn add_corpus(inputs: &[PathBuf], folder: &Folder, progress: &Progress) -> Result<()> {
    let mut reader = files::Reader::default();
    for path in inputs {
        match reader.read(path) {
            Ok(case) => folder.add_input(case).context("cannot write the corpus").or_environment()?,
            // A corpus outlives the models that it was made on.
            Err(error) => progress.say(format!("leaving out an input: {error:#}")),
        }
    }
    Ok(())
}

/// Tries the user's models, if there are any, and then runs the workers.
fn run(mut examiner: Examiner, settings: &Settings, like: &AppCases, inputs: &[PathBuf]) -> Result<()> {
    let given: Vec<PathBuf> = settings.models.iter().cloned().chain(like.models()).collect();
    examiner.folder.save(examiner.state).or_environment()?;
    let gathered = (!given.is_empty()).then(|| models::gather(&given, &mut examiner)).transpose()?;
    let Examiner { folder, state, runner } = examiner;
    folder.save(state).or_environment()?;
    let left_out: Vec<String> = state.models_left_out.iter().map(LeftOut::to_string).collect();
    if gathered.as_ref().is_some_and(|gathered| gathered.files.is_empty()) {
        // A new finding is an answer, though nothing is left to fuzz.
        let has_news = state.findings.iter().any(|finding| !finding.known);
        return if has_news { Ok(()) } else { Err(Failure::Input(anyhow!("{}", left_out.join("\n")))) };
    }
    left_out.iter().for_each(|line| runner.settings().progress.say(line));
    // Only now are the models of an archive in the folder, where an earlier campaign's inputs name them.
    add_corpus(inputs, folder, &runner.settings().progress)?;
    let files = gathered.as_ref().map_or(&[][..], |gathered| &gathered.files);
    like.seed(folder, files, settings.reach, &state.runtime).or_bad_input()?;
    let models = gathered.as_ref().map(|gathered| gathered.links.path());
    Campaign { folder, state, runner, settings, models, remote: None }.run()
}

pub fn fuzz(runner: &mut Runner, settings: &Settings) -> Result<Summary> {
    let (project, baseline) = ((runner.settings().known_faults)(), runner.baseline());
    let is_listed = |id: &String| id == "all" || project.iter().any(|fault| fault.id == *id);
    if let Some(id) = settings.allow_known.iter().find(|id| !is_listed(id)) {
        return Err(Failure::Input(anyhow!("no known fault is called {id:?}; fuzz/known-faults.ron lists them")));
    }
    let (progress, others) = (runner.settings().progress.clone(), runner.settings().baseline.len() - baseline.len());
    if others > 0 {
        progress.say(format!("warning: {others} faults of the baseline belong to other runtimes, and do not count"));
    }
    runner.fuzzer()?;
    let inputs = files::find_cases(&settings.corpus).or_bad_input()?;
    let like = AppCases::read(&settings.like).or_bad_input()?;
    let (folder, mut state) = Folder::open(&settings.out, runner).or_bad_input()?;
    state.reach = settings.reach;
    state.models_left_out.clear();
    complete_findings(&folder, &mut state);
    baseline::judge_again(&mut state.findings, &baseline, project);

    let failure = run(Examiner { folder: &folder, state: &mut state, runner }, settings, &like, &inputs).err();
    let error = failure.as_ref().filter(|failure| !matches!(failure, Failure::Interrupted)).map(Failure::to_string);
    let operators = pages::write(&folder, &state, error).or_environment()?;
    let left_out = state.models_left_out.iter().map(LeftOut::to_string).collect();
    Ok(Summary { state, operators, left_out, failure })
}
