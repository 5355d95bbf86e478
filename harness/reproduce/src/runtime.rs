//! Chooses the runtime that is nearest to the app's, among those that are set up.

use runner::{Failure, Missing, Result, Runner, RuntimeChoice, RuntimeId, Settings};

use crate::plan::Route;

/// The release that an app runs, named as `--runtime` names releases: `tflite-2.14.0` or `litert-1.4.0`.
#[derive(Clone)]
pub(crate) struct AppsRelease {
    pub(crate) name: String,
    /// Where that was read, such as "the report".
    pub(crate) source: &'static str,
}

fn numbers(name: &str) -> Vec<u32> {
    name.split(['-', '.']).filter_map(|word| word.parse().ok()).collect()
}

/// The runtime of the table that a release is most like. LiteRT 1 continues TensorFlow Lite from 2.17, and its 2.0.3
/// calls itself TensorFlow Lite 2.21.
fn counterpart(release: &str) -> Option<RuntimeId> {
    if let Ok(runtime) = release.parse() {
        return Some(runtime);
    }
    if release.starts_with("litert-") {
        let wheels = || RuntimeId::all().filter(|runtime| runtime.to_string().starts_with("litert-"));
        return wheels().filter(|wheel| numbers(&wheel.to_string()) <= numbers(release)).last().or(wheels().next());
    }
    let name = match numbers(release)[..] {
        [..=1, ..] | [2, ..=15, ..] => "2.14",
        [2, 16..=20, ..] => return counterpart("litert-1.0.0"),
        [2, 21, ..] => "litert-2.0.3",
        [_, _, ..] => "current",
        _ => return None,
    };
    name.parse().ok()
}

/// The runtimes on which a route can run, the nearest to the app's first. The table lists them in order of release.
fn nearest_first(route: Route, release: Option<&AppsRelease>) -> Vec<RuntimeId> {
    let place = |wanted: RuntimeId| RuntimeId::all().position(|runtime| runtime == wanted).unwrap_or(0);
    let Some(wanted) = release.and_then(|release| counterpart(&release.name)) else { return Vec::new() };
    let (arch, detector, interface) =
        (route.profile.arch(), route.profile.detector(), route.binding.abilities().interface);
    let mut runtimes: Vec<RuntimeId> = RuntimeId::all()
        .filter(|runtime| runtime.has_build(arch, detector) && runtime.offers(interface, arch))
        .collect();
    runtimes.sort_by_key(|&runtime| place(runtime).abs_diff(place(wanted)));
    runtimes
}

pub(crate) fn is_missing(failure: &Failure) -> bool {
    matches!(failure, Failure::Environment(error) if error.is::<Missing>())
}

fn open_as_set(route: Route, settings: &Settings) -> Result<Runner> {
    let runner = Runner::new(route.profile, settings)?;
    runner.check_binding(route.binding)?;
    Ok(runner)
}

/// A runner for the route. With no release to go by, or none near it set up, it has the runtime of the settings.
pub(crate) fn open(route: Route, release: Option<&AppsRelease>, settings: &Settings) -> Result<Runner> {
    for runtime in nearest_first(route, release) {
        match open_as_set(route, &settings.with_runtime(RuntimeChoice::Named(runtime))) {
            Err(failure) if is_missing(&failure) => {}
            opened => return opened,
        }
    }
    let needs_wheel = route.binding.abilities().interface.is_in_wheel();
    if needs_wheel && matches!(settings.runtime, RuntimeChoice::Unstated | RuntimeChoice::Own) {
        return open_as_set(route, &settings.with_runtime(RuntimeChoice::Named(RuntimeId::newest_wheel())));
    }
    open_as_set(route, settings)
}

/// One line on how the runtime that ran differs from the app's.
pub(crate) fn difference(route: Route, release: Option<&AppsRelease>, runner: &Runner) -> Option<String> {
    let (release, ours) = (release?, runner.runtime()?);
    let mut line = format!("By {}, the app runs {}. This ran on the runtime {ours}", release.source, release.name);
    if ours.to_string() == release.name {
        return Some(line + ", the wheel of that version.");
    }
    line += ", which is another build.";
    if let Some(&nearest) = nearest_first(route, Some(release)).first().filter(|&&nearest| nearest != ours) {
        let advice = runner.settings().kit.advice(&route.profile.setup_part(nearest, route.binding));
        line += &format!(" {nearest} would be nearer. {advice}");
    }
    Some(line)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_release_has_the_counterpart_of_its_time() {
        for (release, expected) in [
            ("tflite-1.13.1", "2.14"),
            ("tflite-2.9.0", "2.14"),
            ("tflite-2.21.0", "litert-2.0.3"),
            ("tflite-2.30.0", "current"),
            ("litert-2.0.3", "litert-2.0.3"),
            ("litert-2.0.9", "litert-2.0.3"),
            ("tflite-2.17.0", "litert-1.0.0"),
            ("litert-1.4.1", "litert-1.4.0"),
        ] {
            assert_eq!(super::counterpart(release).unwrap().to_string(), expected, "{release}");
        }
    }
}
