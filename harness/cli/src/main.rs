//! The command line. It never loads TFLite: an agent does, in a process of its own.

mod aids;
mod breaches;
#[cfg_attr(not(target_os = "linux"), path = "commands/portable.rs")]
mod commands;
mod explain;
#[cfg(target_os = "linux")]
mod findings;
#[cfg(target_os = "linux")]
mod home;
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only commands that run cases take long"))]
mod meter;
#[cfg(target_os = "linux")]
mod options;
mod output;
mod problems;
#[cfg(target_os = "linux")]
mod replayed;
#[cfg(target_os = "linux")]
mod verdicts;

use std::process::ExitCode;

use clap::Parser;

/// Reproduces TensorFlow Lite crashes on the real interpreter, says whose bug each is, and minimises them.
#[derive(Parser)]
#[command(
    version = env!("TFLITE_REPRO_VERSION"),
    after_help = "Examples:\n  tflite-repro triage crash.log\n  tflite-repro reproduce crash.log --out repro\n\n\
                  Exit status: 0 every expectation held, 1 one did not or nothing was reproduced, \
                  2 bad usage or input, 3 the environment failed."
)]
struct Cli {
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    output::finish(commands::run(cli.command, cli.json), cli.json)
}
