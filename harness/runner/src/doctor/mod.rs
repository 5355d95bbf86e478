//! Proves a profile: its own detector must see each planted fault, and no fault in a clean control.

use case::{Binding, Case};
use common::{Failure, Result};
use serde::Serialize;

use crate::{
    Arch, Detector, Execute, Job, Missing, Profile, Run, Runner, RuntimeId, Settings, Target, Xnnpack, describe,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Ok,
    Failed,
    /// It is not set up, or cannot run here.
    Unavailable,
}

#[derive(Serialize)]
pub struct Examination {
    /// The profile's.
    pub name: String,
    /// Absent for a user's library, and for a profile that could not start.
    runtime: Option<String>,
    pub status: Status,
    /// One line: what was proven, or what went wrong.
    pub detail: String,
    checks: Vec<Checked>,
}

#[derive(Serialize)]
struct Checked {
    name: &'static str,
    passed: bool,
    seen: String,
}

struct Check {
    name: &'static str,
    case: Case,
    /// What the detector must call the fault. A control has none.
    class: Option<&'static str>,
    /// XNNPACK must have taken part, and a fault's top frame must be in its own code.
    is_of_xnnpack: bool,
}

impl Check {
    fn control(name: &'static str, text: &str, binding: Binding) -> Check {
        let mut case = Case::from_bytes(text.as_bytes()).expect("the planted cases are valid");
        case.binding = binding;
        Check { name, case, class: None, is_of_xnnpack: false }
    }

    fn planted(name: &'static str, text: &str, class: &'static str) -> Check {
        Check { class: Some(class), ..Check::control(name, text, Binding::C) }
    }

    /// A fault must be seen by the profile's own detector, and a control's outputs must really have been compared.
    fn is_passed_by(&self, run: &Run) -> bool {
        let top_file = run.crash.as_ref().and_then(|crash| crash.frames.iter().find_map(|frame| frame.file.as_ref()));
        let is_in_xnnpack = self.class.is_none() || top_file.is_some_and(|file| file.starts_with("xnnpack/"));
        run.meets(&self.case.expect)
            && self.class.map_or(run.values_checked > 0, |class| run.ending() == class)
            && (!self.is_of_xnnpack || (run.xnnpack == Xnnpack::On && is_in_xnnpack))
    }
}

/// For the runtime whose XNNPACK is built from source.
fn checks_of_xnnpack(target: Target) -> Vec<Check> {
    let text = include_str!("planted/xnnpack-freed-constant.ron");
    let mut unmapped = Check::planted("planted read of an unmapped model, inside XNNPACK", text, "SIGSEGV");
    unmapped.case.model_on_heap = false;
    let control = include_str!("planted/xnnpack-control.ron");
    let mut checks =
        vec![Check::control("clean control, XNNPACK reading past its tensors", control, Binding::C), unmapped];
    let class = match (target.detector, target.arch) {
        (Detector::Guard, _) => Some("SIGSEGV"),
        // This build leaves the reads of XNNPACK's microkernels unchecked, since its tensors have no padding.
        (Detector::NoArena, _) => None,
        (_, Arch::X86_64) => Some("heap-use-after-free"),
        // Upstream turns the sanitizers off inside the microkernel that makes this read there.
        (_, Arch::Aarch64) => None,
    };
    checks.extend(class.map(|class| Check::planted("planted read of a freed model, inside XNNPACK", text, class)));
    checks.into_iter().map(|check| Check { is_of_xnnpack: true, ..check }).collect()
}

fn checks(detector: Detector) -> Vec<Check> {
    let control = include_str!("planted/control.ron");
    // No memcpy is involved, so under a sanitizer only an instrumented library passes.
    let deleted =
        |class| Check::planted("planted call on a deleted interpreter", include_str!("planted/deleted.ron"), class);
    let of_memory = |overflow, use_after_free| {
        [
            deleted(use_after_free),
            Check::planted("planted overrun of a buffer", include_str!("planted/overrun.ron"), overflow),
            Check::planted("planted read of a freed arena", include_str!("planted/freed-arena.ron"), use_after_free),
        ]
    };
    let mut checks = vec![
        Check::control("clean control, c", control, Binding::C),
        Check::control("clean control, tflitec", control, Binding::Tflitec),
    ];
    match detector {
        Detector::Guard => checks.extend(of_memory("SIGSEGV", "SIGSEGV")),
        Detector::Asan => checks.extend(of_memory("heap-buffer-overflow", "heap-use-after-free")),
        Detector::Hwasan => checks.extend(of_memory("heap-buffer-overflow", "use-after-free")),
        Detector::NoArena => {
            checks.extend(of_memory("heap-buffer-overflow", "heap-use-after-free"));
            let text = include_str!("planted/neighbour.ron");
            checks.push(Check::planted("planted overflow into the next tensor", text, "heap-buffer-overflow"));
        }
        Detector::Tsan => checks.extend([
            deleted("heap-use-after-free"),
            Check::control("clean control, two interpreters", include_str!("planted/apart.ron"), Binding::C),
            Check::planted("planted race", include_str!("planted/race.ron"), "data-race"),
        ]),
    }
    checks
}

/// With `is_required`, a profile that cannot load the chosen runtime is the user's mistake, and not only unavailable.
pub fn examine(profile: Profile, settings: &Settings, is_required: bool) -> Result<Examination> {
    let (status, failure) = match Runner::new(profile, settings, Job::through(Binding::C)) {
        Ok(mut runner) => return prove(&mut runner),
        Err(failure @ Failure::Input(_)) if is_required => return Err(failure),
        // On a device, all but a missing part is the device's failure.
        Err(Failure::Environment(error)) if settings.device.is_some() && !error.is::<Missing>() => {
            (Status::Failed, Failure::Environment(error))
        }
        Err(failure) => (Status::Unavailable, failure),
    };
    Ok(Examination {
        name: profile.to_string(),
        runtime: None,
        status,
        detail: failure.to_string(),
        checks: Vec::new(),
    })
}

fn prove(runner: &mut Runner) -> Result<Examination> {
    let profile = runner.profile();
    runner.settings().progress.say(format!("proving {profile}"));
    let mut checks = checks(profile.detector());
    if let Some(library) = runner.settings().android_library() {
        checks.retain(|check| check.case.binding == Binding::C);
        if library.binding_for(Binding::Jni) != library.binding_for(Binding::C) {
            checks.push(Check::control("clean control, jni", include_str!("planted/control.ron"), Binding::Jni));
        }
    }
    if runner.runtime() == Some(RuntimeId::newest_from_source()) {
        checks.extend(checks_of_xnnpack(runner.target()));
    }
    let (mut checked, mut problems, mut runtime) = (Vec::new(), Vec::new(), String::new());
    let mut last_error = None;
    for check in &checks {
        let (passed, seen, is_error) = match runner.run(&check.case) {
            Ok(run) => {
                runtime = describe::runtime(&run);
                (check.is_passed_by(&run), run.ending(), false)
            }
            Err(Failure::Environment(error)) => (false, format!("{error:#}"), true),
            Err(failure) => return Err(failure),
        };
        // An agent that cannot start says the same each time.
        if !passed && last_error.as_ref() != Some(&seen) {
            problems.push(format!("{} gave: {seen}", check.name));
        }
        last_error = is_error.then(|| seen.clone());
        checked.push(Checked { name: check.name, passed, seen });
    }
    let planted = checks.iter().filter(|check| check.class.is_some()).count();
    let (status, detail) = if problems.is_empty() {
        (Status::Ok, format!("{planted} planted faults seen, {} controls clean; {runtime}", checks.len() - planted))
    } else {
        (Status::Failed, problems.join("; "))
    };
    let runtime = runner.runtime().map(|runtime| runtime.to_string());
    Ok(Examination { name: profile.to_string(), runtime, status, detail, checks: checked })
}
