//! Bundles, in each language, as the reader of a bug report meets them.

use std::path::Path;

use crate::support::bundle::{export, export_alone, holding, replay, unzipped};
use crate::support::{Args, START, Scratch, json, regression, said};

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

#[test]
fn a_bundle_names_no_folder_of_this_machine_and_lists_the_files_that_it_gives_away() {
    let scratch = Scratch::new();
    let model = scratch.named("private\u{202e}.tflite", &crate::support::model_bytes(&[64]));
    let steps = "MakeBuffer(buffer: 0, size: Bytes(256)), ReleaseBuffer(buffer: 0), CopyIn(buffer: 0, on: 0, input: 0)";
    let (case, out) = (scratch.case(&model, &format!("{START}, {steps}")), scratch.path("bundle"));
    let mut command = crate::support::program();
    let (text, _) = said(0, command.args(["export", "--include-model", "--out"]).arg(&out).arg(&case));
    let disclosure = format!("src/model.tflite is a copy of your {}", scratch.path("private\u{fffd}.tflite").display());
    assert!(text.contains(&disclosure), "{text}");
    let cache = crate::support::checkout(".kit/source").canonicalize().unwrap();
    for folder in [cache.parent().unwrap(), &crate::support::checkout("").canonicalize().unwrap(), &scratch.path("")] {
        assert_eq!(holding(&out, folder.as_os_str().as_encoded_bytes()), [""; 0], "{}", folder.display());
    }
}

#[test]
fn what_a_killed_export_leaves_blocks_nothing_and_is_removed() {
    let (scratch, case) = (Scratch::new(), regression("buffer-released"));
    let out = scratch.path("bundle");
    std::fs::create_dir(&out).unwrap();
    let mut killed = crate::support::program().arg("export").arg(&case).arg("--out").arg(&out).spawn().unwrap();
    crate::support::wait_until(|| out.read_dir().unwrap().count() == 2);
    killed.kill().unwrap();
    killed.wait().unwrap();
    export(&scratch, &case, "host-asan", &[]);
    assert!(out.read_dir().unwrap().all(|entry| !entry.unwrap().file_name().as_encoded_bytes().starts_with(b".")));
}

#[test]
fn a_missing_folder_for_temporary_files_is_the_machines_fault() {
    let scratch = Scratch::new();
    let apk = scratch
        .archive("app.apk", &[("m.tflite", zip::CompressionMethod::Stored, 4, &crate::support::model_bytes(&[3]))]);
    let (case, out) = (regression("buffer-released"), scratch.path("out"));
    let commands: [Args; 2] = [&[&"export", &case, &"--out", &out], &[&"inspect", &apk]];
    for args in commands {
        let (text, log) = said(3, crate::support::program().args(args).env("TMPDIR", scratch.path("absent")));
        assert!((text + &log).contains("TMPDIR"), "{log}");
    }
}
