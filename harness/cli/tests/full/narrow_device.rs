//! A device whose addresses are too narrow for ASan, as on most phones and on a Raspberry Pi.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::{
    KNOWN, Scratch, checkout, count, json_of, kit_of, model_bytes, planted_in, program, regression, said,
};

/// In the place of `ssh`: a shell on this machine that may use 2^39 bytes of addresses.
const NARROW_SHELL: &str = "#!/bin/sh\nfor script; do :; done\nulimit -v 536870912\nexec sh -c \"$script\"\n";

fn on_narrow_device(folder: &std::path::Path, command: &str) -> Command {
    std::fs::write(folder.join("ssh"), NARROW_SHELL).unwrap();
    std::fs::set_permissions(folder.join("ssh"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut program = program();
    program.env("PATH", format!("{}:/usr/bin:/bin", folder.display())).env("HOME", folder);
    program.args([command, "--device", "ssh://narrow"]);
    program
}

#[test]
fn guard_pages_take_the_place_of_asan_and_the_user_hears_why() {
    let folder = tempfile::tempdir().unwrap();
    let run = || on_narrow_device(folder.path(), "run");
    let (text, log) = said(0, run().arg(regression("buffer-released")));
    assert!(text.contains("on host-guard: crash, as expected"), "{text}");
    assert!(log.contains("using host-guard") && log.contains("39 bits"), "{log}");

    let (_, log) = said(3, run().arg(regression("buffer-released")).arg("--profile=host-tsan"));
    assert!(log.contains("cannot start") && log.contains("Use --profile host-guard"), "{log}");
}

#[test]
fn asan_really_cannot_start_there() {
    let (agent, scratch) = (format!(".kit/agents/{}-asan", std::env::consts::ARCH), Scratch::new());
    let mut shell = Command::new("sh");
    shell.arg(scratch.file("shell", NARROW_SHELL)).arg("exec \"$AGENT\"").env("AGENT", checkout(&agent));
    let libraries = checkout(&format!(".kit/runtimes/2.14/{}-asan", std::env::consts::ARCH));
    let log = shell.env("LD_LIBRARY_PATH", libraries).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&log).contains("AddressSanitizer failed to allocate"), "{log:?}");
}

const TO_FIRST_FINDING: [&str; 6] =
    ["--time=300", "--jobs=1", "--seed=1", "--no-operators", "--reach=declared", "--stop-at-first"];

#[test]
fn a_campaign_there_counts_edges_and_only_guard_pages_show_its_planted_overrun() {
    let (folder, scratch) = (tempfile::tempdir().unwrap(), Scratch::new());
    let fuzz = |out: &str| {
        let mut command = on_narrow_device(folder.path(), "fuzz");
        command.arg("--out").arg(scratch.path(out));
        command
    };
    // On the composed models, 2.14 has real faults.
    let control = ["--runtime=2.14", "--time=5", "--jobs=1", "--reach=declared", "--model"];
    let clean = json_of(0, fuzz("clean").args(control).arg(scratch.file("m.tflite", model_bytes(&[3]))));
    assert_eq!(
        json!([clean["profile"], clean["device"]["address_bits"], clean["findings"]]),
        json!(["host-guard", 39, []])
    );
    // tflitec alone has a few hundred.
    assert!(count(&clean["edges"]) > 1000, "{clean}");

    let library = planted_in(&scratch, "read_past_a_block", std::env::consts::ARCH, "plain");
    let found = json_of(1, fuzz("planted").args(TO_FIRST_FINDING).arg("--runtime").arg(library))["findings"][0].take();
    assert!(found["signature"].as_str().unwrap().starts_with("SIGSEGV"), "{found}");
}

#[test]
fn a_worker_there_reports_a_planted_overrun_that_damages_the_c_librarys_heap() {
    let (folder, scratch) = (tempfile::tempdir().unwrap(), Scratch::new());
    let library = planted_in(&scratch, "overrun_small_blocks", std::env::consts::ARCH, "plain");
    let mut command = on_narrow_device(folder.path(), "fuzz");
    command.args(TO_FIRST_FINDING).arg("--runtime").arg(library).arg("--out").arg(scratch.path("out"));
    let found = json_of(1, &mut command)["findings"][0].take();
    assert!(found["signature"].as_str().unwrap().starts_with("SIGABRT"), "{found}");
}

/// This checkout's kit, with a QEMU that gives its program the addresses of a phone.
fn kit_with_narrow_qemu(scratch: &Scratch) -> std::path::PathBuf {
    let kit = kit_of(scratch, &["agents", "fuzzers", "llvm", "runtimes", "qemu/sysroot"]);
    std::os::unix::fs::symlink(checkout(".kit/qemu/qemu-aarch64"), kit.join("qemu/wide")).unwrap();
    let qemu = scratch.file("kit/qemu/qemu-aarch64", "#!/bin/sh\nexec \"${0%/*}/wide\" -R 512G \"$@\"\n");
    std::fs::set_permissions(qemu, PermissionsExt::from_mode(0o755)).unwrap();
    kit
}

#[test]
#[cfg(target_arch = "x86_64")]
fn on_aarch64_with_39_bits_a_campaign_finds_the_segv_with_guard_pages_and_cannot_start_with_asan() {
    let scratch = Scratch::new();
    let kit = kit_with_narrow_qemu(&scratch);
    let fuzz = |status, profile: &str| {
        let mut command = program();
        command.env("TFLITE_REPRO_KIT", &kit).arg("fuzz").args(TO_FIRST_FINDING).args(["--allow-known", KNOWN]);
        json_of(status, command.args(["--runtime=current", "--profile", profile, "--out"]).arg(scratch.path(profile)))
    };
    let found = fuzz(1, "arm64-guard")["findings"][0].take();
    assert_eq!(json!([found["cause"], found["blame"]]), json!(["tflitec: not_allocated", "binding"]));
    let refusal = fuzz(3, "arm64-asan");
    assert!(refusal["error"].as_str().unwrap().contains("AddressSanitizer"), "{refusal}");
}
