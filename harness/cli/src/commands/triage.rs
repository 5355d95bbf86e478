//! `tflite-repro triage`

use std::path::PathBuf;

use intake::Listed;
use runner::Result;
use serde_json::json;

use crate::explain;
use crate::options::Aids;
use crate::output::Answer;

/// Read crash reports and error messages, and rank their explanations
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  adb logcat -d | tflite-repro triage -\n  \
                        tflite-repro triage crash.txt --model app.apk --mapping mapping.txt")]
pub(crate) struct Args {
    /// A log, tombstone or pasted page; a folder of them; or - for standard input
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Show every hypothesis of every failure
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    aids: Aids,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let all = args.aids.read(&args.reports)?;
    let mut text = String::new();
    for (rank, group) in all.commonest().into_iter().enumerate() {
        let Listed { file, report, .. } = &all.reports[group.first];
        let times = if group.count > 1 { format!("{} times, first at ", group.count) } else { String::new() };
        let line = if report.line > 0 { format!(":{}", report.line) } else { String::new() };
        let place = format!("{times}{file}{line}");
        text += &match (rank, args.verbose) {
            (0, _) => explain::in_full(report, &place, args.verbose),
            (_, true) => format!("\n{}", explain::in_full(report, &place, true)),
            (1, false) => format!("\nAlso found (--verbose explains each):\n{}", explain::in_brief(report, &place)),
            (_, false) => explain::in_brief(report, &place),
        };
    }
    let mut models = Vec::new();
    for opened in &all.models {
        text.extend(opened.model.problems.iter().map(|it| format!("{}: {}\n", opened.name, it.message)));
        models.push(json!({ "name": opened.name, "problems": opened.model.problems }));
    }
    let status = if all.groups.iter().any(|group| all.is_recognised(group)) { 0 } else { 2 };
    Ok(Answer { text, json: json!({ "reports": all.reports, "groups": all.groups, "models": models }), status })
}
