//! What Google's releases do with a fault of the runtime. Only the wheels that are set up are tried.

use case::Case;
use common::{Failure, Result};
use runner::releases::{self, Answer, Extent, Standing, Verdict};
use runner::{Arch, Kit, Outcome, RuntimeId, Settings, Wheel};
use serde::Serialize;

#[derive(Serialize)]
pub struct Newest {
    /// As `tflite-repro versions` gives it.
    pub versions: Option<Answer>,
    #[serde(skip)]
    needs_android: bool,
}

impl Newest {
    pub(crate) fn try_releases(case: &Case, settings: &Settings) -> Result<Newest> {
        let here = Settings { kit: Kit { download: None, ..settings.kit.clone() }, device: None, ..settings.clone() };
        match releases::compare(case, Arch::HOST, &here, Extent::Bisect) {
            Ok(answer) => Ok(Newest { versions: Some(answer), needs_android: false }),
            // The bundle is whole without them.
            Err(Failure::Environment(error)) => {
                settings.progress.say(format!("Google's releases were not tried: {error:#}"));
                Ok(Newest { versions: None, needs_android: false })
            }
            Err(failure) => Err(failure),
        }
    }

    /// The app's library is no wheel, so the newest of those is fetched if it has to be.
    pub(crate) fn for_apps_library(case: &Case, settings: &Settings) -> Result<Newest> {
        if case.phone.needs_android() {
            return Ok(Newest { versions: None, needs_android: true });
        }
        if let Err(failure) = Wheel::need(&settings.kit, RuntimeId::newest_wheel(), Arch::HOST) {
            settings.progress.say(format!("Google's newest release was not fetched: {failure}"));
        }
        Newest::try_releases(case, settings)
    }

    /// About the newest release, of our own words and a version number.
    pub fn sentence(&self) -> String {
        if self.needs_android {
            return "Google's newest release was not tried: only an Android library can be given such a phone. \
                    `tflite-repro run case.ron --runtime` takes that release's AAR."
                .into();
        }
        let trial =
            self.versions.iter().flat_map(|it| &it.releases).find(|trial| trial.name == RuntimeId::newest_wheel());
        let Some((trial, name)) = trial.and_then(|trial| Some((trial, trial.name.wheel_name()?))) else {
            return "It was not tried on the newest LiteRT; `tflite-repro setup python` sets that up.".into();
        };
        let is_callers = self.versions.as_ref().is_some_and(|answer| answer.verdict == Verdict::CallersFault);
        match (trial.outcome, &trial.class) {
            (Outcome::Crash, Some(class)) => format!("On {name} it crashes too, with {class}."),
            _ if is_callers => format!("An upgrade is no cure, not even to {name}: the calls break a rule of the API."),
            _ if trial.standing == Standing::Untried => format!("The wheel {name} cannot run the case."),
            (Outcome::Refused, _) => format!("On {name} it raises an exception, and does not crash."),
            (Outcome::Clean | Outcome::Survived, _) => {
                format!("On {name} it did not crash. That build has no sanitizer, so the fault may still be there.")
            }
            (Outcome::Violation, _) => format!("On {name} it does not crash, and its result is wrong."),
            (outcome, _) => format!("On {name} it did not get to its end: {outcome}."),
        }
    }
}
