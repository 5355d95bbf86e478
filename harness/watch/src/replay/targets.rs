//! Where a trace is replayed: in the app's binding if that is set up, and on the runtime nearest to the app's.

use case::Binding;
use common::{Failure, Result};
use runner::{Arch, Detector, Job, Profile, Release, Runner, Settings};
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

/// A wheel of LiteRT has versions of its own. Any other library gives TensorFlow's.
fn release(trace: &Trace, apps: Binding) -> Release {
    let is_litert = apps.abilities().interface.is_in_wheel() && trace.library().contains("litert");
    Release(format!("{}-{}", if is_litert { "litert" } else { "tflite" }, trace.runtime_version()))
}

/// For each binding and profile, the nearest runtime that is set up. If there is none at all, the reason for the first.
pub(super) fn open(
    replay: &Replay,
    trace: &Trace,
    apps: Binding,
    settings: &Settings,
) -> Result<Vec<(Binding, Runner)>> {
    let (mut opened, mut first_failure): (Vec<(Binding, Runner)>, _) = (Vec::new(), None);
    let release = release(trace, apps);
    for binding in bindings(apps) {
        for profile in profiles(replay) {
            let runner = Runner::new(profile, settings, Job { app: Some(&release), ..Job::through(binding) });
            match runner.and_then(|runner| runner.check_binding(binding).map(|()| runner)) {
                // A wheel is the same under every profile of its architecture.
                Ok(runner) if opened.iter().any(|(it, other)| (*it, other.target()) == (binding, runner.target())) => {}
                Ok(runner) => opened.push((binding, runner)),
                Err(Failure::Interrupted) => return Err(Failure::Interrupted),
                Err(failure) => _ = first_failure.get_or_insert(failure),
            }
        }
    }
    match first_failure {
        Some(failure) if opened.is_empty() => Err(failure),
        _ => Ok(opened),
    }
}
