//! Where a trace is replayed: in the app's binding if that is set up, and on the runtime nearest to the app's.

use runner::{Arch, Detector, Failure, Profile, Result, Runner, RuntimeChoice, RuntimeId, Settings};
use scenario::{Binding, Interface};
use trace::Trace;

use super::Replay;

/// The app's own binding, and then the C API if it lies beneath that.
fn bindings(apps: Binding) -> Vec<Binding> {
    let is_above_c = apps != Binding::C && !apps.abilities().has_tensor_buffers;
    if is_above_c { vec![apps, Binding::C] } else { vec![apps] }
}

/// A sanitizer comes first, since it notices most, unless only the other profile has the program's architecture.
fn profiles(replay: &Replay) -> Vec<Profile> {
    if let Some(asked) = replay.profile {
        return vec![asked];
    }
    let emulated = replay.is_emulated.then(|| Profile::of(Arch::Aarch64, Detector::Guard)).flatten();
    emulated.into_iter().chain([Detector::Asan, Detector::Guard].into_iter().filter_map(Profile::of_host)).collect()
}

/// The runtimes to try on a profile, the nearest to the app's first.
fn runtimes(trace: &Trace, binding: Binding, profile: Profile, settings: &Settings) -> Vec<RuntimeChoice> {
    if settings.runtime != RuntimeChoice::Unstated {
        return vec![settings.runtime.clone()];
    }
    let version = trace.runtime_version();
    if binding.abilities().interface.is_in_wheel() {
        let package = if trace.library().contains("tflite_runtime") { "tflite" } else { "litert" };
        let apps = format!("{package}-{version}").parse().ok();
        return apps.into_iter().chain([RuntimeId::newest_wheel()]).map(RuntimeChoice::Named).collect();
    }
    let mut choices = vec![RuntimeChoice::Own];
    if binding.abilities().interface == Interface::C && profile.runtime().is_built_from_source() {
        let numbers: Vec<u32> = version.split(['.', '-']).map_while(|word| word.parse().ok()).collect();
        // The profile's own is 2.14, and `current` is 2.22.
        let place = if numbers[..] >= [2, 18][..] { 0 } else { 1 };
        choices.insert(place, RuntimeChoice::Named(RuntimeId::for_fuzzing()));
    }
    choices
}

/// For each binding and profile, the nearest runtime that is set up. If there is none at all, the reason for the first.
pub(super) fn open(
    replay: &Replay,
    trace: &Trace,
    apps: Binding,
    settings: &Settings,
) -> Result<Vec<(Binding, Runner)>> {
    let (mut opened, mut first_failure): (Vec<(Binding, Runner)>, _) = (Vec::new(), None);
    for binding in bindings(apps) {
        for profile in profiles(replay) {
            for runtime in runtimes(trace, binding, profile, settings) {
                let runner = Runner::new(profile, &settings.with_runtime(runtime));
                match runner.and_then(|runner| runner.check_binding(binding).map(|()| runner)) {
                    // A wheel is the same under every profile of its architecture.
                    Ok(runner)
                        if opened.iter().any(|(it, other)| (*it, other.target()) == (binding, runner.target())) => {}
                    Ok(runner) => opened.push((binding, runner)),
                    Err(Failure::Interrupted) => return Err(Failure::Interrupted),
                    Err(failure) => {
                        first_failure.get_or_insert(failure);
                        continue;
                    }
                }
                break;
            }
        }
    }
    match first_failure {
        Some(failure) if opened.is_empty() => Err(failure),
        _ => Ok(opened),
    }
}
