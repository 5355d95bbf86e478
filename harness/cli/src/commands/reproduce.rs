//! `tflite-repro reproduce`

use std::path::{Path, PathBuf};

use anyhow::Context;
use bundle::Doubt;
use intake::{Intake, Traces};
use reproduce::{Bundle, Conclusion, Obstacle, Published, Request};
use runner::{Classify, Draft, Profile, Result};
use scenario::Case;
use serde_json::{Value, json};
use triage::Report;

use crate::aids::Aids;
use crate::options::{Options, XnnpackFlag, profile_name};
use crate::output::{Answer, progress};
use crate::{breaches, explain, verdicts};

/// The text of each regression case in which a kernel crashes.
const KNOWN_CASES: &[&str] = include!(concat!(env!("OUT_DIR"), "/known_cases.rs"));

/// Run a report's hypotheses on the real interpreter, and write a verified bundle for each that fits
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tflite-repro reproduce tombstone.txt --out repro\n  \
                        adb logcat -d | tflite-repro reproduce - --model app.apk --out repro\n  \
                        tflite-repro reproduce tombstone.txt --trace pulled --out repro")]
pub(crate) struct Args {
    /// A log, tombstone or pasted page; a trace, or a folder of them; or - for standard input
    report: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A trace of the app's calls, or a folder of them, to decide between the mechanisms that fit
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Take the failure that starts at this line, as triage shows it [default: the commonest]
    #[arg(long)]
    line: Option<u64>,
    /// Where to run [default: the guard profile of the report's architecture]
    #[arg(long, value_parser = profile_name())]
    profile: Option<Profile>,
    /// Put your own model in the bundles
    #[arg(long)]
    include_model: bool,
    /// Only print the parts that must be set up for this report
    #[arg(long)]
    needs: bool,
    #[command(flatten)]
    aids: Aids,
    #[command(flatten)]
    xnnpack: XnnpackFlag,
    #[command(flatten)]
    options: Options,
}

fn choose<'a>(args: &Args, all: &'a Intake) -> anyhow::Result<&'a Report> {
    let groups = all.commonest();
    let mut recognised = groups.iter().filter(|group| all.is_recognised(group)).map(|it| &all.reports[it.first].report);
    let lines: Vec<String> = recognised.clone().take(20).map(|report| report.line.to_string()).collect();
    let commonest = recognised
        .next()
        .with_context(|| format!("{} holds no crash or TFLite error that is recognised", args.report.display()))?;
    if let Some(line) = args.line {
        let found = all.reports.iter().map(|listed| &listed.report).find(|report| report.line == line);
        return found
            .with_context(|| format!("no failure starts at line {line}; these lines have one: {}", lines.join(", ")));
    }
    if lines.len() > 1 && !args.needs {
        progress(&format!(
            "taking the failure at line {}; --line takes another of: {}",
            lines[0],
            lines[1..].join(", ")
        ));
    }
    Ok(commonest)
}

fn known_cases() -> Vec<Case> {
    KNOWN_CASES
        .iter()
        .map(|text| Case::from_bytes(text.as_bytes()).expect("the tests read every regression case"))
        .collect()
}

/// The answer for a report that was not put to the interpreter.
fn not_run(report: &Report, place: &str, obstacle: &Obstacle) -> Answer {
    let (outcome, heading, status) = match obstacle {
        Obstacle::NotApplicable(_) => ("not_applicable", "Not applicable at the interpreter", 0),
        Obstacle::NotTiedToTflite | Obstacle::WrongModel(_) => ("not_reproduced", "Not reproduced", 1),
    };
    let reason = obstacle.to_string();
    Answer {
        text: format!("{heading}. {reason}\n\n{}", explain::in_full(report, place, false)),
        json: json!({
            "outcome": outcome, "reason": reason, "reproductions": [], "ruled_out": [], "undecided": [], "report": report,
        }),
        status,
    }
}

/// A breach is worth knowing of even when the report leads nowhere.
fn with_traces(mut answer: Answer, traces: Option<&Traces>) -> Answer {
    if let Some(traces) = traces {
        answer.text += &format!("\nIn the trace: {}{}", breaches::headline(traces), breaches::details(traces));
        breaches::add_json(&mut answer.json, traces);
    }
    answer
}

fn bundle_json(bundle: &Bundle, out: &Path) -> Value {
    let folder = out.join(&bundle.folder);
    json!({
        "bundle": folder.display().to_string(),
        "zip": folder.join(bundle::ZIP).display().to_string(),
        "binding": bundle.binding,
        "profile": bundle.profile,
        "verified": bundle.written.verified,
        "not_verified_because": bundle.written.not_verified_because,
        "twin_verified": bundle.written.twin_verified,
        "included": bundle.written.included,
    })
}

fn reproduction_json(published: &Published, out: &Path) -> Value {
    let (found, shown) = (&published.found, |path: &PathBuf| out.join(path).display().to_string());
    let mut json = bundle_json(&published.bundle, out);
    for (name, value) in [
        ("hypothesis", json!(found.name())),
        ("shows", json!(found.shows)),
        ("about", json!(found.case.about)),
        ("model", json!(published.model)),
        ("case", json!(shown(&published.case))),
        ("twin", json!(published.twin.as_ref().map(shown))),
        ("hits", json!(found.odds.hits)),
        ("runs", json!(found.odds.runs)),
        ("runtime", json!(found.run.runtime)),
        ("xnnpack", json!(found.run.xnnpack)),
        ("signature", json!(found.run.signature)),
        ("blame", json!(found.run.blame)),
        ("exception", json!(found.run.exception)),
        ("resemblance", json!(found.resemblance)),
        ("sanitizer", json!(published.sanitizer)),
        ("kotlin", json!(published.kotlin)),
        ("in_apps_binding", json!(published.in_apps_binding.as_ref().map(|bundle| bundle_json(bundle, out)))),
    ] {
        json[name] = value;
    }
    json
}

/// With traces and no report, the app's own calls are replayed.
fn replay(args: &Args, all: &Intake, traces: &Traces) -> Result<Answer> {
    if args.needs {
        return Ok(Answer { text: "host-asan\n".into(), json: json!({ "needs": ["host-asan"] }), status: 0 });
    }
    Draft::check(&args.out).or_bad_input()?;
    let settings = args.xnnpack.apply(args.options.settings()?);
    std::fs::create_dir_all(&args.out).with_context(|| format!("cannot make {}", args.out.display())).or_bad_input()?;
    let replay = watch::Replay {
        traces,
        // A trace may have been pulled while the app ran, and so a call in progress shows no crash.
        has_failed: false,
        is_emulated: false,
        out: &args.out,
        models: all.models.iter().map(|opened| opened.path.clone()).collect(),
        profile: args.profile,
        include_model: args.include_model,
    };
    let made = replay.run(&settings)?;
    let fails = made.replayed.as_ref().is_some_and(|replayed| replayed.shows == watch::Shows::Failure);
    let mut json = json!({
        "outcome": if fails { "reproduced" } else { "not_reproduced" },
        "reproductions": [], "ruled_out": [], "undecided": [],
    });
    breaches::add_json(&mut json, traces);
    crate::replayed::add_case_json(&mut json, &made, &args.out);
    let text = breaches::headline(traces) + &breaches::details(traces) + &crate::replayed::case_text(&made, &args.out);
    Ok(Answer { text, json, status: (!fails).into() })
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let all = args.aids.read(std::slice::from_ref(&args.report))?;
    let given =
        args.trace.as_ref().map(|path| all.read_traces(std::slice::from_ref(path))).transpose().or_bad_input()?;
    let has_report = all.groups.iter().any(|group| all.is_recognised(group));
    if let Some(traces) = all.traces.as_ref().filter(|_| !has_report) {
        return replay(&args, &all, traces);
    }
    let traces = given.as_ref().or(all.traces.as_ref());
    let report = choose(&args, &all).or_bad_input()?;
    let place = format!("{}:{}", args.report.display(), report.line);
    let settings = args.xnnpack.apply(args.options.settings()?);
    let request = Request {
        report,
        models: &all.models,
        traces,
        version_in_apk: args.aids.model().and_then(intake::tflite_version_in_archive),
        profile: args.profile,
        out: &args.out,
        include_model: args.include_model,
        known_cases,
    };
    if args.needs {
        let parts = reproduce::needs(&request, &settings)?;
        return Ok(Answer { text: parts.join(" ") + "\n", json: json!({ "needs": parts }), status: 0 });
    }
    let results = match reproduce::reproduce(&request, &settings)? {
        Conclusion::NotRun(obstacle) => return Ok(with_traces(not_run(report, &place, &obstacle), traces)),
        Conclusion::Ran(results) => results,
    };

    let (mut text, found) = (verdicts::text(&results, report, &args.out), &results.reproductions);
    if found.is_empty() {
        text += &format!("\n{}", explain::in_full(report, &place, false));
    }
    let mut json = json!({
        "outcome": if found.is_empty() { "not_reproduced" } else { "reproduced" },
        "profile": results.profile,
        "device": settings.device.as_ref().map(|device| &device.hardware),
        "notes": results.notes,
        "reason": found.is_empty().then(|| results.notes.join(" ")),
        "controls": results.controls,
        "reproductions": found.iter().map(|published| reproduction_json(published, &args.out)).collect::<Vec<_>>(),
        "ruled_out": results.ruled_out,
        "undecided": results.undecided,
        "report": report,
    });
    if let Some(traces) = traces {
        breaches::add_json(&mut json, traces);
        json["decided_by"] = json!(results.decided);
    }
    // The failure has been reproduced, with or without a compiler for its bundle.
    let could_not_run =
        |published: &Published| matches!(published.bundle.written.not_verified_because, Some(Doubt::CouldNotRun(_)));
    let status = if found.iter().any(could_not_run) { 3 } else { found.is_empty().into() };
    Answer { text, json, status }.unless(results.failure)
}
