//! Chooses those of a user's models that a campaign can run.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use intake::models::{self, Opened};
use runner::{Classify, Execute, Failure, Outcome, Result, Runner, files};
use scenario::{Case, FileRef, Model};
use tempfile::TempDir;
use triage::HypothesisId;
use triage::model::Problem;

use crate::state::Folder;

/// Why a model cannot be fuzzed, if it cannot.
fn objection(opened: &Opened, file: &FileRef, runner: &mut Runner) -> Result<Option<String>> {
    // How a model lies in its APK does not matter to its copy here.
    let of_packing = [HypothesisId::ModelCompressed, HypothesisId::ModelMisaligned];
    // The run below shows whether this runtime has the operators.
    let matters = |problem: &&Problem| !of_packing.contains(&problem.hypothesis) && !problem.depends_on_runtime();
    if let Some(problem) = opened.model.problems.iter().find(matters) {
        return Ok(Some(problem.message.clone()));
    }
    let run = runner.run(&Case::plain_use(&Model::File(file.clone())))?;
    let said = run.log.lines().find(|line| line.starts_with("ERROR")).unwrap_or_default();
    let advice = if run.outcome == Outcome::Timeout { "A larger --timeout may help." } else { said };
    Ok((run.outcome != Outcome::Clean)
        .then(|| format!("At its own shapes, on zeros, the outcome is: {}. {advice}", run.outcome)))
}

/// A folder of links to the models that can run.
pub(crate) fn gather(
    given: &[PathBuf],
    folder: &Folder,
    runner: &mut Runner,
    left_out: &mut Vec<String>,
) -> Result<TempDir> {
    let is_model = |path: &Path| Ok(triage::model::is_model_name(&path.to_string_lossy()));
    let links = TempDir::with_prefix("tflite-repro-").context("cannot make a folder").or_environment()?;
    let mut count = 0;
    for path in files::find(given, ".tflite file", is_model).or_bad_input()? {
        for opened in models::open(&path).or_bad_input()? {
            let locate = || {
                let (sha256, mut path) = (files::sha256(&opened.path)?, opened.path.canonicalize()?);
                // A finding's case needs a model that is still there afterwards.
                if opened.archive.is_some() {
                    path = folder.join(&format!("model-{sha256:.8}.tflite"));
                    std::fs::copy(&opened.path, &path)?;
                }
                anyhow::ensure!(path.to_str().is_some(), "the full path of {} is not UTF-8", opened.name);
                Ok(FileRef { path, sha256 })
            };
            let file = locate().or_bad_input()?;
            if let Some(why) = objection(&opened, &file, runner)? {
                left_out.push(format!("{} cannot be fuzzed. {why}", opened.name));
                continue;
            }
            count += 1;
            let link = std::os::unix::fs::symlink(&file.path, links.path().join(format!("{count}.tflite")));
            link.context("cannot link a model").or_environment()?;
        }
    }
    if count == 0 {
        return Err(Failure::Input(anyhow!("{}", left_out.join("\n"))));
    }
    left_out.iter().for_each(|line| runner.settings().progress.say(line));
    Ok(links)
}
