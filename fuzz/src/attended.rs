//! Hands a run of `cargo fuzz` over to `tflite-repro attend`, which starts it again and lets it go on past known faults.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// Set by a campaign, and by `attend`.
pub(crate) const WORKER: &str = "TFLITE_REPRO_WORKER";
/// With one of these the user wants the first crash, whatever it is, or the run is attended already.
const UNATTENDED_WITH: [&str; 2] = ["TFLITE_REPRO_MODELS", WORKER];
/// With one of these libFuzzer does something else than fuzz in this process.
const OTHER_MODES: [&str; 7] =
    ["-fork=", "-jobs=", "-merge=", "-set_cover_merge=", "-minimize_crash=", "-cleanse_crash=", "-help="];

fn is_plain_fuzzing() -> bool {
    let replays = std::env::args_os().skip(1).any(|word| Path::new(&word).is_file());
    let has_other_mode =
        std::env::args_os().any(|word| OTHER_MODES.iter().any(|flag| word.to_string_lossy().starts_with(flag)));
    !replays
        && !has_other_mode
        && UNATTENDED_WITH.iter().all(|name| std::env::var_os(name).is_none_or(|value| value.is_empty()))
}

/// Returns if the run is not to be attended, or cannot be.
pub fn hand_over() {
    // cargo tells a program that it runs which package it is of.
    let is_run_by_cargo = std::env::var("CARGO_PKG_NAME").is_ok_and(|name| name == env!("CARGO_PKG_NAME"));
    let (Some(runtime), Ok(fuzzer)) = (crate::RUNTIME.as_deref(), std::env::current_exe()) else { return };
    // Under QEMU the command could not start this program again.
    let is_emulated =
        std::fs::read_to_string("/proc/sys/kernel/arch").is_ok_and(|it| it.trim() != std::env::consts::ARCH);
    if !is_run_by_cargo || is_emulated || !is_plain_fuzzing() {
        return;
    }
    // The fuzzer is target/TRIPLE/release/NAME.
    let command = fuzzer.ancestors().nth(3).unwrap_or(&fuzzer).join("release/tflite-repro");
    let error = Command::new(&command)
        .args(["attend", "--runtime", runtime])
        .args(crate::ALLOWED.iter().flat_map(|id| ["--stop-for", id]))
        .arg(&fuzzer)
        .arg("--")
        .args(std::env::args_os().skip(1))
        .exec();
    eprintln!(
        "interp_copy: cannot start {}: {error}. So any crash stops this run. Run: scripts/setup.sh fuzz",
        command.display()
    );
}
