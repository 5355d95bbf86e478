//! What `triage` reads from real faults.

use serde_json::json;

use crate::support::{START, Scratch, json, regression, run};

#[test]
fn registers_of_real_faults_give_the_copy_that_was_made() {
    let scratch = Scratch::new();
    let model = "Synthetic(graph: increment, element: uint8, shape: [150528])";
    let short = "MakeBuffer(buffer: 0, size: Minus(0, Input(0), 50000), backing: Guarded)";
    let released = "MakeBuffer(buffer: 0, size: Exact(0, Input(0)), misalign: 3), ReleaseBuffer(buffer: 0)";
    for buffer in [short, released] {
        for copy in
            ["CopyIn(buffer: 0, on: 0, input: 0, claim: Tensor)", "CopyOut(on: 0, output: 0, buffer: 0, claim: Tensor)"]
        {
            let real = run(1, &scratch.case(model, &format!("{START}, {buffer}, {copy}")), "arm64-guard", &[]);
            let mut text = format!(
                "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr {}\n",
                real["fault_address"].as_str().unwrap()
            );
            for (name, value) in real["registers"].as_object().unwrap() {
                text += &format!("    {name}  {}\n", &value.as_str().unwrap()[2..]);
            }
            assert!(real["copy"].is_object());
            assert_eq!(
                json(0, &[&"triage", &scratch.file("tombstone", &text)])["reports"][0]["copy"],
                real["copy"],
                "{text}"
            );
        }
    }
}

#[test]
fn a_real_report_of_asan_is_read() {
    let scratch = Scratch::new();
    let real = run(0, &regression("deleted-between-view-and-copy"), "host-asan", &[]);
    let report = json(0, &[&"triage", &scratch.file("log", real["log"].as_str().unwrap())])["reports"][0].take();
    assert_eq!(json!([report["kind"], report["message"]]), json!(["sanitizer", "heap-use-after-free"]));
    assert_eq!(
        report["freed_at"].as_array().unwrap().len(),
        real["freed_at"].as_array().unwrap().iter().filter(|it| it["inlined"] == false).count()
    );
}

#[test]
fn the_library_in_an_apk_is_found_by_what_it_exports_and_not_by_its_name() {
    use crate::support::{Scratch, checkout, json, model_bytes};
    let library = |name: &str| std::fs::read(checkout(&format!(".kit/runtimes/{name}"))).unwrap();
    let googles = library("litert-2.0.3/aarch64/libLiteRtRuntimeCApi.so");
    let other = library(&format!("2.14/{}-asan/libfarmhash.so.0", std::env::consts::ARCH));
    let (scratch, stored) = (Scratch::new(), zip::CompressionMethod::Stored);
    let apk = scratch.archive(
        "app.apk",
        &[
            ("lib/arm64-v8a/libtensorflowlite_jni.so", stored, 4, &other),
            ("lib/arm64-v8a/libvision.so", stored, 4, &googles),
            ("assets/model.tflite", stored, 4, &model_bytes(&[3])),
        ],
    );
    let found = json(0, &[&"inspect", &apk])["libraries"].take();
    assert_eq!(found.as_array().unwrap().len(), 1, "{found}");
    assert_eq!([&found[0]["entry"], &found[0]["exports"][0]], ["lib/arm64-v8a/libvision.so", "c"]);
}
