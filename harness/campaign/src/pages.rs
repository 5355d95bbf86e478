//! A campaign's results as one HTML page, and as JUnit.

use std::time::Duration;

use anyhow::Result;
use runner::files;
use runner::text::printable;
use serde_json::json;

use crate::junit::{self, Suite, Test, Verdict};
use crate::reached::{Counts, Reached};
use crate::state::{Finding, Folder, State};

/// A finding, and the text of its case.
type Described<'a> = (&'a Finding, String);

/// The template escapes every value.
fn page(state: &State, findings: &[Described], reached: &Reached, error: Option<&str>) -> Result<String> {
    let findings = findings.iter().map(|(finding, text)| {
        let mut value = json!(finding);
        value["text"] = text.as_str().into();
        value
    });
    let context = json!({
        "state": state,
        "findings": findings.collect::<Vec<_>>(),
        "operators": reached.operators,
        "reached": reached.operators.values().filter(|&&count| count > 0).count(),
        "models": reached.models,
        "error": error,
    });
    Ok(minijinja::Environment::new().render_named_str("report.html", include_str!("report.html"), &context)?)
}

/// One test for the campaign itself, and one for each finding.
fn junit(state: &State, findings: &[Described], error: Option<&str>) -> Result<String> {
    let mut tests = vec![Test {
        class: "campaign".into(),
        name: "runs".into(),
        verdict: if error.is_some() { Verdict::Error } else { Verdict::Passed },
        message: "the campaign failed".into(),
        description: error.map(Into::into),
        output: Some(format!("{} inputs, {} edges", state.total.executions, state.total.edges)),
        time: Some(Duration::from_secs(state.total.seconds)),
    }];
    for (finding, text) in findings {
        let (verdict, message, description) = match &finding.known_as {
            Some(fault) => (Verdict::Skipped, format!("known as {fault}"), None),
            None => (Verdict::Failure, finding.signature.clone(), Some(format!("{}{text}", finding.details))),
        };
        let name = finding.id.clone();
        tests.push(Test { class: "findings".into(), name, verdict, message, description, ..Test::default() });
    }
    junit::to_xml(&[Suite { name: format!("tflite-repro fuzz on {}", state.profile), tests }])
}

/// `error` is why the campaign failed, if it did. Gives the mutated inputs that invoked each operator.
pub(crate) fn write(folder: &Folder, state: &State, error: Option<String>) -> Result<Counts<&'static str>> {
    let reached = Reached::in_corpus(&folder.join("corpus"))?;
    let text_of = |finding: &Finding| std::fs::read_to_string(folder.join(&finding.case)).unwrap_or_default();
    let mut findings: Vec<Described> = state.findings.iter().map(|finding| (finding, text_of(finding))).collect();
    findings.sort_by_key(|(finding, _)| finding.known);
    let error = error.as_deref();
    files::replace(&folder.join("report.html"), &printable(&page(state, &findings, &reached, error)?))?;
    files::replace(&folder.join("junit.xml"), &junit(state, &findings, error)?)?;
    Ok(reached.operators)
}
