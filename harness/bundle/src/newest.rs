//! What Google's releases do with a fault of the runtime. Only the wheels that are set up are tried.

use runner::releases::{self, Answer, Extent, Standing};
use runner::{Arch, Failure, Kit, Outcome, Result, RuntimeId, Settings};
use scenario::Case;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Crash,
    Refused,
    NoCrash,
    NotRun,
}

#[derive(Serialize)]
pub struct Newest {
    outcome: Ending,
    /// One sentence about the newest release, of our own words and a version number.
    pub text: String,
    /// As `tflite-repro versions` gives it.
    pub versions: Option<Answer>,
}

fn on_newest(answer: &Answer) -> Option<(Ending, String)> {
    let trial = answer.releases.iter().find(|trial| trial.name == RuntimeId::newest_wheel())?;
    let name = trial.name.wheel_name()?;
    Some(match (trial.outcome, &trial.class) {
        (Outcome::Crash, Some(class)) => (Ending::Crash, format!("On {name} it crashes too, with {class}.")),
        _ if trial.standing == Standing::Untried => (Ending::NotRun, format!("The wheel {name} cannot run the case.")),
        (Outcome::Refused, _) => (Ending::Refused, format!("On {name} it raises an exception, and does not crash.")),
        (Outcome::Clean | Outcome::Survived, _) => (
            Ending::NoCrash,
            format!("On {name} it did not crash. That build has no sanitizer, so the fault may still be there."),
        ),
        (Outcome::Violation, _) => (Ending::NoCrash, format!("On {name} it does not crash, and its result is wrong.")),
        (outcome, _) => (Ending::NotRun, format!("On {name} it did not get to its end: {outcome}.")),
    })
}

pub(crate) fn try_releases(case: &Case, settings: &Settings) -> Result<Newest> {
    let here = Settings { kit: Kit { download: None, ..settings.kit.clone() }, device: None, ..settings.clone() };
    let versions = match releases::compare(case, Arch::HOST, &here, Extent::Bisect) {
        Ok(answer) => Some(answer),
        // The bundle is whole without them.
        Err(Failure::Environment(error)) => {
            settings.progress.say(format!("Google's releases were not tried: {error:#}"));
            None
        }
        Err(failure) => return Err(failure),
    };
    let not_set_up = "It was not tried on the newest LiteRT; `tflite-repro setup python` sets that up.";
    let (outcome, text) = versions.as_ref().and_then(on_newest).unwrap_or((Ending::NotRun, not_set_up.into()));
    Ok(Newest { outcome, text, versions })
}
