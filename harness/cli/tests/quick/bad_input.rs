//! Bad input gets a message that names the cause, and the documented exit status.

use crate::support::{Args, SMALL, START, Scratch, model_bytes, program, refused, regression};

#[test]
fn files_that_are_not_valid_cases() {
    let scratch = Scratch::new();
    let valid = std::fs::read_to_string(regression("buffer-released")).unwrap();
    for (bytes, cause) in [
        (valid.replace("Allocate(", "Allocate[").into_bytes(), "line 10"),
        (valid.replace("version: 2", "version: 3").into_bytes(), "version 3"),
        (valid.replace("expect:", "only_on: [\"phone\"], expect:").into_bytes(), "not a profile"),
        (Vec::new(), "empty"),
        (vec![0xc3, 0x28], "neither"),
        (model_bytes(&[1]), "is a model"),
    ] {
        refused(&[&"run", &scratch.file("case.ron", bytes)], cause);
    }
    refused(&[&"run", &scratch.path("absent.ron")], "No such file");
    refused(&[&"run", &"/dev/zero"], "limit");
    refused(&[&"run", &Scratch::new().path("")], "holds no");
}

#[test]
fn a_missing_or_changed_model() {
    let scratch = Scratch::new();
    let case = scratch.case(&scratch.named("m.tflite", &model_bytes(&[1])), START);
    scratch.file("m.tflite", model_bytes(&[2]));
    refused(&[&"run", &case], "has changed");
    std::fs::remove_file(scratch.path("m.tflite")).unwrap();
    refused(&[&"run", &case], "m.tflite: No such file");
    refused(&[&"run", &scratch.case("File(path: \"/dev/zero\", sha256: \"\")", START)], "not a regular file");
}

#[test]
fn a_profile_that_is_not_set_up_is_an_environment_failure() {
    let scratch = Scratch::new();
    let without_kit = |args: Args| program().args(args).env("TFLITE_REPRO_KIT", scratch.path("none")).output().unwrap();
    let run = without_kit(&[&"run", &scratch.case(SMALL, START)]);
    assert_eq!(run.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&run.stderr).contains("scripts/setup.sh host-asan"));
    let doctor = without_kit(&[&"doctor"]);
    assert_eq!(doctor.status.code(), Some(3));
    assert_eq!(String::from_utf8_lossy(&doctor.stdout).matches("unavailable").count(), 8);
}
