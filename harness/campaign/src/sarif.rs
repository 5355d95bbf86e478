//! A campaign's findings as SARIF 2.1.0, which GitHub's code scanning and other CI services read.

use case::{Blame, Reach};
use runner::Outcome;
use serde::Serialize;
use sha1::Digest;

use crate::state::{Finding, State};

#[derive(Serialize)]
pub(crate) struct Log<'a> {
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Tool,
    invocations: [Invocation; 1],
    results: Vec<Alert<'a>>,
}

#[derive(Serialize)]
struct Tool {
    driver: Driver,
}

#[derive(Serialize)]
struct Driver {
    name: &'static str,
    version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Invocation {
    execution_successful: bool,
    tool_execution_notifications: Vec<Notification>,
}

#[derive(Serialize)]
struct Notification {
    level: Level,
    message: Message,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Note,
    Error,
}

impl Level {
    fn of(known_as: &Option<String>) -> Level {
        if known_as.is_some() { Level::Note } else { Level::Error }
    }
}

#[derive(Serialize)]
struct Message {
    text: String,
}

impl Message {
    /// In a message, SARIF takes square brackets for a link.
    fn new(text: &str) -> Self {
        Message { text: text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") }
    }
}

/// What SARIF calls a result.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Alert<'a> {
    rule_id: Outcome,
    level: Level,
    message: Message,
    locations: [Location; 1],
    partial_fingerprints: Fingerprints,
    suppressions: Vec<Suppression>,
    properties: Properties<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Uri,
    region: Region,
}

#[derive(Serialize)]
struct Uri {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: u32,
}

/// Both are the hash of the crash key. GitHub reads only the second.
#[derive(Serialize)]
struct Fingerprints {
    #[serde(rename = "crashKey/v1")]
    crash_key: String,
    #[serde(rename = "primaryLocationLineHash")]
    line_hash: String,
}

#[derive(Serialize)]
struct Suppression {
    kind: &'static str,
    justification: String,
}

#[derive(Serialize)]
struct Properties<'a> {
    id: &'a str,
    reach: Reach,
    blame: Option<Blame>,
    runtime: Option<&'a str>,
}

/// Keeps a path one path, whatever its letters, when it is read as a URI.
fn as_uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

fn alert<'a>(state: &State, finding: &'a Finding) -> Alert<'a> {
    let Finding { id, key, outcome, model, cause, reach, case, blame, .. } = finding;
    let text = format!(
        "{outcome} on {model}: {cause}. Its reach is {reach}: the caller {}. The case is {case}.",
        reach.caller()
    );
    // A finding lies in the user's file that holds its model. One on a synthesised model has only its case.
    let artifact_location = Uri { uri: as_uri(state.model_files.get(model).unwrap_or(case)) };
    let hash = hex::encode(sha1::Sha1::digest(serde_json::to_vec(key).expect("a key is plain data")));
    let suppression = |id| Suppression { kind: "external", justification: format!("known as {id}") };
    Alert {
        rule_id: *outcome,
        level: Level::of(&finding.known_as),
        message: Message::new(&text),
        locations: [Location {
            physical_location: PhysicalLocation { artifact_location, region: Region { start_line: 1 } },
        }],
        partial_fingerprints: Fingerprints { crash_key: hash.clone(), line_hash: hash },
        suppressions: finding.known_as.iter().map(suppression).collect(),
        properties: Properties { id, reach: *reach, blame: *blame, runtime: finding.runtime.as_deref() },
    }
}

impl<'a> Log<'a> {
    /// `error` is why the campaign failed, if it did.
    pub(crate) fn of(state: &'a State, error: Option<&str>) -> Self {
        let mut notes: Vec<(Level, String)> =
            state.models_left_out.iter().map(|it| (Level::of(&it.known_as), it.to_string())).collect();
        notes.extend(
            state.set_aside.iter().map(|it| (Level::Error, format!("{} was not examined: {}", it.input, it.why))),
        );
        let reports = state.unreproduced.iter().filter(|it| !it.is_exhaustion);
        notes.extend(
            reports.map(|it| (Level::of(&it.known_as), format!("{} stopped a worker, and did not replay", it.input))),
        );
        notes.extend((state.withheld > 0).then(|| (Level::Error, format!("{} failures are withheld", state.withheld))));
        notes.extend(error.map(|error| (Level::Error, error.to_owned())));
        let invocation = Invocation {
            execution_successful: notes.iter().all(|(level, _)| *level != Level::Error),
            tool_execution_notifications: notes
                .iter()
                .map(|(level, text)| Notification { level: *level, message: Message::new(text) })
                .collect(),
        };
        let tool = Tool { driver: Driver { name: "tflite-repro", version: env!("CARGO_PKG_VERSION") } };
        let results = state.findings.iter().map(|finding| alert(state, finding)).collect();
        Log { version: "2.1.0", runs: [Run { tool, invocations: [invocation], results }] }
    }
}
