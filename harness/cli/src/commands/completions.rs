//! `tflite-repro completions`

use clap::CommandFactory;
use serde_json::json;

use crate::output::Answer;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(tflite-repro completions bash)\n  \
                        tflite-repro completions fish > ~/.config/fish/completions/tflite-repro.fish")]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> Answer {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "tflite-repro", &mut script);
    let text = String::from_utf8_lossy(&script).into_owned();
    Answer { json: json!({ "script": text }), text, status: 0 }
}
