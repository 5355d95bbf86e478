//! Each format, framing and kind of damage. The expectations are model-labelled.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use triage::{Error, Report, limits};

fn scan(bytes: impl AsRef<[u8]>) -> Vec<Report> {
    let mut reports = Vec::new();
    triage::scan(bytes.as_ref(), |report| reports.push(report)).unwrap();
    reports
}

#[track_caller]
fn only(bytes: impl AsRef<[u8]>) -> Report {
    let mut reports = scan(bytes);
    assert_eq!(reports.len(), 1, "{reports:#?}");
    reports.remove(0)
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../corpora/reports/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn best(report: &Report) -> String {
    report.hypotheses.first().map_or("none".into(), |hypothesis| hypothesis.id.to_string())
}

fn facts(report: &Report) -> Value {
    json!([report.kind, report.signal, report.code, report.fault_address, report.frames.len(), best(report)])
}

#[rustfmt::skip]
fn samples() -> [(&'static str, Value); 8] {
    [
        ("android-memcpy", json!(["native_crash", "SIGSEGV", "SEGV_MAPERR", "0x7a10240000", 4, "buffer_released"])),
        ("tombstone-truncated", json!(["native_crash", "SIGBUS", "BUS_ADRERR", "0x0000007100002040", 2, "model_truncated"])),
        ("play-console-gpu", json!(["native_crash", null, null, null, 3, "gpu_driver"])),
        ("apple-load", json!(["native_crash", "SIGSEGV", "KERN_INVALID_ADDRESS", "0x0000000110004020", 3, "model_released"])),
        ("gdb-unallocated", json!(["native_crash", "SIGSEGV", null, "0x0", 3, "not_allocated"])),
        ("asan-deleted", json!(["sanitizer", null, null, "0x621000000140", 2, "closed_during_use"])),
        ("hs_err-run", json!(["native_crash", "SIGSEGV", "SEGV_MAPERR", "0x0000000000000018", 3, "closed_during_use"])),
        ("java-stride", json!(["size_mismatch", null, null, null, 2, "stride_rounding"])),
    ]
}

#[test]
fn each_format_is_read_alone_and_among_the_others() {
    for (name, expected) in samples() {
        assert_eq!(facts(&only(sample(name))), expected, "{name}");
    }
    let together = samples().map(|(name, _)| sample(name)).join("Some prose between the logs.\n");
    assert_eq!(scan(together).iter().map(facts).collect::<Vec<_>>(), samples().map(|(_, expected)| expected));
}

#[test]
fn a_copy_that_faults_on_its_first_byte_rules_out_a_small_buffer() {
    let report = only(sample("android-memcpy"));
    assert_eq!(json!(report.copy), json!({ "length": 224 * 224 * 3, "side": "source", "offset": 0 }));
    assert_eq!(
        json!([report.hypotheses[1].id, report.ruled_out[0].id]),
        json!(["closed_during_use", "buffer_too_small"])
    );
    assert!(report.hypotheses[1].fix.contains("close()"));
    // Registers that disagree prove nothing.
    assert_eq!(only(sample("android-memcpy").replace("0000000000024c00", "0000000000011111")).copy, None);
    assert_eq!(
        only(sample("tombstone-truncated")).mapping.unwrap(),
        "/data/user/0/com.example.lens/files/model.tflite"
    );
}

#[test]
fn a_name_that_was_cut_off_is_not_taken_for_another_library() {
    let crash = "signal 7 (SIGBUS), code 1 (BUS_ADRALN), fault addr 0xe0000001\n#00 pc 00001000  /data/app/lib/arm/lib";
    assert_eq!(best(&only(format!("{crash}tens"))), "model_misaligned");
    assert_eq!(best(&only(format!("{crash}player.so"))), "outside_tflite");
}

#[test]
fn framing_and_damage_change_nothing() {
    let framed = sample("android-memcpy");
    let lines = || framed.lines().map(|line| line.split_once(": ").unwrap().1);
    let with = |change: &dyn Fn(&str) -> String| lines().map(|line| change(line) + "\n").collect::<String>();
    let mut variants: Vec<Vec<u8>> = [
        "",
        "F/DEBUG   ( 4301): ",
        "03-14 09:12:40.240 F/DEBUG   ( 4301): ",
        "2025-03-14 09:12:40.240 4301-4301/? A/DEBUG: ",
        "2025-03-14 09:12:40.240  4301-4301  DEBUG                   crash_dump64                         A  ",
        "[  +12 ms] F/DEBUG   ( 4301): ",
        "> > ",
    ]
    .map(|prefix| with(&|line| format!("{prefix}{line}")).into_bytes())
    .into();
    variants.extend(
        [
            with(&|line| format!("`{line}`")),
            with(&|line| format!("\x1b[31m{line}\x1b[0m")),
            with(&|line| line.replace("signal 11", "**signal 11").replace("240000 in", "240000** in")),
            with(&|line| line.replace("#01", "[#1](https://example.org/issues/1)").replace("#02", "#2")),
            framed.replace('\n', "\r\n"),
            framed.replace('\n', "\r"),
            framed.replace("  ", "\u{a0} "),
            format!("\u{feff}{framed}"),
        ]
        .map(String::into_bytes),
    );
    variants.push(format!("\u{feff}{framed}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    let clean = json!(only(&framed));
    for bytes in variants {
        assert_eq!(json!(only(&bytes)), clean, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn sizes_are_explained_by_their_arithmetic() {
    let input = |tensor: u64, buffer: u64| {
        format!(
            "Cannot copy to a TensorFlowLite tensor (x) with {tensor} bytes from a Java Buffer with {buffer} bytes."
        )
    };
    let output =
        |tensor, buffer| input(tensor, buffer).replace("copy to", "copy from").replace("bytes from", "bytes to");
    for (message, expected) in [
        (input(640 * 640 * 12, 620 * 620 * 12), "stride_rounding"),
        (input(256 * 256 * 3, 250 * 250 * 3), "stride_rounding"),
        (input(299 * 299 * 12, 224 * 224 * 12), "resolution"),
        (input(192 * 192 * 3, 640 * 480 * 3), "resolution"),
        (input(224 * 224 * 3, 224 * 224 * 12), "element_type"),
        (input(48 * 48 * 4, 48 * 48 * 12), "channels"),
        (input(5 * 96 * 96 * 12, 96 * 96 * 12), "batch"),
        (input(15_600 * 4, 44_032 * 4), "sequence_length"),
        (input(12, 256 * 256 * 12), "not_resized"),
        (input(224 * 224 * 12, 48_211), "encoded_data"),
        (input(7, 11), "none"),
        (output(1001 * 4, 1000 * 4), "class_count"),
        (output(160, 40), "output_order"),
        (output(84 * 8400 * 4, 6 * 8400 * 4), "detector_head"),
    ] {
        assert_eq!(best(&only(&message)), expected, "{message}");
    }
    let evidence = only(input(384 * 384 * 12, 380 * 380 * 12)).hypotheses.remove(0).evidence_for.join(" ");
    assert!(evidence.contains("380 rounded up to a multiple of 32 is 384"), "{evidence}");
}

#[test]
#[rustfmt::skip]
fn each_bindings_message_is_read() {
    for (message, kind, expected) in [
        ("annot copy from a TensorFlowLite tensor (y) with shape [1, 84, 8400] to a Java object with shape [1, 6, 8400].", "size_mismatch", "class_count"),
        ("Cannot copy from a TensorFlowLite tensor (y) with shape [1, 25200, 85] to a Java object with shape [1, 10, 4].", "size_mismatch", "detector_head"),
        ("Cannot copy to a TensorFlowLite tensor (x) with shape [1, 3, 64, 64] from a Java object with shape [1, 64, 64, 3].", "size_mismatch", "channels"),
        ("Cannot copy to a TensorFlowLite tensor (x) with 150528 by", "size_mismatch", "none"),
        ("java.nio.BufferOverflowException\n\tat java.nio.DirectByteBuffer.putFloat(DirectByteBuffer.java:1)", "size_mismatch", "element_type"),
        ("Cannot set tensor: Got value of type FLOAT64 but expected type FLOAT32 for input 0, name: x", "size_mismatch", "element_type"),
        ("Cannot set tensor: Dimension mismatch. Got 2 but expected 3 for input 0.", "size_mismatch", "rank"),
        ("Cannot set tensor: Dimension mismatch. Got 8 but expected 1 for dimension 0 of input 0.", "size_mismatch", "batch"),
        ("Provided data count 150528 must match the required count 602112.", "size_mismatch", "element_type"),
        ("Input Buffer size (196608) does not match the Input Tensor's expected size (110592)!", "size_mismatch", "resolution"),
        ("Output object shape mismatch, interpreter returned output of shape: [1, 5] while shape of output provided as argument in run is: [5]", "size_mismatch", "rank"),
        ("reshape.cc:85 num_input_elements != num_output_elements (800 != 400)\nNode number 3 (RESHAPE) failed to prepare.\nBad state: failed precondition", "size_mismatch", "fixed_shape"),
        ("Cannot batch tensors with different shapes in component 0. First element had shape [7] and element 2 had shape [9].", "batch_mismatch", "ragged_batch"),
        ("ValueError: Model provided has model identifier 'ion ', should be 'TFL3'", "model_error", "model_invalid"),
        ("This file can not be opened as a file descriptor; it is probably compressed", "model_error", "model_compressed"),
        ("Encountered unresolved custom op: Warp.\nNode number 0 (Warp) failed to prepare.", "model_error", "missing_op"),
    ] {
        let report = only(message);
        assert_eq!((json!(report.kind), best(&report)), (json!(kind), expected.to_owned()), "{message}");
    }
}

#[test]
fn a_protobuf_tombstone_is_read_by_its_field_numbers() {
    fn number(field: u64, value: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        [field << 3, value].into_iter().for_each(|value| prost::encoding::encode_varint(value, &mut bytes));
        bytes
    }
    fn nested(field: u64, body: impl AsRef<[u8]>) -> Vec<u8> {
        let mut bytes = [number(field, body.as_ref().len() as u64), body.as_ref().to_vec()].concat();
        bytes[0] |= 2;
        bytes
    }
    let registers = [("x0", 0x5040), ("x1", 0x9000), ("x2", 600), ("x4", 0x9000 + 600), ("x5", 0x5040 + 600)];
    let registers = registers.map(|(name, value)| nested(3, [nested(1, name), number(2, value)].concat())).concat();
    let frame =
        |name: &str| nested(4, [number(1, 16), nested(4, name), nested(6, "/lib/libtensorflowlite_c.so")].concat());
    let thread = |id, body: Vec<u8>| nested(16, [number(1, id), nested(2, body)].concat());
    let bytes = [
        number(1, 1),
        nested(2, "example/phone"),
        number(6, 71),
        nested(10, [nested(2, "SIGSEGV"), nested(4, "SEGV_MAPERR"), number(8, 1), number(9, 0x9000)].concat()),
        thread(70, frame("idle")),
        thread(71, [registers, frame("TfLiteTensorCopyToBuffer")].concat()),
        nested(15, nested(2, nested(3, nested(6, nested(4, "TfLiteInterpreterDelete"))))),
        nested(17, [number(1, 0x5000), number(2, 0x9000)].concat()),
    ]
    .concat();
    let report = only(&bytes);
    assert_eq!(facts(&report), json!(["native_crash", "SIGSEGV", "SEGV_MAPERR", "0x9000", 1, "closed_during_use"]));
    assert_eq!((report.copy.unwrap().length, report.mapping.unwrap().as_str()), (600, "unmapped"));
    assert_eq!(report.freed_at[0].function.as_deref(), Some("TfLiteInterpreterDelete"));
    assert!(matches!(triage::scan(&bytes[..bytes.len() - 2], drop), Err(Error::Protobuf(_))));
}

#[test]
fn ordinary_logs_hold_no_report_and_an_oversized_line_loses_none() {
    assert!(scan("I/Camera: signal strength 4\n#1 in the charts\n0 errors\nbacktrace:\n\tat a.b(c)\n").is_empty());
    let text =
        format!("{}Segmentation fault\n{}", "a".repeat(2 * limits::LINE_BYTES as usize + 2), sample("java-stride"));
    let mut found = Vec::new();
    triage::scan_with_noise(text.as_bytes(), |report| found.push((report.line, report.was_skipped()))).unwrap();
    assert_eq!(found, [(1, true), (3, false)]);
}

#[test]
fn any_numbers_and_any_cut_give_reports_in_order() {
    let mut chance = SmallRng::seed_from_u64(1);
    let shapes =
        "Cannot copy between a TensorFlowLite tensor with shape [1, 2, 3] and a Java object with shape [1, 2, 4].\n";
    let texts: Vec<String> = samples().iter().map(|(name, _)| sample(name)).chain([shapes.into()]).collect();
    for _ in 0..1000 {
        let mut bytes = [0, 1].map(|_| texts[chance.random_range(..texts.len())].as_str()).concat().into_bytes();
        for _ in 0..6 {
            let at = chance.random_range(..bytes.len());
            let end = bytes.len().min(at + chance.random_range(..8usize));
            let pieces = ["0", "18446744073709551615", "ffffffffffffffff", "\n", " ", "é", "]"];
            bytes.splice(at..end, pieces[chance.random_range(..pieces.len())].bytes());
        }
        assert!(scan(bytes).is_sorted_by_key(|report| report.line));
    }
}
