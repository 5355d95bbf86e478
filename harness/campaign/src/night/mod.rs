//! The verdict on a night of fuzzing, from the answers that `scripts/nightly.sh` has kept.

mod answers;
#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::path::Path;

use answers::{Answer, Answers, Doctor, Pruned, Replay, Shard, bundle_path};
use anyhow::{Context, ensure};
use runner::files;
use serde::Serialize;

use crate::junit::{self, Verdict};

/// The name of the check, one in each suite, that its command did any work.
const IT_RAN: &str = "it ran";

/// A fault outranks a step that did not run, since it has to be looked at either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NightVerdict {
    Green,
    /// There is a new finding, or a known fault has changed.
    Fault,
    /// Some step did not run.
    Incomplete,
}

#[derive(Serialize)]
struct Check {
    suite: String,
    name: String,
    verdict: Verdict,
    detail: String,
}

impl Check {
    /// Names and details come from users' files. Each stays on one line, so that it cannot leave the summary's block.
    fn new(suite: &str, name: &str, verdict: Verdict, detail: &str) -> Self {
        let one_line = |text: &str| text.replace(char::is_control, " ");
        Check { suite: suite.into(), name: one_line(name), verdict, detail: one_line(detail) }
    }

    fn it_ran<T>(suite: &str, answer: &Answer<T>, did_work: bool, detail: &str) -> Self {
        let verdict = if did_work && answer.error.is_none() { Verdict::Passed } else { Verdict::Error };
        Check::new(suite, IT_RAN, verdict, answer.error.as_deref().unwrap_or(detail))
    }
}

fn check_doctor(answer: &Answer<Doctor>) -> Check {
    let profiles = &answer.found.profiles;
    let is_proven = !profiles.is_empty() && profiles.iter().all(|profile| profile.status == "ok");
    let details: Vec<&str> = profiles.iter().map(|profile| profile.detail.as_str()).collect();
    Check::it_ran("doctor", answer, is_proven, &details.join("; "))
}

fn check_regressions(answer: &Answer<Replay>) -> Vec<Check> {
    let suite = "regressions";
    let ran: Vec<_> = answer.found.results.iter().filter(|result| result.outcome != "not_applicable").collect();
    let mut checks = vec![Check::it_ran(suite, answer, !ran.is_empty(), &format!("{} cases", ran.len()))];
    for result in ran {
        let name = Path::new(&result.case).file_name().unwrap_or_default().to_string_lossy();
        checks.push(if result.as_expected {
            Check::new(suite, &name, Verdict::Passed, &result.outcome)
        } else {
            let now = result.signature.as_ref().unwrap_or(&result.outcome);
            Check::new(suite, &name, Verdict::Failure, &format!("it has changed, and is now: {now}"))
        });
    }
    checks
}

fn check_shard(shard: &Shard) -> Vec<Check> {
    let fuzzed = &shard.fuzzed.found;
    let figures = format!("{} inputs in {} s, {} edges", fuzzed.executions, fuzzed.seconds, fuzzed.edges);
    let mut checks = vec![Check::it_ran(&shard.name, &shard.fuzzed, fuzzed.executions > 0, &figures)];
    let mut findings: Vec<_> = fuzzed.findings.iter().collect();
    findings.sort_by_key(|finding| finding.reach);
    for finding in findings {
        let (verdict, detail) = match &finding.known_as {
            Some(fault) => (Verdict::Skipped, format!("known as {fault}")),
            None if shard.bundled.contains(&finding.id) => {
                (Verdict::Failure, format!("NEW: {}; {}", finding.signature, bundle_path(&shard.name, &finding.id)))
            }
            None => (Verdict::Failure, format!("NEW: {}; no bundle was verified", finding.signature)),
        };
        checks.push(Check::new(&shard.name, &finding.id, verdict, &format!("{detail}; reach {}", finding.reach)));
    }
    let not_tried = fuzzed.models_left_out.iter().map(|it| (&it.model, &it.why));
    for (name, why) in not_tried.chain(fuzzed.set_aside.iter().map(|it| (&it.input, &it.why))) {
        checks.push(Check::new(&shard.name, name, Verdict::LeftOut, why));
    }
    checks
}

fn check_corpus(answer: &Answer<Pruned>) -> Check {
    let Pruned { inputs_before, inputs_after } = answer.found;
    Check::it_ran("corpus", answer, inputs_after > 0, &format!("{inputs_before} inputs pruned to {inputs_after}"))
}

/// Every check of one night, in the order of its steps.
pub struct Night {
    checks: Vec<Check>,
}

impl Night {
    /// An answer that is missing or damaged counts as a step that did not run.
    pub fn read(results: &Path, shards: u16) -> Self {
        Night::judge(&Answers::read(results, shards))
    }

    fn judge(answers: &Answers) -> Self {
        let mut checks = vec![check_doctor(&answers.doctor)];
        checks.extend(check_regressions(&answers.regressions));
        checks.extend(answers.shards.iter().flat_map(check_shard));
        checks.push(check_corpus(&answers.pruned));
        Night { checks }
    }

    pub fn verdict(&self) -> NightVerdict {
        let has = |verdict| self.checks.iter().any(|check| check.verdict == verdict);
        if has(Verdict::Failure) {
            NightVerdict::Fault
        } else if has(Verdict::Error) {
            NightVerdict::Incomplete
        } else {
            NightVerdict::Green
        }
    }

    /// In Markdown. Names and details stand in an indented block, where Markdown does nothing.
    pub fn summary(&self) -> String {
        let heading = match self.verdict() {
            NightVerdict::Green => "Green",
            NightVerdict::Fault => "Red: a new finding, or a known fault that changed",
            NightVerdict::Incomplete => "Red: something did not run",
        };
        let mut text = format!("## {heading}\n\n");
        for Check { suite, name, verdict, detail } in &self.checks {
            let word = match verdict {
                Verdict::Passed => "ok",
                Verdict::LeftOut => "SKIPPED",
                Verdict::Skipped => "known",
                Verdict::Failure => "FAULT",
                Verdict::Error => "NOT RUN",
            };
            if name == IT_RAN {
                let _ = writeln!(text, "    {word:<7} {suite}: {detail}");
            } else if *verdict != Verdict::Passed {
                let _ = writeln!(text, "    {word:<7} {suite} {name}: {detail}");
            }
        }
        runner::text::printable(&text)
    }

    fn junit(&self) -> anyhow::Result<String> {
        let test = |check: &Check| junit::Test {
            class: check.suite.clone(),
            name: check.name.clone(),
            verdict: check.verdict,
            message: check.detail.clone(),
            ..Default::default()
        };
        let suite =
            |checks: &[Check]| junit::Suite { name: checks[0].suite.clone(), tests: checks.iter().map(test).collect() };
        let suites: Vec<_> = self.checks.chunk_by(|one, next| one.suite == next.suite).map(suite).collect();
        junit::to_xml(&suites)
    }

    /// Writes `checks.json`, `junit.xml` and `summary.md` beside the answers.
    pub fn write(&self, results: &Path) -> anyhow::Result<()> {
        let checks = serde_json::to_string_pretty(&self.checks)? + "\n";
        for (name, text) in [("checks.json", checks), ("junit.xml", self.junit()?), ("summary.md", self.summary())] {
            let path = results.join(name);
            files::replace(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

/// The ids of a shard's findings that are no known fault, and so need a bundle.
pub fn new_findings(results: &Path, shard: u16) -> anyhow::Result<Vec<String>> {
    let shard = Shard::read(results, shard);
    ensure!(results.join(&shard.name).is_dir(), "{} has no folder {}", results.display(), shard.name);
    let findings = shard.fuzzed.found.findings.into_iter();
    Ok(findings.filter(|finding| finding.known_as.is_none()).map(|finding| finding.id).collect())
}
