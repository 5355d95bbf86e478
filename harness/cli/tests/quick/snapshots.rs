//! All that the commands print when they need no runtime.

use zip::CompressionMethod::Deflated;

use crate::support::model_bytes;
use crate::support::snapshot::Snapshot;

#[test]
fn triage() {
    let arguments = "triage corpora/reports/android-memcpy.txt corpora/reports/java-stride.txt";
    Snapshot { name: "triage", arguments, ..Default::default() }.check();
}

#[test]
fn inspect() {
    Snapshot {
        name: "inspect",
        arguments: "inspect app.apk",
        prepare: |scratch| _ = scratch.archive("app.apk", &[("assets/m.tflite", Deflated, 1, &model_bytes(&[2, 5]))]),
        ..Default::default()
    }
    .check();
}

#[test]
fn reproduce_with_nothing_to_run() {
    let arguments = "reproduce corpora/reports/play-console-gpu.txt --out out";
    Snapshot { name: "reproduce-not-applicable", arguments, ..Default::default() }.check();
}

#[test]
fn an_error() {
    Snapshot { name: "error", arguments: "run absent.ron", status: 2, ..Default::default() }.check();
}
