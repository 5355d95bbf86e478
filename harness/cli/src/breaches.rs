//! What traces say, and the case that was made of them, for people and for programs.

use std::fmt::Write;
use std::path::Path;

use intake::{Breach, Site, Traces};
use runner::describe;
use runner::text::row;
use serde_json::{Value, json};
use watch::{Made, Replayed, Shows};

use crate::output::{program, quoted};

/// How many breaches, and how many frames of a stack, are shown as text.
const SHOWN_BREACHES: usize = 5;
const SHOWN_FRAMES: usize = 6;

fn stack(site: &Site) -> String {
    let line = |frame: &triage::Frame| {
        let name = frame.function.as_deref().unwrap_or("?");
        match (&frame.file, frame.line, &frame.module, &frame.pc) {
            (Some(file), Some(line), ..) => format!("\n  {name} ({file}:{line})"),
            (_, _, Some(module), Some(pc)) => format!("\n  {name} ({module}+{pc})"),
            _ => format!("\n  {name}"),
        }
    };
    format!("{site}{}", site.stack.iter().take(SHOWN_FRAMES).map(line).collect::<String>())
}

fn breach(text: &mut String, number: usize, breach: &Breach) {
    let _ = writeln!(text, "\n{number}. {}: {breach}.", breach.rule);
    row(text, "rule", breach.rule.demand());
    // Later breaches often follow from the first.
    if number == 1 {
        row(text, "call", stack(&breach.site));
        if let Some(cause) = breach.cause.as_ref().filter(|cause| !cause.stack.is_empty()) {
            row(text, "cause", stack(cause));
        }
    }
    if let Some(taken) = &breach.pointer_taken {
        row(text, "pointer", format_args!("taken by {taken}"));
    }
}

pub(crate) fn headline(traces: &Traces) -> String {
    let calls = match traces.processes.len() {
        1 => format!("{} calls", traces.calls()),
        processes => format!("{} calls of {processes} processes", traces.calls()),
    };
    match traces.breaches.len() {
        0 if traces.doubts().is_empty() => format!("No rule was broken in {calls}.\n"),
        0 => format!("No breach was seen in {calls}, but not all of them could be checked.\n"),
        1 => format!("1 breach of TFLite's rules in {calls}.\n"),
        count => format!("{count} breaches of TFLite's rules in {calls}, the first one first.\n"),
    }
}

/// All but the headline.
pub(crate) fn details(traces: &Traces) -> String {
    let mut text = String::new();
    for doubt in traces.doubts() {
        row(&mut text, "warning", doubt);
    }
    for process in traces.processes.iter().filter(|process| !process.has_breach) {
        for (label, site) in
            [("fault", &process.fault), ("ended in", &process.unfinished), ("refused", &process.refused)]
        {
            if let Some(site) = site {
                row(&mut text, label, stack(site));
            }
        }
    }
    for (it, number) in traces.breaches.iter().take(SHOWN_BREACHES).zip(1..) {
        breach(&mut text, number, it);
    }
    if traces.breaches.len() > SHOWN_BREACHES {
        text += "\n--json lists the others.\n";
    }
    text
}

/// Adds the fields that every command with traces has.
pub(crate) fn add_json(json: &mut Value, traces: &Traces) {
    json["breaches"] = json!(traces.breaches);
    json["traces"] = json!(traces.processes);
    json["calls"] = json!(traces.calls());
    json["unchecked"] = json!(traces.processes.iter().map(|process| process.unchecked).fold(0, u64::saturating_add));
    json["warnings"] = json!(traces.doubts());
}

fn next_command(replayed: &Replayed, out: &Path) -> String {
    let (case, bundle) = (quoted(&out.join(watch::CASE)), out.join(watch::BUNDLE));
    match (replayed.shows, &replayed.run) {
        _ if replayed.bundle.is_some() => {
            format!(
                "paste {} into the bug report, and attach {}",
                quoted(&bundle.join("ISSUE.md")),
                quoted(&bundle.join(bundle::ZIP))
            )
        }
        (Shows::CleanUse, _) => format!("{} fuzz --like {case} --out campaign", program()),
        (Shows::Breach, _) if replayed.case.has_race() && replayed.case.binding == scenario::Binding::C => {
            format!("{} run {case} --profile host-tsan", program())
        }
        (_, Some((profile, _))) => format!("{} run {case} --profile {profile}", program()),
        (_, None) => format!("{} run {case}", program()),
    }
}

pub(crate) fn case_text(made: &Made, out: &Path) -> String {
    let mut text = String::new();
    if let Some(replayed) = &made.replayed {
        let does = match (replayed.shows, &replayed.run, replayed.odds) {
            (Shows::Failure, Some((profile, run)), Some(odds)) => {
                format!("{} in {odds} runs on {profile}", run.ending())
            }
            (Shows::Breach, Some((profile, _)), _) => format!("it breaks the same rule, and {profile} sees no fault"),
            (Shows::CleanUse, Some((profile, _)), _) => format!("it runs clean on {profile}"),
            _ => "the program's calls".into(),
        };
        text.push('\n');
        row(
            &mut text,
            "case",
            format_args!("{}, {} steps: {does}", out.join(watch::CASE).display(), replayed.case.steps.len()),
        );
        if let Some((_, run)) = &replayed.run {
            row(&mut text, "runtime", describe::runtime(run));
        }
        if let Some(written) = &replayed.bundle {
            row(&mut text, "bundle", format_args!("{}, {}", out.join(watch::BUNDLE).display(), written.status()));
            written.disclosures().lines().for_each(|line| row(&mut text, "holds", line));
        }
    }
    made.notes.iter().for_each(|note| row(&mut text, "note", note));
    if let Some(replayed) = &made.replayed {
        let _ = writeln!(text, "\nNext: {}", next_command(replayed, out));
    }
    text
}

pub(crate) fn add_case_json(json: &mut Value, made: &Made, out: &Path) {
    let (replayed, shown) = (made.replayed.as_ref(), |name: &str| out.join(name).display().to_string());
    let written = replayed.and_then(|replayed| replayed.bundle.as_ref());
    json["case"] = json!(replayed.map(|_| shown(watch::CASE)));
    json["bundle"] = json!(written.map(|_| shown(watch::BUNDLE)));
    json["verified"] = json!(written.is_some_and(|written| written.verified));
    json["notes"] = json!(made.notes);
    json["replay"] = json!(replayed.map(|replayed| json!({
        "shows": replayed.shows,
        "binding": replayed.case.binding,
        "steps": replayed.case.steps.len(),
        "minimal": replayed.is_minimal,
        "profile": replayed.run.as_ref().map(|(profile, _)| profile),
        "outcome": replayed.run.as_ref().map(|(_, run)| run.outcome),
        "signature": replayed.run.as_ref().and_then(|(_, run)| run.signature.as_ref()),
        "hits": replayed.odds.map(|odds| odds.hits),
        "runs": replayed.odds.map(|odds| odds.runs),
    })));
}
