//! What is refused as an app's library, and what is no name.

use serde_json::json;
use zip::CompressionMethod::Deflated;

use crate::support::android::{WILD, tombstone};
use crate::support::{SMALL, Scratch, json, refused};

/// The start of an ELF file of this class: 1 for 32 bits, and 2 for 64.
fn elf(class: u8) -> Vec<u8> {
    [&b"\x7fELF"[..], &[class, 1, 1], &[0; 9], &[3, 0, 183, 0], &[0xff; 44]].concat()
}

#[test]
fn a_library_that_cannot_run_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    let (case, report) = (scratch.case(SMALL, ""), scratch.file("r.txt", tombstone(WILD, None, &[64])));
    let entry = "lib/armeabi-v7a/libtensorflowlite_jni.so";
    for (file, cause) in [
        (scratch.file("old.so", elf(1)), "32-bit"),
        (scratch.file("damaged.so", elf(2)), "damaged"),
        (scratch.archive("old.apk", &[(entry, Deflated, 1, &elf(1))]), "32-bit"),
        (scratch.archive("none.apk", &[("classes.dex", Deflated, 1, b"dex")]), "holds none"),
    ] {
        refused(&[&"run", &case, &"--runtime", &file], cause);
    }
    refused(&[&"triage", &report, &"--model", &scratch.path("old.so")], "32-bit");
    let check = json(0, &[&"triage", &report, &"--model", &scratch.path("old.apk")])["reports"][0]["library"].take();
    assert!(check["verdict"] == "undecided" && check["because"].as_str().unwrap().contains("32-bit"), "{check}");
}

#[test]
fn a_symbol_that_is_far_from_its_frame_is_no_name() {
    let scratch = Scratch::new();
    let function_at = |distance: u64| {
        let report =
            tombstone(WILD, None, &[0x20_0000]).replace(".so", &format!(".so (TfLiteInterpreterDelete+{distance})"));
        let report = json(0, &[&"triage", &scratch.file("r.txt", report)])["reports"][0].take();
        json!([report["frames"][0]["function"], report["phase"]])
    };
    assert_eq!(function_at(40), json!(["TfLiteInterpreterDelete", "close"]));
    assert_eq!(function_at(1 << 20), json!([null, null]));
}
