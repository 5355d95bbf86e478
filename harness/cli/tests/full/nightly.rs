//! The longer nights: one on aarch64, and one that writes a bundle.

use crate::support::night::{QUICK, holds, night};
use crate::support::{KNOWN, Scratch, link_dependencies, model_bytes, planted_in, said};

#[test]
fn a_known_fault_alone_is_green_on_arm64() {
    let scratch = Scratch::new();
    let flags = format!("{QUICK} --allow-known {KNOWN}");
    said(0, night(&scratch, "arm64-asan").env("NIGHTLY_SECONDS", "600").env("NIGHTLY_FLAGS", flags));
    holds(&scratch, "summary", &["## Green", "0 new and 1 known", "inputs came down to"]);
    holds(&scratch, "night/results/shard-1/boundary/junit.xml", &["<skipped message=\"known as"]);
    assert!(scratch.path("night/corpus").read_dir().unwrap().count() > 0);
}

#[test]
fn a_planted_fault_is_red_and_has_a_verified_bundle() {
    let scratch = Scratch::new();
    let mut command = night(&scratch, "host-asan");
    link_dependencies(&scratch);
    command.env("NIGHTLY_RUNTIME", planted_in(&scratch, "crash_on_one_element", std::env::consts::ARCH, "asan"));
    said(1, command.env("NIGHTLY_SECONDS", "300").env("NIGHTLY_MODELS", scratch.file("m.tflite", model_bytes(&[3]))));
    holds(&scratch, "summary", &["## Red: a new fault", "NEW "]);
    holds(&scratch, "night/results/junit.xml", &["<failure"]);
    assert_eq!(scratch.path("night/results/shard-1/bundles").read_dir().unwrap().count(), 2);
}
