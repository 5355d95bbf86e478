//! Whether a report can be put to the interpreter, and on which profiles.

use scenario::Binding;
use triage::{Kind, Report};

use super::trial::{Trial, UsersModel};
use super::{crashes, refusals};
use crate::profile::Profile;

pub(crate) struct Plan {
    pub(crate) profile: Profile,
    /// For the sanitizer's account of a crash.
    pub(crate) sanitised: Option<Profile>,
    pub(crate) binding: Binding,
    pub(crate) notes: Vec<String>,
}

pub(super) fn is_crash(report: &Report) -> bool {
    matches!(report.kind, Kind::NativeCrash | Kind::Sanitizer)
}

/// Why the interpreter has no part in a failure, if it has none.
pub(crate) fn not_applicable(report: &Report) -> Option<&'static str> {
    if !is_crash(report) {
        return refusals::not_applicable(report);
    }
    match report.hypotheses.first()?.id {
        "gpu_driver" => Some("The crash is in the GPU path, which no profile has."),
        "outside_tflite" => Some("The crash is in other code than TFLite's."),
        "unsupported_instruction" => Some("The crash depends on the device's processor, and on no sequence of calls."),
        "out_of_memory" => Some("The process ran out of memory, which is no fault of a call."),
        _ => None,
    }
}

impl Plan {
    /// `device` is the architecture of the device that it runs on.
    pub(crate) fn new(report: &Report, asked: Option<Profile>, device: Option<&str>) -> Plan {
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
            return Plan { profile: placed(asked.unwrap_or(Profile::HostGuard)), sanitised: None, binding, notes };
        }
        let is_intel = matches!(report.architecture, Some("x86_64" | "x86"));
        let is_phone = report
            .frames
            .iter()
            .any(|it| it.module.as_ref().is_some_and(|name| name.starts_with("libart") || name.ends_with("_jni.so")));
        let on_arm = device.map_or(report.architecture.map_or(is_phone, |_| !is_intel), |arch| arch == "aarch64");
        let (guard, asan) =
            if on_arm { (Profile::Arm64Guard, Profile::Arm64Asan) } else { (Profile::HostGuard, Profile::HostAsan) };
        // A sanitizer's report is compared with a sanitizer's.
        let profile = placed(asked.unwrap_or(if report.kind == Kind::Sanitizer { asan } else { guard }));
        match report.architecture {
            Some(theirs) if theirs != profile.arch() => {
                notes.push(format!("The report is from {theirs}, and this ran on {}.", profile.arch()))
            }
            None => notes.push(format!("The report names no architecture, and this ran on {}.", profile.arch())),
            Some(_) => {}
        }
        let sanitised = match profile {
            Profile::Arm64Guard => Some(Profile::Arm64Asan),
            Profile::HostGuard => Some(Profile::HostAsan),
            _ => None,
        };
        Plan { profile, sanitised, binding: Binding::C, notes }
    }

    /// As set-up takes them.
    pub(crate) fn parts(&self) -> Vec<String> {
        let first =
            if self.binding == Binding::Java { self.profile.java_part().into() } else { self.profile.to_string() };
        [first].into_iter().chain(self.sanitised.map(|profile| profile.to_string())).collect()
    }
}

/// The controls come first. It fails when the report cannot be turned into cases, and says why.
pub(crate) fn trials(report: &Report, users: Option<&UsersModel>) -> anyhow::Result<Vec<Trial>> {
    if is_crash(report) { crashes::trials(report, users) } else { refusals::trials(report, users) }
}
