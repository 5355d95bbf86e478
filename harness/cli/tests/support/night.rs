//! Runs `scripts/nightly.sh`.

use std::process::Command;

use super::{Scratch, builder, checkout, regression};

pub(crate) const QUICK: &str = "--no-operators --jobs 1 --seed 1 --stop-at-first";

/// A night with one shard and one regression case.
pub(crate) fn night(scratch: &Scratch, profile: &str) -> Command {
    let mut command = builder(checkout("scripts/nightly.sh"));
    command.envs([("NIGHTLY_PROFILE", profile), ("NIGHTLY_SHARDS", "1"), ("NIGHTLY_SECONDS", "4")]);
    command.env("NIGHTLY_FLAGS", QUICK).env("NIGHTLY_IS_SET_UP", "1");
    command.env("NIGHTLY_CASES", regression("buffer-released")).env("NIGHTLY_DIR", scratch.path("night"));
    command.env("GITHUB_STEP_SUMMARY", scratch.path("summary"));
    command
}

#[track_caller]
pub(crate) fn holds(scratch: &Scratch, name: &str, texts: &[&str]) {
    let whole = std::fs::read_to_string(scratch.path(name)).unwrap();
    texts.iter().for_each(|text| assert!(whole.contains(text), "no {text:?} in {whole}"));
}
