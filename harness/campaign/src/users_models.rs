//! Chooses those of a user's models that a campaign can run. One that fails in its plainest use is a finding.

use std::path::{Path, PathBuf};

use anyhow::Context;
use case::Case;
use common::{Classify, Result, Scratch, files};
use intake::models::{Opened, open, split_entry};
use models::{FileRef, Model};
use runner::{Execute, Outcome, Run};
use triage::HypothesisId;
use triage::model::Problem;

use crate::examine::{Examined, Examiner};
use crate::folder::Folder;
use crate::names;
use crate::state::LeftOut;

/// How a model lies in its APK does not matter to its copy here, and only a run shows whether the runtime has its
/// operators.
fn prevents_a_run(problem: &Problem) -> bool {
    ![HypothesisId::ModelCompressed, HypothesisId::ModelMisaligned, HypothesisId::MissingOp]
        .contains(&problem.hypothesis)
}

fn why_not_clean(opened: &Opened, run: &Run) -> String {
    let said = run.log.lines().find(|line| line.starts_with("ERROR")).unwrap_or_default();
    let lacking = opened.model.problems.iter().find(|problem| problem.hypothesis == HypothesisId::MissingOp);
    match (run.outcome, lacking) {
        (Outcome::Refused, Some(problem)) => {
            format!("{} Give --runtime a library that registers them. {said}", problem.message)
        }
        (Outcome::Timeout, _) => "At its own shapes, the outcome is: timeout. A larger --timeout may help.".into(),
        (outcome, _) => format!("At its own shapes, the outcome is: {outcome}. {said}"),
    }
}

/// A case that runs the model, or else why it cannot be fuzzed.
fn try_out(opened: &Opened, file: &FileRef, examiner: &mut Examiner) -> Result<std::result::Result<Case, String>> {
    if let Some(problem) = opened.model.problems.iter().find(|problem| prevents_a_run(problem)) {
        return Ok(Err(problem.message.clone()));
    }
    let mut why = String::new();
    for case in Case::plain_uses(&Model::File(file.clone()), opened.model.inputs.len()) {
        let run = examiner.runner.run(&case)?;
        if run.outcome == Outcome::Clean {
            return Ok(Ok(case));
        }
        why = why_not_clean(opened, &run);
        if run.outcome == Outcome::Crash {
            let examined = examiner.examine(&case)?;
            examiner.count(examined, &case.model);
            if let Examined::Finding(place) = examined {
                why = format!("{} That is the finding {}.", why.trim_end(), examiner.state.findings[place].id);
            }
        }
        if run.outcome != Outcome::Refused {
            break;
        }
    }
    Ok(Err(why.trim_end().into()))
}

fn file_name(opened: &Opened) -> String {
    let path = opened.archive.as_ref().map_or(opened.path.as_path(), |packing| Path::new(&packing.entry));
    path.file_name().unwrap_or_default().display().to_string()
}

/// A model in an archive is copied into the campaign's folder, since a finding's case needs it afterwards.
fn locate(opened: &Opened, folder: &Folder) -> anyhow::Result<FileRef> {
    let (sha256, mut path) = (files::sha256(&opened.path)?, opened.path.canonicalize()?);
    if opened.archive.is_some() {
        path = folder.join(&format!("{}-{sha256:.8}.tflite", names::slug_of_file(&file_name(opened))));
        std::fs::copy(&opened.path, &path)?;
    }
    anyhow::ensure!(path.to_str().is_some(), "the full path of {} is not UTF-8", opened.name);
    Ok(FileRef { path, sha256 })
}

/// The user's models that can run.
pub(crate) struct Gathered {
    /// A folder of links to them, for the workers.
    pub(crate) links: Scratch,
    pub(crate) files: Vec<FileRef>,
}

/// Notes each model's name in the campaign's state, and each that is left out. The others get a first input.
pub(crate) fn gather(given: &[PathBuf], examiner: &mut Examiner) -> Result<Gathered> {
    let is_model = |path: &Path| Ok(triage::model::is_model_name(&path.to_string_lossy()));
    let links = Scratch::new().or_environment()?;
    let mut gathered = Gathered { links, files: Vec::new() };
    for path in files::find(given, ".tflite file", is_model).or_bad_input()? {
        for opened in open(&path).or_bad_input()? {
            let file = locate(&opened, examiner.folder).or_bad_input()?;
            let left_out = examiner.state.models_left_out.iter().map(|it| &it.sha256);
            if gathered.files.iter().map(|it| &it.sha256).chain(left_out).any(|earlier| *earlier == file.sha256) {
                continue;
            }
            examiner.state.model_names.insert(file.sha256.clone(), file_name(&opened));
            let (holder, _) = split_entry(&path);
            examiner.state.model_files.insert(file_name(&opened), holder.display().to_string());
            match try_out(&opened, &file, examiner)? {
                Ok(mut case) => {
                    case.explore = Some(runner::reach::explore_for(&opened.model));
                    case.about = "The model's plainest use.".into();
                    let case = case.recorded_on(examiner.state.runtime.clone());
                    examiner.folder.add_input(case).context("cannot write the corpus").or_environment()?;
                    let link = gathered.links.path().join(format!("{}.tflite", gathered.files.len()));
                    std::os::unix::fs::symlink(&file.path, link).context("cannot link a model").or_environment()?;
                    gathered.files.push(file);
                }
                Err(why) => examiner.state.models_left_out.push(LeftOut {
                    model: opened.name.clone(),
                    file_name: file_name(&opened),
                    sha256: file.sha256,
                    why,
                    known_as: None,
                }),
            }
        }
    }
    Ok(gathered)
}
