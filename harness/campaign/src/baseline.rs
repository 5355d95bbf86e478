//! A user's own list of accepted faults. It has the format of the project's list, and is read at run time.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use runner::files::{self, Destination, Reader};
use runner::{Classify, Failure, Result};
use scenario::{KnownFault, KnownFaults};

use crate::recognise;
use crate::state::{Finding, State};

/// The entry of the baseline that lists this finding, on whichever model it was met.
pub(crate) fn entry_for<'a>(baseline: &'a [KnownFault], finding: &Finding) -> Option<&'a KnownFault> {
    baseline.iter().find(|fault| fault.holds_on(finding.runtime.as_deref()) && recognise::fails_like(fault, finding))
}

/// Judges the findings of an earlier run by the lists as they are now, since a baseline gains and loses entries.
pub(crate) fn judge_again(findings: &mut [Finding], baseline: &[KnownFault], project: &[KnownFault]) {
    for finding in findings {
        let is_listed = |id: &String| baseline.iter().chain(project).any(|fault| fault.id == *id);
        let known_as = finding.known_as.take().filter(is_listed);
        finding.set_known_as(known_as.or_else(|| entry_for(baseline, finding).map(|fault| fault.id.clone())));
    }
}

/// What became of one finding.
pub enum Acceptance {
    /// It is now in the baseline under this id. Its case is beside the baseline, unless that would name a model
    /// outside the repository.
    Added { id: String, case: Option<PathBuf> },
    /// The baseline had it under this id.
    Listed { id: String },
}

/// The folder of the git repository that holds this folder, or else the folder itself.
fn repository_of(folder: &Path) -> &Path {
    folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder)
}

/// The place of a baseline, and of its cases.
struct Home {
    /// Absolute, as is the next one.
    folder: PathBuf,
    campaign: PathBuf,
    /// The name of the folder of cases.
    cases: String,
}

impl Home {
    fn of(baseline: &Path, campaign: &Path) -> anyhow::Result<Self> {
        let stem = baseline.file_stem().and_then(|stem| stem.to_str()).context("its name is not UTF-8")?;
        std::fs::create_dir_all(files::folder_of(baseline))?;
        let (folder, campaign) = (files::folder_of(baseline).canonicalize()?, campaign.canonicalize()?);
        Ok(Home { folder, campaign, cases: format!("{stem}-cases") })
    }

    fn case_of(&self, id: &str) -> String {
        format!("{}/{id}.ron", self.cases)
    }

    /// Copies a finding's case, and gives its path from the baseline's folder. A campaign's own folder is not kept
    /// in a repository, so a model that was unpacked there counts as outside.
    fn keep_case(&self, finding: &Finding, id: &str) -> anyhow::Result<Option<String>> {
        let mut case = Reader::default().read(&self.campaign.join(&finding.case))?;
        let repository = repository_of(&self.folder);
        if !case.files_mut().all(|file| file.path.starts_with(repository) && !file.path.starts_with(&self.campaign)) {
            return Ok(None);
        }
        let name = self.case_of(id);
        Destination::open(&self.folder.join(&name), false)?.write(case)?;
        Ok(Some(name))
    }
}

/// Adds the findings with these ids to a baseline, or else all that are new. The file is made if it is missing.
pub fn accept(campaign: &Path, ids: &[String], baseline: &Path) -> Result<Vec<(String, Acceptance)>> {
    let state = State::read(campaign).or_bad_input()?;
    if let Some(id) = ids.iter().find(|id| state.findings.iter().all(|finding| finding.id != **id)) {
        return Err(Failure::Input(anyhow!("{} has no finding {id:?}", campaign.display())));
    }
    let mut list =
        if baseline.exists() { files::read_faults(baseline).or_bad_input()? } else { KnownFaults::default() };
    let home = Home::of(baseline, campaign).with_context(|| format!("cannot write {}", baseline.display()));
    let home = home.or_bad_input()?;
    let save = |list: &KnownFaults| {
        list.to_text().or_environment().and_then(|text| files::replace(baseline, &text).or_environment())
    };
    if !baseline.exists() {
        save(&list)?;
    }

    let mut results = Vec::new();
    let is_chosen = |finding: &&Finding| if ids.is_empty() { !finding.known } else { ids.contains(&finding.id) };
    for finding in state.findings.iter().filter(is_chosen) {
        if let Some(listed) = entry_for(&list.faults, finding) {
            results.push((finding.id.clone(), Acceptance::Listed { id: listed.id.clone() }));
            continue;
        }
        let is_taken =
            |id: &str| list.faults.iter().any(|it| it.id == id) || home.folder.join(home.case_of(id)).exists();
        let id = crate::names::free_id(&finding.id, is_taken);
        let case = home.keep_case(finding, &id).or_bad_input()?;
        list.faults.push(KnownFault { id: id.clone(), cases: case.iter().cloned().collect(), ..finding.as_fault() });
        save(&list)?;
        let case = case.map(|name| baseline.with_file_name(name));
        results.push((finding.id.clone(), Acceptance::Added { id, case }));
    }
    Ok(results)
}
