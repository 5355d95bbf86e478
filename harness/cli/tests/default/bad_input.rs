//! Bad input that shows only once a profile is set up.

use crate::support::{SMALL, START, Scratch, checkout, json, model_bytes, refused, regression};

#[test]
fn libraries_that_cannot_be_the_runtime() {
    let (scratch, host) = (Scratch::new(), std::env::consts::ARCH);
    let case = scratch.case(SMALL, START);
    // The machine field of an ELF header, set to that of the other architecture.
    let mut foreign = std::fs::read(checkout(&format!(".kit/import/{host}/libtensorflowlite_c.so"))).unwrap();
    foreign[18] = if host == "x86_64" { 183 } else { 62 };
    for (library, cause) in [
        (scratch.file("foreign.so", foreign), "its architecture is"),
        (scratch.path("absent.so"), "No such file"),
        (case.clone(), "not an ELF library"),
        (checkout(&format!(".kit/runtimes/2.14/{host}-asan/libtensorflowlite_c.so")), "built with ASan"),
    ] {
        refused(&[&"run", &case, &"--profile=host-guard", &"--runtime", &library], cause);
    }
    let no_tflite = checkout(&format!(".kit/runtimes/2.14/{host}-asan/libfarmhash.so.0"));
    refused(&[&"run", &case, &"--profile=host-asan", &"--runtime", &no_tflite], "TfLite");
}

#[test]
fn minimize_replaces_nothing_unasked_and_never_a_model() {
    let scratch = Scratch::new();
    let precious = scratch.file("precious.ron", "mine");
    refused(&[&"minimize", &regression("buffer-released"), &"--out", &precious], "--force");
    assert_eq!(std::fs::read_to_string(&precious).unwrap(), "mine");
    json(0, &[&"minimize", &regression("buffer-released"), &"--out", &precious, &"--force"]);
    assert_eq!(crate::support::read(&precious).steps.len(), 6);
    let case = scratch.case(&scratch.named("m.tflite", &model_bytes(&[1])), START);
    refused(&[&"minimize", &case, &"--out", &scratch.path("m.tflite"), &"--force"], "that the case uses");
}
