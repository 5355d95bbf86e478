//! Opens a route on the runtime that is nearest to the app's, and says how the two differ.

use common::{Failure, Result};
use runner::{Job, Missing, Release, Runner, Settings};

use crate::plan::Route;

#[derive(Clone)]
pub(crate) struct AppsRelease {
    pub(crate) release: Release,
    /// Where that was read, such as "the report".
    pub(crate) source: &'static str,
}

impl Route {
    pub(crate) fn job(self, apps: Option<&AppsRelease>) -> Job<'_> {
        Job { app: apps.map(|apps| &apps.release), ..Job::through(self.binding) }
    }
}

pub(crate) fn is_missing(failure: &Failure) -> bool {
    matches!(failure, Failure::Environment(error) if error.is::<Missing>())
}

pub(crate) fn open(route: Route, apps: Option<&AppsRelease>, settings: &Settings) -> Result<Runner> {
    let runner = Runner::new(route.profile, settings, route.job(apps))?;
    runner.check_binding(route.binding)?;
    Ok(runner)
}

/// One line on how the runtime that ran differs from the app's.
pub(crate) fn difference(route: Route, apps: Option<&AppsRelease>, runner: &Runner) -> Option<String> {
    let (AppsRelease { release: Release(name), source }, ours) = (apps?, runner.runtime()?);
    let mut line = format!("By {source}, the app runs {name}. This ran on the runtime {ours}");
    if ours.to_string() == *name {
        return Some(line + ", the wheel of that version.");
    }
    line += ", which is another build.";
    let nearest = route.profile.ideal_target(route.job(apps)).ok()?.runtime;
    if nearest != ours {
        let advice = runner.settings().kit.advice(&route.profile.setup_part(nearest, route.binding));
        line += &format!(" {nearest} would be nearer. {advice}");
    }
    Some(line)
}
