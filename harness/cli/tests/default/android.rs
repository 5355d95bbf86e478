//! An app's own Android library as a runtime, and offsets as the evidence.

use std::process::Command;

use serde_json::{Value, json};
use zip::CompressionMethod::Stored;

use crate::support::android::{ENTRY, WILD, apk, library, offsets_of, tombstone};
use crate::support::bundle::{export, holding, replay, unzipped};
use crate::support::reproduce::{ids, reproduce, sample};
use crate::support::{
    START, Scratch, checkout, count, json, model_bytes, program, read, refused, regression, run, said,
};

const CONVOLUTION: &str = "Synthetic(graph: conv, element: float32, shape: [1, 96, 96, 4])";

fn on_app(status: i32, case: &std::path::Path) -> Value {
    json(status, &[&"run", &case, &"--runtime", &apk()])["results"][0].take()
}

#[test]
fn a_stripped_tombstone_is_reproduced_offset_for_offset_and_its_bundle_runs_on_the_apk() {
    let scratch = Scratch::new();
    let answer = reproduce(0, &scratch, &sample("android-stripped"), &[&"--model", &apk()]);
    assert_eq!(answer["report"]["operator"], "DEQUANTIZE");
    assert_eq!(ids(&answer["reproductions"]), ["model_released"]);
    let found = &answer["reproductions"][0];
    assert_eq!(
        json!([found["offsets"]["matched"], found["offsets"]["of"], found["twin_verified"]]),
        json!([5, 5, true])
    );
    // What differs on a phone was tried too, and is no rival.
    let tried = answer["undecided"].as_array().unwrap().iter().filter(|it| it["outcome"] == "clean");
    assert_eq!(ids(&tried.cloned().collect()), ["model_misaligned", "cpu_layout"]);

    let bundle = unzipped(&scratch.path("out/model_released"), &scratch);
    assert_eq!(holding(&bundle, b"\x7fELF"), [""; 0]);
    let issue = std::fs::read_to_string(bundle.join("ISSUE.md")).unwrap();
    let hash = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(library()));
    for words in ["tflite          2.23.0", &hash, "An upgrade is no cure", "./run.sh path/to/app.apk"] {
        assert!(issue.contains(words), "no {words:?} in {issue}");
    }
    let other = scratch.archive("other.apk", &[(ENTRY, Stored, 4, b"another library")]);
    assert_eq!([&[][..], &[other.as_path()], &[&apk()]].map(|files| replay(&bundle, files, None)), [2, 2, 0]);
}

/// An APK with a small model, and the one frame that a copy into its input has in the library.
fn small_app(scratch: &Scratch) -> (std::path::PathBuf, u64) {
    let (library, model) = (library(), model_bytes(&[4096]));
    let apk = scratch.archive("small.apk", &[(ENTRY, Stored, 4, &library), ("assets/m.tflite", Stored, 4, &model)]);
    (apk, offsets_of(&on_app(0, &regression("buffer-released")))[0])
}

#[test]
fn mechanisms_that_give_the_same_offsets_are_all_named_and_another_stack_is_no_match() {
    let scratch = Scratch::new();
    let (apk, in_copy) = small_app(&scratch);
    let mut command = program();
    command.arg("reproduce").arg(scratch.file("r.txt", tombstone(WILD, Some("memcpy"), &[in_copy])));
    let (text, _) = said(0, command.arg("--model").arg(&apk).arg("--out").arg(scratch.path("both")));
    assert!(
        text.starts_with("Reproduced offset for offset") && text.contains("mechanisms give these same offsets"),
        "{text}"
    );
    assert!(text.contains(". buffer_released: ") && text.contains(". buffer_too_small: "), "{text}");

    let under_a_run = tombstone(WILD, Some("memcpy"), &[in_copy, 0x223_8bfc]);
    let answer = reproduce(1, &scratch, &under_a_run, &[&"--model", &apk]);
    let nearest = answer["undecided"].as_array().unwrap().iter().map(|it| it["offsets"]["matched"].as_u64()).max();
    assert_eq!((&answer["report"]["library"]["verdict"], nearest), (&json!("same"), Some(Some(1))));
}

#[test]
fn a_tensor_that_is_kept_past_the_close_is_named_beside_one_that_was_never_allocated() {
    let scratch = Scratch::new();
    let (apk, in_copy) = small_app(&scratch);
    let null = "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0";
    let answer = reproduce(0, &scratch, &tombstone(null, Some("memcpy"), &[in_copy]), &[&"--model", &apk]);
    let found = ids(&answer["reproductions"]);
    assert!(["not_allocated", "closed_during_use"].iter().all(|id| found.contains(id)), "{found:?}");
    let program = std::fs::read_to_string(scratch.path("out/closed_during_use/src/repro.c")).unwrap();
    assert!(program.contains("TfLiteTensorCopyFromBuffer(tensor0, "), "{program}");
}

#[test]
fn the_library_runs_with_threads_xnnpack_and_guard_pages() {
    let scratch = Scratch::new();
    let steps = "MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0, threads: 4, xnnpack: true), Allocate(on: 0), \
                 Invoke(on: 0, with: [])";
    let result = on_app(0, &scratch.case(CONVOLUTION, steps));
    assert_eq!(json!([result["profile"], result["xnnpack"]]), json!(["arm64-guard", "on"]));
    assert!(count(&result["threads_seen"]) >= 4 && count(&result["values_checked"]) > 0, "{result}");
    assert!(result["log"].as_str().unwrap().contains("Created TensorFlow Lite XNNPACK delegate"));

    let aar = scratch
        .archive("lib.aar", &[("classes.jar", Stored, 1, b""), ("jni/arm64-v8a/libx.so", Stored, 1, &library())]);
    let profiles = json(0, &[&"doctor", &"--runtime", &aar])["profiles"].take();
    assert_eq!(json!([profiles[0]["name"], profiles[0]["status"], profiles[1]]), json!(["arm64-guard", "ok", null]));
}

#[test]
fn a_failing_allocation_is_minimised_and_exported_with_its_control() {
    let scratch = Scratch::new();
    let steps = format!("{START}, MakeBuffer(buffer: 0, size: Bytes(8)), Invoke(on: 0)");
    let text =
        format!("(version: 2, binding: c, model: {CONVOLUTION}, phone: (failing_allocation: 2), steps: [{steps}])");
    let (case, small, alone) =
        (scratch.file("case.ron", text), scratch.path("small.ron"), scratch.file("lib.so", library()));
    json(0, &[&"minimize", &case, &"--runtime", &alone, &"--out", &small]);
    assert_eq!(read(&small).steps.len(), 4);
    let (bundle, _) = export(&scratch, &small, "host-asan", &[&"--runtime", &alone]);
    assert_eq!(read(&bundle.join("case.fixed.ron")).about, "Every allocation succeeds.");
    assert_eq!(run(3, &case, "arm64-guard", &[])["outcome"], "not_applicable");
}

#[test]
fn an_import_that_the_loader_lacks_is_the_harnesss_failure() {
    let scratch = Scratch::new();
    // Planted: the library asks for a function that does not exist.
    let renamed =
        regex::bytes::Regex::new("\0posix_memalign\0").unwrap().replace(&library(), b"\0posix_memaliXX\0").into_owned();
    let case = scratch.case(CONVOLUTION, &format!("{START}, Invoke(on: 0)"));
    let answer = json(3, &[&"run", &case, &"--runtime", &scratch.file("planted.so", renamed)]);
    assert!(answer["error"].as_str().unwrap().contains("calls posix_memaliXX"), "{answer}");
    refused(&[&"run", &case, &"--runtime", &scratch.file("cut.so", &library()[..1 << 20])], "damaged or cut short");
}

/// No pinned Android build has JNI functions, so those of 2.14 for Linux stand in for them.
#[test]
fn the_jni_route_and_the_made_up_phone_work_on_real_code() {
    let scratch = Scratch::new();
    let (loader, runtime) = (checkout("harness/exec/android"), checkout(".kit/runtimes/2.14"));
    let runtime = runtime.join(format!("{}-asan-java", std::env::consts::ARCH));
    let mut clang = Command::new(checkout(".kit/llvm/bin/clang"));
    clang
        .args(["-fsanitize=address,fuzzer-no-link", "-w", "-I"])
        .arg(&loader)
        .args([loader.join("jni.c"), loader.join("phone.c")]);
    said(0, clang.arg(checkout("harness/cli/tests/programs/through_jni.c")).arg("-o").arg(scratch.path("program")));
    let mut command = Command::new(scratch.path("program"));
    command
        .arg(scratch.file("model.tflite", model_bytes(&[2])))
        .env("LD_LIBRARY_PATH", runtime)
        .env("ASAN_OPTIONS", "detect_leaks=0");
    let (printed, log) = said(0, &mut command);
    assert_eq!(printed, "2.14.1: shape [3], 12 bytes, 11 21 31\npresent 0-7\nonline 0-5\ncpu7 is offline\n");
    assert!(log.contains("threw java.lang.IllegalArgumentException: ByteBuffer is not a valid"), "{log}");
}
