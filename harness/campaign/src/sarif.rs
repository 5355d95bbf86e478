//! A campaign's findings as SARIF 2.1.0, which GitHub's code scanning and other CI services read.

use serde_json::{Value, json};

use crate::state::{Finding, State};

/// Keeps a path one path, whatever its letters, when it is read as a URI.
fn as_uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

/// A finding lies in the user's file that holds its model. One on a synthesised model has only its case.
fn location(state: &State, finding: &Finding) -> Value {
    let file = state.model_files.get(&finding.model).unwrap_or(&finding.case);
    json!({ "physicalLocation": { "artifactLocation": { "uri": as_uri(file) }, "region": { "startLine": 1 } } })
}

/// In a message, SARIF takes square brackets for a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") })
}

fn result(state: &State, finding: &Finding) -> Value {
    let text = format!(
        "{} on {}: {}. Its reach is {}: the caller {}. The case is {}.",
        finding.outcome,
        finding.model,
        finding.cause,
        finding.reach,
        finding.reach.caller(),
        finding.case
    );
    let suppressions =
        finding.known_as.iter().map(|id| json!({ "kind": "external", "justification": format!("known as {id}") }));
    json!({
        "ruleId": finding.outcome,
        "level": if finding.known { "note" } else { "error" },
        "message": message(&text),
        "locations": [location(state, finding)],
        "partialFingerprints": { "fault/v1": finding.place.as_ref().unwrap_or(&finding.signature) },
        "suppressions": Vec::from_iter(suppressions),
        "properties": { "id": finding.id, "reach": finding.reach, "blame": finding.blame, "runtime": finding.runtime },
    })
}

/// `error` is why the campaign failed, if it did.
pub(crate) fn log(state: &State, error: Option<&str>) -> Value {
    let left_out = state.models_left_out.iter().map(|it| ("warning", it.to_string()));
    let set_aside = state.set_aside.iter().map(|it| ("warning", format!("{} was not examined: {}", it.input, it.why)));
    let notifications = left_out.chain(set_aside).chain(error.map(|error| ("error", error.to_owned())));
    let notifications = notifications.map(|(level, text)| json!({ "level": level, "message": message(&text) }));
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "tflite-repro", "version": env!("CARGO_PKG_VERSION") } },
            "invocations": [{
                "executionSuccessful": error.is_none(),
                "toolExecutionNotifications": Vec::from_iter(notifications),
            }],
            "results": Vec::from_iter(state.findings.iter().map(|finding| result(state, finding))),
        }],
    })
}
