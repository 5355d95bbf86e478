//! The variants of each format, and what an issue page does to them. The expectations are model-labelled.

use serde_json::{Value, json};
use triage::Report;

fn scan(text: &str) -> Vec<Report> {
    let mut reports = Vec::new();
    triage::scan(text.as_bytes(), |report| reports.push(report)).unwrap();
    reports
}

#[track_caller]
fn only(text: &str) -> Report {
    let mut reports = scan(text);
    assert_eq!(reports.len(), 1, "{text}\n{reports:#?}");
    reports.remove(0)
}

fn best(report: &Report) -> String {
    report.hypotheses.first().map_or("none".into(), |hypothesis| hypothesis.id.to_string())
}

fn facts(report: &Report) -> Value {
    json!([report.signal, report.code, report.fault_address, report.architecture, report.frames.len(), best(report)])
}

const CRASHLYTICS: &str = "null pointer dereference: SIGSEGV  0x0000000000000010
#00 pc 0x1a2b40 libtensorflowlite_jni.so (BuildId: 00112233aabbccdd)
#01 pc 0x1a3000 libtensorflowlite_jni.so (BuildId: 00112233aabbccdd)
";

const CRASHLYTICS_IOS: &str = "Crashed: lens.inference
EXC_BAD_ACCESS KERN_INVALID_ADDRESS 0x0000000120000040
0  Lens Demo                      0x1a2b40 tflite::Subgraph::Invoke() + 88
1  ???                            0x1a3000 (Missing)

com.apple.main-thread
0  libsystem_kernel.dylib         0x1200 mach_msg_trap + 8
1  libsystem_kernel.dylib         0x1400 mach_msg + 72
";

const OLD_PLAY_CONSOLE: &str = "signal 7 (SIGBUS), code 2 (BUS_ADRERR)
*** *** *** *** *** *** *** *** *** *** *** *** *** *** *** ***
pid: 0, tid: 0 >>> com.example.lens <<<

backtrace:
  #00  pc 0000000000101000  /data/app/com.example.lens-1/lib/arm64/libtensorflowlite_jni.so
  #00  pc 0000000000102000  /data/app/com.example.lens-1/lib/arm64/libtensorflowlite_jni.so
";

const ANDROID_5_ARM: &str = "F/libc    ( 4100): Fatal signal 11 (SIGSEGV), code 2, fault addr 0xa0001000 in tid 4120 (worker)
I/DEBUG   (  180): *** *** *** *** *** *** *** *** *** *** *** *** *** *** *** ***
I/DEBUG   (  180): ABI: 'arm'
I/DEBUG   (  180): signal 11 (SIGSEGV), code 2 (SEGV_ACCERR), fault addr 0xa0001000
I/DEBUG   (  180):     r0 a0001000  r1 00000010  r2 00000000  r3 00000004
I/Camera  (  200): preview started
I/DEBUG   (  180): backtrace:
I/DEBUG   (  180):     #00 pc 00051000  /data/app/com.example.lens-1/lib/arm/liblens.so (_ZN6tflite8Subgraph6InvokeEv+40)
";

const X86_ABORT: &str = "F/libc    ( 4100): terminating with uncaught exception of type std::bad_alloc: std::bad_alloc
F/libc    ( 4100): Fatal signal 6 (SIGABRT), code -1 (SI_QUEUE) in tid 4120 (worker), pid 4100 (example.lens)
ABI: 'x86'
    eax 00000000  ebx 00001004  ecx 00001018  edx 00000006
backtrace:
      #00 pc 00000b00  [vdso] (__kernel_vsyscall+9)
";

const HWASAN: &str = "==41==ERROR: HWAddressSanitizer: tag-mismatch on address 0x004100002040 at pc 0x007100001000
WRITE of size 64 at 0x004100002040 tags: 1a/2b (ptr/mem) in thread T0
    #0 0x7100001000 in TfLiteTensorCopyToBuffer (/data/app/lib/arm64/libtensorflowlite_c.so+0x1000) (BuildId: 0a1b)

Cause: heap-buffer-overflow
allocated here:
    #0 0x7200002000  (/data/app/lib/arm64/liblens.so+0x2000)
SUMMARY: HWAddressSanitizer: tag-mismatch (/data/app/lib/arm64/libtensorflowlite_c.so+0x1000)
";

const TSAN: &str = "WARNING: ThreadSanitizer: data race (pid=41)
  Write of size 4 at 0x7b1000000040 by thread T2:
    #0 tflite::Subgraph::Invoke() <null> (libtensorflowlite_c.so+0x1000)

  Previous write of size 4 at 0x7b1000000040 by thread T1:
    #0 tflite::Subgraph::Invoke() <null> (libtensorflowlite_c.so+0x1000)
";

const MTE: &str = "signal 11 (SIGSEGV), code 9 (SEGV_MTESERR), fault addr 0x300007100002040
Cause: [MTE]: Use After Free, 64 bytes into a 4096-byte allocation at 0x7100002000
backtrace:
      #00 pc 0000000000001000  /data/app/lib/arm64/liblens.so (readScores+16)
deallocated by thread 4120:
      #00 pc 0000000000002000  /data/app/lib/arm64/libtensorflowlite_c.so (tflite::SimpleMemoryArena::Commit(bool*)+80)
allocated by thread 4120:
      #00 pc 0000000000003000  /apex/com.android.runtime/lib64/bionic/libc.so (malloc+36)
";

const GWP_ASAN: &str = "signal 11 (SIGSEGV), code 2 (SEGV_ACCERR), fault addr 0x7100002fc0
Cause: [GWP-ASan]: Use After Free, 0 bytes into a 64-byte allocation at 0x7100002fc0
backtrace:
      #00 pc 0000000000001000  /data/app/lib/arm64/libtensorflowlite_c.so (TfLiteInterpreterInvoke+16)
deallocated by thread 4100:
      #00 pc 0000000000002000  /data/app/lib/arm64/libtensorflowlite_c.so (TfLiteInterpreterDelete+40)
";

const XCODE: &str = "Thread 3: EXC_BAD_ACCESS (code=1, address=0x8)
#0\t0x0000000100001000 in ___lldb_unnamed_symbol12$$Lens ()
#1\t0x0000000100002000 in TfLiteInterpreterInvoke ()
";

const LINKED_GDB: &str = "Program received signal SIGSEGV, Segmentation fault.
#0 0x00007f0000001000 in strlen () from /lib/libc.so.6
https://example.org/a/b/issues/1 0x00007f0000002000 in tflite::InterpreterBuilder::ParseTensors() ()
";

#[rustfmt::skip]
fn crashes() -> [(&'static str, Value); 11] {
    [
        (CRASHLYTICS, json!(["SIGSEGV", null, "0x0000000000000010", null, 2, "closed_during_use"])),
        (CRASHLYTICS_IOS, json!(["SIGSEGV", "KERN_INVALID_ADDRESS", "0x0000000120000040", null, 2, "closed_during_use"])),
        (OLD_PLAY_CONSOLE, json!(["SIGBUS", "BUS_ADRERR", null, "aarch64", 2, "model_truncated"])),
        (ANDROID_5_ARM, json!(["SIGSEGV", "SEGV_ACCERR", "0xa0001000", "arm", 1, "closed_during_use"])),
        (X86_ABORT, json!(["SIGABRT", "SI_QUEUE", null, "x86", 1, "out_of_memory"])),
        (HWASAN, json!([null, null, "0x004100002040", "aarch64", 1, "buffer_too_small"])),
        (TSAN, json!([null, null, "0x7b1000000040", null, 1, "shared_across_threads"])),
        (MTE, json!(["SIGSEGV", "SEGV_MTESERR", "0x300007100002040", "aarch64", 1, "stale_tensor"])),
        (GWP_ASAN, json!(["SIGSEGV", "SEGV_ACCERR", "0x7100002fc0", "aarch64", 1, "closed_during_use"])),
        (XCODE, json!(["SIGSEGV", null, "0x8", null, 2, "closed_during_use"])),
        (LINKED_GDB, json!(["SIGSEGV", null, null, null, 2, "model_released"])),
    ]
}

#[test]
fn each_variant_is_read_alone_twice_and_without_its_first_letter() {
    for (text, expected) in crashes() {
        assert_eq!(facts(&only(text)), expected, "{text}");
        assert_eq!(facts(&only(&text[1..])), expected, "{text}");
        let twice: Vec<_> = scan(&text.repeat(2)).iter().map(facts).collect();
        assert_eq!(twice, [expected.clone(), expected], "{text}");
    }
    assert_eq!(only(CRASHLYTICS).frames[1].build_id.as_deref(), Some("00112233aabbccdd"));
    assert_eq!(only(HWASAN).frames[0].build_id.as_deref(), Some("0a1b"));
}

#[test]
fn a_clock_or_a_shortened_prefix_changes_nothing() {
    for prefix in ["09:12:40 ", "  180   180 F DEBUG   : ", "com.example.lens A/DEBUG: ", "DEBUG    pid-180    A  "] {
        let framed: String = TSAN.lines().map(|line| format!("{prefix}{line}\n")).collect();
        assert_eq!(facts(&only(&framed)), facts(&only(TSAN)), "{prefix}");
    }
}

#[test]
fn a_title_and_its_log_are_one_report() {
    let prose = "Some prose.\n".repeat(80);
    for title in ["Fatal signal 11 (SIGSEGV), code 2", "SIGSEGV(SEGV_ACCERR)", "Segmentation fault (core dumped)"] {
        assert_eq!(facts(&only(&format!("{title}\n{prose}{ANDROID_5_ARM}"))), facts(&only(ANDROID_5_ARM)), "{title}");
        assert_eq!(best(&only(title)), "none");
    }
    let title = "Cannot copy between a TensorFlowLite tensor with shape";
    let report =
        only(&format!("{title}\n{prose}FATAL EXCEPTION: main\n{title} [1, 7] and a Java object with shape [1, 8]."));
    assert_eq!(best(&report), "class_count");
}

#[test]
fn a_report_that_ends_before_it_names_any_code_has_no_hypothesis() {
    for text in [&TSAN[..TSAN.find("#0").unwrap()], &XCODE[..XCODE.find("iteInterpreter").unwrap()]] {
        let report = only(text);
        assert_eq!(best(&report), "none", "{text}");
    }
}

#[test]
fn notices_of_different_threads_are_different_crashes() {
    let notice = |thread| format!("Fatal signal 7 (SIGBUS), code 1, fault addr 0xa0000001 in tid {thread} (worker)\n");
    assert_eq!(scan(&(notice(41) + &notice(42))).iter().map(best).collect::<Vec<_>>(), ["model_misaligned"; 2]);
}

#[test]
fn a_wrapped_message_is_joined_and_a_cut_one_keeps_what_it_has() {
    let report = only(
        "java.lang.IllegalArgumentException: Cannot copy between a\nTensorFlowLite tensor with shape [1, 7] and a Java object with shape\n[1, 8].\n  at org.tensorflow.lite.Tensor.copyTo (Tensor.java:1)",
    );
    assert_eq!(
        json!([report.buffer_shape, report.is_input, report.exception]),
        json!([[1, 8], false, "IllegalArgumentException"])
    );
    let report = only("Cannot copy to a TensorFlowLite tensor (x) with 1200 bytes from a Ja");
    assert_eq!((report.tensor_bytes, best(&report)), (Some(1200), "none".into()));
}

#[test]
#[rustfmt::skip]
fn older_and_vaguer_messages_are_read() {
    for (message, expected) in [
        ("Failed to get input dimensions. 0-th input should have 49152 bytes, but found 12288 bytes.", "element_type"),
        ("Input error: 0-th input should have 4 dimensions, but found 3 dimensions", "rank"),
        ("DataType error: cannot resolve DataType of [Ljava.lang.Double;", "element_type"),
        ("Cannot copy from a TensorFlowLite tensor (y) with shape [1, 900, 4] to a Java object with shape [1, 5].", "output_order"),
        ("Cannot copy from a TensorFlowLite tensor (y) with shape [1, 10, 10, 18] to a Java object with shape [1, 40, 40, 18].", "output_order"),
        ("conv.cc:300 input->dims->size != 4 (3 != 4)\nNode number 0 (CONV_2D) failed to prepare.", "rank"),
        ("Bad state: failed precondition\n\nconv.cc:300 input->dims->data[3] != filter->dims->data[3] (4 != 3)", "channels"),
        ("Bad state: failed precondition\n#0      Interpreter.allocateTensors (package:tflite_flutter/src/interpreter.dart:1:5)", "rank"),
        ("The model is not a valid Flatbuffer buffer\nInvalid argument(s): Unable to create model from buffer", "model_invalid"),
        ("Invalid argument(s): Unable to create interpreter.", "missing_op"),
        ("Cannot add tensor to the batch: number of elements does not match.", "ragged_batch"),
    ] {
        assert_eq!(best(&only(message)), expected, "{message}");
    }
}
