//! A campaign's findings for people, ranked by reach.

use std::fmt::Write;
use std::path::Path;

use campaign::{Cause, Finding, State};
use scenario::Reach;

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn line(finding: &Finding) -> String {
    let Finding { reach, hits, runs, id, .. } = finding;
    let (kind, blame) =
        (if finding.known { "known" } else { "NEW" }, finding.blame.map_or("-".into(), |it| it.to_string()));
    let place = finding.place.as_ref().unwrap_or(&finding.signature).trim_start_matches("tensorflow/lite/");
    let models = [&finding.model].into_iter().chain(&finding.other_models).map(String::as_str);
    format!(
        "{kind:<5} {reach:<8} {blame:<7} {hits} of {runs}  {id}  {place}, on {}",
        models.collect::<Vec<_>>().join(", ")
    )
}

fn section(text: &mut String, heading: &str, causes: &[Cause]) {
    let sites = causes.iter().map(|cause| cause.findings.len()).sum();
    let count = match sites {
        0 => "none".into(),
        _ => format!("{}, at {}", counted(causes.len(), "cause", "causes"), counted(sites, "site", "sites")),
    };
    let _ = writeln!(text, "{heading}: {count}");
    for cause in causes {
        let _ = writeln!(text, "  {}", cause.cause);
        cause.findings.iter().for_each(|finding| _ = writeln!(text, "    {}", line(finding)));
    }
}

/// All but the command to run next. `out` is the campaign's folder.
pub(crate) fn summary(state: &State, out: &Path) -> String {
    let (total, new) = (state.total, state.findings.iter().filter(|it| !it.known).count());
    let mut text = format!(
        "{new} new and {} known findings, from {} inputs in {} s on {}{}; {} edges.\n",
        state.findings.len() - new,
        total.executions,
        total.seconds,
        state.profile,
        state.runtime.as_ref().map(|name| format!(" with the runtime {name}")).unwrap_or_default(),
        total.edges
    );
    if !state.findings.is_empty() {
        let (beyond, within): (Vec<&Finding>, _) = state.findings.iter().partition(|it| it.reach == Reach::Any);
        let who = if state.model_names.is_empty() { "an app" } else { "your app" };
        section(
            &mut text,
            &format!("Faults that {who} can meet, at the shapes that its model declares"),
            &campaign::causes(within),
        );
        section(&mut text, "Faults that need other shapes, or a damaged model", &campaign::causes(beyond));
    }
    state.models_left_out.iter().for_each(|left_out| _ = writeln!(text, "Left out: {left_out}"));
    if !state.unreproduced.is_empty() {
        let (count, place) = (counted(state.unreproduced.len(), "input", "inputs"), out.join("unreproduced"));
        let _ = writeln!(text, "{count} stopped a worker, and ran clean alone. See {}", place.display());
    }
    for entry in &state.set_aside {
        let why = entry.why.lines().next().unwrap_or_default();
        let _ = writeln!(text, "Not examined: {}: {why}", out.join(&entry.input).display());
    }
    let _ = writeln!(text, "The report is {}", out.join("report.html").display());
    text
}
