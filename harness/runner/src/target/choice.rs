//! The one place that chooses what a job runs on.

use anyhow::Context;
use case::{Binding, Case, Interface};
use common::{Classify, Result};

use super::{Detector, Profile, Release, RuntimeId, Target};

/// What has a say in the choice, beside the user's flags.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub binding: Binding,
    /// It fuzzes, and so needs a library that counts its edges.
    pub counts_edges: bool,
    /// The runtime that a case or a campaign has recorded.
    pub recorded: Option<&'a str>,
    pub app: Option<&'a Release>,
}

impl<'a> Job<'a> {
    pub fn through(binding: Binding) -> Self {
        Job { binding, counts_edges: false, recorded: None, app: None }
    }

    pub fn of(case: &'a Case) -> Self {
        Job { recorded: case.runtime.as_deref(), ..Job::through(case.binding) }
    }

    pub fn fuzzing(recorded: Option<&'a str>) -> Self {
        Job { counts_edges: true, recorded, ..Job::through(Binding::C) }
    }
}

/// The runtime is the one that is `named`; else the recorded one; else the nearest to the app's that is at hand; else
/// the newest, and for guard pages one of Google's if any serves. A wheel has no sanitizer, and so brings guard pages.
pub(crate) fn choose(
    profile: Profile,
    named: Option<RuntimeId>,
    job: Job,
    is_at_hand: &dyn Fn(Target) -> bool,
) -> Result<Target> {
    let interface = if profile.can_run(job.binding) { job.binding.abilities().interface } else { Interface::C };
    let target = |runtime: RuntimeId| {
        let detector = if runtime.is_built_from_source() && !interface.is_in_wheel() {
            profile.detector()
        } else {
            Detector::Guard
        };
        Target { arch: profile.arch(), runtime, detector }
    };
    if let Some(named) = named {
        return Ok(target(named));
    }
    let serves = |runtime: &RuntimeId| {
        let needs_source = job.counts_edges || (profile.detector().is_sanitizer() && !interface.is_in_wheel());
        runtime.offers(interface, profile.arch()) && (runtime.is_built_from_source() || !needs_source)
    };
    let serving = || RuntimeId::all().filter(serves);
    let default = serving().max_by_key(|&runtime| (!runtime.is_built_from_source(), runtime));
    let default =
        default.with_context(|| format!("no runtime has the {} binding on {profile}", job.binding)).or_bad_input()?;

    let recorded = job.recorded.map(str::parse).transpose().context("cannot use the runtime that was recorded");
    // A case that was found under ASan is replayed with guard pages without a compile of TFLite.
    let needs_needless_compile = |runtime: RuntimeId| {
        runtime.is_built_from_source() && !default.is_built_from_source() && !is_at_hand(target(runtime))
    };
    let recorded = recorded.or_bad_input()?.filter(|runtime| serves(runtime) && !needs_needless_compile(*runtime));

    let place = |wanted: RuntimeId| RuntimeId::all().take_while(|&runtime| runtime != wanted).count();
    let nearest =
        |apps| serving().filter(|&it| is_at_hand(target(it))).min_by_key(|&it| place(it).abs_diff(place(apps)));
    Ok(target(recorded.or_else(|| nearest(job.app?.counterpart()?)).unwrap_or(default)))
}

impl Profile {
    /// What the job would run on if every runtime were set up.
    pub fn ideal_target(self, job: Job) -> Result<Target> {
        choose(self, None, job, &|_| true)
    }

    /// The argument that makes set-up build this profile with this runtime, for this binding.
    pub fn setup_part(self, runtime: RuntimeId, binding: Binding) -> String {
        let part = match binding.abilities().interface {
            Interface::Python | Interface::CompiledModel if self.arch().is_emulated() => "python-arm64".into(),
            Interface::Python | Interface::CompiledModel => "python".into(),
            Interface::C => self.to_string(),
            Interface::Jni => format!("java-{}", self.detector()),
        };
        let is_default = self.ideal_target(Job::through(binding)).is_ok_and(|target| target.runtime == runtime);
        if is_default { part } else { format!("{part}@{runtime}") }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    /// As `RUNTIME DETECTOR`, with only the builds of `set_up` at hand.
    fn chosen(profile: &str, named: Option<&str>, job: Job, set_up: &[&str]) -> String {
        let is_at_hand = |target: Target| set_up.contains(&target.runtime.to_string().as_str());
        let target =
            choose(profile.parse().unwrap(), named.map(|name| name.parse().unwrap()), job, &is_at_hand).unwrap();
        format!("{} {}", target.runtime, target.detector)
    }

    #[test]
    fn the_default_is_the_newest_runtime_that_serves() {
        let (c, newest_wheel) = (Job::through(Binding::C), format!("{} guard", RuntimeId::newest_wheel()));
        for (profile, job, expected) in [
            ("host-asan", c, "current asan"),
            ("host-noarena", Job::fuzzing(None), "current noarena"),
            ("arm64-hwasan", c, "current hwasan"),
            ("host-guard", c, "litert-lm-0.18.1 guard"),
            ("arm64-guard", c, "litert-2.0.3 guard"),
            ("arm64-guard", Job::fuzzing(None), "current guard"),
            ("host-asan", Job::through(Binding::Java), "2.14 asan"),
            ("host-guard", Job::through(Binding::Java), "2.14 guard"),
            ("host-asan", Job::through(Binding::Python), &newest_wheel),
        ] {
            assert_eq!(chosen(profile, None, job, &[]), expected, "{profile}");
        }
    }

    #[test]
    fn the_flag_comes_before_the_recorded_runtime_and_that_before_the_apps() {
        let app = Release("tflite-2.22.0".into());
        let job = Job { recorded: Some("2.14"), app: Some(&app), ..Job::through(Binding::C) };
        assert_eq!(chosen("host-asan", Some("current"), job, &[]), "current asan");
        assert_eq!(chosen("host-asan", Some("litert-1.4.0"), job, &[]), "litert-1.4.0 guard");
        assert_eq!(chosen("host-asan", None, job, &["current"]), "2.14 asan");
    }

    #[test]
    fn the_apps_release_takes_the_nearest_runtime_that_is_at_hand() {
        let app = Release("tflite-2.13.0".into());
        let job = Job { app: Some(&app), ..Job::through(Binding::C) };
        assert_eq!(chosen("host-asan", None, job, &["2.14", "current"]), "2.14 asan");
        assert_eq!(chosen("host-asan", None, job, &["current"]), "current asan");
        assert_eq!(chosen("host-guard", None, job, &[]), "litert-lm-0.18.1 guard");
    }

    #[test]
    fn guard_pages_need_no_compile_to_replay_a_case() {
        let job = Job { recorded: Some("current"), ..Job::through(Binding::C) };
        assert_eq!(chosen("arm64-guard", None, job, &[]), "litert-2.0.3 guard");
        assert_eq!(chosen("arm64-guard", None, job, &["current"]), "current guard");
        assert_eq!(chosen("host-asan", None, Job { recorded: Some("litert-2.0.3"), ..job }, &[]), "current asan");
    }
}
