//! Proves a profile: its own detector must see each planted fault, and no fault in a clean control.

use scenario::{Binding, Case};
use serde::Serialize;

use crate::{Detector, Execute, Failure, Missing, Profile, Result, Run, Runner, Settings, describe};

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
    #[serde(rename = "name")]
    pub profile: Profile,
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
}

impl Check {
    fn control(name: &'static str, text: &str, binding: Binding) -> Check {
        let mut case = Case::from_bytes(text.as_bytes()).expect("the planted cases are valid");
        case.binding = binding;
        Check { name, case, class: None }
    }

    fn planted(name: &'static str, text: &str, class: &'static str) -> Check {
        Check { class: Some(class), ..Check::control(name, text, Binding::C) }
    }

    /// A fault must be seen by the profile's own detector, and a control's outputs must really have been compared.
    fn is_passed_by(&self, run: &Run) -> bool {
        run.meets(&self.case.expect) && self.class.map_or(run.values_checked > 0, |class| run.ending() == class)
    }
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
    let (status, failure) = match Runner::new(profile, settings) {
        Ok(mut runner) => return prove(&mut runner),
        Err(failure @ Failure::Input(_)) if is_required => return Err(failure),
        // On a device, all but a missing part is the device's failure.
        Err(Failure::Environment(error)) if settings.device.is_some() && !error.is::<Missing>() => {
            (Status::Failed, Failure::Environment(error))
        }
        Err(failure) => (Status::Unavailable, failure),
    };
    Ok(Examination { profile, status, detail: failure.to_string(), checks: Vec::new() })
}

fn prove(runner: &mut Runner) -> Result<Examination> {
    let profile = runner.profile();
    runner.settings().progress.say(format!("proving {profile}"));
    let checks = checks(profile.detector());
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
    if !problems.is_empty() {
        return Ok(Examination { profile, status: Status::Failed, detail: problems.join("; "), checks: checked });
    }
    let planted = checks.iter().filter(|check| check.class.is_some()).count();
    let detail = format!("{planted} planted faults seen, {} controls clean; {runtime}", checks.len() - planted);
    Ok(Examination { profile, status: Status::Ok, detail, checks: checked })
}
