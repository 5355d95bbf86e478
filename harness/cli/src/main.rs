//! The command line. It never loads TFLite: an agent does, in a process of its own.

mod breaches;
mod commands;
mod explain;
mod findings;
mod home;
mod meter;
mod options;
mod output;
mod problems;
mod verdicts;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use runner::{Classify, Failure, Result};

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
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Triage(commands::triage::Args),
    Reproduce(commands::reproduce::Args),
    Watch(commands::watch::Args),
    Inspect(commands::inspect::Args),
    Run(commands::run::Args),
    Minimize(commands::minimize::Args),
    Export(commands::export::Args),
    Versions(commands::versions::Args),
    Fuzz(commands::fuzz::Args),
    Sweep(commands::sweep::Args),
    Accept(commands::accept::Args),
    Promote(commands::promote::Args),
    Skips(commands::skips::Args),
    #[command(hide = true)]
    Attend(commands::attend::Args),
    Prune(commands::prune::Args),
    Night(commands::night::Args),
    Runtimes(commands::runtimes::Args),
    Doctor(commands::doctor::Args),
    Setup(commands::setup::Args),
    Completions(commands::completions::Args),
}

/// Turns Ctrl-C into `Failure::Interrupted`, so that agents and draft files are cleaned up on the way out.
fn stop_on_interrupt() -> Result<()> {
    let handler = || {
        runner::process::interrupt();
        // With no agent running, as when a read blocks, nothing else would look at the flag.
        std::thread::sleep(Duration::from_secs(2));
        std::process::exit(output::status_of(&Failure::Interrupted).into());
    };
    ctrlc::set_handler(handler).context("cannot handle Ctrl-C").or_environment()
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    // A watched program gets Ctrl-C for itself.
    let handling = if matches!(cli.command, Command::Watch(_)) { Ok(()) } else { stop_on_interrupt() };
    let answer = handling.and_then(|()| match cli.command {
        Command::Watch(args) => commands::watch::run(args, cli.json, stop_on_interrupt),
        Command::Triage(args) => commands::triage::run(args),
        Command::Reproduce(args) => commands::reproduce::run(args),
        Command::Inspect(args) => commands::inspect::run(args),
        Command::Export(args) => commands::export::run(args),
        Command::Versions(args) => commands::versions::run(args),
        Command::Runtimes(args) => Ok(commands::runtimes::run(args)),
        Command::Fuzz(args) => commands::fuzz::run(args),
        Command::Sweep(args) => commands::sweep::run(args),
        Command::Accept(args) => commands::accept::run(args),
        Command::Promote(args) => commands::promote::run(args),
        Command::Skips(args) => commands::skips::run(args),
        Command::Attend(args) => commands::attend::run(args),
        Command::Run(args) => commands::run::run(args),
        Command::Minimize(args) => commands::minimize::run(args),
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Prune(args) => commands::prune::run(args),
        Command::Night(args) => commands::night::run(args),
        Command::Setup(args) => commands::setup::run(args),
        Command::Completions(args) => Ok(commands::completions::run(args, Cli::command())),
    });
    output::finish(answer, cli.json)
}
