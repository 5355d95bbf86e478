//! The case that was made of a trace, for people and for programs.

use std::fmt::Write;
use std::path::Path;

use runner::describe;
use runner::text::row;
use serde_json::{Value, json};
use watch::{Made, Replayed, Shows};

use crate::output::{program, quoted};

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
