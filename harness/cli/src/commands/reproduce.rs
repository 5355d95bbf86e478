//! `tflite-repro reproduce`

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use bundle::{Contents, Doubt};
use intake::Intake;
use intake::models::Opened;
use reproduce::plan::{self, Plan};
use reproduce::{Findings, Reproduction, UsersModel, investigate, tell};
use runner::text::row;
use runner::{
    Classify, Detector, Draft, Execute, Failure, Missing, Profile, Result, Runner, RuntimeChoice, Settings, describe,
    files,
};
use scenario::{Case, FileRef};
use serde_json::{Value, json};
use triage::Report;

use crate::explain;
use crate::options::{Aids, Options, profile_name};
use crate::output::{Answer, progress, quoted};

/// Run a report's hypotheses on the real interpreter, and write a verified bundle for each that fits
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tflite-repro reproduce tombstone.txt --out repro\n  \
                        adb logcat -d | tflite-repro reproduce - --model app.apk --out repro")]
pub(crate) struct Args {
    /// A log, tombstone or pasted page, or - for standard input
    report: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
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

/// The model to run: the only one, or the one with a tensor that fits.
fn choose_model(report: &Report, models: &[Opened]) -> anyhow::Result<Option<usize>> {
    let fitting =
        report.tensors.first().map(|it| it.model).filter(|&first| report.tensors.iter().all(|it| it.model == first));
    let place = match models {
        [] => return Ok(None),
        [_] => 0,
        _ => fitting.ok_or_else(|| {
            let names: Vec<String> = models.iter().map(|it| quoted(it.name.as_ref())).collect();
            anyhow!("the archive holds several models; pass one of these to --model: {}", names.join(" "))
        })?,
    };
    let Opened { name, model, .. } = &models[place];
    let is_the_point = report.kind == triage::Kind::ModelError || report.phase == Some(triage::Phase::Load);
    match model.problems.first().filter(|_| !model.is_whole() && !is_the_point) {
        Some(problem) => Err(anyhow!("cannot use {name}. {}", problem.message)),
        None => Ok(Some(place)),
    }
}

/// An answer for a report that was not put to the interpreter.
fn without_running(report: &Report, place: &str, outcome: &str, reason: &str) -> Answer {
    let heading = if outcome == "not_applicable" { "Not applicable at the interpreter" } else { "Not reproduced" };
    Answer {
        text: format!("{heading}. {reason}\n\n{}", explain::in_full(report, place, false)),
        json: json!({ "outcome": outcome, "reason": reason, "reproductions": [], "ruled_out": [], "report": report }),
        status: (outcome != "not_applicable").into(),
    }
}

/// What a sanitizer makes of a case: on the same architecture if that is set up, and else on the host.
fn sanitizer_account(settings: &Settings, wanted: Profile, case: &Case) -> Result<(String, Value)> {
    let options = settings.with_runtime(RuntimeChoice::Own);
    let Ok(mut runner) = Runner::new(wanted, &options)
        .or_else(|_| Runner::new(Profile::of_host(Detector::Asan).unwrap_or(wanted), &options))
    else {
        return Ok((format!("not run. {}", settings.kit.advice(&wanted.to_string())), Value::Null));
    };
    let run = match runner.run(case) {
        Err(failure @ Failure::Environment(_)) => return Ok((format!("not run: {failure}"), Value::Null)),
        run => run?,
    };
    let text = format!("{}: {}", runner.profile(), tell::account(&run));
    let class = run.crash.as_ref().map(|crash| &crash.class);
    let json = json!({ "profile": runner.profile().to_string(), "outcome": run.outcome, "class": class, "account": text, "log": run.log });
    Ok((text, json))
}

struct Writer<'a> {
    args: &'a Args,
    report: &'a Report,
    plan: &'a Plan,
    runner: &'a Runner,
    draft: &'a Draft,
    /// A model out of an archive has no path of its own, and is kept beside the cases.
    unpacked: Option<&'a Path>,
}

impl Writer<'_> {
    fn store(&self, name: &str, mut case: Case) -> anyhow::Result<()> {
        for file in case.files_mut() {
            file.path = match self.unpacked {
                Some(from) => {
                    std::fs::copy(from, self.draft.path().join("model.tflite")).map(|_| "model.tflite".into())?
                }
                None => pathdiff::diff_paths(&file.path, &self.draft.target).context("both paths are absolute")?,
            };
        }
        Ok(std::fs::write(self.draft.path().join(name), case.to_text()?)?)
    }

    /// Writes the case, its twin and its bundle, and tells of them.
    fn write(&self, number: usize, found: &Reproduction) -> Result<(String, Value, bundle::Written)> {
        let (id, out) = (&*found.hypothesis.to_string(), &self.args.out);
        progress(&format!("building and running the standalone program for {id}"));
        let (case_name, twin_name) = (format!("{id}.ron"), format!("{id}.fixed.ron"));
        self.store(&case_name, found.case.clone()).or_environment()?;
        if let Some((twin, _)) = &found.twin {
            self.store(&twin_name, twin.clone()).or_environment()?;
        }
        let account = self
            .plan
            .sanitised
            .map(|profile| sanitizer_account(self.runner.settings(), profile, &found.case))
            .transpose()?;
        let (account, account_json) = account.unzip();
        let is_run = account_json.as_ref().is_some_and(Value::is_object);
        let beside = account.iter().filter(|_| is_run).map(|account| format!("\nOn {account}\n"));
        let mut resemblance = format!("{}\n\n{}", found.case.about, found.resemblance.table());
        resemblance.extend(beside);
        for hypothesis in self.report.hypotheses.iter().filter(|it| it.id == found.hypothesis) {
            let (evidence, check, fix) = (hypothesis.evidence_for.join(" "), &hypothesis.check, &hypothesis.fix);
            resemblance += &format!("\n{}. {evidence}\nCheck: {check}\nFix: {fix}\n", hypothesis.summary);
        }
        let contents = Contents {
            repro: (&found.case, &found.run),
            odds: found.odds,
            twin: found.twin.as_ref().map(|(case, run)| (case, run)),
            resemblance: Some(&resemblance),
            with_files: self.args.include_model,
        };
        let written = bundle::write(&self.draft.path().join(id), self.runner, &contents)?;

        let shown = |name: &str| out.join(name).display().to_string();
        let text = tell::reproduction(
            self.report,
            number,
            found,
            account.as_deref(),
            &format!("{}, {}", shown(id), written.status()),
        );
        let json = json!({
            "hypothesis": id,
            "about": found.case.about,
            "case": shown(&case_name),
            "twin": found.twin.as_ref().map(|_| shown(&twin_name)),
            "bundle": shown(id),
            "zip": shown(&format!("{id}/{}", bundle::ZIP)),
            "verified": written.verified,
            "not_verified_because": written.not_verified_because,
            "twin_verified": written.twin_verified,
            "hits": found.odds.hits,
            "runs": found.odds.runs,
            "signature": found.run.signature,
            "blame": found.run.blame,
            "exception": found.run.exception,
            "resemblance": found.resemblance,
            "sanitizer": account_json,
        });
        Ok((text, json, written))
    }
}

/// What is missing is named with all else that the report needs, so that one set-up is enough.
fn runner(plan: &Plan, options: &Settings) -> Result<Runner> {
    let mut runner = Runner::new(plan.profile, options).and_then(|it| it.check_binding(plan.binding).map(|_| it));
    if let Err(Failure::Environment(error)) = &mut runner
        && let Some(missing) = error.downcast_mut::<Missing>().filter(|it| it.parts != "android")
    {
        missing.parts = plan.parts().join(" ");
    }
    runner
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let all = args.aids.read(std::slice::from_ref(&args.report))?;
    let report = choose(&args, &all).or_bad_input()?;
    let place = format!("{}:{}", args.report.display(), report.line);
    Draft::check(&args.out).or_bad_input()?;
    let chosen = choose_model(report, &all.models).or_bad_input()?;
    let users = chosen.map(|place| {
        let path = all.models[place].path.canonicalize()?;
        anyhow::ensure!(path.to_str().is_some(), "the model's full path is not UTF-8");
        Ok(UsersModel { file: FileRef { sha256: files::sha256(&path)?, path }, model: &all.models[place].model, place })
    });
    let users = users.transpose().or_bad_input()?;

    let settings = args.options.settings()?;
    let device = &settings.device;
    let hardware = device.as_ref().map(|device| &device.hardware);
    let plan = Plan::new(report, args.profile, hardware.and_then(|it| it.arch()));
    bundle::check_profile(plan.profile)?;
    let trials = match plan::not_applicable(report) {
        Some(reason) => Err(without_running(report, &place, "not_applicable", reason)),
        None => plan::trials(report, users.as_ref()).map_err(|error| {
            without_running(report, &place, "not_reproduced", &format!("No case could be made: {error:#}."))
        }),
    };
    if args.needs {
        let parts = if trials.is_ok() { plan.parts() } else { Vec::new() };
        return Ok(Answer { text: parts.join(" ") + "\n", json: json!({ "needs": parts }), status: 0 });
    }
    let trials = match trials {
        Ok(trials) => trials,
        Err(answer) => return Ok(answer),
    };
    let draft = Draft::open(&args.out).or_bad_input()?;
    let (mut runner, mut findings) = (runner(&plan, &settings)?, Findings::default());
    let failure = match investigate(&mut runner, report, &trials, &mut findings) {
        Err(failure @ Failure::Environment(_)) if !findings.reproductions.is_empty() => Some(failure),
        result => result.map(|()| None)?,
    };

    let found = &findings.reproductions;
    let mut text = match found.len() {
        0 => format!("Not reproduced on {}: no case was seen to fit the report.\n", plan.profile),
        1 => format!("Reproduced on {}. The mechanism fits the report, which does not prove it.\n", plan.profile),
        count => {
            format!("Reproduced on {}: {count} mechanisms fit the report, which proves none of them.\n", plan.profile)
        }
    };
    found.iter().take(1).for_each(|first| row(&mut text, "runtime", describe::runtime(&first.run)));
    row(&mut text, "controls", tell::controls(&findings));
    plan.notes.iter().for_each(|note| row(&mut text, "note", note));
    let unpacked = chosen.map(|place| &all.models[place]).filter(|it| it.archive.is_some()).map(|it| it.path.as_path());
    let writer = Writer { args: &args, report, plan: &plan, runner: &runner, draft: &draft, unpacked };
    let (mut reproductions, mut could_not_run) = (Vec::new(), false);
    for (index, reproduction) in found.iter().enumerate() {
        let (told, json, written) = writer.write(index + 1, reproduction)?;
        text += &told;
        reproductions.push(json);
        // The crash has been reproduced, with or without a compiler for its bundle.
        could_not_run |= matches!(written.not_verified_because, Some(Doubt::CouldNotRun(_)));
    }
    text += &tell::others(&findings);
    match found.first() {
        Some(first) => {
            draft.publish().or_environment()?;
            let bundle = args.out.join(first.hypothesis.to_string());
            let (issue, zip) = (quoted(&bundle.join("ISSUE.md")), quoted(&bundle.join(bundle::ZIP)));
            text += &format!("\nNext: paste {issue} into the bug report, and attach {zip}\n");
        }
        None => text += &format!("\n{}", explain::in_full(report, &place, false)),
    }
    let json = json!({
        "outcome": if found.is_empty() { "not_reproduced" } else { "reproduced" },
        "profile": plan.profile.to_string(),
        "device": hardware,
        "notes": plan.notes,
        "controls": findings.controls,
        "reproductions": reproductions,
        "ruled_out": findings.ruled_out,
        "undecided": findings.undecided,
        "report": report,
    });
    Answer { text, json, status: if could_not_run { 3 } else { found.is_empty().into() } }.unless(failure)
}
