//! `ISSUE.md`. Text from a log, a model or a report stands only in indented blocks, where Markdown does nothing.

use common::text::printable;
use runner::releases::Verdict;
use runner::{Crash, Outcome, Run, describe};

use crate::Newest;
use crate::language::{Language, Program};
use crate::script::indented;
use crate::upstream::Channel;

/// How a run compares with the report that it comes from.
#[derive(Clone, Copy)]
pub struct AgainstReport<'a> {
    /// Otherwise it shows only the same symptom.
    pub shows_mechanism: bool,
    pub text: &'a str,
    /// What the same case does on a runtime other than the bundle's.
    pub on_another_runtime: Option<&'a str>,
}

pub(crate) struct Parts<'a> {
    pub(crate) run: &'a Run,
    pub(crate) channel: Option<Channel>,
    pub(crate) binding: case::Binding,
    pub(crate) program: &'a Program,
    pub(crate) language: Language,
    pub(crate) log: &'a str,
    pub(crate) status: &'a str,
    pub(crate) odds: generate::Odds,
    /// What the twin does differently, in our own words.
    pub(crate) twin: Option<&'a str>,
    pub(crate) against_report: Option<AgainstReport<'a>>,
    pub(crate) newest: Option<&'a Newest>,
    pub(crate) versions: &'a [(&'static str, String)],
    pub(crate) left_out: Vec<&'a str>,
    pub(crate) needs_library: bool,
    pub(crate) is_on_android: bool,
}

fn block(text: &str) -> String {
    indented(4, [printable(text)])
}

fn releases(newest: &Newest, parts: &Parts) -> String {
    let in_python = if parts.binding.abilities().interface.is_in_wheel() || parts.is_on_android {
        ""
    } else {
        "`src/repro.py` makes the same calls. "
    };
    let mut text = format!("\n## On the newest release\n\n{in_python}{}\n", newest.sentence());
    if let Some(answer) = &newest.versions {
        text += &format!(
            "\n## Across releases\n\n{} The names are the versions of Google's Python wheels.\n\n{}",
            answer.sentence(),
            block(&answer.table())
        );
        if !matches!(answer.verdict, Verdict::Fixed | Verdict::StillFails) {
            text += "\nOnly wheels that were set up were tried. `tflite-repro versions case.ron` fetches the others.\n";
        }
    }
    text
}

pub(crate) fn text(parts: &Parts) -> String {
    let (run, Program { file, source }) = (parts.run, parts.program);
    let what = match (&run.crash, run.outcome) {
        (Some(crash), _) => crash.class.to_string(),
        (None, Outcome::Refused) => "A refusal".into(),
        (None, outcome) => outcome.to_string(),
    };
    let place = run.step_kind.map_or("the clean-up".into(), |kind| format!("`{kind}`"));
    let mut text = format!("# {what} in {place}{}\n\n", run.rule.map(|rule| format!(": `{rule}`")).unwrap_or_default());
    text += &format!("{} The case failed in {} runs.\n\n", parts.status, parts.odds);
    if run.device.is_some() {
        text += "The case ran on the device that is described under Versions. The program was not run there.\n\n";
    }
    if let Some(rule) = run.rule {
        text += &format!("The rule that is broken: {} ({}).\n", rule.demand(), rule.source_for(parts.binding));
    }
    if let Some(blame) = run.blame {
        text += &format!("The blame lies with the {blame}: {}.\n", blame.reason());
    }
    if let Some(channel) = parts.channel {
        text += &format!("\n{}\n", channel.advice());
    }
    if let Some(against) = parts.against_report {
        let claim = if against.shows_mechanism {
            "This mechanism fits the report. That does not prove that it is the cause."
        } else {
            "This shows the report's symptom, and not why it happens in the app."
        };
        text += &format!("\n## Against the report\n\n{claim}\n\n{}", block(against.text));
        if let Some(account) = against.on_another_runtime {
            text += &format!("\n## On another runtime\n\n{}", block(account));
        }
    }
    text +=
        &format!("\n## Program\n\n`src/{file}` in the attached `repro.zip`:\n\n```{}\n{source}```\n", parts.language);
    let lines: Vec<&str> = parts.log.lines().collect();
    text += &format!("\n## Observed\n\n{}", block(&lines[..lines.len().min(45)].join("\n")));
    if lines.len() > 45 {
        text += "\nThe rest is in `observed.log`.\n";
    }
    // The program's own log has only the offsets of those frames.
    let is_prebuilt = parts.is_on_android || parts.language.needs_wheel();
    let has_offsets = |crash: &&Crash| is_prebuilt || crash.frames.iter().any(|frame| frame.inferred.is_some());
    if let Some(crash) = run.crash.as_ref().filter(has_offsets) {
        text += &format!("\n## Stack\n\n{}", block(&describe::stack_in_library(run, crash)));
    }
    text += &format!("\n## Corrected twin\n\n{}\n", parts.twin.unwrap_or("None was found that passes."));
    if let Some(newest) = parts.newest {
        text += &releases(newest, parts);
    }
    let library = if parts.needs_library { "TFLITE_LIBRARY=path/to/library.so " } else { "" };
    let files: String = parts.left_out.iter().map(|name| format!(" path/to/{name}")).collect();
    text += &format!(
        "\n## To run it\n\nOn Linux, in the unpacked folder:\n\n    {library}./run.sh{files}\n\nIt exits 0 only if it sees this failure."
    );
    if parts.is_on_android {
        text += " The app's library is not in the bundle: give the APK, an AAR or the library itself, whose code then runs as you.";
    }
    if parts.language.needs_wheel() {
        text += " It needs Python 3.11, and has pip fetch the wheels in `requirements.txt`.";
    }
    if !parts.left_out.is_empty() {
        text += " The files that it takes were left out, and `left-out.sha256` has their hashes.";
    }
    let versions: Vec<String> = parts.versions.iter().map(|(name, value)| format!("{name:<16}{value}")).collect();
    text + &format!("\n\n## Versions\n\n{}", block(&versions.join("\n")))
}
