//! `tflite-repro runtimes`

use runner::RuntimeId;
use serde_json::json;

use crate::home;
use crate::output::Answer;

const MEANING: &str = "tflite-X and litert-X mean the versions of Google's Python wheels, which need not be those of its \
                       Android packages.\nA wheel is downloaded when a command first needs it.";

/// List the runtimes that --runtime takes, the oldest first, and say which are set up
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro runtimes")]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> Answer {
    let kit = home::kit();
    let (mut text, mut runtimes) = (String::new(), Vec::new());
    for runtime in RuntimeId::all() {
        let ready = runtime.targets().filter(|target| target.is_set_up(&kit));
        let builds: Vec<String> = ready.map(|target| format!("{}-{}", target.arch, target.detector)).collect();
        let state = if builds.is_empty() { "not set up".into() } else { format!("set up: {}", builds.join(", ")) };
        text += &format!("{runtime:15}{:68}{state}\n", runtime.about());
        runtimes.push(json!({
            "name": runtime,
            "about": runtime.about(),
            "wheel": runtime.wheel_name(),
            "set_up": !builds.is_empty(),
            "builds": builds,
        }));
    }
    text += &format!("\n{MEANING}\nA build from source needs set-up. {}\n", kit.advice("PROFILE@RUNTIME"));
    Answer { text, json: json!({ "runtimes": runtimes, "note": MEANING }), status: 0 }
}
