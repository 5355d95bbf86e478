//! `tflite-repro runtimes`

use case::Binding;
use runner::RuntimeId;
use serde::Serialize;

use crate::home;
use crate::output::Answer;

const MEANING: &str = "tflite-X and litert-X mean the versions of Google's Python wheels, which need not be those of its \
                       Android packages.\nA wheel is downloaded when a command first needs it.";

/// List the runtimes that --runtime takes, the oldest first, and say which are set up
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro runtimes")]
pub(crate) struct Args {}

#[derive(Serialize)]
struct Json {
    runtimes: Vec<Runtime>,
    note: &'static str,
}

#[derive(Serialize)]
struct Runtime {
    name: RuntimeId,
    about: String,
    wheel: Option<String>,
    set_up: bool,
    builds: Vec<String>,
}

pub(crate) fn run(_: Args) -> Answer {
    let kit = home::kit();
    let (mut text, mut runtimes) = (String::new(), Vec::new());
    for runtime in RuntimeId::all() {
        let ready = runtime
            .targets()
            .filter(|target| [Binding::C, Binding::Python].iter().any(|&it| target.is_set_up_for(it, &kit)));
        let builds: Vec<String> = ready.map(|target| format!("{}-{}", target.arch, target.detector)).collect();
        let state = if builds.is_empty() { "not set up".into() } else { format!("set up: {}", builds.join(", ")) };
        text += &format!("{runtime:18}{:72}{state}\n", runtime.about());
        runtimes.push(Runtime {
            name: runtime,
            about: runtime.about(),
            wheel: runtime.wheel_name(),
            set_up: !builds.is_empty(),
            builds,
        });
    }
    text += &format!("\n{MEANING}\nA build from source needs set-up. {}\n", kit.advice("PROFILE@RUNTIME"));
    Answer::new(text, &Json { runtimes, note: MEANING }, 0)
}
