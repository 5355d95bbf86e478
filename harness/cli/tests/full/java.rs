//! The java binding without a sanitizer.

use crate::support::{Scratch, checkout, json, run};

#[test]
fn the_byte_order_decides_whether_jni_or_the_jvm_makes_the_copy() {
    let scratch = Scratch::new();
    for (big_endian, in_jni) in [(false, true), (true, false)] {
        let steps = format!(
            "MakeBuffer(buffer: 0, size: Bytes(16), backing: Mapping, big_endian: {big_endian}), ReleaseBuffer(buffer: 0), \
             CopyIn(buffer: 0, on: 0, input: 0)"
        );
        let result = run(1, &scratch.java_case(&steps), "host-guard", &[]);
        assert_eq!(result["signal"], "SIGSEGV");
        assert_eq!(result["frames"][0]["function"] == "memcpy", in_jni);
    }
}

#[test]
fn the_stored_cases_hold_without_a_sanitizer() {
    let answer = json(0, &[&"run", &checkout("corpora/java"), &"--profile=host-guard"]);
    let outcomes: Vec<_> =
        answer["results"].as_array().unwrap().iter().map(|it| it["outcome"].as_str().unwrap()).collect();
    assert!(outcomes.contains(&"crash") && outcomes.contains(&"refused"), "{outcomes:?}");
}
