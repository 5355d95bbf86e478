//! The runtime `current`, XNNPACK, and what a stored file says of its runtime.

use serde_json::json;

use crate::support::bundle::export;
use crate::support::campaign::{copy_frozen, fuzz};
use crate::support::{Args, START, Scratch, json, link_dependencies, planted_in, read, refused, regression, run};

const CURRENT: Args = &[&"--runtime=current"];

#[test]
fn doctor_sees_faults_inside_xnnpack_and_passes_its_reads_past_a_tensor() {
    let answer = json(0, &[&"doctor", &"--profile=host-asan", &"--runtime=current"]);
    let checks = answer["profiles"][0]["checks"].as_array().unwrap().iter();
    let of_xnnpack = checks.filter(|check| check["name"].as_str().unwrap().contains("XNNPACK"));
    let seen: Vec<_> = of_xnnpack.map(|check| check["seen"].clone()).collect();
    assert_eq!(seen[..2], ["clean", "SIGSEGV"]);
    assert!(!cfg!(target_arch = "x86_64") || seen[2] == "heap-use-after-free", "{answer}");
}

#[test]
fn a_minimised_case_records_its_runtime_and_drops_xnnpack_that_it_does_not_need() {
    let scratch = Scratch::new();
    let mut case = read(&regression("broadcast-args-sigabrt")).recorded_on(Some("2.14".into()));
    case.set_xnnpack(true);
    let (given, out) = (scratch.file("given.ron", case.to_text().unwrap()), scratch.path("out.ron"));
    assert_eq!(json(0, &[&"minimize", &given, &"--runtime=current", &"--out", &out])["xnnpack"], "off");
    assert_eq!(run(0, &given, "host-asan", &[])["runtime"]["name"], "2.14");
    assert_eq!(run(0, &out, "host-asan", &[])["runtime"]["name"], "current");
    assert_eq!(run(0, &out, "host-asan", &[&"--runtime=2.14"])["runtime"]["name"], "2.14");
}

#[test]
fn a_fault_has_the_same_key_on_both_runtimes() {
    let on =
        |runtime| run(0, &regression("broadcast-args-sigabrt"), "host-asan", &[&"--runtime", &runtime])["key"].take();
    assert_eq!((on("2.14")["fault"]["kernel"].take(), on("2.14")), (json!("broadcast_args"), on("current")));
}

#[test]
fn the_flag_decides_xnnpack_for_a_run_and_for_its_bundle() {
    let (scratch, case) = (Scratch::new(), regression("buffer-released"));
    assert_eq!(run(0, &case, "host-asan", CURRENT)["xnnpack"], "off");
    assert_eq!(run(0, &case, "host-asan", &[&"--runtime=2.14", &"--xnnpack=on"])["xnnpack"], "unavailable");
    let (bundle, _) = export(&scratch, &case, "host-asan", &[&"--runtime=current", &"--xnnpack=on"]);
    for program in ["src/repro.c", "src/fixed.c"] {
        assert!(std::fs::read_to_string(bundle.join(program)).unwrap().contains("TfLiteXNNPackDelegateCreate"));
    }
    assert_eq!(run(0, &bundle.join("case.ron"), "host-asan", &[])["xnnpack"], "on");
    assert_eq!(run(0, &bundle.join("case.ron"), "host-asan", &[&"--xnnpack=off"])["xnnpack"], "off");
}

#[test]
fn an_ordinary_crash_of_the_runtime_goes_to_the_public_tracker() {
    let scratch = Scratch::new();
    let (bundle, _) = export(&scratch, &regression("broadcast-args-sigabrt"), "host-asan", CURRENT);
    let issue = std::fs::read_to_string(bundle.join("ISSUE.md")).unwrap();
    assert!(issue.contains("google-ai-edge/LiteRT/issues") && !issue.contains("SECURITY.md"), "{issue}");
}

#[test]
fn a_planted_stray_write_at_the_models_own_shapes_is_not_for_the_public() {
    let scratch = Scratch::new();
    let library = planted_in(&scratch, "stray_write_on_one_element", std::env::consts::ARCH, "asan");
    let case =
        scratch.case("Synthetic(graph: increment, element: int32, shape: [1])", &format!("{START}, Invoke(on: 0)"));
    let out = scratch.path("bundle");
    link_dependencies(&scratch);
    json(0, &[&"export", &case, &"--runtime", &library, &"--out", &out]);
    assert!(std::fs::read_to_string(out.join("ISSUE.md")).unwrap().contains("SECURITY.md"));
}

#[test]
fn a_campaign_records_its_runtime_and_keeps_to_it() {
    let scratch = Scratch::new();
    let (new, by_profile) = (scratch.path("new"), scratch.path("by-profile"));
    assert_eq!(fuzz(0, &new, &[&"--time=1"])["runtime"], "current");
    assert_eq!(fuzz(0, &new, &[&"--time=1", &"--profile=host-asan"])["runtime"], "current");
    assert!(fuzz(2, &new, &[&"--time=1", &"--runtime=2.14"])["error"].to_string().contains("the runtime current"));
    assert_eq!(fuzz(0, &by_profile, &[&"--time=1", &"--profile=host-asan"])["runtime"], "current");
    let model = scratch.file("m.tflite", crate::support::model_bytes(&[3]));
    let short: Args = &[&"--time=1", &"--model", &model];
    assert_eq!(fuzz(0, &scratch.path("old"), &[short, &[&"--runtime=2.14"]].concat())["runtime"], "2.14");
    assert_eq!(fuzz(0, &scratch.path("old"), short)["runtime"], "2.14");
}

#[test]
fn a_stored_campaign_on_current_resumes_there() {
    let scratch = Scratch::new();
    copy_frozen("campaign-v1-runtime", &scratch.path("out"));
    let found = fuzz(1, &scratch.path("out"), &[&"--time=1"])["findings"][0].take();
    let result = run(0, found["case"].as_str().unwrap().as_ref(), "host-asan", &[]);
    assert_eq!(json!([found["runtime"], result["runtime"]["name"]]), json!(["current", "current"]));
}

#[test]
fn an_unknown_runtime_gets_the_list_of_names() {
    let scratch = Scratch::new();
    refused(&[&"run", &regression("buffer-released"), &"--runtime=2.15"], "current");
    let case = read(&regression("buffer-released")).recorded_on(Some("2.15".into()));
    refused(&[&"run", &scratch.file("case.ron", case.to_text().unwrap())], "current");
}
