//! A device whose addresses are too narrow for ASan, as on most phones and on a Raspberry Pi.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Scratch, program, regression, said};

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
    shell
        .arg(scratch.file("shell", NARROW_SHELL))
        .arg("exec \"$AGENT\"")
        .env("AGENT", crate::support::checkout(&agent));
    let libraries = crate::support::checkout(&format!(".kit/runtimes/{}-asan", std::env::consts::ARCH));
    let log = shell.env("LD_LIBRARY_PATH", libraries).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&log).contains("AddressSanitizer failed to allocate"), "{log:?}");
}
