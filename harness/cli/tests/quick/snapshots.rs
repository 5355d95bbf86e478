//! All that the commands print when they need no runtime, and the flags of the first release.

use std::collections::BTreeSet;

use regex::Regex;
use zip::CompressionMethod::Deflated;

use crate::support::snapshot::Snapshot;
use crate::support::{checkout, model_bytes, program, said};

/// The commands, flags and listed values that a help page offers.
fn offers(help: &str) -> BTreeSet<String> {
    let flag = r"^ +(?:(-\w), )?(--[\w-]+(?: <)?)";
    let value = r"^ +- ([\w-]+):";
    let command = r"^  ([a-z]+)  ";
    let pattern = Regex::new(&format!("(?m-u){flag}|{value}|{command}")).unwrap();
    let mut offers = BTreeSet::new();
    for found in pattern.captures_iter(help) {
        offers.extend(found.iter().skip(1).flatten().map(|word| word.as_str().to_owned()));
    }
    offers
}

#[test]
fn each_help_still_offers_all_that_the_first_release_did() {
    let pages: Vec<_> = checkout("harness/cli/tests/frozen/help-v1").read_dir().unwrap().flatten().collect();
    assert_eq!(pages.len(), 13);
    for page in pages {
        let name = page.path().file_stem().unwrap().display().to_string();
        let subcommand = Some(&name).filter(|name| *name != "tflite-repro");
        let now = offers(&said(0, program().args(subcommand).arg("--help")).0);
        let released = offers(&std::fs::read_to_string(page.path()).unwrap());
        assert!(released.contains("--json"), "the flags of {name} were not read");
        let lost: Vec<_> = released.difference(&now).collect();
        assert!(lost.is_empty(), "{name} has lost {lost:?}");
    }
}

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
