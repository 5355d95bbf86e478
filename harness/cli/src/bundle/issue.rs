//! `ISSUE.md`. Text from a log, a model or a report stands only in indented blocks, where Markdown does nothing.

use scenario::Blame;

use super::script::indented;
use crate::outcome::{Outcome, Run};
use crate::output::printable;

pub(super) struct Parts<'a> {
    pub(super) run: &'a Run,
    pub(super) program: (&'a str, &'a str),
    pub(super) language: &'a str,
    pub(super) log: &'a str,
    pub(super) status: &'a str,
    pub(super) odds: scenario::Odds,
    /// What the twin does differently, in our own words.
    pub(super) twin: Option<&'a str>,
    pub(super) resemblance: Option<&'a str>,
    pub(super) newest: Option<&'a str>,
    pub(super) versions: &'a [(&'static str, String)],
    pub(super) left_out: Vec<&'a str>,
    pub(super) needs_library: bool,
}

fn block(text: &str) -> String {
    // Markdown ends a line at these two as well.
    indented(4, [printable(text).replace(['\u{2028}', '\u{2029}'], "\u{fffd}")])
}

pub(super) fn text(parts: &Parts) -> String {
    let (run, (file, source)) = (parts.run, parts.program);
    let what = match (&run.crash, run.outcome) {
        (Some(crash), _) => crash.class.clone(),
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
        text += &format!("The rule that is broken: {} ({}).\n", rule.demand(), rule.source());
    }
    if let Some(blame) = run.blame {
        text += &format!("The blame lies with the {blame}: {}.\n", crate::show::reason(blame));
    }
    let is_memory_fault = run.crash.as_ref().is_some_and(|it| !matches!(it.class.as_str(), "SIGABRT" | "SIGFPE"));
    if run.blame == Some(Blame::Runtime) && run.outcome == Outcome::Crash && is_memory_fault {
        text += "\n**This is a memory fault of the runtime. Do not post it in public: report it through the private channel \
                 in [TensorFlow's security policy](https://github.com/tensorflow/tensorflow/blob/master/SECURITY.md).**\n";
    }
    if let Some(resemblance) = parts.resemblance {
        text += &format!(
            "\n## Against the report\n\nThis mechanism fits the report. That does not prove that it is the cause.\n\n{}",
            block(resemblance)
        );
    }
    text +=
        &format!("\n## Program\n\n`src/{file}` in the attached `repro.zip`:\n\n```{}\n{source}```\n", parts.language);
    let lines: Vec<&str> = parts.log.lines().collect();
    text += &format!("\n## Observed\n\n{}", block(&lines[..lines.len().min(45)].join("\n")));
    if lines.len() > 45 {
        text += "\nThe rest is in `observed.log`.\n";
    }
    text += &format!("\n## Corrected twin\n\n{}\n", parts.twin.unwrap_or("None was found that passes."));
    text.extend(
        parts.newest.map(|it| format!("\n## On the newest release\n\n`src/repro.py` makes the same calls. {it}\n")),
    );
    let library = if parts.needs_library { "TFLITE_LIBRARY=path/to/library.so " } else { "" };
    let files: String = parts.left_out.iter().map(|name| format!(" path/to/{name}")).collect();
    text += &format!(
        "\n## To run it\n\nOn Linux, in the unpacked folder:\n\n    {library}./run.sh{files}\n\nIt exits 0 only if it sees this failure."
    );
    if !parts.left_out.is_empty() {
        text += " The files that it takes were left out, and `left-out.sha256` has their hashes.";
    }
    let versions: Vec<String> = parts.versions.iter().map(|(name, value)| format!("{name:<16}{value}")).collect();
    text + &format!("\n\n## Versions\n\n{}", block(&versions.join("\n")))
}
