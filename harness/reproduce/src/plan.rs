//! Whether a report can be put to the interpreter, and on which profiles.

use runner::{Arch, Detector, Profile};
use scenario::Binding;
use triage::HypothesisId as Id;
use triage::{Kind, Report};

use super::trial::{Trial, UsersModel};
use super::{crashes, refusals};

pub struct Plan {
    pub profile: Profile,
    /// For the sanitizer's account of a crash.
    pub sanitised: Option<Profile>,
    pub binding: Binding,
    pub notes: Vec<String>,
}

pub(super) fn is_crash(report: &Report) -> bool {
    matches!(report.kind, Kind::NativeCrash | Kind::Sanitizer)
}

/// Why the interpreter has no part in a failure, if it has none.
pub fn not_applicable(report: &Report) -> Option<&'static str> {
    if !is_crash(report) {
        return refusals::not_applicable(report);
    }
    match report.hypotheses.first()?.id {
        Id::GpuDriver => Some("The crash is in the GPU path, which no profile has."),
        Id::OutsideTflite => Some("The crash is in other code than TFLite's."),
        Id::UnsupportedInstruction => Some("The crash depends on the device's processor, and on no sequence of calls."),
        Id::OutOfMemory => Some("The process ran out of memory, which is no fault of a call."),
        _ => None,
    }
}

fn named(name: &str) -> Profile {
    name.parse().expect("it is in the table")
}

impl Plan {
    /// `device` is the architecture of the device that it runs on.
    pub fn new(report: &Report, asked: Option<Profile>, device: Option<Arch>) -> Plan {
        let placed = |profile: Profile| device.and_then(|arch| profile.on(arch)).unwrap_or(profile);
        let mut notes = Vec::new();
        if !is_crash(report) {
            let binding = refusals::binding(report);
            if binding == Binding::C && report.language != triage::Language::C {
                notes.push(format!(
                    "There is no {:?} binding here, so it ran through the C API beneath it.",
                    report.language
                ));
            }
            return Plan { profile: placed(asked.unwrap_or(named("host-guard"))), sanitised: None, binding, notes };
        }
        let is_intel = matches!(report.architecture, Some(triage::Architecture::X86_64 | triage::Architecture::X86));
        let is_phone = report
            .frames
            .iter()
            .any(|it| it.module.as_ref().is_some_and(|name| name.starts_with("libart") || name.ends_with("_jni.so")));
        let on_arm = device.map_or(report.architecture.map_or(is_phone, |_| !is_intel), |arch| arch == Arch::Aarch64);
        let (guard, asan) = if on_arm {
            (named("arm64-guard"), named("arm64-asan"))
        } else {
            (named("host-guard"), named("host-asan"))
        };
        // A sanitizer's report is compared with a sanitizer's.
        let profile = placed(asked.unwrap_or(if report.kind == Kind::Sanitizer { asan } else { guard }));
        match report.architecture {
            Some(theirs) if theirs.to_string() != profile.arch().to_string() => {
                notes.push(format!("The report is from {theirs}, and this ran on {}.", profile.arch()))
            }
            None => notes.push(format!("The report names no architecture, and this ran on {}.", profile.arch())),
            Some(_) => {}
        }
        let sanitised = (profile.detector() == Detector::Guard)
            .then(|| if profile.is_host() { named("host-asan") } else { named("arm64-asan") });
        Plan { profile, sanitised, binding: Binding::C, notes }
    }

    /// As set-up takes them.
    pub fn parts(&self) -> Vec<String> {
        let first = self.profile.setup_part(self.profile.runtime(), self.binding);
        [first].into_iter().chain(self.sanitised.map(|profile| profile.to_string())).collect()
    }
}

/// The controls come first. It fails when the report cannot be turned into cases, and says why.
pub fn trials(report: &Report, users: Option<&UsersModel>) -> anyhow::Result<Vec<Trial>> {
    if is_crash(report) { crashes::trials(report, users) } else { refusals::trials(report, users) }
}
