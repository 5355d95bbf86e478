//! What `reproduce` found, for people.

use std::fmt::Write;

use runner::text::row;
use runner::{Frame, Outcome, Run};
use triage::Report;

use super::resemblance::{Resemblance, Verdict};
use super::{Findings, Reproduction, Tried};

/// One sentence. With a resemblance, it names the fields that differ.
pub(super) fn what_happened(run: &Run, resemblance: Option<&Resemblance>) -> String {
    let differences = resemblance.iter().flat_map(|it| it.mismatches()).filter(|it| it.run.is_some()).map(|it| {
        format!(
            "{} {}, not {}",
            it.field,
            it.run.as_deref().unwrap_or_default(),
            it.report.as_deref().unwrap_or_default()
        )
    });
    let mut differences: Vec<String> = differences.collect();
    if differences.is_empty() {
        differences.extend(resemblance.and_then(|it| it.mismatches().next()).map(|it| format!("no {}", it.field)));
    }
    let with = if differences.is_empty() { String::new() } else { format!(", with {}", differences.join("; ")) };
    let place = run.step_kind.map_or("the clean-up".into(), |kind| kind.to_string());
    match run.outcome {
        Outcome::Clean => "It ran clean.".into(),
        Outcome::Survived => "It broke the rule, and did not crash.".into(),
        Outcome::Crash => format!("It crashed in {place}{with}."),
        Outcome::Refused => format!("It was refused in {place}{with}."),
        outcome => format!("It ended in {place}: {outcome}."),
    }
}

/// What ASan makes of a case, on one line.
pub fn account(run: &Run) -> String {
    let library = |frames: &[Frame]| {
        let mut own = frames.iter().filter(|frame| frame.module == run.runtime.library && !frame.inlined);
        own.find_map(|frame| frame.function.clone().filter(|name| !name.starts_with("std::")))
    };
    let Some(crash) = &run.crash else { return format!("it saw no fault ({})", run.outcome) };
    let mut text = crash.class.to_string();
    text.extend(crash.access.map(|access| format!(", {access}")));
    text.extend(library(&crash.frames).map(|name| format!(" in {name}")));
    if !crash.freed_at.is_empty() {
        text += &format!(", freed by {}", library(&crash.freed_at).unwrap_or("the caller".into()));
    }
    text
}

fn fields(text: &mut String, resemblance: &Resemblance) {
    for verdict in [Verdict::Match, Verdict::Mismatch, Verdict::Unknown] {
        let cells =
            resemblance.0.iter().filter(|it| it.verdict == verdict).map(|it| match (verdict, &it.report, &it.run) {
                (Verdict::Match, Some(value), _) if it.field != "wording" => format!("{} {value}", it.field),
                (Verdict::Mismatch, Some(theirs), Some(ours)) if it.field != "wording" => {
                    format!("{} {ours}, not {theirs}", it.field)
                }
                _ => it.field.into(),
            });
        let cells: Vec<String> = cells.collect();
        if !cells.is_empty() {
            row(
                text,
                &verdict.to_string(),
                cells.chunks(4).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n"),
            );
        }
    }
}

pub fn reproduction(
    report: &Report,
    number: usize,
    found: &Reproduction,
    sanitizer: Option<&str>,
    bundle: &str,
) -> String {
    let mut text = format!("\n{number}. {}: {}\n", found.hypothesis, found.case.about);
    let hypothesis = report.hypotheses.iter().find(|it| it.id == found.hypothesis);
    if let Some(hypothesis) = hypothesis.filter(|_| found.run.crash.is_none()) {
        row(&mut text, "why", hypothesis.evidence_for.join("\n"));
    }
    found.run.exception.iter().for_each(|exception| row(&mut text, "threw", exception));
    fields(&mut text, &found.resemblance);
    sanitizer.iter().for_each(|account| row(&mut text, "sanitizer", account));
    let blame = found.run.blame.map(|blame| format!("; blame: {blame}")).unwrap_or_default();
    let twin = if found.twin.is_some() { "its corrected twin passes" } else { "no corrected twin was found" };
    row(&mut text, "case", format_args!("{} steps, {} runs{blame}; {twin}", found.case.steps.len(), found.odds));
    hypothesis.iter().for_each(|it| row(&mut text, "fix", &it.fix));
    row(&mut text, "bundle", bundle);
    text
}

pub fn controls(findings: &Findings) -> String {
    let faults = findings.controls.iter().filter(|it| it.outcome.is_some_and(Outcome::is_fault));
    let faults: Vec<String> =
        faults.map(|it| format!("{} {}", it.tried.as_deref().unwrap_or_default(), it.because)).collect();
    let count = format!("{} of {} cases that keep the contract had a fault", faults.len(), findings.controls.len());
    [count].into_iter().chain(faults).collect::<Vec<_>>().join("\n")
}

pub fn others(findings: &Findings) -> String {
    let mut text = String::new();
    for (heading, list) in [("Ruled out by running it", &findings.ruled_out), ("Undecided", &findings.undecided)] {
        text.extend((!list.is_empty()).then(|| format!("\n{heading}:\n")));
        for same in list.chunk_by(|one, other| one.because == other.because) {
            let names: Vec<String> = same.iter().map(|Tried { hypothesis, .. }| hypothesis.to_string()).collect();
            let _ = writeln!(text, "  {}: {}", names.join(", "), same[0].because);
        }
    }
    text
}
