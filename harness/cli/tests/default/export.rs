//! Bundles, in each language, as the reader of a bug report meets them.

use std::path::Path;

use crate::support::bundle::{export, export_alone, holding, replay, unzipped};
use crate::support::{START, Scratch, json, regression};

#[test]
fn a_moved_bundle_runs_and_its_check_can_fail() {
    let scratch = Scratch::new();
    let (bundle, _) = export(&scratch, &regression("buffer-released"), "arm64-guard", &[]);
    let moved = unzipped(&bundle, &scratch);
    std::fs::remove_dir_all(bundle).unwrap();
    assert_eq!(replay(&moved, &[], None), 0);
    std::fs::copy(moved.join("src/fixed.c"), moved.join("src/repro.c")).unwrap();
    assert_eq!(replay(&moved, &[], None), 1);
    std::fs::write(moved.join("src/repro.c"), "no program").unwrap();
    assert_eq!(replay(&moved, &[], None), 3);
}

#[test]
fn hostile_names_stay_text_in_java_and_in_the_issue() {
    let scratch = Scratch::new();
    let name =
        format!("a\"); }} */ \\u000a $(touch {0}) `touch {0}` ``` <img src=x> %s é", "/tmp/tflite-repro-planted");
    let model = format!("Synthetic(graph: increment, element: uint8, shape: [4], names: [{name:?}])");
    let steps = format!("{START}, MakeBuffer(buffer: 0, size: Bytes(3)), CopyIn(buffer: 0, on: 0, input: 0)");
    let text = format!("(version: 1, binding: java, model: {model}, steps: [{steps}], expect: Refused(at: copy_in))");
    let (bundle, _) = export(&scratch, &scratch.file("case.ron", text), "host-asan", &[]);
    assert_eq!(replay(&unzipped(&bundle, &scratch), &[], None), 0);
    assert!(!Path::new("/tmp/tflite-repro-planted").exists());
    assert_eq!(holding(&bundle.join("src"), b"<img"), ["model.tflite"]);
    let issue = std::fs::read_to_string(bundle.join("ISSUE.md")).unwrap();
    let lines: Vec<&str> = issue.lines().filter(|line| line.contains("<img")).collect();
    assert!(!lines.is_empty() && lines.iter().all(|line| line.starts_with("    ")), "{issue}");
}

#[test]
fn nothing_is_written_for_a_case_that_passes_or_over_a_users_files() {
    let scratch = Scratch::new();
    let args = |case: &str, out: &Path| (regression(case), out.to_owned());
    let (case, out) = args("buffer-released.fixed", &scratch.path("out"));
    assert_eq!(json(1, &[&"export", &case, &"--out", &out])["outcome"], "not_reproduced");
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 0);
    scratch.file("mine", "kept");
    let (case, out) = args("buffer-released", &scratch.path(""));
    assert!(json(2, &[&"export", &case, &"--out", &out])["error"].as_str().unwrap().contains("no empty folder"));
}

#[test]
fn a_report_of_asan_is_verified_in_c() {
    export_alone("view-across-reallocation", "host-asan");
    export_alone("runner-resize-past-signature", "host-asan");
}
