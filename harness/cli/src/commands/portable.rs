//! The subcommands on macOS and Windows. The others run cases, which needs Linux.

mod completions;
mod inspect;
mod triage;

use clap::{CommandFactory, Subcommand};
use common::{Failure, Result};

use crate::output::Answer;

#[derive(Subcommand)]
pub(crate) enum Command {
    Triage(triage::Args),
    Inspect(inspect::Args),
    Completions(completions::Args),
    #[command(external_subcommand)]
    Other(Vec<String>),
}

pub(crate) fn run(command: Command, _as_json: bool) -> Result<Answer> {
    match command {
        Command::Triage(args) => triage::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Completions(args) => Ok(completions::run(args, crate::Cli::command())),
        Command::Other(words) => Err(Failure::Input(anyhow::anyhow!(
            "there is no command {:?} here. All but triage and inspect need Linux; the Dockerfile gives one",
            words[0]
        ))),
    }
}
