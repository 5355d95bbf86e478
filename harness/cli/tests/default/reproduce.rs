//! From a report to verified bundles, and to an honest no.

use serde_json::json;

use crate::support::reproduce::{ids, reproduce, sample};
use crate::support::{Scratch, run};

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
    }
}

#[test]
fn a_fault_in_the_middle_of_the_destination_is_a_small_buffer() {
    let answer = reproduce(0, &Scratch::new(), &tombstone(90_001, 40_003), &[]);
    assert_eq!(ids(&answer["reproductions"]), ["buffer_too_small"]);
    // A release during the copy would look the same, and no sequence of calls shows that.
    assert!(ids(&answer["undecided"]).contains(&"buffer_released"));
}
