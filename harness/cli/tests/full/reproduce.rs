//! Reports that are reproduced on `host-guard`.

use serde_json::json;

use crate::support::bundle::holding;
use crate::support::reproduce::{ids, reproduce};
use crate::support::{Scratch, model_bytes, run};

#[test]
fn a_crash_that_nothing_fits_is_not_reproduced() {
    let division = "signal 8 (SIGFPE), code 1 (FPE_INTDIV), fault addr 0x7f00001000\nbacktrace:\n\
                    #00 pc 0001f000 /lib/x86_64/libtensorflowlite_jni.so (tflite::ops::builtin::div::Prepare+44)\n";
    let answer = reproduce(1, &Scratch::new(), division, &[]);
    assert_eq!(json!([answer["outcome"], answer["profile"]]), json!(["not_reproduced", "host-guard"]));
    // The known division by zero is in another function of that kernel. Freed memory could hold a zero too.
    assert!(ids(&answer["undecided"]).contains(&"kernel_fault") && ids(&answer["ruled_out"]).is_empty(), "{answer:#}");
    // Every misuse gives a SIGSEGV, so that alone is no resemblance.
    let bare = "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x7f00001000\nbacktrace:\n\
                #00 pc 0001f000 /lib/x86/libtensorflowlite_jni.so\n";
    let answer = reproduce(1, &Scratch::new(), bare, &[]);
    assert!(answer["notes"][0].as_str().unwrap().starts_with("The report is from x86, and this ran on"));
}

#[test]
fn a_planted_fault_that_needs_no_misuse_is_found_first() {
    let scratch = Scratch::new();
    let library = crate::support::planted(&scratch, "crash");
    // A bundle finds what a library depends on beside it.
    for file in crate::support::host_library().parent().unwrap().read_dir().unwrap().flatten() {
        std::os::unix::fs::symlink(file.path(), scratch.path("").join(file.file_name())).unwrap();
    }
    let report = "Program received signal SIGABRT, Aborted.\n#0  0x00007f01 in TfLiteInterpreterInvoke () from libtensorflowlite_c.so\n";
    let answer = reproduce(0, &scratch, report, &[&"--runtime", &library]);
    assert_eq!(
        json!([ids(&answer["reproductions"])[0], answer["reproductions"][0]["blame"]]),
        json!(["kernel_fault", "runtime"])
    );
}

#[test]
fn java_throws_the_same_exception() {
    let messages = [
        (
            "stride_rounding",
            "Cannot copy to a TensorFlowLite tensor (images:0) with 1228800 bytes from a Java Buffer with 1080000 bytes.",
        ),
        (
            "class_count",
            "Cannot copy from a TensorFlowLite tensor (Identity) with shape [1, 1001] to a Java object with shape [1, 1000].",
        ),
        (
            "element_type",
            "Cannot convert between a TensorFlowLite tensor with type UINT8 and a Java object of type [F (which is compatible with the TensorFlowLite type FLOAT32).",
        ),
        (
            "class_count",
            "Cannot copy from a TensorFlowLite tensor (Identity) with shape [1, 13, 13, 3, 85] to a Java object with shape [1, 13, 13, 3, 6].",
        ),
        ("model_invalid", "ByteBuffer is not a valid TensorFlow Lite model flatbuffer"),
    ];
    for (id, message) in messages {
        let thrown = format!("java.lang.IllegalArgumentException: {message}");
        let answer = reproduce(0, &Scratch::new(), &thrown, &[]);
        let found = &answer["reproductions"][0];
        assert_eq!(json!([found["exception"], found["twin_verified"]]), json!([thrown, true]));
        assert_eq!(json!([found["hypothesis"], found["shows"]]), json!([id, "symptom"]), "{found}");
    }
}

#[test]
fn a_message_that_this_runtime_would_not_give_is_not_reproduced() {
    let message = "java.lang.IllegalArgumentException: Cannot copy from a TensorFlowLite tensor (y) with 40 bytes to a Java Buffer with 44 bytes.";
    assert_eq!(reproduce(1, &Scratch::new(), message, &[])["outcome"], "not_reproduced");
}

#[test]
fn a_model_in_an_apk_is_run_and_stays_out_of_the_bundle() {
    let scratch = Scratch::new();
    let (other, model) = (model_bytes(&[3]), model_bytes(&[250]));
    let deflated = zip::CompressionMethod::Deflated;
    let apk = scratch.archive("app.apk", &[("a.tflite", deflated, 1, &other), ("b.tflite", deflated, 1, &model)]);
    let answer =
        reproduce(0, &scratch, "Provided data count 250 must match the required count 1000.", &[&"--model", &apk]);
    let found = &answer["reproductions"][0];
    assert_eq!(found["hypothesis"], "element_type");
    assert_eq!(run(0, found["case"].as_str().unwrap().as_ref(), "host-guard", &[])["tensor_bytes"], 1000);
    let bundle = scratch.path("out/element_type");
    assert!(bundle.join("run.sh").exists() && holding(&bundle, &model).is_empty());
}

#[test]
fn pythons_own_errors_get_a_python_bundle() {
    for (thrown, id, shows) in [
        ("RuntimeError: Invoke called on model that is not ready.", "not_allocated", "mechanism"),
        ("ValueError: Cannot set tensor: Dimension mismatch. Got 3 but expected 4 for input 175.", "rank", "symptom"),
        (
            "ValueError: Cannot set tensor: Got value of type FLOAT64 but expected type FLOAT32 for input 0, name: x",
            "element_type",
            "symptom",
        ),
        (
            "RuntimeError: There is at least 1 reference to internal data\n  in the interpreter in the form of a numpy array or slice.",
            "stale_tensor",
            "mechanism",
        ),
    ] {
        let traceback =
            format!("Traceback (most recent call last):\n  File \"app.py\", line 9, in <module>\n{thrown}\n");
        let answer = reproduce(0, &Scratch::new(), &traceback, &[]);
        let found = &answer["reproductions"][0];
        assert_eq!(
            json!([found["hypothesis"], found["shows"], found["binding"]]),
            json!([id, shows, "python"]),
            "{answer:#}"
        );
    }
}

#[test]
fn a_closed_interpreter_is_reproduced_in_java() {
    let thrown = "java.lang.IllegalStateException: Internal error: The Interpreter has already been closed.";
    let found = reproduce(0, &Scratch::new(), thrown, &[])["reproductions"][0].take();
    assert_eq!(
        json!([found["hypothesis"], found["shows"], found["exception"]]),
        json!(["closed_during_use", "mechanism", thrown])
    );
}

#[test]
fn the_library_in_the_apk_chooses_the_runtime() {
    let (scratch, stored) = (Scratch::new(), zip::CompressionMethod::Stored);
    let library =
        std::fs::read(crate::support::checkout(".kit/runtimes/litert-2.0.3/aarch64/libLiteRtRuntimeCApi.so")).unwrap();
    let model = model_bytes(&[64]);
    let entries =
        [("lib/arm64-v8a/libtensorflowlite_jni.so", stored, 4, &library[..]), ("m.tflite", stored, 4, &model)];
    let freed = crate::support::reproduce::sample("asan-deleted");
    let answer = reproduce(0, &scratch, &freed, &[&"--model", &scratch.archive("app.apk", &entries)]);
    // That library is TFLite 2.21, and of the sanitized runtimes `current` is the nearest.
    assert_eq!(answer["reproductions"][0]["runtime"]["version"], "2.22.0-dev");
    let note = "By the library in the APK, the app runs tflite-2.21.0. This ran on the runtime current, which is another build.";
    assert!(answer["notes"].as_array().unwrap().contains(&note.into()), "{answer:#}");
}
