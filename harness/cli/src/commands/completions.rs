//! `tflite-repro completions`

use serde::Serialize;

use crate::output::Answer;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(tflite-repro completions bash)\n  \
                        tflite-repro completions fish > ~/.config/fish/completions/tflite-repro.fish")]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

#[derive(Serialize)]
struct Json {
    script: String,
}

pub(crate) fn run(args: Args, mut command: clap::Command) -> Answer {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "tflite-repro", &mut script);
    // For bash, clap_complete spells a hyphen of the program's name in two ways, and then finds no subcommand's flags.
    let text = String::from_utf8_lossy(&script).replace("tflite__subcmd__repro", "tflite__repro");
    Answer::new(text.clone(), &Json { script: text }, 0)
}
