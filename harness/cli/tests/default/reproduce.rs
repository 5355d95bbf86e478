//! From a report to verified bundles, and to an honest no.

use serde_json::json;

use crate::support::reproduce::{ids, reproduce, sample};
use crate::support::{Args, Scratch, checkout, json_of, kit_of, model_bytes, program, run};

/// A copy out of a tensor that faults so far into its destination.
fn tombstone(length: u64, offset: u64) -> String {
    let (source, destination) = (0x7a_0000_1040, 0x7b_0000_0000 - offset);
    format!(
        "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x7b00000000\n\
         x0 {destination:016x} x1 {source:016x} x2 {length:016x} x3 0000000000000000\n\
         x4 {:016x} x5 {:016x}\nbacktrace:\n#00 pc 0004a5e0 /lib64/libc.so (memcpy+96)\n\
         #01 pc 0001f000 /lib/arm64/libtensorflowlite_c.so (TfLiteTensorCopyToBuffer+44)\n",
        source + length,
        destination + length
    )
}

#[test]
fn a_fault_on_the_first_source_byte_has_its_mechanisms_and_is_no_small_buffer() {
    let scratch = Scratch::new();
    let answer = reproduce(0, &scratch, &sample("android-memcpy"), &[]);
    assert_eq!(answer["profile"], "arm64-guard");
    assert_eq!(ids(&answer["reproductions"]), ["buffer_released", "closed_during_use", "stale_tensor"]);
    assert!(answer["controls"].as_array().unwrap().iter().all(|control| control["outcome"] == "clean"));
    let small =
        answer["ruled_out"].as_array().unwrap().iter().find(|it| it["hypothesis"] == "buffer_too_small").unwrap();
    assert!(small["outcome"] == "crash" && small["because"].as_str().unwrap().contains("not 0"), "{small}");
    for found in answer["reproductions"].as_array().unwrap() {
        let matching = found["resemblance"].as_array().unwrap().iter().filter(|it| it["verdict"] == "match");
        let matching: Vec<_> = matching.map(|it| it["field"].as_str().unwrap()).collect();
        assert!(["signal", "code", "side", "offset", "length"].iter().all(|field| matching.contains(field)));
        assert_eq!(json!([found["sanitizer"]["class"], found["twin_verified"]]), json!(["heap-use-after-free", true]));
        let replayed = run(0, found["case"].as_str().unwrap().as_ref(), "arm64-guard", &[]);
        assert_eq!(replayed["copy"], json!({ "length": 150_528, "side": "source", "offset": 0 }));
        // Google's build has no sanitizer, so the account is from another runtime, and says so.
        assert_eq!(json!([found["shows"], found["sanitizer"]["is_same_runtime"]]), json!(["mechanism", false]));
    }
    // The report has Java frames.
    let in_java = &answer["reproductions"][0]["in_apps_binding"];
    assert_eq!(json!([in_java["binding"], in_java["verified"], in_java["twin_verified"]]), json!(["java", true, true]));
    let issue = std::fs::read_to_string(scratch.path("out/buffer_released-java/ISSUE.md")).unwrap();
    assert!(issue.contains("Before, as a sketch in Kotlin") && issue.contains("src/Repro.java"), "{issue}");
}

#[test]
fn with_googles_build_alone_the_answer_names_the_set_up_for_java_and_for_a_sanitizer() {
    let scratch = Scratch::new();
    let kit = kit_of(
        &scratch,
        &["agents/aarch64-guard", "runtimes/litert-2.0.3/aarch64", "qemu", "llvm", "source", "headers"],
    );
    let mut command = program();
    command.env("TFLITE_REPRO_KIT", kit).arg("reproduce").arg(checkout("corpora/reports/android-memcpy.txt"));
    let answer = json_of(0, command.arg("--out").arg(scratch.path("out")));
    assert_eq!(answer["reproductions"][0]["verified"], true);
    let notes = answer["notes"].as_array().unwrap();
    let parts: Vec<_> = notes.iter().filter_map(|note| note.as_str()?.rsplit(' ').next()).collect();
    assert_eq!(parts, ["java-guard", "host-asan"]);
}

#[test]
fn a_fault_in_the_middle_of_the_destination_is_a_small_buffer() {
    let answer = reproduce(0, &Scratch::new(), &tombstone(90_001, 40_003), &[]);
    assert_eq!(ids(&answer["reproductions"]), ["buffer_too_small"]);
    // A release during the copy would look the same, and no sequence of calls shows that.
    assert!(ids(&answer["undecided"]).contains(&"buffer_released"));
}

#[test]
fn with_no_name_on_the_stack_the_length_of_a_tensor_ties_a_crash_to_the_model() {
    let stripped = tombstone(90_004, 0).replace("libtensorflowlite_c.so (TfLiteTensorCopyToBuffer+44)", "libapp.so");
    let with_model = |status, elements| {
        let scratch = Scratch::new();
        reproduce(status, &scratch, &stripped, &[&"--model", &scratch.file("m.tflite", model_bytes(&[elements]))])
    };
    assert_eq!(with_model(0, 22_500)["outcome"], "not_applicable");
    assert!(ids(&with_model(0, 22_501)["reproductions"]).contains(&"buffer_released"));
}

#[test]
fn a_kernel_fault_is_found_from_its_backtrace_alone() {
    let backtrace = "Program received signal SIGFPE, Arithmetic exception.\n\
        #0  0x00007ffff7d53675 in Div<int> () at tensorflow/lite/kernels/internal/reference/div.h:239\n\
        #1  EvalDiv<(tflite::ops::builtin::div::KernelType)1> () at tensorflow/lite/kernels/div.cc:149\n\
        #2  0x00007ffff7cb499f in tflite::Subgraph::Invoke() () at tensorflow/lite/core/subgraph.cc:1581\n";
    let answer = reproduce(0, &Scratch::new(), backtrace, &[&"--profile=host-asan", &"--runtime=2.14"]);
    assert_eq!(ids(&answer["reproductions"]), ["kernel_fault"]);
    assert_eq!(json!([answer["reproductions"][0]["blame"], answer["ruled_out"]]), json!(["runtime", []]));
}

const CHANNELS: &str = "ERROR: tensorflow/lite/kernels/conv.cc:352 input_channel % filter_input_channel != 0 (1 != 0)\n\
                        ERROR: Node number 2 (CONV_2D) failed to prepare.\n";

#[test]
fn the_search_finds_the_shape_that_a_real_models_kernel_refuses() {
    let model = checkout(".kit/models/face_detection_short_range.tflite");
    let answer = reproduce(0, &Scratch::new(), CHANNELS, &[&"--profile=host-asan", &"--model", &model]);
    let found = &answer["reproductions"][0];
    assert_eq!(json!([found["hypothesis"], found["shows"], answer["ruled_out"]]), json!(["channels", "mechanism", []]));
    assert!(found["about"].as_str().unwrap().contains("input 0 resized to"), "{found:#}");
}

#[test]
fn a_missing_operator_is_reproduced_on_the_model_that_has_it() {
    let model = checkout(".kit/models/selfie_segmentation.tflite");
    let missing = |name| format!("ERROR: Encountered unresolved custom op: {name}.\n");
    let flags: Args = &[&"--profile=host-asan", &"--model", &model];
    let answer = reproduce(0, &Scratch::new(), &missing("Convolution2DTransposeBias"), flags);
    assert_eq!(ids(&answer["reproductions"]), ["missing_op"]);
    assert_eq!(ids(&reproduce(1, &Scratch::new(), &missing("SomeOtherOp"), flags)["undecided"]), ["missing_op"]);
}

#[test]
fn with_no_model_a_missing_operator_or_version_is_a_symptom() {
    let too_new = "ERROR: Didn't find op for builtin opcode 'FULLY_CONNECTED' version '12'. An older version of this \
                   builtin might be supported. Are you using an old TFLite binary with a newer model?";
    for message in [too_new, "ERROR: Encountered unresolved custom op: Blur."] {
        let found =
            reproduce(0, &Scratch::new(), message, &[&"--profile=host-asan", &"--runtime=2.14"])["reproductions"][0]
                .take();
        assert_eq!(json!([found["hypothesis"], found["shows"]]), json!(["missing_op", "symptom"]));
    }
    // That runtime has the version.
    reproduce(1, &Scratch::new(), too_new, &[&"--profile=host-asan", &"--runtime=current"]);
}

#[test]
fn on_a_model_that_does_not_run_nothing_is_claimed() {
    let model = checkout(".kit/models/selfie_segmentation.tflite");
    // The copy has the length of the model's output.
    let answer = reproduce(1, &Scratch::new(), &tombstone(262_144, 0), &[&"--profile=host-asan", &"--model", &model]);
    assert_eq!(json!([answer["reproductions"], answer["ruled_out"]]), json!([[], []]));
    assert!(answer["reason"].as_str().unwrap().contains("The controls fail"), "{answer:#}");
}

#[test]
fn each_model_that_fits_is_tried_and_sizes_show_only_the_symptom() {
    let (scratch, stored) = (Scratch::new(), zip::CompressionMethod::Stored);
    let [one, other, unfit] = [&[250][..], &[10, 25], &[3]].map(model_bytes);
    let entries = [("a.tflite", stored, 4, &one[..]), ("b.tflite", stored, 4, &unfit), ("c.tflite", stored, 4, &other)];
    let flags: Args = &[&"--profile=host-asan", &"--model", &scratch.archive("app.apk", &entries)];
    let answer = reproduce(0, &scratch, "Provided data count 250 must match the required count 1000.", flags);
    let found = answer["reproductions"].as_array().unwrap();
    let entry_of = |found: &serde_json::Value| found["model"].as_str().unwrap().rsplit('!').next().unwrap().to_owned();
    assert_eq!(found.iter().map(entry_of).collect::<Vec<_>>(), ["a.tflite", "c.tflite"]);
    for found in found {
        assert_eq!(found["shows"], "symptom");
        assert_eq!(run(0, found["case"].as_str().unwrap().as_ref(), "host-asan", &[])["tensor_bytes"], 1000);
    }
    assert!(ids(&answer["undecided"]).contains(&"element_type"));
}
