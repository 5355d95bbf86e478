//! A campaign's results as one HTML page, as JUnit and as SARIF.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use runner::files;
use runner::text::{printable, printable_json};
use scenario::Reach;
use serde_json::json;

use crate::junit::{self, Suite, Test, Verdict};
use crate::reached::{Counts, Reached};
use crate::state::{Finding, Folder, State};
use crate::{causes, sarif};

fn text_of(folder: &Folder, finding: &Finding) -> String {
    std::fs::read_to_string(folder.join(&finding.case)).unwrap_or_default()
}

/// The template escapes every value.
fn page(folder: &Folder, state: &State, reached: &Reached, error: Option<&str>) -> Result<String> {
    let with_case = |finding: &&Finding| {
        let mut value = json!(finding);
        value["text"] = text_of(folder, finding).into();
        value
    };
    let section = |reach: Reach| {
        let causes = causes(state.findings.iter().filter(|finding| finding.reach == reach));
        let sites: usize = causes.iter().map(|cause| cause.findings.len()).sum();
        let causes = causes
            .iter()
            .map(|it| json!({ "name": it.cause, "findings": Vec::from_iter(it.findings.iter().map(with_case)) }));
        json!({ "name": reach, "caller": reach.caller(), "causes": Vec::from_iter(causes), "sites": sites })
    };
    let models = state.model_names.iter().map(|(hash, name)| (name, reached.models.get(hash).copied().unwrap_or(0)));
    let context = json!({
        "state": state,
        "reaches": Reach::ALL.map(section),
        "operators": reached.operators,
        "reached": reached.operators.values().filter(|&&count| count > 0).count(),
        "models": BTreeSet::from_iter(models),
        "error": error,
    });
    Ok(minijinja::Environment::new().render_named_str("report.html", include_str!("report.html"), &context)?)
}

fn left_out(class: &str, name: &str, message: &str) -> Test {
    Test {
        class: class.into(),
        name: name.into(),
        verdict: Verdict::LeftOut,
        message: message.into(),
        ..Test::default()
    }
}

/// One test for the campaign itself, one for each finding, and one for each model or input that was not tried.
fn junit(folder: &Folder, state: &State, error: Option<&str>) -> Result<String> {
    let mut tests = vec![Test {
        class: "campaign".into(),
        name: "runs".into(),
        verdict: if error.is_some() { Verdict::Error } else { Verdict::Passed },
        message: "the campaign failed".into(),
        description: error.map(Into::into),
        output: Some(format!("{} inputs, {} edges", state.total.executions, state.total.edges)),
        time: Some(Duration::from_secs(state.total.seconds)),
    }];
    let mut findings: Vec<&Finding> = state.findings.iter().collect();
    findings.sort_by_key(|finding| (finding.reach, finding.known));
    for finding in findings {
        let (verdict, message, description) = match &finding.known_as {
            Some(fault) => (Verdict::Skipped, format!("known as {fault}"), None),
            None => {
                let description = format!("{}{}", finding.details, text_of(folder, finding));
                (Verdict::Failure, finding.signature.clone(), Some(description))
            }
        };
        let output = Some(format!("reach: {}; model: {}; cause: {}", finding.reach, finding.model, finding.cause));
        let name = finding.id.clone();
        tests.push(Test { class: "findings".into(), name, verdict, message, description, output, time: None });
    }
    tests.extend(state.models_left_out.iter().map(|it| left_out("models left out", &it.model, &it.why)));
    tests.extend(state.set_aside.iter().map(|it| left_out("inputs not examined", &it.input, &it.why)));
    junit::to_xml(&[Suite { name: format!("tflite-repro fuzz on {}", state.profile), tests }])
}

/// `error` is why the campaign failed, if it did. Gives the mutated inputs that invoked each operator.
pub(crate) fn write(folder: &Folder, state: &State, error: Option<String>) -> Result<Counts<&'static str>> {
    let reached = Reached::in_corpus(&folder.join("corpus"))?;
    let error = error.as_deref();
    files::replace(&folder.join("report.html"), &printable(&page(folder, state, &reached, error)?))?;
    files::replace(&folder.join("junit.xml"), &junit(folder, state, error)?)?;
    files::replace(&folder.join("findings.sarif"), &printable_json(&sarif::log(state, error)))?;
    Ok(reached.operators)
}
